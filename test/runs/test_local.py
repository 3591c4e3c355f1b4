"""Workers that are started before there is work for them, and that hash a run's states."""

import gc
import multiprocessing
import os
import time
from contextlib import closing
from dataclasses import replace

import pytest

from openral_census.base.workers import Lost
from openral_census.runs.local import LocalWorkers, Worker
from openral_census.runs.plan import make_plan
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.sources.snapshot import ContentHasher


def test_early_workers_are_used_and_none_is_left():
    before = set(multiprocessing.active_children())
    with closing(LocalWorkers(4, 60.0)) as workers:
        workers.start(2, "tabnanny")
        assert len(set(multiprocessing.active_children()) - before) == 2
        questions = ["'tabnanny' in __import__('sys').modules"] * 2
        assert [answer for _, answer in workers.map(eval, questions)] == [True] * 2
        assert dict(workers.map(abs, range(-9, 0))) == {n: -n for n in range(-9, 0)}
        workers.start(1, "tabnanny")
    assert set(multiprocessing.active_children()) == before


def test_the_first_worker_serves_one_function_after_another():
    before = set(multiprocessing.active_children())
    first = Worker()
    (process,) = set(multiprocessing.active_children()) - before
    with closing(LocalWorkers(1, 60.0, first)) as workers:
        for _ in range(2):
            assert dict(workers.map(abs, [-1, -2])) == {-1: 1, -2: 2}
            assert [pid for _, pid in workers.map(eval, ["__import__('os').getpid()"])] == [
                process.pid
            ]
    assert not process.is_alive()


@pytest.mark.waits
def test_the_timeout_is_for_an_item_and_not_for_a_workers_start(tmp_path, monkeypatch):
    (tmp_path / "slow_to_start.py").write_text("import time; time.sleep(3)")
    monkeypatch.syspath_prepend(tmp_path)
    first = Worker("slow_to_start")
    with closing(LocalWorkers(1, 2.0, first)) as workers:
        assert dict(workers.map(abs, [-1])) == {-1: 1}
        assert not first.pipe.closed
        assert dict(workers.map(time.sleep, [30])) == {30: Lost.to_time(2.0)}


def test_a_closed_pool_holds_no_descriptors():
    def open_after_a_map():
        with closing(LocalWorkers(1, 60.0)) as workers:
            list(workers.map(abs, [-1]))
        return len(os.listdir("/proc/self/fd"))

    gc.disable()
    try:
        assert open_after_a_map() >= open_after_a_map()
    finally:
        gc.enable()


@pytest.mark.parametrize("timeout_s", [60.0, 1e-6], ids=["answered", "lost"])
def test_workers_give_each_state_its_own_hash(setup, tmp_path, timeout_s):
    for number in range(25):
        (tmp_path / f"{number}.xml").write_text(f'<mujoco model="{number}"/>')
    plan = make_plan(Selection([tmp_path]), setup)
    plan.states[13].file.unlink()
    expected = [ContentHasher().sha256(state) for state in plan.states]
    assert (len(set(expected)), expected[13]) == (25, None)
    before = set(multiprocessing.active_children())
    with closing(LocalWorkers(2, timeout_s)) as workers:
        inputs = replace(plan, hashers=workers).inputs
        assert timeout_s < 1 or len(set(multiprocessing.active_children()) - before) == 2
    assert [state.sha256 for state in inputs.states] == expected
