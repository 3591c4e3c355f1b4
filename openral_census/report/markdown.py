"""Renders `report.md`, escaping names from scene files so that they stay plain text."""

import html
import re
from collections.abc import Sequence

from openral_census.base.errors import printable
from openral_census.base.tables import Table
from openral_census.records.run_folder import Run
from openral_census.report import outcome
from openral_census.report.blocks import Block, Section, Snippet, Subheading, Terms

# An underscore inside a word is not emphasis, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def markdown_report(run: Run, sections: Sequence[Section]) -> str:
    notes = [f"> {escape(note)}" for note in outcome.notes(run.records)]
    return markdown_page("Start-state census", [outcome.headline(run), *notes], sections)


def markdown_page(title: str, opening: Sequence[str], sections: Sequence[Section]) -> str:
    """Return a Markdown page. The title and opening paragraphs must be Markdown already."""
    parts = [f"# {title}", *opening]
    for section in sections:
        parts += [f"## {section.title}", *map(_render, section.blocks)]
    return "\n\n".join(parts) + "\n"


def _render(block: Block) -> str:
    if isinstance(block, Subheading):
        return f"### {escape(block.text)}"
    if isinstance(block, Snippet):
        where = " (from the run's folder)" if block.pieces[1:] else ""
        code = (f"    {printable(line)}" for line in ".".join(block.pieces).splitlines())
        return "\n".join([f"{escape(block.caption)}{where}:", "", *code])
    if isinstance(block, Terms):
        return "\n".join(f"- **{term}.** {escape(text)}" for term, text in block.meanings.items())
    return render_table(block) if isinstance(block, Table) else escape(block)


def escape(text: object) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", printable(str(text))), quote=False)


def render_table(table: Table) -> str:
    if not table.rows:
        return "None."
    lines = [[escape(cell) for cell in row] for row in (table.columns, *table.rows)]
    lines.insert(1, ["---"] * len(table.columns))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
