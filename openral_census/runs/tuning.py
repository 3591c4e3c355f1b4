"""`tune`: settings compared on the same motions, and a choice that is judged on others."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial

from openral_census.base.errors import CensusError, InputError
from openral_census.base.progress import with_progress
from openral_census.base.workers import Answer, Item, Lost, Workers
from openral_census.comparisons.motions import Motions, find_motions
from openral_census.comparisons.proposal import why_not_deployable
from openral_census.comparisons.search import cost_of, search
from openral_census.comparisons.settings import AS_GIVEN, Changes, Setting, Variants, name_of
from openral_census.comparisons.stopping import (
    ReachStops,
    exact_stops,
    has_a_still_map,
    stops_in_a_batch,
    tallies_of,
    uninformative,
)
from openral_census.comparisons.tally import Tally
from openral_census.scenes.state import State
from openral_census.sim.world import World, load_world

_SETTINGS_A_TASK = 16


@dataclass(frozen=True, kw_only=True)
class Tuning:
    compared: dict[str, Tally]
    """The tallies of the named settings on all kitchens, or else of the search's steps.

    Those of the steps are on the kitchens that were held out.
    """
    choice: Setting
    judged: dict[str, Tally]
    """The tallies of the given setting and of the choice, on the motions that were held out."""
    searched: list[State]
    held_out: list[State]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _TuningTask:
    motions: Motions
    changes: Sequence[Changes]
    is_exact: bool


def tune(
    variants: Variants,
    named: Sequence[Changes],
    workers: Workers,
    *,
    reaches: int,
    seed: int,
    false_stops: float,
) -> Tuning:
    """Compare the named settings, or search if there are none."""
    settings = {name_of(c): Setting(name_of(c), variants, c) for c in ({}, *named)}
    notes = [
        f"{name} is never chosen: {why}"
        for name, setting in settings.items()
        if (why := why_not_deployable(setting))
    ]
    bench = _Bench(variants, workers)
    every = bench.motions(seed, reaches)
    searched, held_out = _split(every, uninformative(bench.stops(every, [{}, *named])))
    if not held_out:
        held_out = bench.motions(seed + 1, reaches)
        notes.append("there is one kitchen, so the choice is judged only on other motions in it")
    if named:
        tried = [{}, *named]
        costs = [cost_of(t, false_stops) if t else math.inf for t in bench.tallies(searched, tried)]
        chosen = tried[costs.index(min(costs))]
        if not all(bench.is_still(every[0], changes) for changes in tried):
            notes.append(
                "the map changes as the arm moves, and the table is on the map of each start; "
                "the choice is judged step by step"
            )
    else:
        tried = search(variants, partial(bench.tallies, searched), false_stops)
        chosen = tried[-1]
    found = bench.stops(every if named else held_out, tried, is_exact=not named)
    if left_out := uninformative(found):
        notes.append(
            "left out, since they start in collision or every setting refuses them: "
            + ", ".join(each.state.label for each in left_out)
        )
    final = bench.stops(held_out, [{}, chosen], is_exact=True)
    judged = tallies_of(dict(zip((AS_GIVEN, name_of(chosen)), final, strict=True)))
    if chosen and cost_of(own := judged[name_of(chosen)]) >= cost_of(judged[AS_GIVEN]):
        notes.append(
            f"{name_of(chosen)} did best where it was chosen, but is withdrawn: on the reaches "
            f"held out it {own.sentence}"
        )
        chosen, judged = {}, {AS_GIVEN: judged[AS_GIVEN]}
    elif chosen and own.share_not_passed > false_stops:
        notes.append(f"on the reaches held out it stops more than the {false_stops:.0%} asked for")
    return Tuning(
        compared=tallies_of(dict(zip(map(name_of, tried), found, strict=True))),
        choice=Setting(name_of(chosen), variants, chosen),
        judged=judged,
        searched=[each.state for each in searched],
        held_out=[each.state for each in held_out],
        notes=[*variants.setup.warnings, *notes],
    )


def _split(every: list[Motions], left_out: list[Motions]) -> tuple[list[Motions], list[Motions]]:
    """Hold out a third of the kitchens that count. The states of one file are one kitchen."""

    def kitchen_of(motions: Motions) -> object:
        return motions.state.file or motions.state.start

    if not (kitchens := list(dict.fromkeys(kitchen_of(m) for m in every if m not in left_out))):
        raise InputError(
            "every start state is in collision or refused, so no reach can begin; "
            "`fix` them, or give others"
        )
    held = kitchens[2::3] or kitchens[1:]
    held_out = [each for each in every if kitchen_of(each) in held]
    return [each for each in every if each not in held_out], held_out


class _Bench:
    """Tries settings on motions in the workers, and remembers each result."""

    def __init__(self, variants: Variants, workers: Workers) -> None:
        self._variants, self._workers = variants, workers
        self._work = partial(_stops_of, variants)
        self._known: dict[tuple[Motions, str, bool], ReachStops] = {}

    def stops(
        self, every: Sequence[Motions], tried: Sequence[Changes], *, is_exact: bool = False
    ) -> list[dict[Motions, ReachStops]]:
        tasks, size = [], 1 if is_exact else _SETTINGS_A_TASK
        for motions in every:
            new = {
                name_of(c): c for c in tried if (motions, name_of(c), is_exact) not in self._known
            }
            waiting = list(new.values())
            tasks += [
                _TuningTask(motions, waiting[at : at + size], is_exact)
                for at in range(0, len(new), size)
            ]
        for task, answers in _answers(self._workers, self._work, tasks, "batches checked").items():
            for changes, stops in zip(task.changes, answers, strict=True):
                self._known[task.motions, name_of(changes), is_exact] = stops
        return [{m: self._known[m, name_of(c), is_exact] for m in every} for c in tried]

    def motions(self, seed: int, count: int) -> list[Motions]:
        find = partial(find_motions, self._variants.setup, seed, count)
        states = self._variants.states
        return [*_answers(self._workers, find, states, "start states' reaches followed").values()]

    def tallies(self, every: Sequence[Motions], tried: Sequence[Changes]) -> list[Tally | None]:
        """Count each setting's outcomes beside the given one's, unless it cannot be deployed."""
        usable = []
        for changes in tried:
            with suppress(InputError):
                usable += [changes] * (not why_not_deployable(Setting("", self._variants, changes)))
        given, *others = self.stops(every, [{}, *usable])
        found = {
            name: tallies_of({AS_GIVEN: given, name: own})[name]
            for name, own in zip(map(name_of, usable), others, strict=True)
        }
        return [found.get(name_of(changes)) for changes in tried]

    def is_still(self, motions: Motions, changes: Changes) -> bool:
        world = _world_of(motions.state, self._variants)
        return has_a_still_map(world, self._variants.setup_for(changes), motions)


def _answers(
    workers: Workers, work: Callable[[Item], Answer], items: Iterable[Item], unit: str
) -> dict[Item, Answer]:
    """Return each item's answer, in the items' order. A comparison needs them all."""
    items = list(items)
    found = {}
    for item, answer in with_progress(workers.map(work, items), "tune", f"of {len(items)} {unit}"):
        if isinstance(answer, Lost):
            raise CensusError(f"a worker failed: {answer.why}")
        found[item] = answer
    return {item: found[item] for item in items}


def _stops_of(variants: Variants, task: _TuningTask) -> list[ReachStops]:
    world, setups = _world_of(task.motions.state, variants), map(variants.setup_for, task.changes)
    if task.is_exact:
        return [exact_stops(world, setup, task.motions) for setup in setups]
    return [stops_in_a_batch(world.at(), setup, task.motions) for setup in setups]


@lru_cache(maxsize=4)
def _world_of(state: State, variants: Variants) -> World:
    return load_world(state, variants.setup.robot)
