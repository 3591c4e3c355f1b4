"""Changing a keyframe in MJCF text, with every other character left as it was.

An XML library would respell the rest, and refuses comments that MuJoCo accepts.
"""

import html
import re
from collections.abc import Mapping

_MARKUP = re.compile(
    r"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>"
    r"""|<(?P<tag>/?\w+)(?P<attributes>(?:"[^"]*"|'[^']*'|[^>"'])*?)\s*/?>""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(?P<name>\w+)\s*=\s*(["'])(?P<value>.*?)\2""", re.DOTALL)


def with_key_changed(text: str, name: str, number: int, values: Mapping[str, str]) -> str | None:
    """Return the text with a key's attributes set, or None if the key is absent.

    The key is found by its name, or by its number if it has none.
    """
    keys = (tag for tag in _MARKUP.finditer(text) if tag["tag"] == "key")
    for position, key in enumerate(keys):
        written = {each["name"]: each["value"] for each in _ATTRIBUTE.finditer(key["attributes"])}
        if html.unescape(written.get("name", "")) == name and (name or position == number):
            start, end = key.span("attributes")
            return text[:start] + _with_values(key["attributes"], values) + text[end:]
    return None


def with_key_added(text: str, name: str, values: Mapping[str, str]) -> str:
    """Add a keyframe at the end of the model."""
    end = [tag.start() for tag in _MARKUP.finditer(text) if tag["tag"]][-1]
    newline = "\r\n" if "\r\n" in text else "\n"
    key = "<key" + _with_values("", {"name": name, **values}) + "/>"
    return f"{text[:end]}  <keyframe>{key}</keyframe>{newline}{text[end:]}"


def outside_the_model(text: str) -> tuple[list[str], list[str]]:
    """Return the comments before the root element, such as a licence, and those after it."""
    parts = [part for part in _MARKUP.finditer(text) if part["tag"] or part[0].startswith("<!--")]
    tags = [position for position, part in enumerate(parts) if part["tag"]]
    return [part[0] for part in parts[: tags[0]]], [part[0] for part in parts[tags[-1] + 1 :]]


def _with_values(attributes: str, values: Mapping[str, str]) -> str:
    for name, value in values.items():
        old = next((each for each in _ATTRIBUTE.finditer(attributes) if each["name"] == name), None)
        if old is None:
            attributes += f' {name}="{value}"'
        else:
            start, end = old.span("value")
            attributes = attributes[:start] + _respelt(old["value"], value) + attributes[end:]
    return attributes


def _respelt(old: str, new: str) -> str:
    """Return the new numbers in the old spacing. One that is unchanged keeps its spelling."""
    if len(old.split()) != len(new.split()):
        return new
    numbers = iter(new.split())

    def spelling(written: re.Match[str]) -> str:
        number = next(numbers)
        return written[0] if float(written[0]) == float(number) else number

    return re.sub(r"\S+", spelling, old)
