"""Writing a run folder: every finished state is kept, and no two runs are mixed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from openral_census.census.record import Record
from openral_census.errors import InputError
from openral_census.files.writing import (
    PARTIAL_SUFFIX,
    WAY_OUT,
    append_line,
    locked_folder,
    write_atomically,
)
from openral_census.runs.folder import CAPTURES, INPUTS, RECORDS, REPORTS, VIEWS, Run, load_run
from openral_census.runs.job import Result
from openral_census.runs.plan import Plan
from openral_census.scenes.scene import load_scene
from openral_census.scenes.state import State


class Store:
    """An open run folder. Get one from `open_store`."""

    def __init__(self, folder: Path, plan: Plan, finished: list[Record]) -> None:
        self.folder = folder
        self.plan = plan
        self._records: dict[object, Record] = {record.key: record for record in finished}
        # In this order, a kill never leaves a record under inputs that did not produce it.
        if (folder / RECORDS).exists():
            self._rewrite_records()
        write_atomically(folder / INPUTS, plan.inputs.as_json())
        for name in REPORTS if self.pending else ():
            (folder / name).unlink(missing_ok=True)

    @property
    def pending(self) -> list[State]:
        return [state for state in self.plan.states if state.key not in self._records]

    def add(self, state: State, result: Result) -> Record:
        """Make a result durable, its files before the record that names them."""
        record = result.record
        if result.capture is not None:
            record = replace(record, capture=self.plan.capture_path(state))
            write_atomically(self.folder / str(record.capture), result.capture)
        if result.view is not None:
            record = replace(record, view=self.plan.view_path(state))
            write_atomically(self.folder / str(record.view), result.view)
        append_line(self.folder / RECORDS, record.as_json())
        self._records[state.key] = record
        return record

    def finish(self) -> Run:
        """Put the records in the plan's order, which does not depend on who finished first."""
        return Run(self.folder, self.plan.inputs, self._rewrite_records())

    def _rewrite_records(self) -> tuple[Record, ...]:
        keys = (state.key for state in self.plan.states)
        records = tuple(self._records[key] for key in keys if key in self._records)
        lines = "".join(record.as_json() + "\n" for record in records)
        write_atomically(self.folder / RECORDS, lines.encode())
        return records


@contextmanager
def open_store(folder: Path, plan: Plan, *, overwrite: bool = False) -> Iterator[Store]:
    """Start a run in `folder`, or resume the one there if its finished states are the plan's."""
    with locked_folder(folder):
        if overwrite:
            _remove_run(folder, plan)
        finished = [] if overwrite else finished_records(folder, plan)
        for place in ("", f"{CAPTURES}/*/", f"{VIEWS}/*/"):
            for left_by_a_kill in folder.glob(f"{place}.*{PARTIAL_SUFFIX}"):
                left_by_a_kill.unlink()
        yield Store(folder, plan, finished)


def _remove_run(folder: Path, plan: Plan) -> None:
    """Only what the earlier run wrote, and only if the new one can measure something."""
    if (folder / RECORDS).exists():
        _require_a_loadable_state(plan)
    with suppress(InputError):
        written = {name for record in load_run(folder).records for name in record.files}
        for file in [*folder.glob(f"{CAPTURES}/*/*.bt"), *folder.glob(f"{VIEWS}/*/*.json.gz")]:
            if file.relative_to(folder).as_posix() in written:
                file.unlink()
                with suppress(OSError):
                    file.parent.rmdir()
    for name in (RECORDS, *REPORTS):
        (folder / name).unlink(missing_ok=True)


def _require_a_loadable_state(plan: Plan) -> None:
    failures = []
    for state in plan.states:
        try:
            load_scene(state, plan.setup.robot).odom_from_optical(plan.setup.sensor.camera)
        except InputError as error:
            failures.append(error)
        else:
            return
    raise InputError(f"{failures[0]}; the earlier run is kept")


def finished_records(folder: Path, plan: Plan) -> list[Record]:
    """What need not be measured again. Failed states are retried."""
    if not (folder / INPUTS).exists():
        if any(not file.name.endswith(PARTIAL_SUFFIX) for file in folder.glob("*")):
            written = f"a run writes {INPUTS}, {RECORDS}, report.*, {CAPTURES}/ and {VIEWS}/"
            raise InputError(f"{folder}: holds files that are not a run ({written}); {WAY_OUT}")
        return []
    try:
        earlier = load_run(folder)
    except InputError as error:
        raise InputError(f"{error}; {WAY_OUT}") from error
    finished = [record for record in earlier.records if record.status != "error"]
    if finished and (difference := _difference(earlier, finished, plan)):
        raise InputError(f"{folder}: holds a run with other inputs ({difference}); {WAY_OUT}")
    return [r for r in finished if r.files and all((folder / name).is_file() for name in r.files)]


def _difference(earlier: Run, finished: list[Record], plan: Plan) -> str | None:
    for name, value in plan.inputs.conditions.items():
        if earlier.inputs.conditions[name] != value:
            return f"the {name} differs"
    before = {state.key: state.sha256 for state in earlier.inputs.states}
    now = {state.key: state.sha256 for state in plan.inputs.states}
    for record in finished:
        if record.key not in now:
            return f"it has {record.label}, which is not asked for now"
        if now[record.key] != before.get(record.key):
            return f"the files of {record.label} have changed"
    return None
