import socket
from functools import partial
from importlib.util import find_spec

import pytest

from support.cluster import cluster
from support.commands import HALF, PATIENCE_S, census, contents, stored_count, wait_for
from support.data import require
from support.forks import fork_census
from support.time_outs import LONG_S, silence_a_cluster_worker, time_out_on_an_empty_cluster


@pytest.fixture(autouse=True)
def dask():
    require(find_spec("distributed"), "dask.distributed")


def test_a_cluster_that_loses_a_worker_gives_the_same_folder(tmp_path, half_run):
    with cluster(tmp_path, workers=2) as (address, (_, victim, _)):
        process = fork_census(*HALF, "--scheduler", address, "--out", "out", cwd=tmp_path)
        wait_for(lambda: stored_count(tmp_path / "out") >= 4)
        victim.kill()
        assert stored_count(tmp_path / "out") < 30
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, errors
    assert contents(tmp_path / "out") == contents(half_run)
    assert [list(folder.iterdir()) for folder in tmp_path.glob("worker[12]")] == [[], []]


def test_a_silent_workers_states_go_to_the_other(tmp_path, half_run):
    out = tmp_path / "out"
    with cluster(tmp_path, workers=2) as (address, (_, victim, _)):
        run = (*HALF, "--scheduler", address, "--out", out, "--timeout", LONG_S)
        process = fork_census(*run, preexec_fn=partial(silence_a_cluster_worker, victim.pid, 12))
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, errors
    assert contents(out) == contents(half_run)


def test_a_lost_scheduler_keeps_what_is_finished(tmp_path, half_run):
    out = tmp_path / "out"
    with cluster(tmp_path, workers=1) as (address, (scheduler, _)):
        process = fork_census(*HALF, "--scheduler", address, "--out", out, "--timeout", 60)
        wait_for(lambda: stored_count(out) >= 3)
        scheduler.kill()
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 2
    assert "the same command resumes" in errors
    assert "Traceback" not in errors
    assert "resuming" in census(*HALF, "--out", out).stderr
    assert contents(out) == contents(half_run)


def test_a_cluster_with_no_workers_is_not_waited_on_for_ever(tmp_path):
    with cluster(tmp_path, workers=0) as (address, _):
        run = (*HALF, "--scheduler", address, "--out", tmp_path / "out", "--timeout", LONG_S)
        process = fork_census(*run, preexec_fn=time_out_on_an_empty_cluster)
        _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 2
    assert f"no worker answered for {LONG_S} s" in errors


def test_an_address_with_no_scheduler(tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        done = census(*HALF, "--scheduler", address, "--out", tmp_path / "out", "--timeout", 1)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"{address}: cannot connect" in done.stderr
    assert not (tmp_path / "out").exists()
