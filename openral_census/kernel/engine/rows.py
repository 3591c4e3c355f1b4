"""The batch checks for one row of joints, shared by the CPU and the GPU."""

import math

from openral_census.geometry.arrays import Floats, Mask, inlined
from openral_census.kernel.engine.pairs import meets_itself
from openral_census.kernel.engine.placing import is_out_of_grid, place
from openral_census.kernel.engine.search import EVERY_CELL, least_gap
from openral_census.kernel.engine.tables import Scratch, Tables
from openral_census.kernel.engine.tripping import meets_cells


@inlined
def answer_stops(tables: Tables, scratch: Scratch, rows: Floats, stops: Mask, index: int) -> None:
    stops[index] = _is_not_clear(tables, scratch, rows[index])


@inlined
def _is_not_clear(tables: Tables, scratch: Scratch, readings: Floats) -> bool:
    if not (tables.is_evidence and place(tables, scratch, readings)) or meets_cells(
        tables, scratch
    ):
        return True
    for shape in range(len(tables.shapes)):
        if is_out_of_grid(tables, scratch, shape):
            return True
    return meets_itself(tables, scratch)


@inlined
def answer_minima(
    tables: Tables, scratch: Scratch, rows: Floats, answers: Floats, index: int
) -> None:
    """Write each link's least gap for one row, or NaN for a link of which nothing is known."""
    minima = answers[index]
    is_placed = place(tables, scratch, rows[index])
    hull_calls = tables.hull_calls
    for link in range(len(minima)):
        minima[link] = math.inf if is_placed else math.nan
    if not is_placed:
        return
    for shape in range(len(tables.shapes)):
        link = tables.shapes[shape]["link"]
        minima[link], _, hull_calls = least_gap(
            tables, scratch, shape, minima[link], hull_calls, EVERY_CELL, False
        )
    for shape in range(len(tables.shapes)):
        link = tables.shapes[shape]["link"]
        passes = minima[link] > tables.margin_m
        if passes and (not tables.is_evidence or is_out_of_grid(tables, scratch, shape)):
            minima[link] = math.nan
