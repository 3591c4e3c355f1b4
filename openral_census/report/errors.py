"""Counts the kernel's false stops and missed collisions in a run's episodes, with their causes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from openral_census.base.tables import Table, counted, millimetres
from openral_census.comparisons.settings import AS_GIVEN
from openral_census.comparisons.tally import NO_POLICY, Tally, comparison_table, interval_text
from openral_census.records.course import Course, Miss, MissCause
from openral_census.records.run_folder import Run
from openral_census.records.run_record import RunRecord
from openral_census.report.blocks import Block

TITLE = "Both errors"
_MOST_NAMED = 10
MEANINGS = {
    "passed": "no stop and no collision",
    "false_stop": "a stop, and no collision at any step",
    "caught": "a stop no later than the first collision",
    "missed": "a collision before any stop",
}
CAUSES = {
    MissCause.NO_SHAPE: "the part has no shape",
    MissCause.OUTSIDE_SHAPE: "the part's shape does not contain it",
    MissCause.EXEMPT: "the kernel excuses that pair",
    MissCause.BETWEEN_STEPS: "it fell between two steps",
    MissCause.OUTSIDE_GRID: "the surface is outside the grid",
    MissCause.OUTSIDE_VIEW: "the surface is outside the camera's view",
    MissCause.TOO_NEAR: "the surface is too near for the camera",
    MissCause.TOO_FAR: "the surface is beyond the map's range",
    MissCause.HIDDEN: "the surface is hidden from the camera",
    MissCause.NOT_DRAWN: "the surface is transparent, soft, or only the hull of a mesh",
    MissCause.BETWEEN_RAYS: "the surface is in view, but no ray has left a cell there",
}


def is_of_reaches(run: Run) -> bool:
    return bool(run.inputs.episode and run.inputs.episode.get("reaches"))


def tally_of(records: Sequence[RunRecord]) -> Tally:
    return Tally.of(
        (record.course.outcome if record.course else None for record in records),
        (r.start.label for r in records if r.course and r.course.is_refused_at_once),
    )


def missed_by(records: Sequence[RunRecord], key: str) -> dict[str, int]:
    misses = (r.course.miss for r in records if r.course and r.course.miss)
    return dict(Counter(str(getattr(miss, key)) for miss in misses).most_common())


def compared(run: Run) -> dict[str, Tally]:
    """Return each alternative's errors beside the run's own, on the episodes that were tried."""
    tried = [(r, r.course) for r in run.records if r.course and r.course.alternatives]
    if not any(course.outcome for _, course in tried):
        return {}
    found = {AS_GIVEN: tally_of([record for record, _ in tried])}
    for at, first in enumerate(tried[0][1].alternatives):
        own = [(record, course.alternatives[at]) for record, course in tried]
        refused = (r.start.label for r, each in own if (each.verdict, each.step) == ("stop", 0))
        found[first.name] = Tally.of((each.outcome for _, each in own), refused)
    return found


def miss_sentence(miss: Miss) -> str:
    depth = "" if miss.depth_m is None else f", {millimetres(miss.depth_m)} mm deep"
    return (
        f"The kernel misses a collision at step {miss.step}: {miss.part} meets {miss.other}"
        f"{depth}. The cause is {miss.cause}: {CAUSES[miss.cause]}."
    )


def outcome_sentence(course: Course) -> str:
    """Say whether the kernel was right over a whole episode."""
    if course.miss:
        return miss_sentence(course.miss)
    contacts = (event for event in course.events or () if event.verdict == "contact")
    if course.outcome == "caught" and (first := next(contacts, None)):
        return (
            f"The kernel stops in time: at step {first.first}, {first.link} collides with "
            f"{first.other}."
        )
    if course.outcome == "false_stop":
        return "The stop is false: the robot collides with nothing at any step."
    if course.outcome == "passed":
        return "The kernel rightly passes every step: the robot collides with nothing."
    if course.events is None:
        return "An earlier release stored this episode without its events and its outcome."
    return (
        "Some steps lack a verdict or a true gap, so it is not known whether the kernel was right."
    )


def blocks(run: Run) -> Iterator[Block]:
    records = run.records
    tally = tally_of(records)
    if not (judged := tally.colliding + tally.free):
        return
    if judged > 1:
        rows = [(n, c, interval_text(c, judged), MEANINGS[n]) for n, c in tally.counts.items()]
        yield Table(("outcome", "episodes", "share, as a 95% interval", "meaning"), rows)
    if is_of_reaches(run):
        yield NO_POLICY
        yield from _bad_starts(records, tally)
    if causes := missed_by(records, "cause"):
        rows_of_causes = [(cause, n, CAUSES[MissCause(cause)]) for cause, n in causes.items()]
        yield Table(("cause of a miss", "misses", "meaning"), rows_of_causes)
        for key, title in (("part", "part"), ("other", "what it meets")):
            counts = list(missed_by(records, key).items())
            rest = sum(count for _, count in counts[_MOST_NAMED:])
            others = [(counted(len(counts) - _MOST_NAMED, "other"), rest)] if rest else []
            yield Table((title, "misses"), [*counts[:_MOST_NAMED], *others])
    if settings := compared(run):
        own = settings[AS_GIVEN]
        again = counted(own.colliding + own.free + own.unjudged, "episode")
        every = (run.inputs.episode or {}).get("tries_every_episode")
        which = "" if every else ", those that stop"
        yield f"Each setting below was tried with a map of its own on {again}{which}:"
        yield comparison_table(settings)


def _bad_starts(records: Sequence[RunRecord], tally: Tally) -> Iterator[str]:
    colliding = {
        record.start.label
        for record in records
        if record.course
        and any(e.verdict == "contact" and not e.first for e in record.course.events or ())
    }
    if count := len(colliding | set(tally.refused_starts)):
        yield (
            f"The figures include every reach of {counted(count, 'start state')} that is refused "
            "or in collision before it moves. `run` names such states, and `fix` mends them."
        )
