"""Summarises the stops that a monitor heard from a deployment's kernel."""

from collections import Counter
from collections.abc import Iterable, Iterator

from openral_census.base.tables import Table, counted
from openral_census.records.monitor_folder import ListedStop, Watch
from openral_census.records.stop_record import StopRecord
from openral_census.report.addresses import stop_link
from openral_census.report.blocks import Block

_MOST_NAMED = 10
_INFERRED = (
    "An inferred cause rests on the grids alone: when the cell appeared, how steady it was, and "
    "whether the robot or its payload was in it. It is a guess, so it has no class."
)


def disagreement(stops: Iterable[ListedStop | StopRecord]) -> str | None:
    """Return the sentence to read first, if the mirror is not the kernel that ran."""
    numbers = [str(stop.stop_seq) for stop in stops if stop.agrees is False]
    if not numbers:
        return None
    named = ", ".join(numbers[:_MOST_NAMED] + ["…"] * (len(numbers) > _MOST_NAMED))
    return (
        f"THE KERNEL AND THE MIRROR DISAGREE on {counted(len(numbers), 'stop')} (number {named}), "
        "so doubt the mirror's other verdicts too."
    )


def tally(watch: Watch) -> str:
    counts = _by_cause(watch)
    causes = ", ".join(f"{count} {cause}" for cause, count in counts.most_common())
    return f"The kernel made {counted(counts.total(), 'stop')} in all{': ' * bool(causes)}{causes}."


def blocks(watch: Watch) -> Iterator[Block]:
    if counts := _by_cause(watch):
        yield Table(("the kernel's stops, by cause", "stops"), counts.most_common())
    if any(stop.is_inferred for stop in watch.stops):
        yield _INFERRED
    stops = sorted(watch.stops, key=lambda stop: stop.agrees is not False)
    if rows := [(stop_link(s.stop_seq), s.episode, s.violation, s.source, s.detail) for s in stops]:
        yield Table(("stop", "episode", "violation", "source", "finding"), rows)


def _by_cause(watch: Watch) -> Counter[str]:
    return Counter(cause_of(stop) for stop in watch.stops if stop.source == "kernel")


def cause_of(stop: ListedStop) -> str:
    if stop.violation not in ("initial_configuration", "during_episode", "collision", "advisory"):
        return stop.violation
    if stop.cause is None:
        return "of no known cause"
    return f"probably {stop.cause} (inferred)" if stop.is_inferred else stop.cause
