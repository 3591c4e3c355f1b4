"""The few lines that answer for one state: what the kernel does, whether rightly, and why."""

from collections.abc import Iterator, Sequence

from openral_census.base.tables import counted, millimetres
from openral_census.census.setup import WHEN_OFF
from openral_census.kernel.map import LIVE
from openral_census.kernel.rules import WORLD
from openral_census.kernel.trip import Trip
from openral_census.records.record import Record
from openral_census.report import reality
from openral_census.report.causes import IN_BRIEF, is_within_margin
from openral_census.report.wording import marginal_text, touch_text
from openral_census.truth.waterfall import SELF_COLLISION, Cause

_MOST_TOUCHES = 3


def lead_lines(record: Record) -> list[tuple[str, str]]:
    """Return each line's heading and text."""
    lines = (
        ("verdict", [record.outcome]),
        ("kernel", _kernel(record)),
        ("truth", _truth(record)),
        ("why", _why(record)),
    )
    return [(name, text) for name, said in lines if (text := " ".join(filter(None, said)))]


def _kernel(record: Record) -> Iterator[str]:
    if record.trips:
        first, *others = record.trips
        yield f"It {'stops the robot' if first.latches else 'drops the action'}:"
        yield f"{_trip_clause(first)}."
        if links := dict.fromkeys(trip.link for trip in others if trip.link != first.link):
            yield f"It would also stop on {', '.join(links)}."
    elif record.stops:
        yield "It stops the robot."
    elif record.lacks_an_answer:
        yield "What it does is not known."
    else:
        yield "It lets the robot move."
        if record.live and record.live.dominant_link:
            bound = millimetres(record.live.kernel_min_m)
            if (record.live.kernel_min_m or 0.0) > 0:
                yield f"Every cell that it checks is at least {bound} mm from its shapes."


def _trip_clause(trip: Trip) -> str:
    other = f"the shape of {trip.other}" if trip.cell is None else "an occupied cell"
    if trip.map not in (None, LIVE):
        other += f" of the {trip.map} map"
    if trip.gap_m <= 0:
        return f"the shape of {trip.link} overlaps {other} by {millimetres(-trip.gap_m + 0.0)} mm"
    return (
        f"the shape of {trip.link} is within its margin of {millimetres(trip.threshold_m)} mm of "
        f"{other}"
    )


def _truth(record: Record) -> Iterator[str]:
    if record.collisions:
        yield from _collisions(record)
    elif not reality.is_measured(record):
        has_a_scene = record.odom_from_base is not None and record.status != "ok"
        yield "Not checked." if has_a_scene else "Not checked: only a scene shows what is touched."
    elif (doubt := reality.doubt_of_contact(record)) is not None:
        yield f"No contact was found, but one cannot be ruled out: {doubt}."
    else:
        yield from _no_collision(record)


def _collisions(record: Record) -> Iterator[str]:
    touches = record.collisions
    more = len(touches) - _MOST_TOUCHES
    listed = "; ".join(map(touch_text, touches[:_MOST_TOUCHES]))
    yield f"The robot is in contact: {listed}{f'; and {more} more' * (more > 0)}."
    if not record.stops:
        yield "" if record.lacks_an_answer else "The kernel misses this collision."
    elif record.trips is None or _trips_on_a_collision(record):
        yield "The stop is right."
    else:
        yield "The kernel is right to stop, but by chance: it does not trip on this contact."


def _trips_on_a_collision(record: Record) -> bool:
    """Return whether a link that trips touches what it trips on: that other link, or the world."""
    return any(
        {trip.link, trip.other} == {touch.part, touch.other}
        if trip.cell is None
        else trip.link == touch.part and touch.other not in record.parts
        for trip in record.trips or ()
        for touch in record.collisions
    )


def _no_collision(record: Record) -> Iterator[str]:
    ground = dict.fromkeys(touch.other for touch in record.contacts or ())
    nothing = "The robot touches nothing"
    if ground:
        nothing += f" but what it stands on ({', '.join(ground)})"
    yield f"{nothing}, so this is a false stop." if record.stops else f"{nothing}."
    stop = record.self_stop
    if stop and stop.pair and stop.meshes:
        yield reality.gap_sentence(stop.pair[0], stop.meshes)
    elif record.stops and (link := _stopping_link(record)) and link in record.links:
        yield reality.gap_sentence(link, record.links[link])
    elif (part := record.nearest_part) and (gaps := record.parts[part]).certified_gap_m:
        gap = millimetres(gaps.certified_gap_m)
        opening = "Leaving out the parts that stand, the" if ground else "The"
        yield f"{opening} nearest rigid body is {gaps.certified_body}, {gap} mm from {part}."


def _stopping_link(record: Record) -> str | None:
    return record.trips[0].link if record.trips else record.link_to_show


def _why(record: Record) -> Iterator[str]:
    if record.stops:
        yield from _why_it_stops(record)
        yield from reality.unexplained(record)
    elif record.outcome == "marginal":
        opening = "It is not clear" if record.lacks_an_answer else "It passes by luck"
        yield f"{opening}: {marginal_text(record)}."
    elif record.outcome == "contact" and not record.lacks_an_answer:
        yield from dict.fromkeys(_why_missed(record))
    if record.lacks_an_answer:
        why = record.why_no_answer
        yield f"Not all could be checked: {why}." if record.outcome != "unknown" else why


def _why_it_stops(record: Record) -> Iterator[str]:
    live = record.live
    if is_within_margin(record):
        yield "The true gap is within the kernel's margin, so no tighter shape would pass."
    elif stop := record.self_stop:
        yield f"The manifest does not allow this pair to meet (cause: {SELF_COLLISION})."
        if stop.meshes and stop.meshes.certified_gap_m:
            yield "The kernel's shapes are larger than the links."
    elif live and live.cause and live.cause is not Cause.CONTACT:
        brief = IN_BRIEF[live.cause]
        is_first = not record.trips or record.trips[0].link == live.dominant_link
        said = brief[0].upper() + brief[1:] if is_first else f"For {live.dominant_link}, {brief}"
        yield f"{said} (cause: {live.cause})."
    if live and (backing := live.backing) and not record.self_stop:
        touched = {touch.other for touch in record.collisions}
        thing = backing.geom if backing.body == "world" else backing.body
        if backing.body not in touched:
            untouched = ", which the robot does not touch" * bool(touched)
            yield f"The cell holds {'' if backing.solid else 'a drawn part of '}{thing}{untouched}."


def _why_missed(record: Record) -> Iterator[str]:
    if shapeless := record.touching_parts:
        yield f"The kernel has no shape for {' or '.join(shapeless)}."
    shaped = [each for each in record.collisions if not {each.part, each.other} & {*shapeless}]
    for touch in shaped[:_MOST_TOUCHES]:
        link = record.links.get(touch.part)
        if touch.other in record.links:
            pair = f"{touch.part} and {touch.other}"
            yield f"The kernel does not check {pair} as a pair, or their shapes are too small."
        elif WHEN_OFF[WORLD] in record.warnings:
            yield "The kernel's world check is off."
        elif link and link.blind_spot:
            yield f"The map does not hold {touch.other} where {touch.part} touches it."
        else:
            yield f"No occupied cell reaches the kernel's shape for {touch.part}."


def truth_of_stops(records: Sequence[Record]) -> str | None:
    """Return a sentence that counts the stops that are right, false, and not known to be either."""
    if not (stops := [record for record in records if record.stops]):
        return None
    right = sum(record.collides for record in stops)
    false = sum(map(reality.touches_nothing, stops))
    unknown = len(stops) - right - false
    return (
        f"Of {counted(len(stops), 'stop')}, the robot is really in contact in {right}, and touches "
        f"nothing in {false}{f'; for {unknown} that is not known' * bool(unknown)}."
    )
