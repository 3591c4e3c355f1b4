"""Writing a run folder: every finished state is kept, and no two runs are mixed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.writing import (
    PARTIAL_SUFFIX,
    WAY_OUT,
    append_line,
    locked_folder,
    replacing,
    write_atomically,
)
from openral_census.base.state_id import StateId
from openral_census.mapping.camera import depth_camera
from openral_census.parameters.dump import remove_saved_parameters, save_parameters
from openral_census.records import monitor_folder
from openral_census.records.record import Record
from openral_census.records.repair import Start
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
    load_lean_run,
    read_inputs,
    read_records,
)
from openral_census.records.run_record import RunRecord
from openral_census.repair.rows import save_rows
from openral_census.runs.job import Result
from openral_census.runs.plan import Plan
from openral_census.scenes.state import State
from openral_census.sim.world import load_world


class Store:
    """An open run folder. Get one from `open_store`."""

    def __init__(self, folder: Path, plan: Plan, finished: dict[StateId, int]) -> None:
        self.folder = folder
        self.plan = plan
        self._line_starts = finished
        # In this order, a kill never leaves a record under inputs that did not produce it.
        if (folder / RECORDS).exists():
            self._rewrite_records()
        write_atomically(folder / INPUTS, plan.inputs.as_json())
        if plan.setup.parameters:
            save_parameters(folder, plan.setup.parameters)
        if plan.setup.robot.model_source == "derived":
            write_atomically(folder / DERIVED_ROBOT, read_bytes(plan.setup.robot.source))
        for name in REPORTS if self.pending else ():
            (folder / name).unlink(missing_ok=True)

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
        return load_lean_run(self.folder)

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

    def _rewrite_records(self) -> None:
        moved: dict[StateId, int] = {}
        with (self.folder / RECORDS).open("rb") as old, replacing(self.folder / RECORDS) as new:
            for key in (state.key for state in self.plan.states if state.key in self._line_starts):
                old.seek(self._line_starts[key])
                moved[key] = new.tell()
                new.write(old.readline().rstrip() + b"\n")
        self._line_starts = moved


@contextmanager
def open_store(folder: Path, plan: Plan, *, overwrite: bool = False) -> Iterator[Store]:
    """Start a run in `folder`, or resume the one there if its finished states are the plan's."""
    with locked_folder(folder):
        _refuse_to_replace_user_files(folder, plan)
        if overwrite:
            _remove_run(folder, plan)
        finished = {} if overwrite else finished_records(folder, plan)
        for place in ("", f"{CAPTURES}/*/", f"{VIEWS}/*/"):
            for left_by_a_kill in folder.glob(f"{place}.*{PARTIAL_SUFFIX}"):
                left_by_a_kill.unlink()
        yield Store(folder, plan, finished)


def _corrected_files(folder: Path, inputs: Inputs) -> set[Path]:
    names = (fixed_states_path(state) for state in inputs.states if inputs.fix)
    return {folder / name for name in names if name}


def _written_beside_records(folder: Path) -> set[Path]:
    """Return the corrected states files and derived robot that the folder's run wrote, if any."""
    files: set[Path] = set()
    with suppress(InputError):
        files = _corrected_files(folder, read_inputs(folder))
        if any(
            record.collision_model == "derived" for record, _ in islice(read_records(folder), 1)
        ):
            files.add(folder / DERIVED_ROBOT)
    return files


def _refuse_to_replace_user_files(folder: Path, plan: Plan) -> None:
    inputs = {state.rows for state in plan.states}
    for file in filter(Path.exists, _corrected_files(folder, plan.inputs)):
        if file.resolve() in inputs or file not in _written_beside_records(folder):
            raise InputError(f"{file}: --fix would replace it; choose another --out")


def _remove_run(folder: Path, plan: Plan) -> None:
    """Remove only what the earlier run wrote, and only if the new run can load some state."""
    if (folder / RECORDS).exists():
        _require_a_loadable_state(plan)
    inputs = {plan.setup.robot.source.resolve(), *(state.rows for state in plan.states)}
    for file in _written_beside_records(folder):
        if file.resolve() not in inputs:
            file.unlink(missing_ok=True)
    with suppress(InputError):
        written = {name for record, _ in read_records(folder) for name in record.files}
        for file in [*folder.glob(f"{CAPTURES}/*/*.bt"), *folder.glob(f"{VIEWS}/*/*.json.gz")]:
            if file.relative_to(folder).as_posix() in written:
                file.unlink()
                with suppress(OSError):
                    file.parent.rmdir()
    remove_saved_parameters(folder)
    # A monitor's stops stay, but the folder is no longer read as a monitor's.
    for name in (RECORDS, *REPORTS, monitor_folder.INPUTS):
        (folder / name).unlink(missing_ok=True)


def _require_a_loadable_state(plan: Plan) -> None:
    failures = []
    for state in plan.states:
        try:
            robot = plan.setup.robot
            depth_camera(load_world(state, robot).at(), robot, plan.setup.profile.sensor)
        except InputError as error:
            failures.append(error)
        else:
            return
    raise InputError(f"{failures[0]}; the earlier run is kept")


def finished_records(folder: Path, plan: Plan) -> dict[StateId, int]:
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


def _difference(earlier: Inputs, finished: list[_Finished], plan: Plan) -> str | None:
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
