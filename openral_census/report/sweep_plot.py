"""Draws a sweep's curves as one HTML page that needs no network."""

from html import escape
from itertools import cycle

from plotly import graph_objects
from plotly.subplots import make_subplots

from openral_census.base.errors import printable
from openral_census.records.sweep import JointSweep, Sweep
from openral_census.report.sweep import GRIDS, LEGEND, findings

# Okabe and Ito's palette without its yellow, which is faint on white. Dashes tell links apart too.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("solid", "dash", "dot", "dashdot")
_ROW_PX = 270
_GAP_PX = 80
_TOP_PX = 110
# The range shown above the margin or the lowest curve. More would flatten the curves that matter.
_SHOWN_MM = 150
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><link rel="icon" href="data:,">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>Sweep: {title}</title>
<style>body {{ font: 16px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 1.5rem auto;
padding: 0 1rem; color: #222; background: #fff }} h1 {{ font-size: 1.35rem }}</style></head>
<body><h1>Sweep: {title}</h1>{findings}
<p>Each row moves one joint, and draws the links that it carries. The kernel stops in the grey band;
the upright line is the reset position. {legend} Double-click a chart for its whole range.</p>
{figure}</body></html>
"""


def sweep_page(sweep: Sweep, title: str) -> str:
    joints = [joint for joint in sweep.joints if joint.minima_m.ideal]
    figure = "<p>No joint moves a checked link.</p>"
    if joints:
        config = {"displaylogo": False, "responsive": True, "doubleClick": "autosize"}
        config["showSendToCloud"] = False
        figure = _figure(joints, sweep.margin_m * 1000).to_html(
            full_html=False, include_plotlyjs=True, div_id="sweep", config=config
        )
    paragraphs = "".join(f"<p>{_text(line)}</p>" for line in findings(sweep))
    return _PAGE.format(title=_text(title), findings=paragraphs, legend=LEGEND, figure=figure)


def _text(words: str) -> str:
    """Escape text for the page, and for Plotly, which also reads tags in its labels."""
    return escape(printable(words), quote=False)


def _figure(joints: list[JointSweep], margin_mm: float) -> graph_objects.Figure:
    height = len(joints) * _ROW_PX
    figure = make_subplots(
        len(joints),
        len(GRIDS),
        shared_yaxes=True,
        subplot_titles=[name for _ in joints for name in GRIDS.values()],
        vertical_spacing=_GAP_PX / height,
        horizontal_spacing=0.03,
    )
    links = dict.fromkeys(link for joint in joints for link in joint.minima_m.ideal)
    styles = dict(zip(links, zip(cycle(_COLOURS), cycle(_DASHES)), strict=False))
    unnamed = set(links)
    for row, joint in enumerate(joints, 1):
        for column, grid in enumerate(GRIDS, 1):
            for link, curve in getattr(joint.minima_m, grid).items():
                figure.add_scatter(
                    x=joint.positions,
                    y=[None if gap_m is None else round(gap_m * 1000, 2) for gap_m in curve],
                    name=_text(link),
                    mode="lines",
                    line={"color": styles[link][0], "dash": styles[link][1], "width": 2},
                    legendgroup=_text(link),
                    showlegend=link in unnamed,
                    row=row,
                    col=column,
                )
                unnamed.discard(link)
        _frame_row(figure, row, joint, margin_mm)
    figure.update_yaxes(title="minimum (mm)", col=1)
    figure.update_annotations(font_size=13)
    return figure.update_layout(
        template="simple_white",
        height=height + _TOP_PX,
        hovermode="x unified",
        margin={"t": _TOP_PX, "b": 50, "l": 60, "r": 10},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1 + 30 / height},
    )


def _frame_row(figure: graph_objects.Figure, row: int, joint: JointSweep, margin_mm: float) -> None:
    curves = [*joint.minima_m.ideal.values(), *joint.minima_m.live.values()]
    least_mm = min((gap * 1000 for each in curves for gap in each if gap is not None), default=0.0)
    bottom_mm, top_mm = min(least_mm, margin_mm) - 15, max(least_mm, margin_mm) + _SHOWN_MM
    title = {"text": f"{_text(joint.name)} ({joint.unit})", "standoff": 4}
    figure.update_xaxes(title=title, hoverformat=".3f", row=row)
    figure.update_yaxes(range=[bottom_mm, top_mm], row=row)
    figure.add_vline(joint.reset, line={"color": "#444", "width": 1}, opacity=1, row=row)
    figure.add_hrect(bottom_mm, margin_mm, fillcolor="#000", opacity=0.1, line_width=0, row=row)
