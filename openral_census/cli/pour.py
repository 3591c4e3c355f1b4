"""The `pour` command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.cli import options
from openral_census.cli.terminal import complain, progress_bar, say, show_table

if TYPE_CHECKING:
    from openral_census.audit.pour.bins import Bin

_MAX_BINS = 10_000


def pour(
    objects: Annotated[
        Path,
        typer.Argument(
            metavar="OBJECTS",
            help="A folder with an MJCF file an object, or else .obj or .stl meshes in metres.",
            show_default=False,
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets index.csv, states/ and meshes/.")],
    seeds: Annotated[str, typer.Option(metavar="LIST", help="One bin each, as in 1-24.")] = "1",
    container: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|L,W,H", help="An MJCF file, or a box's inside [m]. Default: 0.3,0.2,0.12."
        ),
    ] = None,
    settings_file: options.AuditSettings = None,
    as_json: options.Json = False,
) -> None:
    """Fill a container with objects, one at a time, and save it as a start state."""
    from openral_census.audit.pour.bins import objects_for, pour_bins
    from openral_census.audit.pour.container import load_container
    from openral_census.audit.settings import load_limits
    from openral_census.scenes.sources.number_list import parse_numbers

    numbers, limits = parse_numbers("seeds", seeds, _MAX_BINS), load_limits(settings_file)
    vessel, warnings, bins = load_container(container), list[str](), []
    items = objects_for(objects, vessel, limits, warnings)
    for warning in warnings:
        complain(f"warning: {warning}")
    try:
        with progress_bar(0, len(numbers)) as advance:
            for poured in pour_bins(items, vessel, numbers, out, limits):
                bins.append(poured)
                advance()
    except KeyboardInterrupt:
        complain(f"interrupted: {out} keeps what is finished; run again to resume")
        raise

    for poured in bins:
        if poured.error:
            complain(f"error: seed {poured.seed}: {poured.error}")
        elif poured.full is False:
            complain(f"warning: seed {poured.seed}: not full after pour.most_drops, {poured.drops}")
    if as_json:
        print(json.dumps({"out": str(out), "rim_m": vessel.rim_m, "bins": list(map(asdict, bins))}))
    else:
        _show(bins, vessel.rim_m, out)
    raise typer.Exit(options.NO_VERDICT if any(poured.error for poured in bins) else options.DONE)


def _show(bins: list["Bin"], rim_m: float, out: Path) -> None:
    from openral_census.base.tables import millimetres

    rows = [
        (
            b.seed,
            b.objects,
            b.drops,
            millimetres(b.median_height_m, places=0),
            "yes" if b.at_rest else "no",
        )
        for b in bins
        if b.drops
    ]
    show_table(("seed", "objects", "drops", "median height (mm)", "at rest"), rows)
    saved = sum(poured.file is not None for poured in bins)
    say(f"{saved} of {len(bins)} bins are saved in {out}; the rim is at {rim_m * 1000:.0f} mm")
