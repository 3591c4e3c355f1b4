"""Builds whole shell commands that check, fix or repeat a run's states with the run's settings."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from openral_census.base.errors import printable
from openral_census.records.run_folder import DERIVED_ROBOT, Run, StateInput, folder_name
from openral_census.records.run_record import RunRecord
from openral_census.report import joint_names
from openral_census.report.blocks import Block, Snippet
from openral_census.scenes.sources.snapshot import is_compiled

_TRIALS = "16"
_TRIALS_FOLDER, _FIXES_FOLDER = "with-trials", "with-fixes"


@dataclass(frozen=True)
class _InFolder:
    """A path in the run's folder. The report does not hold that folder's name, so it can move."""

    name: str = ""


_Word = str | _InFolder


def _command(caption: str, *words: _Word) -> Snippet:
    pieces = ["openral-census"]
    for word in words:
        if isinstance(word, _InFolder):
            pieces[-1] += " "
            pieces.append(shlex.quote(f"/{word.name}") if word.name else "")
        else:
            pieces[-1] += f" {shlex.quote(word)}"
    return Snippet(caption, tuple(pieces))


def _can_be_pasted(snippet: Snippet) -> bool:
    return all(printable(piece) == piece for piece in snippet.pieces)


def pin_command(caption: str, folder: str = "") -> Snippet:
    return _command(caption, "pin", _InFolder(folder))


class RunCommands:
    """The commands for one run. A folder of an earlier release lacks the options that they need."""

    def __init__(self, run: Run) -> None:
        self._inputs = inputs = run.inputs
        self._states = {state.key: state for state in inputs.states}
        self._setup: list[_Word] = [*inputs.arguments.setup] if inputs.arguments else []
        if any(record.collision_model == "derived" for record in run.records):
            self._setup += ["--robot", _InFolder(DERIVED_ROBOT)]
        if inputs.kernel_params:
            self._setup += ["--kernel-params", _InFolder(inputs.kernel_params)]

    def for_pins(self) -> Iterator[Block]:
        """Yield the way to get pins for a run that has no trials."""
        yield from self._again(
            "Take the census again, with trials", _TRIALS_FOLDER, "--trials", _TRIALS
        )
        if self._inputs.arguments:
            yield pin_command("Then print the best pins", _TRIALS_FOLDER)

    def for_fixes(self) -> Iterator[Block]:
        yield from self._again("Take the census again, with fixes", _FIXES_FOLDER, "--fix")

    def _again(self, caption: str, folder: str, *flags: str) -> Iterator[Block]:
        repeat = f"Repeat your own run command with {' '.join(flags)} and a new --out."
        if (arguments := self._inputs.arguments) is None:
            yield f"An earlier release stored this folder without the run's options. {repeat}"
            return
        words = (*arguments.scenes, *self._setup, *flags, "--out", _InFolder(folder))
        command = _command(caption, "run", *words)
        yield command if _can_be_pasted(command) else repeat

    def for_state(self, record: RunRecord) -> list[Snippet]:
        """Return the commands that check a start state and, unless it is clear, fix it."""
        state = self._states.get(record.key)
        if self._inputs.arguments is None or self._inputs.episode or state is None:
            return []
        if record.status == "error":
            return []
        words = [*_choosing(state), *self._setup]
        commands = [_command("Check this state in a terminal", "check", *words)]
        fix = record.fix
        if record.outcome in ("stop", "contact", "marginal") and (fix is None or fix.chosen):
            caption = "Save the fixed state" if fix else "Look for a fix, and save the fixed state"
            options = (*self._fix_options(), "--write", _fixed_name(state))
            commands.append(_command(caption, "fix", *words, *options))
        if fix and fix.chosen and fix.accepted and fix.accepted.readings:
            joints = ("--joints", joint_names.as_list(fix.accepted.readings))
            commands.append(_command("Check the fixed pose", "check", *words, *joints))
        return list(filter(_can_be_pasted, commands))

    def _fix_options(self) -> Iterator[str]:
        asked = self._inputs.fix or {}
        for flag, key in (("--clearance", "clearance_m"), ("--target", "target")):
            if asked.get(key) is not None:
                yield from (flag, str(asked[key]))


def _choosing(state: StateInput) -> Iterator[str]:
    """Yield the arguments that choose this one state."""
    yield state.file or state.scene
    if state.rows:
        yield from ("--states", state.rows)
    if state.rows or state.demo or state.file is None:
        yield from ("--layouts", str(state.layout))
    if state.keyframe:
        yield from ("--keyframe", state.keyframe)
    for folder in state.assets:
        yield from ("--assets", folder)


def _fixed_name(state: StateInput) -> str:
    suffix = ".mjb" if is_compiled(Path(state.file or "")) else ".xml"
    if state.rows:
        suffix = ".npz" if ".npz" in Path(state.rows).name.lower() else ".npy"
    return f"fixed_{folder_name(state.key.label.replace(' ', '_'))}{suffix}"
