"""The real command, in a real process."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

COMMAND = [sys.executable, "-m", "openral_census"]
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["support.commands", "support.preloaded"])


def census(*arguments, timeout=300, cwd=None, fresh=False, **options):
    """Starting Python and loading numba take two seconds, so the process is forked from one that has.

    With `fresh`, or any other of `subprocess`'s options, it starts as a user's does.
    """
    command = [*COMMAND, *map(str, arguments)]
    if fresh or options:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, cwd=cwd, **options
        )
    with tempfile.TemporaryDirectory() as scratch:
        streams = Path(scratch, "out"), Path(scratch, "err")
        place = (os.path.abspath(cwd or "."), dict(os.environ), streams)
        process = _FORKS.Process(target=_run_command, args=(command[len(COMMAND) :], *place))
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, process.exitcode, *map(Path.read_text, streams))


def _run_command(arguments, cwd, environment, streams):
    from openral_census.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, file in enumerate(streams, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = ["openral-census", *arguments]
    # Its workers are forks too.
    forks = multiprocessing.get_context("fork")
    with mock.patch.object(multiprocessing, "get_context", lambda *_: forks):
        main()


def start_census(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **pipes, **options)


def read_records(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    lines = (folder / "census.jsonl").read_text().splitlines()
    return [json.loads(line, parse_constant=refuse) for line in lines]


def as_check_gives(stored):
    """A run's record without what only a run has."""
    kept = {key: value for key, value in stored.items() if key not in ("fix", "audit", "errors")}
    return kept | {"capture": None, "view": None}


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def stored_count(folder):
    file = folder / "census.jsonl"
    return file.read_bytes().count(b"\n") if file.exists() else 0


def wait_for(condition, timeout=180):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def children_of(process, command_holds):
    """The ids of the processes that `process` started with this text in their command line."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parent = int(stat.read_text().rpartition(")")[2].split()[1])
            if parent == process.pid and command_holds in (stat.parent / "cmdline").read_text():
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
