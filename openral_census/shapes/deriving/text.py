"""A manifest's sections as YAML that a person can read and edit."""

from collections.abc import Iterable, Mapping

import yaml

from openral_census.base.errors import printable
from openral_census.shapes.deriving.outline import Entry

_WIDTH, _UNLIMITED_WIDTH = 100, 1_000_000


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


class _OnFewLines(list[object]):
    """A list of lists that is written in brackets."""


_Dumper.add_representer(
    _OnFewLines, lambda dumper, rows: dumper.represent_sequence("tag:yaml.org,2002:seq", rows, True)
)


def comment(lines: Iterable[str]) -> str:
    return "".join(f"# {printable(line)}\n" for line in lines)


def section(keys: Entry) -> str:
    """Return YAML in block style, except for the innermost lists and mappings."""
    text = yaml.dump(keys, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=_WIDTH)
    return str(text)


def pairs_section(reasons: Mapping[tuple[str, str], str]) -> str:
    if not reasons:
        return "allowed_collision_pairs: []\n"
    lines = ["allowed_collision_pairs:\n"]
    for pair, reason in reasons.items():
        # Quoted, so that even a name with a line break stays on its line.
        style = None if "".join(pair).isprintable() else '"'
        names = yaml.safe_dump(
            list(pair), default_flow_style=True, default_style=style, width=_UNLIMITED_WIDTH
        )
        lines.append(f"- {names.strip()}  # {reason}\n")
    return "".join(lines)


def geometry_section(entries: Iterable[Entry]) -> str:
    def compact(entry: Entry) -> Entry:
        if not (tight := entry.get("tight_geometry")):
            return entry
        hull = _OnFewLines(tight["hull_vertices_m"])
        return entry | {"tight_geometry": tight | {"hull_vertices_m": hull}}

    return section({"collision_geometry": list(map(compact, entries))})
