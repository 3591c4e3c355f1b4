"""What a run is to measure, and the `run.json` that says so."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from openral_census.base.files.writing import DEFAULT_PARENT
from openral_census.base.workers import Workers
from openral_census.census.setup import Setup
from openral_census.comparisons.alternatives import plan_alternatives
from openral_census.episodes.motion import check_motion, check_names, motion_sha256
from openral_census.records.run_folder import (
    CAPTURES,
    VIEWS,
    Inputs,
    RunArguments,
    StateInput,
    folder_name,
)
from openral_census.repair.options import wanted_clearance_m
from openral_census.runs.arguments import arguments_of
from openral_census.runs.extras import Extras
from openral_census.scenes.recent import hasher
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State

_STATES_A_TASK = 10


@dataclass(frozen=True, eq=False)
class RunPlan:
    setup: Setup
    states: tuple[State, ...]
    extras: Extras
    arguments: RunArguments
    hashers: Workers | None = None
    """Workers that see this machine's files. Hashing is a sixth of a cached state's time."""

    @cached_property
    def inputs(self) -> Inputs:
        episode = self.extras.episode
        states = (
            replace(
                StateInput.of(state, sha256),
                motion_sha256=motion_sha256(state, episode) if episode else None,
            )
            for state, sha256 in zip(self.states, self._hashes(), strict=True)
        )
        return replace(
            Inputs.of(self.setup),
            **self.extras.settings(self.setup),
            arguments=self.arguments,
            states=tuple(states),
        )

    @property
    def default_folder(self) -> Path:
        """A folder named by the inputs' hash, so that only the same inputs resume in it."""
        states = [(state.key, state.content) for state in self.inputs.states]
        digest = hashlib.sha256(repr((self.inputs.conditions, states)).encode()).hexdigest()
        return DEFAULT_PARENT / f"{folder_name(self.inputs.profile)}-{digest[:8]}"

    def capture_path(self, state: State) -> str:
        """Return the path of the state's capture, relative to the run folder."""
        return f"{CAPTURES}/{self._stem(state)}.bt"

    def view_path(self, state: State, of: str = "") -> str:
        """Return the path of one of the state's views, relative to the run folder."""
        return f"{VIEWS}/{self._stem(state)}{of}.json.gz"

    def _hashes(self) -> Iterator[str | None]:
        starts = range(0, len(self.states), _STATES_A_TASK)
        tasks = [self.states[start : start + _STATES_A_TASK] for start in starts]
        answers = dict(self.hashers.map(_hash_each, tasks)) if self.hashers and tasks[1:] else {}
        for task in tasks:
            answer = answers.get(task)
            # If a worker was lost, its states get their hashes here and their errors later.
            yield from answer if isinstance(answer, list) else _hash_each(task)

    def _stem(self, state: State) -> str:
        name = str(state.layout)
        if self._states_per_layout[state.scene, state.layout] > 1:
            name += "" if state.style is None else f"_style{state.style}"
            name += "" if state.seed is None else f"_seed{state.seed}"
            name += "" if state.keyframe is None else f"_key{folder_name(state.keyframe)}"
        name += "" if state.episode is None else f"_episode{state.episode}"
        return f"{folder_name(state.scene)}/{name}"

    @cached_property
    def _states_per_layout(self) -> Counter[tuple[str, int | None]]:
        return Counter((start.scene, start.layout) for start in {s.start for s in self.states})


def _hash_each(states: Sequence[State]) -> list[str | None]:
    hash_of = cache(hasher.sha256)
    return [hash_of(replace(state, episode=None)) for state in states]


def make_plan(selection: Selection, setup: Setup, extras: Extras | None = None) -> RunPlan:
    """Return the run's plan, after checking all that can be checked before the run starts."""
    if extras and extras.fix:
        wanted_clearance_m(extras.fix, setup)
    if extras and extras.episode:
        check_motion(selection.states, extras.episode)
        check_names(selection.states, setup, extras.episode)
        if extras.alternatives is not None:
            planned = plan_alternatives(setup, selection.states, *extras.alternatives)
            extras = replace(extras, candidates=planned)
        if count := extras.episode and extras.episode.reaches:
            reaches = (
                replace(s, episode=n + 1, is_reach=True)
                for s in selection.states
                for n in range(count)
            )
            return RunPlan(setup, tuple(reaches), extras, arguments_of(selection, setup))
    return RunPlan(
        setup, tuple(selection.states), extras or Extras(), arguments_of(selection, setup)
    )
