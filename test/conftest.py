import json
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from openral_census.census.setup import load_setup
from support.commands import census, read_records
from support.data import shared_folder

# No deadline: an example's first call may compile. Seeded, so that CI repeats.
settings.register_profile(
    "census",
    deadline=None,
    derandomize="CENSUS_EXAMPLES" not in os.environ,
    database=None,
    max_examples=int(os.environ.get("CENSUS_EXAMPLES", 100)),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("census")
# A background job is born ignoring Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def setup():
    return load_setup()


@pytest.fixture(scope="session")
def shared():
    return shared_folder()


@pytest.fixture(scope="session")
def real_run(shared, tmp_path_factory):
    """The folder of a census of the 240 real states."""
    out = tmp_path_factory.mktemp("real")
    done = census("run", shared / "robocasa", "--out", out, timeout=1800)
    assert done.returncode == 0, done.stderr
    return out


@pytest.fixture(scope="session")
def real(real_run):
    """Its records, by the scene's last word and the layout."""
    names = {"drawer": "fridge", "cup": "sink"}
    words = ((record["scene"].split("_")[-1], record) for record in read_records(real_run))
    return {(names.get(word, word), record["layout"]): record for word, record in words}


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The folder that a bare `run` makes."""
    cwd = tmp_path_factory.mktemp("demo")
    done = census("run", "--json", cwd=cwd)
    assert done.returncode == 0, done.stderr
    return cwd / json.loads(done.stdout)["out"]


@pytest.fixture(scope="session")
def extras_run(tmp_path_factory):
    """A stop and a clear state, with fixes and an audit."""
    out, flags = tmp_path_factory.mktemp("extras"), ("--fix", "--audit", "--only", "skin,parts")
    done = census("run", "demo_fridge", "--layouts", "5,15", "--out", out, *flags)
    assert done.returncode == 0, done.stderr
    return out
