"""The command as a fork of a process that has loaded the library. Its workers and nodes are forks too."""

import ctypes
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from support.august import with_profile

FORK_SERVER = multiprocessing.get_context("forkserver")
# A module that is not installed is passed over.
FORK_SERVER.set_forkserver_preload(["support.forks", "distributed", "support.preloaded"])
_FORKS = multiprocessing.get_context("fork")


class Forked:
    """As much of `Popen` as the tests and the graph's supervisor use."""

    def __init__(self, context, target, *arguments, scratch=None):
        self._process, self._scratch = context.Process(target=target, args=arguments), scratch
        self._process.start()

    @property
    def pid(self):
        return self._process.pid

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
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def fork_census(*arguments, **options):
    return fork_module("openral_census", *with_profile(arguments), **options)


def fork_module(module, *arguments, cwd=None, env=None, preexec_fn=None):
    """As `python -m`, with `Popen`'s options. `preexec_fn` must be picklable."""
    scratch = tempfile.TemporaryDirectory()
    place = (os.path.abspath(cwd or "."), dict(env or os.environ), scratch.name)
    command = [module, *map(str, arguments)]
    return Forked(FORK_SERVER, _run_module, command, *place, preexec_fn, scratch=scratch)


def _run_module(command, cwd, environment, scratch, preexec_fn):
    from openral_census.ros import supervisor

    os.chdir(cwd)
    _adopt(environment)
    for stream in (1, 2):
        os.dup2(os.open(Path(scratch, str(stream)), os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    if preexec_fn:
        preexec_fn()
    sys.argv = command
    forking = SimpleNamespace(**vars(subprocess) | {"Popen": _fork_node})
    with (
        mock.patch.object(multiprocessing, "get_context", return_value=_FORKS),
        mock.patch.object(supervisor, "subprocess", forking),
    ):
        runpy.run_module(command[0], run_name="__main__")


def _adopt(environment):
    """Python and the dynamic loader read their search paths only at a process's start."""

    def added_to(variable):
        known = ["", *os.environ.get(variable, "").split(os.pathsep)]
        return [
            path for path in environment.get(variable, "").split(os.pathsep) if path not in known
        ]

    sys.path[:0] = added_to("PYTHONPATH")
    for folder in added_to("LD_LIBRARY_PATH"):
        # A message package's Python library needs the others.
        for library in sorted(Path(folder).glob("*.so"), key=lambda f: (f.stem.endswith("_py"), f)):
            ctypes.CDLL(str(library))
    os.environ.clear()
    os.environ.update(environment)


def _fork_node(command, env, **_):
    return Forked(_FORKS, _run_node, command[command.index("-m") + 1 :], env)


def _run_node(arguments, environment):
    os.dup2(2, 1)
    os.environ.update(environment)
    # For `children_of`: a fork keeps its parent's command line.
    with suppress(OSError):
        Path("/proc/self/comm").write_text(arguments[0].rpartition(".")[2])
    sys.argv = arguments
    runpy.run_module(arguments[0], run_name="__main__")
