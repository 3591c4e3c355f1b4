"""Writing a run folder: every finished state is kept, and no two runs are mixed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from openral_census.base.errors import InputError
from openral_census.base.files.writing import (
    PARTIAL_SUFFIX,
    REPLACEMENT,
    WAY_OUT,
    append_line,
    copy_atomically,
    files_under,
    locked_folder,
    replacing,
    write_atomically,
)
from openral_census.base.state_id import StateId
from openral_census.parameters.dump import FILE_NAME, remove_saved_parameters, save_parameters
from openral_census.records import monitor_folder
from openral_census.records.record import Record
from openral_census.records.repair import Start
from openral_census.records.report_files import discard_reports
from openral_census.records.run_folder import (
    CAPTURES,
    DERIVED_ROBOT,
    INPUTS,
    RECORDS,
    REPORTS,
    VIEWS,
    Inputs,
    Run,
    StateInput,
    fixed_states_path,
    holds_inputs,
    load_lean_run,
    read_inputs,
    read_records,
)
from openral_census.records.run_record import RunRecord
from openral_census.repair.rows import save_rows
from openral_census.runs.job import Result
from openral_census.runs.owned_files import (
    owned_files,
    refuse_to_replace_user_files,
    sha256_of,
)
from openral_census.runs.plan import RunPlan
from openral_census.scenes.state import State


class Store:
    """An open run folder. Get one from `open_store`."""

    def __init__(
        self,
        folder: Path,
        plan: RunPlan,
        finished: dict[StateId, int],
        replaces: Path | None = None,
    ) -> None:
        self.folder = folder
        self.plan = plan
        self._line_starts = finished
        self._replaces = replaces
        # In this order, a kill never leaves a record under inputs that did not produce it.
        if (folder / RECORDS).exists():
            self._rewrite_records()
        robot, copy = plan.setup.robot, (replaces or folder) / DERIVED_ROBOT
        is_copied = robot.model_source == "derived" and robot.source.resolve() != copy.resolve()
        self._copies = {DERIVED_ROBOT: sha256_of(robot.source)} if is_copied else {}
        self._write_inputs()
        if plan.setup.parameters:
            save_parameters(folder, plan.setup.parameters)
        if is_copied:
            copy_atomically(robot.source, folder / DERIVED_ROBOT)
        discard_reports(folder, REPORTS if self.pending else ())

    @property
    def pending(self) -> list[State]:
        return [state for state in self.plan.states if state.key not in self._line_starts]

    def add(self, state: State, result: Result) -> Record:
        """Store a result durably, writing its files before the record that refers to them."""
        record = RunRecord(**vars(result.record))
        if result.capture is not None:
            record = replace(record, capture=self.plan.capture_path(state))
            write_atomically(self.folder / str(record.capture), result.capture)
        if result.view is not None:
            record = replace(record, view=self.plan.view_path(state))
            write_atomically(self.folder / str(record.view), result.view)
        if result.view_of_the_miss is not None:
            record = record.with_view_of_the_miss(name := self.plan.view_path(state, "_miss"))
            write_atomically(self.folder / name, result.view_of_the_miss)
        file = self.folder / RECORDS
        start = file.stat().st_size if file.exists() else 0
        append_line(file, record.as_json())
        self._line_starts[state.key] = start
        return record

    def finish(self) -> Run:
        """Put the records in the plan's order, which does not depend on who finished first."""
        self._rewrite_records()
        if self.plan.extras.fix:
            self._write_corrected_states()
        if self._replaces:
            _replace_run(self._replaces, self.folder, self.plan)
            self.folder, self._replaces = self._replaces, None
        return load_lean_run(self.folder)

    def _write_inputs(self) -> None:
        inputs = replace(self.plan.inputs, copies_sha256=self._copies)
        write_atomically(self.folder / INPUTS, inputs.as_json())

    def _write_corrected_states(self) -> None:
        """Write a copy of each states file, with its fixed rows replaced."""
        fixes = {r.key: r.fix.accepted for r, _ in read_records(self.folder) if r.fix}
        by_file: dict[tuple[Path, str], dict[State, Start]] = {}
        for state in self.plan.states:
            if state.rows and (file := fixed_states_path(StateInput.of(state, None))):
                starts = by_file.setdefault((state.rows, file), {})
                if start := fixes.get(state.key):
                    starts[state] = start
        for (source, file), starts in by_file.items():
            save_rows(source, starts, self.folder / file)
            self._copies[file] = sha256_of(self.folder / file)
        self._write_inputs()

    def _rewrite_records(self) -> None:
        moved: dict[StateId, int] = {}
        with (self.folder / RECORDS).open("rb") as old, replacing(self.folder / RECORDS) as new:
            for key in (state.key for state in self.plan.states if state.key in self._line_starts):
                old.seek(self._line_starts[key])
                moved[key] = new.tell()
                new.write(old.readline().rstrip() + b"\n")
        self._line_starts = moved


@contextmanager
def open_store(folder: Path, plan: RunPlan, *, overwrite: bool = False) -> Iterator[Store]:
    """Start a run in `folder`, or resume the one there if its finished states are the plan's.

    A run that overwrites another is stored apart, and takes its place when it is finished.
    """
    with locked_folder(folder):
        finished = {} if overwrite else finished_records(folder, plan)
        refuse_to_replace_user_files(folder, plan, owned_files(folder, plan))
        for place in ("", f"{CAPTURES}/*/", f"{VIEWS}/*/"):
            for left_by_a_kill in folder.glob(f"{place}.*{PARTIAL_SUFFIX}"):
                left_by_a_kill.unlink()
        earlier = (folder / RECORDS, folder / monitor_folder.STOPS)
        if overwrite and any(map(Path.exists, earlier)):
            yield _open_replacement(folder, plan)
        else:
            yield Store(folder, plan, finished)


def _open_replacement(folder: Path, plan: RunPlan) -> Store:
    """Resume an interrupted replacement, unless it has other inputs."""
    new = folder / REPLACEMENT
    try:
        finished = finished_records(new, plan)
    except InputError:
        finished = {}
    if not finished and new.exists():
        shutil.rmtree(new)
    return Store(new, plan, finished, replaces=folder)


def _replace_run(folder: Path, new: Path, plan: RunPlan) -> None:
    """Copy a finished run over the folder's old one.

    The new run stays whole until the copy is done, so a kill loses nothing.
    """
    if all(record.status == "error" for record, _ in read_records(new)):
        first, _ = next(read_records(new))
        shutil.rmtree(new)
        raise InputError(f"{first.message}; the earlier run is kept")
    owned, names = owned_files(folder, plan), files_under(new)
    refuse_to_replace_user_files(folder, plan, owned)
    discard_reports(folder, REPORTS)
    for file in owned - {folder / name for name in names}:
        file.unlink()
        with suppress(OSError):
            file.parent.rmdir()
    remove_saved_parameters(folder)
    # A monitor's stops stay, but the folder is no longer read as a monitor's.
    if holds_inputs(folder / monitor_folder.INPUTS):
        (folder / monitor_folder.INPUTS).unlink()
    if (folder / RECORDS).exists():
        write_atomically(folder / RECORDS, b"")
    others = [name for name in names if name not in (INPUTS, RECORDS, FILE_NAME)]
    for name in (INPUTS, *others, RECORDS):
        copy_atomically(new / name, folder / name)
    if plan.setup.parameters:
        save_parameters(folder, plan.setup.parameters)
    shutil.rmtree(new)


def finished_records(folder: Path, plan: RunPlan) -> dict[StateId, int]:
    """Return the byte offset of each finished state's record. Failed states are left to retry."""
    if not (folder / INPUTS).exists():
        if any(not file.name.endswith(PARTIAL_SUFFIX) for file in folder.glob("*")):
            written = f"a run writes {INPUTS}, {RECORDS}, report.*, {CAPTURES}/ and {VIEWS}/"
            raise InputError(f"{folder}: holds files that are not a run ({written}); {WAY_OUT}")
        return {}
    try:
        earlier = read_inputs(folder)
        finished = [
            _Finished(record.key, record.files, start)
            for record, start in read_records(folder)
            if record.status != "error" and not record.failures
        ]
    except InputError as error:
        raise InputError(f"{error}; {WAY_OUT}") from error
    if finished and (difference := _difference(earlier, finished, plan)):
        raise InputError(f"{folder}: holds a run with other inputs ({difference}); {WAY_OUT}")
    whole = (r for r in finished if r.files and all((folder / name).is_file() for name in r.files))
    return {record.key: record.start for record in whole}


class _Finished(NamedTuple):
    key: StateId
    files: list[str]
    start: int


def _difference(earlier: Inputs, finished: list[_Finished], plan: RunPlan) -> str | None:
    for name in plan.inputs.conditions | earlier.conditions:
        if earlier.conditions.get(name) != plan.inputs.conditions.get(name):
            return f"the {name} differs"
    before = {state.key: state.content for state in earlier.states}
    now = {state.key: state.content for state in plan.inputs.states}
    for record in finished:
        if record.key not in now:
            return f"it has {record.key.label}, which is not asked for now"
        if now[record.key] != before.get(record.key):
            return f"the files of {record.key.label} have changed"
    return None
