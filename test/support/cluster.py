"""A real dask scheduler and its workers, as processes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from support.commands import wait_for


@contextmanager
def cluster(folder, workers, python=sys.executable, environment=None):
    """Yields the address and the processes, the scheduler first. Each runs in an empty folder."""
    note, processes = folder / "scheduler.json", []
    # The scheduler opens an HTTP port even with no dashboard.
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

    def start(name, *arguments):
        (cwd := folder / f"{name}{len(processes)}").mkdir()
        command = [python, "-m", f"distributed.cli.dask_{name}", *local, *map(str, arguments)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen(command, cwd=cwd, env=environment or os.environ, **quiet))

    try:
        start("scheduler", "--port", 0, "--scheduler-file", note)
        wait_for(lambda: note.exists() and note.read_text().endswith("}"))
        address = json.loads(note.read_text())["address"]
        for _ in range(workers):
            start("worker", address, "--no-nanny", "--nthreads", 1, "--local-directory", folder)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
