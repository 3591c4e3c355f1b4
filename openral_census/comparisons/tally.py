"""A kernel's misses and false stops over a set of motions, by which settings are compared."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, get_args

from openral_census.base.intervals import share_interval
from openral_census.base.tables import NOT_MEASURED, Table
from openral_census.records.course import EpisodeOutcome

OUTCOMES: tuple[EpisodeOutcome, ...] = get_args(EpisodeOutcome)
NO_POLICY = (
    "Random reaches are no policy: `episode` gives the same figures for your own trajectories and "
    "demonstrations. Intervals are 95%, and hold for these start states alone."
)


@dataclass(frozen=True, kw_only=True)
class Tally:
    passed: int
    false_stop: int
    caught: int
    missed: int
    unjudged: int
    refused_starts: tuple[str, ...]

    @staticmethod
    def of(outcomes: Iterable[EpisodeOutcome | None], refused: Iterable[str] = ()) -> "Tally":
        counts = Counter(outcomes)
        return Tally(
            **{name: counts[name] for name in OUTCOMES},
            unjudged=counts[None],
            refused_starts=tuple(dict.fromkeys(refused)),
        )

    @property
    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in OUTCOMES}

    @property
    def colliding(self) -> int:
        return self.caught + self.missed

    @property
    def free(self) -> int:
        return self.passed + self.false_stop

    @property
    def not_passed(self) -> int:
        """The number of motions with no known collision that it stops or cannot judge."""
        return self.false_stop + self.unjudged

    @property
    def share_not_passed(self) -> float:
        return self.not_passed / max(self.free + self.unjudged, 1)

    @property
    def sentence(self) -> str:
        return (
            f"misses {share_text(self.missed, self.colliding, 'collisions')}, and stops "
            f"{share_text(self.false_stop, self.free, 'free motions')}"
            + f", with no verdict for {self.unjudged} more"
            * bool(self.unjudged)
        )

    def beats(self, other: "Tally") -> bool:
        own, theirs = (self.missed, self.not_passed), (other.missed, other.not_passed)
        return own != theirs and own[0] <= theirs[0] and own[1] <= theirs[1]

    def as_dict(self) -> dict[str, Any]:
        shares = {name: (count, self.colliding + self.free) for name, count in self.counts.items()}
        shares["missed_of_colliding"] = self.missed, self.colliding
        shares["false_stop_of_free"] = self.false_stop, self.free
        intervals = {name: share_interval(*of) if of[1] else None for name, of in shares.items()}
        return asdict(self) | {"intervals": intervals}


def share_text(hits: int, count: int, noun: str = "") -> str:
    of = f"{hits} of {count} {noun}".rstrip()
    return f"{of} ({hits / count:.1%}; {interval_text(hits, count)})" if count else of


def interval_text(hits: int, count: int) -> str:
    return "{:.1%} to {:.1%}".format(*share_interval(hits, count)) if count else NOT_MEASURED


def unbeaten(tallies: Mapping[str, Tally]) -> list[str]:
    """Return the settings that no other matches on both errors and beats on one."""
    return [
        name for name, own in tallies.items() if not any(t.beats(own) for t in tallies.values())
    ]


def as_plain(tallies: Mapping[str, Tally]) -> list[dict[str, Any]]:
    best = unbeaten(tallies)
    return [{"name": n, **tally.as_dict(), "unbeaten": n in best} for n, tally in tallies.items()]


def comparison_table(tallies: Mapping[str, Tally]) -> Table:
    best = unbeaten(tallies)
    rows = [
        (
            name,
            share_text(tally.missed, tally.colliding),
            share_text(tally.false_stop, tally.free),
            tally.unjudged,
            _few(tally.refused_starts),
            "yes" * (name in best),
        )
        for name, tally in tallies.items()
    ]
    errors = ("collisions missed", "free motions stopped")
    return Table(("setting", *errors, "no verdict", "start states refused", "unbeaten"), rows)


def _few(names: tuple[str, ...]) -> str:
    return (
        ": ".join([str(len(names)), ", ".join(names)]) if 0 < len(names) <= 3 else str(len(names))
    )
