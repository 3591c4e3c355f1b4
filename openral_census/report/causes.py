"""Explains the cause of each live stop, in tables and in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import median

from openral_census.base.tables import NOT_MEASURED, Table, millimetres
from openral_census.kernel.map import LIVE
from openral_census.records.record import LinkRecord, Record
from openral_census.report import reality
from openral_census.report.addresses import (
    StateCells,
    cause_tag,
    filter_address,
)
from openral_census.report.blocks import PageLink
from openral_census.report.wording import (
    live_text,
    marginal_text,
    touch_text,
    trip_text,
)
from openral_census.truth.waterfall import SELF_COLLISION, Cause, Waterfall

_WITHIN_MARGIN = "link_shape (mesh within the margin)"
_MEANINGS: dict[str, str] = {
    _WITHIN_MARGIN: "The link itself is within the margin, so no tighter shape would pass.",
    SELF_COLLISION: (
        "The shapes of two links meet, and the manifest does not allow that pair. "
        "The kernel checks this before it looks at any map."
    ),
    Cause.CONTACT: "The robot really touches the scene.",
    Cause.LINK_SHAPE: (
        "The kernel checks a simpler, larger shape in place of the link, and that shape reaches "
        "the scene though the link does not."
    ),
    Cause.QUANTISATION: (
        "The link's shape is clear of the surface, but a cell counts as full if a surface enters "
        "it at all, and the cell reaches the shape."
    ),
    Cause.DECORATION: (
        "The camera sees something that is drawn but not solid, and the map takes it for an "
        "obstacle."
    ),
    Cause.BRIDGE_DILATION: (
        "The camera's points are first stored in an octree, whose cells do not line up with the "
        "kernel's grid. The bridge between the two fills every grid cell that a full octree cell "
        "overlaps, which thickens the surface by up to a cell. The ideal grid has no octree, so "
        "it lacks those extra cells."
    ),
    Cause.SELF_OBSERVATION: "The map holds the robot itself, which was not filtered out of it.",
    Cause.STALE_MAP: (
        "The map remembers a surface that has since moved. Only an earlier frame backs the cell."
    ),
    Cause.PAYLOAD_LEFTOVER: (
        "The cell is the object's own: the camera saw it there before it was picked up, and the "
        "map has not yet forgotten."
    ),
    Cause.PHANTOM: "The map holds a cell that nothing in the scene accounts for.",
}
IN_BRIEF: dict[str, str] = {
    SELF_COLLISION: "two of the robot's own shapes meet",
    Cause.CONTACT: "a link really touches",
    Cause.LINK_SHAPE: "the kernel's shape is larger than the link",
    Cause.QUANTISATION: "a cell reaches beyond the surface in it",
    Cause.DECORATION: "the camera sees something that is not solid",
    Cause.BRIDGE_DILATION: "copying the octree to the grid thickens a surface",
    Cause.SELF_OBSERVATION: "the map holds the robot itself",
    Cause.STALE_MAP: "the map holds a surface that has moved",
    Cause.PAYLOAD_LEFTOVER: "the map still holds the carried object",
    Cause.PHANTOM: "nothing in the scene explains the cell",
}
_STEP_NAMES = {
    "mesh_gap": "gap between the meshes",
    "link_shape": "kernel's shape for the link",
    "quantisation": "cells for surfaces",
    "unseen": "unseen surfaces left out",
    "decoration": "decoration seen",
    "bridge_dilation": "octree and bridge",
    "remainder": "remainder",
}


@dataclass(frozen=True)
class Step:
    name: str
    change_m: float
    total_m: float


def steps_of(waterfall: Waterfall) -> list[Step]:
    terms = zip(asdict(waterfall).items(), waterfall.totals_m, strict=True)
    return [Step(_STEP_NAMES[name], change, total) for (name, change), total in terms]


def waterfall_table(record: Record) -> Table:
    """Return the record's waterfall as a table, with a column for each stopping link."""
    falls = {n: steps_of(link.waterfall_m) for n, link in record.links.items() if link.waterfall_m}
    rows = [
        (steps[0].name, *(millimetres(step.change_m, signed=True) for step in steps))
        for steps in zip(*falls.values(), strict=True)
    ]
    if falls:
        ends = (millimetres(record.links[name].live_min_m, signed=True) for name in falls)
        rows.append(("live minimum", *ends))
    return Table(("step", *(f"{name} (mm)" for name in falls)), rows)


def cause_label(record: Record) -> str | None:
    """Return the live stop's cause, marking self-collisions and meshes within the margin."""
    if record.self_stop:
        return SELF_COLLISION
    return _cells_cause(record) or next(
        (t.check for t in record.trips or () if t.map not in (None, LIVE)), None
    )


def _cells_cause(record: Record) -> str | None:
    if record.live is None or record.live.cause is None:
        return None
    return _WITHIN_MARGIN if _is_mesh_within_margin(record) else str(record.live.cause)


def cause_summary(records: Sequence[Record]) -> str | None:
    labels = Counter(filter(None, map(cause_label, records))).most_common()
    causes = ", ".join(f"{count} {label}" for label, count in labels)
    return f"Live stops by cause: {causes}." if causes else None


def is_within_margin(record: Record) -> bool:
    """Return whether the true meshes are within the margin, so that no tighter shape would pass."""
    if stop := record.self_stop:
        gap_m = stop.meshes.certified_gap_m if stop.meshes else None
        return gap_m is not None and 0 < gap_m <= stop.margin_m
    return _is_mesh_within_margin(record)


def _is_mesh_within_margin(record: Record) -> bool:
    live = record.live
    if live is None or live.cause is not Cause.LINK_SHAPE or live.waterfall_m is None:
        return False
    return live.waterfall_m.mesh_gap <= record.margin_m


def cause_table(records: Sequence[Record]) -> Table:
    stopping = [record for record in records if record.live and record.live.stops]
    rows = []
    for label, count in Counter(map(cause_label, stopping)).most_common():
        own = [record for record in stopping if cause_label(record) == label]
        gaps = [gap_m for record in own if (gap_m := _mesh_gap_m(record)) is not None]
        rows.append(
            (
                PageLink(label, filter_address(cause_tag(label))) if label else "not recorded",
                count,
                sum(bool(record.ideal and not record.ideal.stops) for record in own),
                millimetres(median(gaps)) if gaps else NOT_MEASURED,
                _MEANINGS.get(label or "", ""),
            )
        )
    return Table(("cause", "stops", "live only", "median mesh gap (mm)", "meaning"), rows)


def _mesh_gap_m(record: Record) -> float | None:
    if record.self_stop:
        return record.self_stop.meshes.certified_gap_m if record.self_stop.meshes else None
    waterfall = record.links.get(record.link_to_show or "", LinkRecord()).waterfall_m
    return waterfall.mesh_gap if waterfall else None


def blind_spots(records: Sequence[Record]) -> Table:
    states = StateCells(records)
    rows = [
        (
            *states.of(record),
            name,
            millimetres(link.sampled_gap_m),
            link.nearest_body or NOT_MEASURED,
            millimetres(link.ideal_min_m, signed=True),
            millimetres(link.live_min_m, signed=True),
            live_text(record),
        )
        for record in records
        for name, link in record.links.items()
        if link.blind_spot
    ]
    columns = (*states.columns, "link", "sampled gap (mm)", "nearest body", "ideal min (mm)")
    return Table((*columns, "live min (mm)", "the state, live"), rows)


def story(record: Record) -> list[str]:
    """Return paragraphs that explain a state's verdict to a reader who has seen nothing else."""
    return [
        *_opening(record),
        *_self_story(record),
        *_map_story(record),
        *reality.unexplained(record),
        *filter(None, [reality.whole_robot(record)]),
        *cause_story(record),
        *_caveats(record),
    ]


def _opening(record: Record) -> list[str]:
    """Return what decides the verdict, where that is not a link's figure on the live map."""
    if record.stops_unmirrored:
        return ["The deployment's kernel refused this state, though the mirror does not."]
    if record.outcome == "contact":
        touches = "; ".join(map(touch_text, record.collisions))
        return [f"{_judge(record)} passes this state, but it is not clear: {touches}."]
    if record.outcome == "marginal":
        return [f"{_judge(record)} passes this capture, but {marginal_text(record)}."]
    return [
        f"{_judge(record)} stops this state in its {trip.check} check: {trip_text(trip)}."
        for trip in record.trips or ()
        if trip.map != LIVE and (trip.map or not record.self_stop)
    ]


def _caveats(record: Record) -> list[str]:
    """Return why a state that has a figure still has no verdict."""
    if record.verdict == "unknown" and record.live and record.live.dominant_link:
        return [f"The state is not known to be clear: {record.why_no_answer}."]
    return []


def _self_story(record: Record) -> list[str]:
    if (stop := record.self_stop) is None or stop.pair is None:
        return []
    opening = (
        f"{_judge(record)} stops this state because the shapes of {' and '.join(stop.pair)} meet. "
        f"Its figure for that pair is {millimetres(stop.gap_m, signed=True)} mm, and it stops at "
        f"{stop.margin_m * 1000:g} mm or less."
    )
    return [
        f"{opening} {reality.gap_sentence(stop.pair[0], stop.meshes)}".strip()
        if stop.meshes
        else opening
    ]


def _judge(record: Record) -> str:
    """Return the subject of the story. A deployment's real kernel may differ from the mirror."""
    is_watched = record.episode is not None and not getattr(record, "course", None)
    return "The mirror" if is_watched else "The kernel"


def _map_story(record: Record) -> list[str]:
    live = record.live
    ideal = record.ideal
    if live is None or live.dominant_link is None:
        why = record.why_no_answer
        return [f"No verdict on the live map: {why}."] if why else []
    name = live.dominant_link
    margin = f"{threshold_m(record) * 1000:g} mm"
    trips = record.stops_on_cells(live)
    if record.outcome in ("contact", "marginal") or (record.stops and not trips):
        opening = "No cell of the live map trips a link."
    elif record.self_stop:
        opening = "A cell of the live map would stop it too."
    else:
        opening = f"{_judge(record)} {'stops' if trips else 'passes'} this state on the live map."
    sentences = [
        opening,
        f"The least figure between a link's shape and a cell is "
        f"{millimetres(live.kernel_min_m, signed=True)} mm, for {name}, and the kernel stops at "
        f"{margin} or less.",
    ]
    if ideal and ideal.kernel_min_m is not None:
        verb = "a cell trips" if record.stops_on_cells(ideal) else "no cell trips"
        other = "" if ideal.dominant_link == name else f" for {ideal.dominant_link}"
        minimum = millimetres(ideal.kernel_min_m, signed=True)
        sentences.append(f"On the ideal grid the figure is {minimum} mm{other}, so {verb}.")
    if trips:
        sentences.append(reality.gap_sentence(name, record.links[name]))
    return [" ".join(filter(None, sentences))]


def threshold_m(record: Record) -> float:
    """Return the gap at which the dominant live link stops: the margin, or a payload's own."""
    payload = record.payloads.get((record.live and record.live.dominant_link) or "")
    return payload.cells.threshold_m if payload and payload.cells else record.margin_m


def cause_story(record: Record) -> list[str]:
    """Return paragraphs that explain why cells of the live map trip a link."""
    live = record.live
    paragraphs = []
    if live is None or live.dominant_link is None:
        return []
    if live.cause:
        link = record.links[live.dominant_link]
        paragraphs.append(f"Cause: {_cells_cause(record)}. {_why(record, live.cause, link)}")
    if live.backing:
        kind = "solid" if live.backing.solid else "not solid"
        paragraphs.append(
            f"Behind the tripping cell is {live.backing.geom}, of {live.backing.body} ({kind})."
        )
    return paragraphs


def _why(record: Record, cause: Cause, link: LinkRecord) -> str:
    meaning = _MEANINGS[_cells_cause(record) or cause]
    step = (
        "remainder"
        if cause in (Cause.PHANTOM, Cause.SELF_OBSERVATION, Cause.STALE_MAP, Cause.PAYLOAD_LEFTOVER)
        else cause
    )
    if link.waterfall_m is None or step not in _STEP_NAMES:
        return meaning
    totals = dict(zip(_STEP_NAMES, link.waterfall_m.totals_m, strict=True))
    before_m, after_m = totals[step] - getattr(link.waterfall_m, step), totals[step]
    if not after_m <= threshold_m(record) < before_m:
        return meaning
    before, after = (millimetres(total, signed=True) for total in (before_m, after_m))
    return f"{meaning} Here that takes the figure from {before} to {after} mm."
