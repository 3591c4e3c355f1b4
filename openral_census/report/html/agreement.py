"""Explains why a real kernel and the mirror agree on a stop although they name different pairs."""

from openral_census.base.tables import millimetres
from openral_census.kernel.stop import KernelStop
from openral_census.kernel.trip import Trip
from openral_census.records.stop_record import StopRecord
from openral_census.stops.agreement import AGREE_WITHIN_M


def links_named_by_kernel(stop: StopRecord) -> list[str]:
    said = KernelStop(failure=stop.kernel)
    return list(said.parties[: 1 + said.is_self_collision]) if said.parties else []


def why_they_agree(stop: StopRecord) -> str | None:
    """Return the explanation, or None if they disagree or name the same pair."""
    said = KernelStop(failure=stop.kernel)
    if not (stop.agrees and said.parties and said.check):
        return None
    trips = [t for t in stop.trips or () if t.check == said.check.name and t.source == "mirror"]
    if not trips or _pair(trips[0]) == set(said.parties):
        return None
    figures = (
        f"{t.link} against {t.other} at {millimetres(t.gap_m, signed=True)} mm"
        for t in trips
        if t is trips[0] or _pair(t) == set(said.parties)
    )
    return (
        "They name different pairs and still agree. When several pairs trip, a kernel reports the "
        "least figure of all, but may name another of those pairs. The kernel's pair trips in the "
        "mirror too, and the two least figures match within "
        f"{AGREE_WITHIN_M * 1000:g} mm. The mirror has {', and '.join(figures)}."
    )


def _pair(trip: Trip) -> set[str]:
    return {trip.link, trip.other}
