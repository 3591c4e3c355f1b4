"""Workers on a dask.distributed cluster. They send their answers back, and write no output."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from openral_census.base.errors import CensusError, InputError, describe
from openral_census.base.versions import DECISIVE_VERSIONS, installed_versions
from openral_census.base.workers import ATTEMPTS, Answer, Item, Lost

_CONNECT_TIMEOUT_S = 20
# Enough that no worker waits, and few enough that answers never pile up.
_TASKS_PER_THREAD = 2
# MuJoCo's warning handler belongs to the whole process.
_ONE_TASK_AT_A_TIME = threading.Lock()


class Cluster:
    """Runs tasks on a dask cluster, and sends no more work to a worker that stops answering.

    The scheduler itself gives a dead worker's tasks to the others.
    """

    def __init__(self, client: Any, address: str, timeout_s: float) -> None:
        self._client = client
        self._address = address
        self._timeout_s = timeout_s
        self._excluded: set[str] = set()

    def map(
        self, function: Callable[[Item], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Answer | Lost]]:
        queue = deque((item, 1) for item in items)
        running: dict[Any, tuple[Item, int]] = {}
        while queue or running:
            with self._as_cluster_errors():
                threads = self._threads()
                where = {"workers": list(threads)} if self._excluded else {}
                while queue and len(running) < _TASKS_PER_THREAD * max(sum(threads.values()), 1):
                    task = _OpaqueCall(function, queue[0][0])
                    running[self._client.submit(task, pure=False, **where)] = queue.popleft()
                answered = self._next_answer(list(running))
            if answered:
                yield running.pop(answered[0])[0], answered[1]
                continue
            for item, attempt in running.values():
                if attempt < ATTEMPTS:
                    queue.append((item, attempt + 1))
                else:
                    yield item, Lost.to_time(self._timeout_s)
            running.clear()

    def _threads(self) -> dict[str, int]:
        return {
            name: n for name, n in self._client.nthreads().items() if name not in self._excluded
        }

    def _next_answer(self, futures: list[Any]) -> tuple[Any, Any] | None:
        """Return the next future and its answer. On a timeout, cancel all and return None."""
        from distributed import KilledWorker, wait

        future = None
        try:
            future = wait(futures, self._timeout_s, "FIRST_COMPLETED").done.pop()
            return future, future.result(self._timeout_s)
        except KilledWorker:
            return future, Lost("each worker that took it died")
        except TimeoutError:
            self._excluded |= self._silent_workers(futures, future)
            self._client.cancel(futures)
            if not self._threads():
                raise
            return None

    def _silent_workers(self, futures: list[Any], undelivered: Any | None) -> set[str]:
        """Return the workers that hold an undelivered answer, or else all that have these tasks."""
        if undelivered is not None:
            return set().union(*self._client.who_has([undelivered]).values())
        keys = {future.key for future in futures}
        return {name for name, own in self._client.processing().items() if keys & set(own)}

    @contextmanager
    def _as_cluster_errors(self) -> Iterator[None]:
        kept = "what is finished is kept, and the same command resumes"
        try:
            yield
        except TimeoutError as error:
            problem = f"no worker answered for {self._timeout_s:g} s"
            raise CensusError(f"{self._address}: {problem}; {kept}") from error
        except CensusError:
            raise
        except Exception as error:
            raise CensusError(f"{self._address}: {describe(error)}; {kept}") from error


class _OpaqueCall:
    """A call that is opaque to dask, which would otherwise take dataclass arguments apart."""

    def __init__(self, function: Callable[[Any], Any], item: Any) -> None:
        self._function = function
        self._item = item
        self._versions = _decisive_versions()

    def __call__(self) -> Any:
        for name, version in _decisive_versions().items():
            if version != self._versions[name]:
                raise InputError(f"a worker has {name} {version}, not {self._versions[name]}")
        with _ONE_TASK_AT_A_TIME:
            return self._function(self._item)


def _decisive_versions() -> dict[str, str]:
    versions = installed_versions()
    return {name: versions[name] for name in DECISIVE_VERSIONS}


@contextmanager
def connect(address: str, timeout_s: float) -> Iterator[Cluster]:
    if not find_spec("distributed"):
        raise CensusError('--scheduler needs the "cluster" extra: pip install ".[cluster]"')
    from distributed import Client

    try:
        client = Client(address, timeout=min(_CONNECT_TIMEOUT_S, timeout_s))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"--scheduler {address}: cannot connect: {error}") from error
    with client:
        yield Cluster(client, address, timeout_s)
