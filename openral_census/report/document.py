"""Writing a run's reports."""

from pathlib import Path

from openral_census.base.files.writing import replacing, write_atomically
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
    with replacing(run.folder / HTML_REPORT) as page:
        page.writelines(piece.encode() for piece in html_report(run, content))
    write_atomically(run.folder / MARKDOWN_REPORT, markdown.encode())
    return run.folder / HTML_REPORT
