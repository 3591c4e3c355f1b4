"""Time-outs that run out when a condition holds, so that no test waits one through or races it.

Each function patches the process that calls it. Give it to `fork_census` as `preexec_fn`, with
`--timeout LONG_S`.
"""

import os
import signal
import threading
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

from support.commands import wait_for

# Longer than any test waits, so it never runs out by itself.
LONG_S = 5000


def time_out_a_local_worker(flag):
    """Make one item's time run out as soon as the file `flag` exists."""
    from openral_census.runs import local

    class Timer(threading.Timer):
        def run(self):
            while not self.finished.wait(0.02):
                if self.interval == LONG_S and flag.exists():
                    flag.unlink()
                    self.function()

    local.threading = SimpleNamespace(**vars(threading) | {"Timer": Timer})


def time_out_on_an_empty_cluster():
    """Make each wait for an answer run out at once."""
    import distributed

    wait = distributed.wait
    distributed.wait = lambda futures, _, until: wait(futures, 0.01, until)


def silence_a_cluster_worker(pid, answers_first):
    """Suspend this worker after so many answers. A wait runs out once only it could end the wait."""
    import distributed

    wait, result, waits, silent = distributed.wait, distributed.Future.result, count(), []

    def wait_unless_silent(futures, _, until):
        client = futures[0].client
        if next(waits) == answers_first:
            client.wait_for_workers(2)
            silent.extend(name for name, own in client.run(os.getpid).items() if own == pid)
            os.kill(pid, signal.SIGSTOP)
        while True:
            with suppress(TimeoutError):
                return wait(futures, 0.2, until)
            if silent and {each.key for each in futures} <= set(client.processing()[silent[0]]):
                raise TimeoutError

    def result_unless_silent(future, timeout):
        if silent and list(future.client.who_has([future])[future.key]) == silent:
            raise TimeoutError
        return result(future, timeout)

    distributed.wait, distributed.Future.result = wait_unless_silent, result_unless_silent


def time_out_on_the_minima(flag):
    """Once the file `flag` exists, skip ahead the clock of a node that lacks only the minima."""
    from openral_census.ros import names
    from openral_census.ros.nodes import inbox, process

    get, lacking, skips_s = inbox.Inbox.get, set(), []

    def get_and_skip(self, topic, stamp):
        found = get(self, topic, stamp)
        (lacking.add if found is None else lacking.discard)(topic)
        if topic == names.MINIMA and lacking == {names.FAULT, names.MINIMA} and flag.exists():
            skips_s.append(LONG_S)
        return found

    inbox.Inbox.get = get_and_skip
    process.time = SimpleNamespace(monotonic=lambda: time.monotonic() + sum(skips_s))


def time_out_the_gate(*words, with_minima=False):
    """Skip ahead the gate's clock once its reason has all these words, and minima if asked for."""
    from openral_census.monitor.gate import StartGate

    note = StartGate.note

    def note_and_skip(self, snapshot, refusal):
        status = snapshot.status
        is_said = all(each in (status.reason or "") for each in words)
        if is_said and (status.min_m or not with_minima):
            snapshot = replace(snapshot, status=replace(status, time_s=status.time_s + LONG_S))
        note(self, snapshot, refusal)

    StartGate.note = note_and_skip


def hold_the_monitors_start(flag):
    """Keep the monitor starting, as if it were compiling, until the file `flag` exists."""
    from openral_census.ros.nodes import watching

    watching._warm_up = lambda: wait_for(flag.exists)
