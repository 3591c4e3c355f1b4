"""Whole commands: two cores against one, start-up, and ten times the states.

Usage: python benchmarks/scale.py SCENE
"""

import csv
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import psutil

from openral_census.scenes.sources.catalogue import Selection


def run(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, and the peak memory [MB] of the command itself and of its largest worker."""
    command = [sys.executable, "-m", "openral_census", *map(str, arguments)]
    start, peaks = time.perf_counter(), [0.0, 0.0]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    ended = os.pidfd_open(process.pid)
    while not select.select([ended], [], [], 0.5)[0]:
        peaks[0] = max(peaks[0], peak_mb(process.pid))
        peaks[1] = max([peaks[1], *(peak_mb(child.pid) for child in process.children())])
    wall_s = time.perf_counter() - start
    os.close(ended)
    if process.wait() not in (0, 1):
        raise SystemExit(f"failed: {' '.join(command)}")
    return wall_s, *peaks


def peak_mb(pid: int) -> float:
    try:
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024e-6
    except (OSError, IndexError):
        return 0.0


def side_by_side(scene: str, scratch: Path, cores: list[int]) -> float:
    """Wall seconds of a whole run on each of two cores at once, which share nothing of ours."""

    def on(core: int) -> float:
        os.sched_setaffinity(0, [core])  # Of this thread, and so of the command that it starts.
        return run("run", scene, "--out", scratch / f"core{core}")[0]

    with ThreadPoolExecutor(2) as pool:
        return mean(pool.map(on, cores[:2]))


def main(scene: str, scratch: Path) -> None:
    states = Selection([scene]).states
    with (scratch / "index.csv").open("w", newline="") as file:
        rows = [(s.scene, s.layout, seed, s.file) for seed in range(10) for s in states]
        csv.writer(file).writerows([("scene", "layout", "seed", "file"), *rows])
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
    run("check", states[0].file)
    print(f"--help: {min(run('--help')[0] for _ in range(5)):.2f} s")
    print(f"check, repeated: {min(run('check', states[0].file)[0] for _ in range(5)):.2f} s")

    cores, seconds = sorted(os.sched_getaffinity(0)), []
    for name, states_in, jobs in (
        (f"{len(states)} states, first time", scene, 1),
        (f"{len(states)} states, first time", scene, 2),
        (f"{len(states)} states, seen before", scene, 1),
        (f"{len(states)} states, seen before", scene, 2),
        (f"{len(rows)} states, seen before", scratch / "index.csv", 2),
    ):
        if "first" in name:
            shutil.rmtree(scratch / "cache" / "openral_census")
        os.sched_setaffinity(0, cores[:jobs])
        out = scratch / f"run{len(seconds)}"
        wall_s, own_mb, worker_mb = run("run", states_in, "--out", out)
        page_mb = (out / "report.html").stat().st_size / 1e6
        print(
            f"{name}, {jobs} core(s): {wall_s:.1f} s; memory {own_mb:.0f} MB, "
            f"a worker {worker_mb:.0f} MB; report {page_mb:.1f} MB"
        )
        seconds.append(wall_s)
    first, again = seconds[0] / seconds[1], seconds[2] / seconds[3]
    print(f"two cores against one: {first:.2f}x the first time, {again:.2f}x seen before")
    most = 2 * seconds[2] / side_by_side(scene, scratch, cores)
    print(f"two separate runs, seen before, do {most:.2f}x the work of one in the same time")
    print(f"ten times the states: {seconds[4] / seconds[3]:.1f}x the time")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
