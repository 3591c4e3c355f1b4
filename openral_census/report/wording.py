"""How gaps and verdicts are worded."""

from openral_census.base.tables import millimetres
from openral_census.kernel.map import BORDERLINE, IDEAL
from openral_census.kernel.trip import Touch, Trip
from openral_census.records.record import GridVerdict, Record, SelfCollision
from openral_census.truth.classes import Classification
from openral_census.truth.gaps import Gaps

UNMIRRORED = "stop, by the kernel alone"
_MAPS_AS_GOOD = {
    IDEAL: "the ideal grid",
    BORDERLINE: "this capture if what lies on a cell's face were rounded to its other side",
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


def live_text(record: Record) -> str:
    if record.stops_unmirrored:
        return UNMIRRORED
    word = record.outcome if record.outcome in ("contact", "marginal") else None
    return verdict_text(record.live, word)
