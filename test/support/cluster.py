"""A real dask scheduler and its workers, as processes on loopback."""

import json
import subprocess
from contextlib import contextmanager

from support.commands import wait_for
from support.forks import fork_module


@contextmanager
def cluster(folder, workers, python=None, environment=None):
    """Yields the address and the processes, the scheduler first. Each runs in an empty folder.

    They are forks, unless `python` names an interpreter for the workers.
    """
    note, processes = folder / "scheduler.json", []
    # The scheduler opens an HTTP port even with no dashboard.
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

    def start(name, *arguments):
        (cwd := folder / f"{name}{len(processes)}").mkdir()
        command = [f"distributed.cli.dask_{name}", *local, *map(str, arguments)]
        place = {"cwd": cwd, "env": environment}
        if python and name == "worker":
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            processes.append(subprocess.Popen([python, "-m", *command], **place, **quiet))
        else:
            processes.append(fork_module(*command, **place))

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
