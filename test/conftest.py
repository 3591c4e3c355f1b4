import fcntl
import json
import os
import pickle
import signal
from contextlib import suppress
from types import SimpleNamespace
from unittest import mock

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from openral_census.base.workers import collect_garbage_rarely, reuse_freed_memory
from openral_census.geometry.code_cache import code_folder
from openral_census.geometry.compile_notice import LOCK_NAME
from openral_census.runs import local
from support.arm import write_arm_scenes
from support.august import load_setup
from support.commands import HALF, census, read_records
from support.data import ROOT, shared_folder
from support.forks import FORK_SERVER
from support.small_arm import SmallArm

# For every process that a test starts: idle BLAS threads and GLFW cost a quarter of its start.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "MUJOCO_GL": "disable"}
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.environ.get("PYTHONPATH"), str(ROOT / "test")])
)
collect_garbage_rarely()
reuse_freed_memory()

# No deadline: an example's first call may compile. Seeded, so that CI repeats.
settings.register_profile(
    "census",
    deadline=None,
    derandomize="CENSUS_EXAMPLES" not in os.environ,
    database=None,
    max_examples=int(os.environ.get("CENSUS_EXAMPLES", 60)),
    suppress_health_check=[HealthCheck.too_slow],
)
# For a second run of the same tests on other libraries.
settings.register_profile("brief", settings.get_profile("census"), max_examples=15)
settings.load_profile(os.environ.get("CENSUS_HYPOTHESIS", "census"))
# A background job is born ignoring Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """One worker then does the waiting at the start, while the others keep the cores busy."""
    items.sort(key=lambda item: not item.get_closest_marker("waits"))


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """The one folder that all of xdist's workers see."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def own_cache(common_folder):
    os.environ["XDG_CACHE_HOME"] = str(common_folder / "cache")


@pytest.fixture(scope="session", autouse=True)
def no_compile_notice():
    """Hold the notice's lock, so that no test's output depends on what is compiled already."""
    with (code_folder() / LOCK_NAME).open("ab") as lock:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        yield


@pytest.fixture(scope="session")
def once(common_folder):
    """Calls the function for whichever worker asks first, and gives each a copy of its result."""

    def result_of(name, function):
        file = common_folder / f"{name}.pickle"
        with FileLock(common_folder / f"{name}.lock"):
            if not file.exists():
                file.write_bytes(pickle.dumps(function()))
        return pickle.loads(file.read_bytes())

    return result_of


@pytest.fixture(scope="session")
def run_once(common_folder, once):
    """Runs the command for whichever worker asks first. Gives its folder and its output."""

    def run(name, *arguments):
        def output():
            folder.mkdir(exist_ok=True)
            done = census(*arguments, cwd=folder, timeout=1800)
            assert done.returncode == 0, done.stderr
            return done.stdout

        folder = common_folder / name
        return folder, once(name, output)

    return run


@pytest.fixture(scope="session")
def setup():
    return load_setup()


@pytest.fixture(scope="session")
def shared():
    return shared_folder()


@pytest.fixture(scope="session")
def real_run(shared, run_once):
    """The folder of a census of the 240 real states."""
    folder, _ = run_once("real", "run", shared / "robocasa", "--out", "run")
    return folder / "run"


@pytest.fixture(scope="session")
def real(real_run):
    """Its records, by the scene's last word and the layout."""
    names = {"drawer": "fridge", "cup": "sink"}
    words = ((record["scene"].split("_")[-1], record) for record in read_records(real_run))
    return {(names.get(word, word), record["layout"]): record for word, record in words}


@pytest.fixture(scope="session")
def demo_run(run_once):
    """The folder that a bare `run` makes."""
    folder, printed = run_once("demo", "run", "--json")
    return folder / json.loads(printed)["out"]


@pytest.fixture(scope="session")
def extras_run(run_once):
    """A stop and a clear state, with fixes and an audit."""
    flags = ("--layouts", "5,15", "--out", "run", "--fix", "--audit", "--only", "skin,parts")
    folder, _ = run_once("extras", "run", "demo_fridge", *flags)
    return folder / "run"


@pytest.fixture(scope="session")
def arm_run(common_folder, run_once):
    """An arm of every kind of shape: clear, stopped on itself, on the table, and in a crate."""
    scenes = common_folder / "arm_scenes"
    with FileLock(common_folder / "arm_scenes.lock"):
        if not scenes.exists():
            write_arm_scenes(scenes)
    flags = (
        "--robot",
        scenes / "arm.yaml",
        "--out",
        "run",
        "--trials",
        "2",
        "--fix",
        "--jobs",
        "1",
    )
    folder, _ = run_once("arm", "run", scenes, *flags)
    return folder / "run"


@pytest.fixture(scope="session")
def half_run(run_once):
    """The folder of `HALF`, for tests that take it again."""
    folder, _ = run_once("half", *HALF, "--out", "run")
    return folder / "run"


@pytest.fixture(scope="session", autouse=True)
def forked_workers():
    """For `run_census` in this process. `start_census` covers the spawning of workers."""
    with mock.patch.object(
        local, "multiprocessing", SimpleNamespace(get_context=lambda _: FORK_SERVER)
    ):
        yield


@pytest.fixture
def small_arm(shared, tmp_path):
    return SmallArm(shared / "faults/verdicts", tmp_path)
