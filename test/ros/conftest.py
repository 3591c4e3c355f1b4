import random
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from support.commands import PATIENCE_S, start_census
from support.data import ROOT, require
from support.forks import fork_census


@pytest.fixture(scope="session")
def own_domain():
    """One that no other test process on this machine has, and neither `deploy sim` nor a real robot."""
    # Domains over 101 use ports that the kernel also hands out.
    for domain in random.sample(range(50, 77), 27):
        lock = FileLock(Path(tempfile.gettempdir(), f"openral_census_domain_{domain}"), mode=0o666)
        with suppress(Timeout, PermissionError):
            lock.acquire(blocking=False)
            break
    yield domain
    lock.release()


@pytest.fixture(autouse=True)
def private_loopback_domain(monkeypatch, own_domain):
    """For this process and every one that it starts."""
    require(find_spec("rclpy"), "rclpy")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(own_domain))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SYSTEM_DEFAULT")
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(ROOT / "test/support/loopback.xml"))
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp")
    monkeypatch.setenv("ROS_PYTHON_CHECK_FIELDS", "1")
    monkeypatch.delenv("ROS_STATIC_PEERS", raising=False)


@pytest.fixture
def peer(private_loopback_domain):
    from support.peer import Peer

    with Peer() as node:
        yield node


@pytest.fixture
def started():
    """Starts the command, and ends whatever a failed test leaves running."""
    processes = []

    def start(*arguments, forked=False, **options):
        processes.append((fork_census if forked else start_census)(*arguments, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.terminate()
        process.communicate(timeout=PATIENCE_S)
