"""Workers that are started before there is work for them, and that hash a run's states."""

import gc
import multiprocessing
import os
import threading
import time
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from openral_census.base.workers import Lost
from openral_census.runs import local
from openral_census.runs.local import LocalWorkers, Worker
from openral_census.runs.plan import make_plan
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.sources.snapshot import ContentHasher
from support.commands import PATIENCE_S


def test_early_workers_are_used_and_none_is_left():
    before = set(multiprocessing.active_children())
    with closing(LocalWorkers(4, PATIENCE_S)) as workers:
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
    with closing(LocalWorkers(1, PATIENCE_S, first)) as workers:
        for _ in range(2):
            assert dict(workers.map(abs, [-1, -2])) == {-1: 1, -2: 2}
            assert [pid for _, pid in workers.map(eval, ["__import__('os').getpid()"])] == [
                process.pid
            ]
    assert not process.is_alive()


def test_the_timeout_is_for_an_item_and_not_for_a_workers_start(monkeypatch):
    allowed_s, expiring_s = [], set()

    def timer(seconds, give_up):
        allowed_s.append(seconds)
        start = give_up if seconds in expiring_s else lambda: None
        return SimpleNamespace(start=start, cancel=lambda: None)

    monkeypatch.setattr(local, "threading", SimpleNamespace(**vars(threading) | {"Timer": timer}))
    with closing(LocalWorkers(1, 2.0)) as workers:
        assert dict(workers.map(abs, [-1, -2])) == {-1: 1, -2: 2}
        assert allowed_s == [62.0, 2.0, 2.0]
        expiring_s.add(2.0)
        assert dict(workers.map(time.sleep, [3600])) == {3600: Lost.to_time(2.0)}


def test_a_closed_pool_holds_no_descriptors():
    def open_after_a_map():
        with closing(LocalWorkers(1, PATIENCE_S)) as workers:
            list(workers.map(abs, [-1]))
        return len(os.listdir("/proc/self/fd"))

    gc.disable()
    try:
        assert open_after_a_map() >= open_after_a_map()
    finally:
        gc.enable()


@pytest.mark.parametrize("timeout_s", [PATIENCE_S, 1e-6], ids=["answered", "lost"])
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
