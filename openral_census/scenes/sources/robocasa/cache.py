"""A scene YAML's states for a census, built on first use and kept under `census-runs/`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from openral_census.base.files.writing import DEFAULT_PARENT, write_atomically
from openral_census.base.workers import Workers
from openral_census.scenes.sources.robocasa.build import build_states
from openral_census.scenes.sources.robocasa.draws import Draw
from openral_census.scenes.sources.robocasa.recipe import draw_recipe, file_recipe
from openral_census.scenes.state import State

_PARENT = DEFAULT_PARENT / "snapshots"


def cached_states(draws: Sequence[Draw], builders: Workers | None = None) -> list[State]:
    """Return the draws' states, building those that are not yet saved.

    A ROS node does not retry what failed for its launcher, but a new command does.
    """
    folder = _PARENT / file_recipe(draws[0])
    problems = _problems_noted_by_parent(folder, draws)
    pending = [draw for draw in draws if draw_recipe(draw) not in problems]
    built = build_states(pending, folder, builders)
    states = dict(zip(map(draw_recipe, pending), built, strict=True))
    if failures := {recipe: state.problem for recipe, state in states.items() if state.problem}:
        note = {"process": os.getpid(), "problems": failures}
        write_atomically(_note_file(folder, draws), json.dumps(note).encode())
    return [
        states.get(draw_recipe(draw)) or draw.failed_state(problems[draw_recipe(draw)])
        for draw in draws
    ]


def _note_file(folder: Path, draws: Sequence[Draw]) -> Path:
    return folder / f"{draws[0].scene}.failures.json"


def _problems_noted_by_parent(folder: Path, draws: Sequence[Draw]) -> dict[str, str]:
    try:
        note = json.loads(_note_file(folder, draws).read_bytes())
        return dict(note["problems"]) if note["process"] == os.getppid() else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
