"""Workers on this machine."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any

from openral_census.base.cores import available_cores
from openral_census.base.errors import InputError
from openral_census.base.workers import (
    ATTEMPTS,
    Answer,
    Item,
    Lost,
    collect_garbage_rarely,
    import_lean_libraries,
    reuse_freed_memory,
)

_START_UP_S = 60.0


class _Ready:
    """A worker's message that it has imported all that its function needs."""


class LocalWorkers:
    """A process pool with a pipe for each worker, so that a crash or a hang loses only one item.

    The standard library's pools cannot promise that. `ProcessPoolExecutor` fails every item when
    one worker dies, `Pool` waits for ever for that worker's item, and neither can end a hung one.
    Workers wait for the next `map` until the pool is closed.
    """

    def __init__(self, jobs: int | None, timeout_s: float, first: "Worker | None" = None) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {jobs}")
        self._jobs = jobs or available_cores()
        self._timeout_s = timeout_s
        self._idle = [first] if first else []

    def start(self, items: int, module: str) -> None:
        """Start the workers for this many items early, so that they import `module` meanwhile."""
        while len(self._idle) < min(items, self._jobs):
            self._idle.append(Worker(module))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def map(
        self, function: Callable[[Item], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Answer | Lost]]:
        queue = deque((item, 1) for item in items)
        idle = self._idle
        busy: dict[object, tuple[Worker, Item, int]] = {}

        def hand_out() -> None:
            while queue and len(busy) < self._jobs:
                worker = idle.pop(0) if idle else Worker()
                item, attempt = queue.popleft()
                busy[worker.pipe] = (worker, item, attempt)
                worker.ask(function, item, self._timeout_s)

        try:
            hand_out()
            while busy:
                ready = wait([worker.pipe for worker, _, _ in busy.values()])[0]
                worker, item, attempt = busy[ready]
                answer = worker.answer()
                if answer is _Ready:
                    continue
                del busy[ready]
                again = isinstance(answer, Lost) and attempt < ATTEMPTS
                idle.extend([] if isinstance(answer, Lost) else [worker])
                queue.extendleft([(item, attempt + 1)] if again else [])
                # Hand out work first, so that no worker is idle while the caller stores the answer.
                hand_out()
                if not again:
                    yield item, answer
        finally:
            for worker, _, _ in busy.values():
                worker.close()


class Worker:
    """One worker process. It is always safe to kill, as it writes no file that must be whole."""

    def __init__(self, module: str | None = None) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, its_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(its_end, module), daemon=True)
        self._function: Callable[[Any], Any] | None = None
        self._timeout_s = 0.0
        self._deadline: threading.Timer | None = None
        self._lost = Lost(f"its worker process died {ATTEMPTS} times")
        # The parent handles Ctrl-C, so the worker inherits a blocked SIGINT from its start.
        # Starting the resource tracker would unblock it, so the tracker is started first.
        resource_tracker.ensure_running()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        its_end.close()

    def ask(self, function: Callable[[Any], Any], item: object, timeout_s: float) -> None:
        is_new = function is not self._function
        self._function, self._timeout_s = function, timeout_s
        # An item's own time begins when the worker is ready.
        self._set_deadline(timeout_s + _START_UP_S if is_new else timeout_s)
        with suppress(OSError):  # It died while idle, which `answer` will find.
            # A function may hold a whole robot, so it is sent only once.
            self.pipe.send((function if is_new else None, item))

    def answer(self) -> Any:
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            self.close()
            return self._lost
        self._cancel_deadline()
        if answer is _Ready:
            self._set_deadline(self._timeout_s)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self._cancel_deadline()
        self._process.kill()
        self._process.join()
        self.pipe.close()

    def _set_deadline(self, seconds: float) -> None:
        def give_up() -> None:
            self._lost = Lost.to_time(seconds)
            self._process.kill()

        self._deadline = threading.Timer(min(seconds, threading.TIMEOUT_MAX), give_up)
        self._deadline.daemon = True
        self._deadline.start()

    def _cancel_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            # The timer refers to this worker, and would keep its descriptors open until a
            # collection.
            self._deadline = None


def _serve(pipe: Connection, module: str | None) -> None:
    collect_garbage_rarely()
    reuse_freed_memory()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import_lean_libraries()
    if module:
        import_module(module)
    with suppress(EOFError, ConnectionError):
        while True:
            new_function, item = pipe.recv()
            if new_function:
                function = new_function
                pipe.send(_Ready)
            try:
                answer = function(item)
            except Exception as error:
                answer = error
            pipe.send(answer)


def _exit_with_parent() -> None:
    """Exit when the parent process ends, even if the parent is killed outright."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
