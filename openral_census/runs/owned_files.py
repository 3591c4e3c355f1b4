"""Telling the files that a run wrote in its folder from a user's files."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.records.run_folder import (
    CAPTURES,
    DERIVED_ROBOT,
    INPUTS,
    RECORDS,
    VIEWS,
    Inputs,
    fixed_states_path,
    holds_inputs,
    read_inputs,
    read_records,
)
from openral_census.runs.plan import RunPlan

_WAY_OUT = "move it, or choose another --out"


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def corrected_names(inputs: Inputs) -> set[str]:
    return {name for state in inputs.states if inputs.fix and (name := fixed_states_path(state))}


def owned_files(folder: Path, plan: RunPlan) -> set[Path]:
    """Return the files that the folder's run wrote beside its records, and nobody has edited.

    A file that the plan reads has become the user's.
    """
    files: set[Path] = set()
    with suppress(InputError):
        made = {*folder.glob(f"{CAPTURES}/*/*.bt"), *folder.glob(f"{VIEWS}/*/*.json.gz")}
        for record, _ in read_records(folder):
            files |= made.intersection(folder / name for name in record.files)
    with suppress(InputError):
        files |= set(_unedited_copies(folder, read_inputs(folder)))
    read = {plan.setup.robot.source.resolve(), *(state.rows for state in plan.states)}
    return {file for file in files if file.resolve() not in read}


def _unedited_copies(folder: Path, inputs: Inputs) -> Iterator[Path]:
    # A derived robot's cached file is named by its hash, which earlier releases did not record.
    starts_of_hashes = {
        DERIVED_ROBOT: Path(inputs.robot_file).stem.ljust(32),
        **dict.fromkeys(corrected_names(inputs), ""),
    }
    for name, start in starts_of_hashes.items():
        file = folder / name
        if file.is_file() and sha256_of(file).startswith(inputs.copies_sha256.get(name, start)):
            yield file


def refuse_to_replace_user_files(folder: Path, plan: RunPlan, owned: set[Path]) -> None:
    for file in (folder / name for name in sorted(corrected_names(plan.inputs))):
        if file.exists() and file not in owned:
            raise InputError(f"{file}: --fix would replace it; {_WAY_OUT}")
    robot, copy = plan.setup.robot, folder / DERIVED_ROBOT
    is_at_stake = robot.model_source == "derived" and copy.exists() and copy not in owned
    if is_at_stake and sha256_of(copy) != sha256_of(robot.source):
        raise InputError(
            f"{copy}: is edited, and this run would replace it; to measure with it, pass it as "
            f"--robot; or else {_WAY_OUT}"
        )
    for file in _to_be_written(folder, plan):
        if file.exists() and file not in owned:
            raise InputError(f"{file}: is not a run's, and this run would replace it; {_WAY_OUT}")


def _to_be_written(folder: Path, plan: RunPlan) -> Iterator[Path]:
    """Yield the files that the plan writes, except those that the folder's run may have begun."""
    begun = set()
    if holds_inputs(folder / INPUTS):
        with suppress(InputError):
            begun = {state.key for state in read_inputs(folder).states}
    else:
        yield from (folder / INPUTS, folder / RECORDS)
    for state in plan.states:
        if state.key not in begun:
            yield from (folder / plan.capture_path(state), folder / plan.view_path(state))
