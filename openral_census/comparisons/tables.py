"""The tables that `fit` and `check --spheres` print."""

from collections.abc import Mapping

from openral_census.base.tables import NOT_MEASURED, Table, millimetres
from openral_census.comparisons.sphere_check import Verdicts
from openral_census.comparisons.what_if import GridOutcome
from openral_census.shapes.fitting.fidelity import Fidelity

_NAMES = {
    "as_run": "as run",
    "dop": "26-DOP",
    "mesh": "exact mesh",
    "plus_10_mm": "+10 mm",
    "full_slop": "full slop",
}


def fidelity_table(links: Mapping[str, Mapping[str, Fidelity]]) -> Table:
    rows = [
        (
            link,
            _NAMES.get(shape, shape),
            fidelity.count,
            millimetres(fidelity.max_bulge_m),
            millimetres(fidelity.p99_bulge_m),
            f"{fidelity.uncovered_share:.2%}",
            "proved" if fidelity.contains_mesh else "NO",
        )
        for link, shapes in links.items()
        for shape, fidelity in shapes.items()
    ]
    bulges = ("greatest bulge (mm)", "p99 bulge (mm)")
    return Table(("link", "shape", "count", *bulges, "uncovered", "contains mesh"), rows)


def shape_table(outcome: GridOutcome) -> Table:
    rows = [
        (
            _NAMES.get(name, name),
            shape.stops,
            shape.cleared,
            NOT_MEASURED if shape.new_stops is None else shape.new_stops,
            len(shape.contacts_missed),
            round(shape.check_s * 1e6),
        )
        for name, shape in outcome.shapes.items()
    ]
    columns = ("shape", "stops", "cleared", "new stops", "contacts missed", "check (us)")
    return Table(columns, rows)


def link_table(outcome: GridOutcome) -> Table:
    """Return the table of the links that are the dominant link of some stop."""
    shapes = next(iter(outcome.links.values())).cleared
    rows = [
        (name, link.stops, *(f"{link.cleared[s]} ({link.cleared_alone[s]})" for s in shapes))
        for name, link in outcome.links.items()
        if link.stops
    ]
    return Table(("link", "stops led", *(_NAMES.get(shape, shape) for shape in shapes)), rows)


def sphere_sentence(verdicts: Verdicts) -> str:
    words = [
        f"{grid} {'would stop' if verdict.stops else 'clear'}" if verdict else f"{grid} unknown"
        for grid, verdict in verdicts.items()
    ]
    return f"With spheres, which are not the kernel's model: {', '.join(words)}"


def sphere_table(verdicts: Verdicts) -> Table:
    known = {grid: verdict.min_m for grid, verdict in verdicts.items() if verdict}
    rows = [
        (link, *(millimetres(minima[link], signed=True) for minima in known.values()))
        for link in next(iter(known.values()), {})
    ]
    return Table(("link", *(f"{grid} min (mm)" for grid in known)), rows)
