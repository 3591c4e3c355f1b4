"""Runs a census from its request to its folder, on local or cluster workers."""

import math
from collections.abc import Generator, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from openral_census.base.errors import InputError
from openral_census.base.workers import Lost, Workers
from openral_census.census.setup import load_setup
from openral_census.records.conversion import failed_record
from openral_census.records.record import Record
from openral_census.runs.cluster import connect
from openral_census.runs.extras import Extras
from openral_census.runs.job import Result, work_on_planned
from openral_census.runs.local import LocalWorkers, Worker
from openral_census.runs.plan import make_plan
from openral_census.runs.store import Store, open_store
from openral_census.scenes.sources.catalogue import Selection


@dataclass(frozen=True, kw_only=True)
class Request:
    selection: Selection
    robot: str | Path | None
    profile: str | Path | None
    overrides: Mapping[str, Any] | None
    kernel_params: str | Path | None
    camera: str | None
    root: str | None
    extras: Extras
    out: Path | None
    overwrite: bool
    jobs: int | None
    scheduler: str | None
    timeout_s: float | None
    first_worker: Worker | None = None
    """A worker that was started early. It is closed with the others."""


@contextmanager
def open_census(request: Request) -> Iterator[tuple[Store, Iterator[Record]]]:
    """Yield the store and an iterator that measures and stores each record the store lacks."""
    timeout_s = request.extras.default_timeout_s if request.timeout_s is None else request.timeout_s
    with open_workers(request.jobs, request.scheduler, timeout_s, request.first_worker) as workers:
        selection = replace(request.selection, builders=workers if request.scheduler else None)
        setup = load_setup(
            request.robot,
            request.profile,
            request.camera,
            root=request.root,
            selection=selection,
            trajectory=request.extras.episode.trajectory if request.extras.episode else None,
            overrides=request.overrides,
            kernel_params=request.kernel_params,
        )
        plan = make_plan(selection, setup, request.extras)
        if isinstance(workers, LocalWorkers):
            workers.start(len(plan.states), work_on_planned.__module__)
            plan = replace(plan, hashers=workers)
        folder = request.out or plan.default_folder
        with (
            open_store(folder, plan, overwrite=request.overwrite) as store,
            closing(_measure_pending(store, workers)) as records,
        ):
            yield store, records


def open_workers(
    jobs: int | None, scheduler: str | None, timeout_s: float, first: Worker | None = None
) -> AbstractContextManager[Workers]:
    if not 0 < timeout_s < math.inf:
        raise InputError(f"the timeout must be a positive number of seconds, not {timeout_s}")
    if scheduler is None:
        return closing(LocalWorkers(jobs, timeout_s, first))
    if jobs is not None:
        raise InputError("--jobs is for this machine; a scheduler uses all the workers that it has")
    return connect(scheduler, timeout_s)


def _measure_pending(store: Store, workers: Workers) -> Generator[Record, None, None]:
    plan = store.plan
    hashes = {state.key: state.sha256 for state in plan.inputs.states}
    pending = [(state, hashes[state.key]) for state in store.pending]
    work = partial(work_on_planned, plan.setup, plan.extras)
    for (state, _), result in workers.map(work, pending):
        if isinstance(result, Lost):
            result = Result(failed_record(state, plan.setup, result.why))
        yield store.add(state, result)
