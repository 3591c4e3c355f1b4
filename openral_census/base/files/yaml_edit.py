"""Changing values in a copy of a YAML file, with every other character left as it was.

The parser gives each value's place in the text. Dumping the document again would reflow it.
"""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes, read_text
from openral_census.base.files.writing import refuse_to_replace
from openral_census.base.files.yaml_file import read_document

# New values by dotted path, such as `scene.backend_options.layout_ids`. None removes the key.
Changes = Mapping[str, Any]

_ALIAS = re.compile(r"\s*:\s*\*[^\s,\]}]+")
_COMMENT = re.compile(r"(?<=\s)#[^\r\n]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_BLANK_REST = re.compile(r"[ \t]*(\r?\n|\Z)?")
_COMMA = re.compile(r"(\s*,[ \t]*)?")


def is_yaml(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml")


def check_yaml_destination(file: Path, *, overwrite: bool) -> None:
    if file.is_dir() or not is_yaml(file):
        raise InputError(f"{file}: expected a file's name that ends in .yaml")
    refuse_to_replace(file, overwrite=overwrite)


def as_block(changes: Changes) -> str:
    """Return YAML text that holds only the new values, each nested under its path."""
    document: dict[str, Any] = {}
    for path, value in changes.items():
        document = _with_value(document, path.split("."), value)

    def lines(mapping: dict[str, Any], indent: str) -> str:
        return "".join(
            f"{indent}{key}:\n{lines(value, indent + '  ')}"
            if isinstance(value, dict)
            else f"{indent}{key}: {_on_one_line(value)}\n"
            for key, value in mapping.items()
        )

    return lines(document, "").rstrip()


def edited_copy(file: Path, changes: Changes) -> bytes:
    """Return the file with the changes made, as UTF-8 with the file's own line endings.

    The mapping that holds each changed key must exist already.

    Raises:
        InputError: The copy would differ from the file in more than these changes.
    """
    text = read_text(file)
    document = read_document(file)
    for path, value in changes.items():
        keys = path.split(".")
        wanted = _with_value(document, keys, value)
        if wanted == document:
            continue
        try:
            text = _spliced(text, keys, value)
            is_exact = yaml.safe_load(text) == wanted
        except (yaml.YAMLError, LookupError):
            is_exact = False
        if not is_exact:
            raise InputError(
                f"{file}: {path} cannot be changed alone, as an anchor or a merge key (&, *, <<) "
                "shares it; write it out in place"
            )
        document = wanted
    mark = codecs.BOM_UTF8 if read_bytes(file).startswith(codecs.BOM_UTF8) else b""
    return mark + text.encode()


def _with_value(mapping: Any, keys: list[str], value: object) -> dict[str, Any]:
    first, *rest = keys
    if rest:
        return {**mapping, first: _with_value(mapping.get(first, {}), rest, value)}
    if value is None:
        return {key: kept for key, kept in mapping.items() if key != first}
    return {**mapping, first: value}


def _on_one_line(value: object) -> str:
    text = yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=float("inf"))
    return text.splitlines()[0]


def _mapping_at(text: str, keys: list[str]) -> yaml.MappingNode:
    node = yaml.compose(text, yaml.SafeLoader)
    for name in keys:
        assert node is not None
        node = {key.value: value for key, value in node.value}[name]
    assert isinstance(node, yaml.MappingNode)
    return node


def _spliced(text: str, keys: list[str], value: object) -> str:
    mapping = _mapping_at(text, keys[:-1])
    newline = "\r\n" if "\r\n" in text else "\n"
    next_line = newline + " " * mapping.value[0][0].start_mark.column if mapping.value else ""
    entry = "" if value is None else f"{keys[-1]}: {_on_one_line(value)}"
    if not mapping.flow_style and isinstance(value, list) and value and isinstance(value[0], dict):
        entry = f"{keys[-1]}:" + "".join(f"{next_line}- {_on_one_line(item)}" for item in value)
    found = next((pair for pair in mapping.value if pair[0].value == keys[-1]), None)
    if found is None and mapping.flow_style:
        at = text.index("{", mapping.start_mark.index) + 1
        return text[:at] + entry + ", " * bool(mapping.value) + text[at:]
    if found is None:
        at = _end_of_match(_REST_OF_LINE, text, _end_of_entry(text, *mapping.value[-1]))
        return text[:at] + next_line + entry + text[at:]

    start, end = found[0].start_mark.index, _end_of_entry(text, *found)
    # Comments between the items of a list move to just above it.
    before = text[:start] + "".join(c + next_line for c in _COMMENT.findall(text, start, end))
    if entry:
        return before + entry + text[end:]
    if mapping.flow_style:
        return before + text[_end_of_match(_COMMA, text, end) :]
    after = _end_of_match(_BLANK_REST, text, end)
    return (before if text.startswith("#", after) else before.rstrip(" ")) + text[after:]


def _end_of_entry(text: str, key: yaml.Node, value: yaml.Node) -> int:
    """Return the index where an entry ends. The parser's end mark includes trailing comments."""
    if alias := _ALIAS.match(text, key.end_mark.index):
        return alias.end()
    if isinstance(value, yaml.MappingNode) and not value.flow_style:
        return _end_of_entry(text, *value.value[-1])
    if isinstance(value, yaml.SequenceNode) and not value.flow_style:
        return _end_of_entry(text, key, value.value[-1])
    return len(text[: value.end_mark.index].rstrip())


def _end_of_match(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
