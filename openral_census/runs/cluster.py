"""Workers on a dask.distributed cluster. They send their answers back, and write no output."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from typing import Any

from openral_census.errors import CensusError, InputError
from openral_census.runs.folder import DECISIVE_VERSIONS
from openral_census.runs.plan import installed_versions
from openral_census.workers import Answer, Item, Lost

_CONNECT_TIMEOUT_S = 20
# Enough that no worker waits, and few enough that answers never pile up.
_TASKS_PER_THREAD = 2
# MuJoCo's warning handler belongs to the whole process.
_ONE_TASK_AT_A_TIME = threading.Lock()


class Cluster:
    """The scheduler gives a lost worker's tasks to the others."""

    def __init__(self, client: Any, address: str, timeout_s: float) -> None:
        self._client, self._address, self._timeout_s = client, address, timeout_s

    def map(
        self, function: Callable[[Item], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Answer | Lost]]:
        from distributed import KilledWorker, wait

        waiting, running, versions = iter(items), dict[Any, Item](), _decisive_versions()
        while True:
            with self._blaming_the_cluster():
                room = _TASKS_PER_THREAD * max(sum(self._client.nthreads().values()), 1)
                for item in islice(waiting, max(room - len(running), 0)):
                    task = _Task(function, item, versions)
                    running[self._client.submit(task, pure=False)] = item
                if not running:
                    return
                future = wait(list(running), self._timeout_s, "FIRST_COMPLETED").done.pop()
                try:
                    answer = future.result(self._timeout_s)
                except KilledWorker:
                    answer = Lost("each worker that took it died")
            yield running.pop(future), answer

    @contextmanager
    def _blaming_the_cluster(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        kept = "what is finished is kept, and the same command resumes"
        try:
            yield
        except TimeoutError as error:
            problem = f"no worker answered for {self._timeout_s:g} s"
            raise CensusError(f"{self._address}: {problem}; {kept}") from error
        except (CancelledError, OSError, RuntimeError, ImportError) as error:
            raise CensusError(
                f"{self._address}: {type(error).__name__}: {error}; {kept}"
            ) from error


class _Task:
    """A call that dask sees as one opaque thing; it would take dataclass arguments apart."""

    def __init__(self, function: Callable[[Any], Any], item: Any, versions: dict[str, str]) -> None:
        self._function, self._item, self._versions = function, item, versions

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
        client = Client(address, timeout=min(_CONNECT_TIMEOUT_S, timeout_s), set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"--scheduler {address}: cannot connect: {error}") from error
    with client:
        yield Cluster(client, address, timeout_s)
