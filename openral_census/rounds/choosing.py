"""Choosing the scene that each launch is measured in."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.tables import listed
from openral_census.census.setup import Setup
from openral_census.openral.logs.launch import Launch
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.sources.index import INDEX_NAME, tasks_in
from openral_census.scenes.state import State
from openral_census.stops.placing import world_of_state

_BODIES_SHOWN = 3
# Each state takes seconds to compile.
_MAX_STATES_TRIED = 8


def choose_scenes(launches: Sequence[Launch], given: Selection, setup: Setup) -> dict[str, State]:
    """Return each launch's state, by launch name.

    `given` has each `--scene`: SCENE or RUN=SCENE.
    """
    if not given.scenes:
        given.refuse_choices()
    chosen: dict[str, State] = {}
    unnamed = []
    for argument in map(str, given.scenes):
        run, is_named, scene = argument.partition("=")
        if not is_named or Path(argument).exists():
            unnamed.append(argument)
            continue
        if not (named := [each for each in launches if run in (each.name, _folder_of(each))]):
            names = [launch.name for launch in launches]
            raise InputError(f"--scene {argument}: {unknown_name('run', run, names)}")
        states = replace(given, scenes=[scene]).states
        chosen |= {launch.name: _only_matching_state(launch, states, setup) for launch in named}
    others = [launch for launch in launches if launch.name not in chosen and launch.stops]
    if unnamed:
        chosen |= _match_states(others, replace(given, scenes=unnamed).states, setup)
    return chosen


def _match_states(launches: list[Launch], states: list[State], setup: Setup) -> dict[str, State]:
    """Match each launch to the state that fits it. Raise if none can be matched."""
    chosen = {}
    refusals = []
    for launch in launches:
        try:
            if launches[1:] and not _says_where_it_ran(launch, states):
                raise _MisfitError(
                    f"{launch.file}: names no task and no body to find its scene by; "
                    f"give --scene {launch.name}=SCENE"
                )
            chosen[launch.name] = _only_matching_state(launch, states, setup)
        except _MisfitError as error:
            refusals.append(error)
            launch.warnings.append(f"{launch.name} is measured in no scene: {error}")
    if refusals and not chosen:
        raise refusals[0]
    return chosen


class _MisfitError(InputError):
    """The scene is valid, but it is not the one that this launch ran in."""


def _only_matching_state(launch: Launch, states: list[State], setup: Setup) -> State:
    task = (launch.task or "").rpartition("/")[2]
    of_the_task = [state for state in states if not task or _tasks_of(state) in ({task}, set())]
    if not of_the_task:
        raise _MisfitError(
            f"{states[0].origin}: is of the task {', '.join(sorted(_tasks_of(states[0])))}, "
            f"but {launch.file} ran {task}{_lacking_text(launch, states[0], setup, '; it ')}"
        )
    possible = [state for state in of_the_task if _is_named_after(state, launch)] or of_the_task
    if 1 < len(possible) <= _MAX_STATES_TRIED:
        whole = [state for state in possible if not _lacking_text(launch, state, setup, "")]
        possible = whole or possible[:1]
    if possible[1:]:
        raise InputError(
            f"{launch.file}: {len(possible)} states may be its scene, such as "
            f"{possible[0].origin}; pick one with --layouts, or give --scene {launch.name}=FILE"
        )
    if lacking := _lacking_text(launch, possible[0], setup, f"{possible[0].origin}: "):
        raise _MisfitError(f"{lacking}; it is not the scene that ran")
    return possible[0]


def _lacking_text(launch: Launch, state: State, setup: Setup, opening: str) -> str:
    """Return a message listing the launch's bodies that the state lacks, or an empty string."""
    lacking = sorted(_named_bodies(launch) - set(world_of_state(state, setup.robot).body_names))
    if not lacking:
        return ""
    named = listed(lacking, _BODIES_SHOWN)
    return f"{opening}lacks bodies that {launch.file} names: {named}"


def _named_bodies(launch: Launch) -> set[str]:
    bodies = set(launch.place_targets)
    for truth in filter(None, (stop.truth for stop in launch.stops)):
        bodies |= {body for pair in truth.outside_pairs for body in (pair.body_a, pair.body_b)}
        # Later attached bodies are parts of the first, and vary with the object that was sampled.
        bodies |= {body.name for body in truth.attached_bodies[:1]}
    return bodies - {""}


def _says_where_it_ran(launch: Launch, states: list[State]) -> bool:
    by_task = launch.task is not None and any(map(_tasks_of, states))
    return by_task or bool(_named_bodies(launch)) or any(_is_named_after(s, launch) for s in states)


def _folder_of(launch: Launch) -> str:
    return launch.name.rpartition("/")[2]


def _is_named_after(state: State, launch: Launch) -> bool:
    """Return whether the launch's folder is in the scene's name, as fridge in fridge_drawer."""
    return f"_{_folder_of(launch)}_" in f"_{state.scene}_"


def _tasks_of(state: State) -> set[str]:
    """Return the state's tasks from an index beside or above its file, or an empty set."""
    for folder in state.file.parents[:2] if state.file else ():
        with suppress(InputError):
            if tasks := tasks_in(folder / INDEX_NAME, state.scene):
                return tasks
    return set()
