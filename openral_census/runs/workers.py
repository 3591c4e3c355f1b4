"""Measuring states in worker processes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from openral_census.census.assemble import failed_record
from openral_census.census.record import Record
from openral_census.errors import InputError
from openral_census.runs.job import Result, work_on
from openral_census.runs.store import Store
from openral_census.scenes.state import State

_ATTEMPTS = 2


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def measure_pending(store: Store, jobs: int | None) -> Iterator[Record]:
    """Measure and store each pending state, yielding its record as it finishes.

    Every worker is a pool of one, so that a crash costs its own state and no other.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    setup = store.plan.setup
    queue = deque((state, 1) for state in store.pending)
    idle = [_start_worker() for _ in range(min(jobs or available_cores(), len(queue)))]
    busy: dict[Future[Result], tuple[ProcessPoolExecutor, State, int]] = {}
    try:
        while queue or busy:
            while queue and idle:
                worker, (state, attempt) = idle.pop(), queue.popleft()
                busy[_submit(worker, state, store)] = (worker, state, attempt)
            future = wait(busy, return_when=FIRST_COMPLETED).done.pop()
            worker, state, attempt = busy.pop(future)
            if isinstance(future.exception(), BrokenProcessPool):
                worker.shutdown()
                idle.append(_start_worker())
                if attempt < _ATTEMPTS:
                    queue.appendleft((state, attempt + 1))
                    continue
                died = f"its worker process died {_ATTEMPTS} times"
                result = Result(failed_record(state, setup, died))
            else:
                idle.append(worker)
                result = future.result()
            yield store.add(state, result)
    finally:
        for worker in idle + [worker for worker, _, _ in busy.values()]:
            worker.shutdown(cancel_futures=True)


def _start_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)


def _submit(worker: ProcessPoolExecutor, state: State, store: Store) -> Future[Result]:
    # Ctrl-C is the parent's to handle; a worker started here inherits the block from its birth.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        return worker.submit(work_on, state, store.plan.setup, store.plan.extras)
    except BrokenProcessPool as error:
        died_while_idle: Future[Result] = Future()
        died_while_idle.set_exception(error)
        return died_while_idle
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _follow_parent() -> None:
    """Exit with the parent, even if it is killed outright."""

    def exit_after_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_after_parent, daemon=True).start()
