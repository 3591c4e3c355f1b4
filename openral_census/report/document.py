"""Writes a run's two reports."""

import warnings
from pathlib import Path

from openral_census.base.errors import CensusWarning
from openral_census.records.report_files import report_path, write_sealed
from openral_census.records.run_folder import HTML_REPORT, MARKDOWN_REPORT, Run
from openral_census.report import logs
from openral_census.report.html.page import html_report
from openral_census.report.markdown import markdown_page, markdown_report
from openral_census.report.sections import sections


def write_report(run: Run) -> Path:
    """Write both formats, and return the path of the one to open."""
    if run.logs:
        headline = logs.headline(run.logs)
        content = logs.sections(run, run.logs)
        markdown = markdown_page(logs.TITLE, [headline], content)
    else:
        content = sections(run)
        markdown = markdown_report(run, content)
    write_sealed(page := _place_of(run, HTML_REPORT), html_report(run, content))
    write_sealed(_place_of(run, MARKDOWN_REPORT), [markdown])
    return page


def _place_of(run: Run, name: str) -> Path:
    if (file := report_path(run.folder, name)).name != name:
        message = f"{run.folder / name}: is not as we wrote it, so it stays; see {file.name}"
        warnings.warn(message, CensusWarning, 3)
    return file
