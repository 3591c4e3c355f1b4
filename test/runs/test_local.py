"""Workers that are started before there is work for them."""

import multiprocessing
from contextlib import closing

from openral_census.runs.local import LocalWorkers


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
