"""Workers that are started before there is work for them, and that hash a run's states."""

import multiprocessing
from contextlib import closing
from dataclasses import replace

import pytest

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
