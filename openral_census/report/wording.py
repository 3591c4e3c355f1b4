"""Puts gaps and verdicts into words."""

from openral_census.base.tables import millimetres
from openral_census.kernel.map import BORDERLINE, IDEAL, LIVE
from openral_census.kernel.trip import Touch, Trip
from openral_census.records.record import GridVerdict, Record, SelfCollision
from openral_census.truth.classes import Classification
from openral_census.truth.gaps import Gaps

UNMIRRORED = "stop, by the kernel alone"
_MAPS_AS_GOOD = {
    IDEAL: "the ideal grid",
    BORDERLINE: "this capture if the points on a cell's boundary fell in the next cell",
}


def certified_text(gaps: Gaps) -> str:
    """Return the certified gap [mm] as text, or a word where no distance can be given."""
    if gaps.unresolved_geoms:
        return "unresolved"
    return "overlap" if gaps.certified_gap_m == 0 else millimetres(gaps.certified_gap_m)


def nearest_thing(gaps: Gaps) -> str | None:
    """Name the body that `certified_text` is to, or the geoms that leave the gap unresolved."""
    return ", ".join(gaps.unresolved_geoms or ()) or gaps.certified_body or gaps.nearest_body


def grid_word(verdict: GridVerdict | None) -> str:
    """Return one word for a grid's verdict: `contact`, not `clear`, if a link touches something."""
    if verdict is None:
        return "unknown"
    if verdict.stops:
        return "stop"
    return "contact" if verdict.classification == Classification.REAL_CONTACT else "clear"


def self_text(check: SelfCollision) -> str:
    if check.pair is None:
        return "every pair is allowed"
    margin = (
        f" at a margin of {millimetres(check.margin_m, signed=True)} mm" if check.margin_m else ""
    )
    return f"{' against '.join(check.pair)}, {millimetres(check.gap_m, signed=True)} mm{margin}"


def trip_text(trip: Trip) -> str:
    threshold = f" at a threshold of {millimetres(trip.threshold_m, signed=True)} mm"
    return (
        f"{trip.link} against {trip.other}, {millimetres(trip.gap_m, signed=True)} mm"
        + threshold * bool(trip.threshold_m)
        + ", without latching" * (not trip.latches)
    )


def touch_text(touch: Touch) -> str:
    depth = "" if touch.depth_m is None else f", {millimetres(touch.depth_m)} mm deep"
    return f"{touch.part} touches {touch.other}{depth}"


def marginal_text(record: Record) -> str:
    """Say on what map the kernel would refuse a state that it passes."""
    if not record.marginal_trips:
        return "it would refuse the ideal grid"
    trip = record.marginal_trips[0]
    return f"it would refuse {_MAPS_AS_GOOD[trip.map or IDEAL]}: {trip_text(trip)}"


def verdict_text(verdict: GridVerdict | None, word: str | None = None) -> str:
    if verdict is None:
        return "unknown"
    word = word or grid_word(verdict)
    if verdict.dominant_link is None:
        return word if verdict.stops else f"{word}, no occupied cell"
    return f"{word}, {verdict.dominant_link} {millimetres(verdict.kernel_min_m, signed=True)}"


def stop_without_cells(record: Record) -> tuple[str, float] | None:
    """Return the pair and the figure [m] of a stop that no cell of the live map causes.

    Such a stop is on the robot itself, on what it carries, or on another map.
    """
    if (stop := record.self_stop) and stop.pair and stop.gap_m is not None:
        return " against ".join(stop.pair), stop.gap_m
    trips = (t for t in record.trips or () if t.map != LIVE and t.source == "mirror")
    trip = None if record.stops_on_cells(record.live) else next(trips, None)
    return (f"{trip.link} against {trip.other}", trip.gap_m) if trip else None


def _grid_text(record: Record, verdict: GridVerdict | None, word: str | None = None) -> str:
    """Return a grid's verdict with the pair and the figure that decide it."""
    if verdict and verdict.stops and (stop := stop_without_cells(record)):
        return f"stop, {stop[0]} {millimetres(stop[1], signed=True)}"
    return verdict_text(verdict, word)


def ideal_text(record: Record) -> str:
    return _grid_text(record, record.ideal)


def live_text(record: Record) -> str:
    if record.stops_unmirrored:
        return UNMIRRORED
    word = record.outcome if record.outcome in ("contact", "marginal") else None
    return _grid_text(record, record.live, word)
