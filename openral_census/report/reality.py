"""Says in words what the true meshes show of a state, and so whether the kernel was right."""

from collections.abc import Iterator

from openral_census.base.tables import millimetres
from openral_census.records.record import Record
from openral_census.report.wording import touch_text
from openral_census.truth.classes import Classification
from openral_census.truth.gaps import Gaps

_GRID_NAMES = {"live": "the live map", "ideal": "the ideal grid"}


def is_measured(record: Record) -> bool:
    """Return whether contacts were looked for. An earlier release's record has them by part."""
    by_part = any(gaps.contact_bodies is not None for gaps in record.parts.values())
    return record.contacts is not None or (record.trips is None and by_part)


def touches_nothing(record: Record) -> bool:
    """Return whether the whole robot was measured against its scene and is known to be free."""
    is_open = record.lacks_an_answer or doubt_of_contact(record)
    return is_measured(record) and not (record.collisions or is_open)


def doubt_of_contact(record: Record) -> str | None:
    """Return why a part in which no contact was found may have one all the same, if any may."""
    for name, gaps in record.parts.items():
        if gaps.unresolved_geoms:
            return f"the gap from {name} to {', '.join(gaps.unresolved_geoms)} cannot be proved"
        if gaps.certified_gap_m == 0 and not (gaps.stands_on or gaps.contact_bodies):
            return f"the convex shape of {name} meets {gaps.certified_body}"
    return None


def gap_sentence(name: str, gaps: Gaps) -> str:
    if gaps.contact_bodies:
        return f"{name} touches {', '.join(gaps.contact_bodies)}."
    if gaps.certified_gap_m:
        return (
            f"{name} is really {millimetres(gaps.certified_gap_m)} mm from {gaps.certified_body}."
        )
    if gaps.sampled_gap_m is not None:
        return f"{name} is at most {millimetres(gaps.sampled_gap_m)} mm from {gaps.nearest_body}."
    return ""


def whole_robot(record: Record) -> str:
    """Return a paragraph on what the robot touches or, failing that, on its nearest part."""
    if record.collisions:
        return _collisions(record)
    sentences = []
    if touches_nothing(record):
        is_at_work = any(touch.meant == "handling" for touch in record.contacts or ())
        sentences.append(
            f"In this pose the robot touches nothing{' but what it handles' * is_at_work}."
        )
    part, link = record.nearest_part, record.nearest_link
    if part and (gaps := record.parts[part]).certified_gap_m:
        gap = f"{millimetres(gaps.certified_gap_m)} mm from {gaps.certified_body}"
        sentences.append(f"The part nearest to a rigid body is {part}, {gap}.")
        if part in record.unchecked_parts:
            sentences.append("The kernel does not check that part.")
    elif part:
        sentences.append(gap_sentence(part, record.parts[part]))
    if link and link != part and not record.stops and (gap_m := record.links[link].certified_gap_m):
        sentences.append(f"Of the checked links, {link} is nearest, at {millimetres(gap_m)} mm.")
    return " ".join(sentences)


def _collisions(record: Record) -> str:
    # The story of a state that passes has already opened with its contacts.
    touches = "; ".join(map(touch_text, record.collisions))
    said = [f"The robot is in contact: {touches}."] if record.stops else []
    if parts := record.touching_parts:
        said.append(f"The kernel has no shape for {', '.join(parts)}, so it never sees that.")
    return " ".join(said)


def unexplained(record: Record) -> Iterator[str]:
    """Yield a sentence for each stop whose true gap is too wide for its shapes to explain."""
    stop = record.self_stop
    if stop and stop.pair and stop.meshes and stop.classification is Classification.UNEXPLAINED:
        yield (
            f"UNEXPLAINED: {' and '.join(stop.pair)} are {millimetres(stop.meshes.sampled_gap_m)} "
            f"mm apart, but their shapes explain a stop only up to {millimetres(stop.budget_m)} mm."
        )
    for name, link in record.links.items():
        classes = {"live": link.live_classification, "ideal": link.ideal_classification}
        grids = [
            _GRID_NAMES[g] for g, each in classes.items() if each is Classification.UNEXPLAINED
        ]
        if grids:
            yield (
                f"UNEXPLAINED: {name} stops on {' and '.join(grids)} at a sampled gap of "
                f"{millimetres(link.sampled_gap_m)} mm, but its shape and the cell size explain a "
                f"stop only up to {millimetres(link.budget_m)} mm."
            )
