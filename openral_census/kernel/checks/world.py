"""The checks of links and of carried objects against the live map's cells."""

import re

from openral_census.kernel.checks.check import Case, Check
from openral_census.kernel.map import LIVE
from openral_census.kernel.minima import first_tripping_pair
from openral_census.kernel.rules import PAYLOAD_WORLD, WORLD
from openral_census.kernel.trip import Trip
from openral_census.robot.payload import PREFIX

CELL = re.compile(r"(?:voxel_|place:.*#)(\d{1,18})")


def _links(case: Case) -> list[Trip]:
    if (minima := case.minima) is None:
        return []
    own = (pair for link, pair in minima.links.items() if pair and link not in minima.payloads)
    # The kernel's own pair is the least of the cells that it visits, which hold all that trip.
    pairs = sorted(own, key=lambda pair: (pair != minima.kernel_pair, pair.gap_m))
    if case.rules.names == "first" and (grid := (now := case.situation).live.grid):
        first = first_tripping_pair(case.model, now.joints, grid, *case.terms)
        pairs = list(dict.fromkeys([first, *pairs])) if first else pairs
    visited = [p for p in [minima.kernel_pair] if p and p.link not in minima.payloads]
    return [
        Trip(
            check=WORLD,
            link=pair.link,
            other=f"voxel_{pair.cell.index}",
            gap_m=pair.gap_m,
            threshold_m=minima.margin_m,
            map=LIVE,
            cell=pair.cell,
        )
        for pair in list(filter(minima.trips, pairs)) or visited or pairs[:1]
    ]


def _payloads(case: Case) -> list[Trip]:
    if (minima := case.minima) is None:
        return []
    found = []
    for name, own in minima.payloads.items():
        if (pair := minima.links[name]) is None:
            continue
        place = case.model.payloads[name].place
        stem = f"place:{place.target}#" if place and own.against_target else "voxel_"
        trip = Trip(
            check=PAYLOAD_WORLD,
            link=name,
            other=f"{stem}{pair.cell.index}",
            gap_m=pair.gap_m,
            threshold_m=own.threshold_m,
            latches=not own.advisory,
            map=LIVE,
            cell=pair.cell,
        )
        found.append(trip)
    # A trip that latches outranks one that only drops the action.
    found.sort(key=lambda trip: (not trip.latches, trip.gap_m))
    return [trip for trip in found if trip.trips] or found[:1]


def _trips_on(case: Case, link: str, other: str) -> bool:
    cell = CELL.fullmatch(other)
    return cell is not None and int(cell[1]) in case.tripping_cells.get(link, ())


def _is_on_a_cell(other: str, is_self: bool) -> bool:
    return not is_self and CELL.fullmatch(other) is not None


LINKS = Check(
    name=WORLD,
    map=LIVE,
    measure=_links,
    trips_on=_trips_on,
    names=lambda link, *rest: _is_on_a_cell(*rest) and not link.startswith(PREFIX),
)
PAYLOADS = Check(
    name=PAYLOAD_WORLD,
    map=LIVE,
    measure=_payloads,
    trips_on=_trips_on,
    names=lambda link, *rest: _is_on_a_cell(*rest) and link.startswith(PREFIX),
)
