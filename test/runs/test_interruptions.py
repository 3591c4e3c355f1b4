"""Whatever ends a run, the same command completes it."""

import os
import resource
import signal
from functools import partial

import pytest

from support.commands import (
    HALF,
    PATIENCE_S,
    census,
    children_of,
    contents,
    is_running,
    read_records,
    start_census,
    stored_count,
    wait_for,
)
from support.forks import fork_census
from support.time_outs import LONG_S, time_out_a_local_worker


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_resumes_to_the_same_folder(tmp_path, half_run, how):
    process = start_census(*HALF, "--out", tmp_path, "--jobs", "2", start_new_session=True)
    wait_for(lambda: stored_count(tmp_path) >= 5)
    workers = children_of(process, "spawn_main")
    # A terminal sends Ctrl-C to the workers too.
    (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
    _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode != 0
    assert "Traceback" not in errors
    assert len(workers) == 2
    wait_for(lambda: not any(map(is_running, workers)))
    assert stored_count(tmp_path) < 30

    assert census(*HALF, "--out", tmp_path, "--jobs", "3").returncode == 0
    assert contents(tmp_path) == contents(half_run)


def test_ctrl_c_while_a_library_is_imported_shows_no_traceback(tmp_path):
    (tmp_path / "mujoco.py").write_text(
        "inner = ImportError()\ninner.__cause__ = KeyboardInterrupt()\nraise ImportError from inner"
    )
    process = start_census("check", "demo_sink", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (process.communicate(timeout=PATIENCE_S)[1], process.returncode) == ("", 130)


def test_a_worker_that_dies_costs_no_state(tmp_path, half_run):
    process = fork_census("run", "demo_fridge", "--out", tmp_path, "--jobs", "1")
    wait_for(lambda: stored_count(tmp_path) >= 2)
    os.kill(children_of(process)[0], signal.SIGKILL)
    process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0
    assert read_records(tmp_path) == read_records(half_run)[:15]


def test_a_state_that_kills_its_worker_twice_is_an_error_and_the_rest_go_on(tmp_path):
    process = start_census("run", "demo_sink", "--layouts", "1-2", "--out", tmp_path, "--jobs", "1")
    killed = set()
    for _ in range(2):
        worker = wait_for(lambda: set(children_of(process, "spawn_main")) - killed).pop()
        os.kill(worker, signal.SIGKILL)
        killed.add(worker)
    _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 2
    assert "demo_sink layout 1: its worker process died" in errors
    assert [record["status"] for record in read_records(tmp_path)] == ["error", "ok"]


def test_a_worker_that_hangs_costs_no_state(tmp_path, half_run):
    out, time_is_up = tmp_path / "out", tmp_path / "time_is_up"
    run = ("run", "demo_fridge", "--out", out, "--jobs", 1, "--timeout", LONG_S)
    process = fork_census(*run, preexec_fn=partial(time_out_a_local_worker, time_is_up))
    wait_for(lambda: stored_count(out) >= 2)
    (hung,) = children_of(process)
    os.kill(hung, signal.SIGSTOP)
    time_is_up.touch()
    process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, is_running(hung)) == (0, False)
    assert read_records(out) == read_records(half_run)[:15]


def test_a_state_that_never_ends_in_time_is_an_error(tmp_path):
    done = census("run", "demo_sink", "--layouts", 1, "--out", tmp_path, "--timeout", 0.001)
    assert done.returncode == 2
    assert "took over 0.001 s" in read_records(tmp_path)[0]["message"]


@pytest.mark.parametrize("most_bytes", [100_000, 2_000_000])
def test_a_disk_that_fills_during_the_records_or_the_report(tmp_path, half_run, most_bytes):
    """The kernel cuts a write short and then fails it, as on a full disk."""
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    process = fork_census(*HALF, "--out", tmp_path, preexec_fn=limit)
    _, errors = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, errors.count("\n")) == (2, 1)
    assert "File too large" in errors
    assert "resuming" in census(*HALF, "--out", tmp_path).stderr
    assert contents(tmp_path) == contents(half_run)
