"""`tune`: settings compared on the same motions, and a choice that is judged on others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
    Stops,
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
    """The settings that were named, on all kitchens; or the search's steps, on those held out."""
    choice: Setting
    judged: dict[str, Tally]
    """The setting as given and the choice, on the motions that were held out."""
    searched: list[State]
    held_out: list[State]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _Task:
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
    find = partial(find_motions, variants.setup, seed, reaches)
    every = [*_answers(workers, find, variants.states, "start states' reaches followed").values()]
    searched, held_out = _split(every)
    if searched is held_out:
        find = partial(find_motions, variants.setup, seed + 1, reaches)
        held_out = [*_answers(workers, find, variants.states, "more followed").values()]
        notes.append("there is one kitchen, so the choice is judged only on other motions in it")
    bench = _Bench(variants, workers)
    if len(uninformative(bench.stops(searched, [{}, *named]))) == len(searched):
        raise InputError(
            f"{', '.join(each.state.label for each in searched)}: no start state that a choice "
            "could be made on is free of collision and accepted; `fix` them, or give others"
        )
    if named:
        usable = [s.changes for s in settings.values() if not why_not_deployable(s)]
        costs = [cost_of(*both, false_stops) for both in bench.beside_the_given(searched, usable)]
        chosen = usable[costs.index(min(costs))]
        shown, on = [{}, *named], every
        if not all(bench.is_still(every[0], changes) for changes in shown):
            notes.append(
                "the map changes as the arm moves, and the table is on the map of each start; "
                "the choice is judged step by step"
            )
    else:
        shown = search(variants, partial(bench.if_deployable, searched), false_stops)
        chosen, on = shown[-1], held_out
    found = bench.stops(on, shown, is_exact=not named)
    final = bench.stops(held_out, [{}, chosen], is_exact=True)
    if left_out := uninformative(found):
        notes.append(
            "left out, since they start in collision or every setting refuses them: "
            + ", ".join(each.state.label for each in left_out)
        )
    judged = tallies_of(dict(zip((AS_GIVEN, name_of(chosen)), final, strict=True)))
    if (own := judged[name_of(chosen)]).not_passed > false_stops * (own.free + own.unjudged):
        notes.append(
            f"on the reaches held out it stops more than the {false_stops:.0%} that it aims under"
        )
    return Tuning(
        compared=tallies_of(dict(zip(map(name_of, shown), found, strict=True))),
        choice=Setting(name_of(chosen), variants, chosen),
        judged=judged,
        searched=[each.state for each in searched],
        held_out=[each.state for each in held_out],
        notes=notes,
    )


def _split(every: list[Motions]) -> tuple[list[Motions], list[Motions]]:
    """Hold out a third of the kitchens. The states of one model are one kitchen."""

    def kitchen_of(motions: Motions) -> object:
        state = motions.state
        return (state.file, state.demo) if state.file else state.start

    kitchens = list(dict.fromkeys(kitchen_of(m) for m in every if not m.starts_in_collision))
    if len(kitchens) < 2:
        return every, every
    held = kitchens[2::3] or kitchens[1:]
    return [m for m in every if kitchen_of(m) not in held], [
        m for m in every if kitchen_of(m) in held
    ]


class _Bench:
    """Puts settings to motions on the workers, and none twice."""

    def __init__(self, variants: Variants, workers: Workers) -> None:
        self._variants, self._workers = variants, workers
        self._work = partial(_stops_of, variants)
        self._known: dict[tuple[Motions, str, bool], Stops] = {}

    def stops(
        self, every: Sequence[Motions], tried: Sequence[Changes], *, is_exact: bool = False
    ) -> list[dict[Motions, Stops]]:
        tasks, size = [], 1 if is_exact else _SETTINGS_A_TASK
        for motions in every:
            new = {
                name_of(c): c for c in tried if (motions, name_of(c), is_exact) not in self._known
            }
            waiting = list(new.values())
            tasks += [
                _Task(motions, waiting[at : at + size], is_exact) for at in range(0, len(new), size)
            ]
        for task, answers in _answers(self._workers, self._work, tasks, "batches checked").items():
            for changes, stops in zip(task.changes, answers, strict=True):
                self._known[task.motions, name_of(changes), is_exact] = stops
        return [{m: self._known[m, name_of(c), is_exact] for m in every} for c in tried]

    def beside_the_given(
        self, every: Sequence[Motions], tried: Sequence[Changes]
    ) -> Iterator[tuple[Tally, Tally]]:
        given, *others = self.stops(every, [{}, *tried])
        for own in others:
            tallies = tallies_of({"own": own, AS_GIVEN: given})
            yield tallies["own"], tallies[AS_GIVEN]

    def if_deployable(
        self, every: Sequence[Motions], tried: Sequence[Changes]
    ) -> list[tuple[Tally, Tally] | None]:
        usable = []
        for changes in tried:
            with suppress(InputError):
                usable += [changes] * (not why_not_deployable(Setting("", self._variants, changes)))
        found = dict(zip(map(name_of, usable), self.beside_the_given(every, usable), strict=True))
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


def _stops_of(variants: Variants, task: _Task) -> list[Stops]:
    world, setups = _world_of(task.motions.state, variants), map(variants.setup_for, task.changes)
    if task.is_exact:
        return [exact_stops(world, setup, task.motions) for setup in setups]
    return [stops_in_a_batch(world.at(), setup, task.motions) for setup in setups]


@lru_cache(maxsize=4)
def _world_of(state: State, variants: Variants) -> World:
    return load_world(state, variants.setup.robot)
