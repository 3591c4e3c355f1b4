"""The real command, in a real process."""

import json
import subprocess
import sys
import time
from pathlib import Path

from support.august import with_profile
from support.forks import fork_census

COMMAND = [sys.executable, "-m", "openral_census"]
# A run of 30 states: long enough to interrupt.
HALF = ("run", "demo_fridge", "demo_sink")
# Only a test that fails waits this long. It allows for compiling on a slow, busy machine.
PATIENCE_S = 900


def census(*arguments, timeout=PATIENCE_S, cwd=None, **options):
    """Forked, which saves two seconds, unless a `subprocess` option other than `env` is given."""
    if set(options) - {"env"}:
        command = [*COMMAND, *with_profile(arguments)]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, cwd=cwd, **options
        )
    process = fork_census(*arguments, cwd=cwd, **options)
    try:
        output, errors = process.communicate(timeout)
    finally:
        process.kill()
    return subprocess.CompletedProcess(arguments, process.returncode, output, errors)


def start_census(*arguments, **options):
    """As a user starts it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, *with_profile(arguments)], text=True, **pipes, **options)


def read_records(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    lines = (folder / "census.jsonl").read_text().splitlines()
    return [json.loads(line, parse_constant=refuse) for line in lines]


def as_check_gives(stored):
    """A run's record without what only a run has."""
    kept = {
        key: value
        for key, value in stored.items()
        if key not in ("fix", "audit", "course", "errors")
    }
    return kept | {"capture": None, "view": None}


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def stored_count(folder):
    file = folder / "census.jsonl"
    return file.read_bytes().count(b"\n") if file.exists() else 0


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def children_of(process, named=""):
    """The ids of the processes that `process` started with this text in their name or command line."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, _, figures = stat.read_text().rpartition(")")
            parent = int(figures.split()[1])
            if parent == process.pid and named in name + (stat.parent / "cmdline").read_text():
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
