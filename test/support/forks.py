"""The command as a fork of a process that has loaded the library. Its workers and nodes are forks too."""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

FORK_SERVER = multiprocessing.get_context("forkserver")
FORK_SERVER.set_forkserver_preload(["support.forks", "support.preloaded"])
_FORKS = multiprocessing.get_context("fork")


class Forked:
    """As much of `Popen` as the tests and the graph's supervisor use."""

    def __init__(self, context, target, *arguments, scratch=None):
        self._process, self._scratch = context.Process(target=target, args=arguments), scratch
        self._process.start()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self._process.name, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        self.wait(timeout)
        return tuple(Path(self._scratch.name, stream).read_text() for stream in "12")

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self._process.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def fork_census(*arguments, cwd=None):
    scratch = tempfile.TemporaryDirectory()
    place = (os.path.abspath(cwd or "."), dict(os.environ), scratch.name)
    return Forked(FORK_SERVER, _run_command, [*map(str, arguments)], *place, scratch=scratch)


def _run_command(arguments, cwd, environment, scratch):
    from openral_census.cli.main import main
    from openral_census.ros import supervisor

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for stream in (1, 2):
        os.dup2(os.open(Path(scratch, str(stream)), os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    sys.argv = ["openral-census", *arguments]
    forking = SimpleNamespace(**vars(subprocess) | {"Popen": _fork_node})
    with (
        mock.patch.object(multiprocessing, "get_context", return_value=_FORKS),
        mock.patch.object(supervisor, "subprocess", forking),
    ):
        main()


def _fork_node(command, env, **_):
    return Forked(_FORKS, _run_node, command[command.index("-m") + 1 :], env)


def _run_node(arguments, environment):
    os.dup2(2, 1)
    os.environ.update(environment)
    sys.argv = arguments
    runpy.run_module(arguments[0], run_name="__main__")
