"""The batch checks for one row of joints, shared by the CPU and the GPU."""

import math

from openral_census.geometry.arrays import Floats, Mask, inlined
from openral_census.kernel.batch.itself import meets_itself
from openral_census.kernel.batch.nearest import least_gap
from openral_census.kernel.batch.placing import is_out_of_grid, place
from openral_census.kernel.batch.tables import Room, Tables
from openral_census.kernel.batch.tripping import meets_cells


@inlined
def answer_stops(tables: Tables, room: Room, rows: Floats, stops: Mask, index: int) -> None:
    stops[index] = _is_not_clear(tables, room, rows[index])


@inlined
def _is_not_clear(tables: Tables, room: Room, readings: Floats) -> bool:
    if not (tables.is_evidence and place(tables, room, readings)) or meets_cells(tables, room):
        return True
    for shape in range(len(tables.shapes)):
        if is_out_of_grid(tables, room, shape):
            return True
    return meets_itself(tables, room)


@inlined
def answer_minima(tables: Tables, room: Room, rows: Floats, answers: Floats, index: int) -> None:
    """Write each link's least gap for one row, or NaN for a link of which nothing is known."""
    minima = answers[index]
    is_placed = place(tables, room, rows[index])
    hull_calls = tables.hull_calls
    for link in range(len(minima)):
        minima[link] = math.inf if is_placed else math.nan
    if not is_placed:
        return
    for shape in range(len(tables.shapes) if len(tables.nodes) else 0):
        link = tables.shapes[shape]["link"]
        minima[link], hull_calls = least_gap(tables, room, shape, minima[link], hull_calls)
    for shape in range(len(tables.shapes)):
        link = tables.shapes[shape]["link"]
        passes = minima[link] > tables.margin_m
        if passes and (not tables.is_evidence or is_out_of_grid(tables, room, shape)):
            minima[link] = math.nan
