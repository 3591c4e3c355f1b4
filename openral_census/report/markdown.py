"""Markdown in which a name from a scene file stays text."""

import html
import re

from openral_census.errors import printable
from openral_census.report.table import Table

# An underscore inside a word is not emphasis, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def escape(text: object) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", printable(str(text))), quote=False)


def render_table(table: Table) -> str:
    if not table.rows:
        return "None."
    lines = [[escape(cell) for cell in row] for row in (table.columns, *table.rows)]
    lines.insert(1, ["---"] * len(table.columns))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
