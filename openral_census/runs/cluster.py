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
    """The scheduler gives a dead worker's tasks to the others; a silent worker is ours to shun."""

    def __init__(self, client: Any, address: str, timeout_s: float) -> None:
        self._client, self._address, self._timeout_s = client, address, timeout_s
        self._shunned: set[str] = set()

    def map(
        self, function: Callable[[Item], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Answer | Lost]]:
        queue, running = deque((item, 1) for item in items), dict[Any, tuple[Item, int]]()
        while queue or running:
            with self._blaming_the_cluster():
                threads = self._threads()
                where = {"workers": list(threads)} if self._shunned else {}
                while queue and len(running) < _TASKS_PER_THREAD * max(sum(threads.values()), 1):
                    task = _Task(function, queue[0][0])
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
        return {name: n for name, n in self._client.nthreads().items() if name not in self._shunned}

    def _next_answer(self, futures: list[Any]) -> tuple[Any, Any] | None:
        """None after a silence, with every task taken back from the workers that kept it."""
        from distributed import KilledWorker, wait

        future = None
        try:
            future = wait(futures, self._timeout_s, "FIRST_COMPLETED").done.pop()
            return future, future.result(self._timeout_s)
        except KilledWorker:
            return future, Lost("each worker that took it died")
        except TimeoutError:
            self._shunned |= self._silent_workers(futures, future)
            self._client.cancel(futures)
            if not self._threads():
                raise
            return None

    def _silent_workers(self, futures: list[Any], undelivered: Any | None) -> set[str]:
        """The one that holds an answer and does not send it, or else all that gave none."""
        if undelivered is not None:
            return set().union(*self._client.who_has([undelivered]).values())
        keys = {future.key for future in futures}
        return {name for name, own in self._client.processing().items() if keys & set(own)}

    @contextmanager
    def _blaming_the_cluster(self) -> Iterator[None]:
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


class _Task:
    """A call that dask sees as one opaque thing; it would take dataclass arguments apart."""

    def __init__(self, function: Callable[[Any], Any], item: Any) -> None:
        self._function, self._item, self._versions = function, item, _decisive_versions()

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
