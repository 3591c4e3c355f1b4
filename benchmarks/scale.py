"""Whole commands: two cores against one, start-up, and ten times the states.

Usage: python benchmarks/scale.py SCENE
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from openral_census.scenes.catalogue import list_states


def run(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, and the peak memory [MB] of the command itself and of its largest worker."""
    command = [sys.executable, "-m", "openral_census", *map(str, arguments)]
    start, peaks = time.perf_counter(), [0.0, 0.0]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        try:
            if process.wait(0.25) not in (0, 1):
                raise SystemExit(f"failed: {' '.join(command)}")
            return time.perf_counter() - start, *peaks
        except psutil.TimeoutExpired:
            peaks[0] = max(peaks[0], peak_mb(process.pid))
            peaks[1] = max([peaks[1], *(peak_mb(child.pid) for child in process.children())])


def peak_mb(pid: int) -> float:
    try:
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    except (OSError, IndexError):
        return 0.0


def main(scene: str, scratch: Path) -> None:
    states = list_states([scene])
    with (scratch / "index.csv").open("w", newline="") as file:
        rows = [(s.scene, s.layout, seed, s.file) for seed in range(10) for s in states]
        csv.writer(file).writerows([("scene", "layout", "seed", "file"), *rows])
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
    run("check", states[0].file)
    print(f"--help: {min(run('--help')[0] for _ in range(5)):.2f} s")
    print(f"check, repeated: {min(run('check', states[0].file)[0] for _ in range(5)):.2f} s")

    seconds = []
    for name, states_in, jobs in (
        (f"{len(states)} states, first time", scene, 2),
        (f"{len(states)} states, seen before", scene, 1),
        (f"{len(states)} states, seen before", scene, 2),
        (f"{len(rows)} states, seen before", scratch / "index.csv", 2),
    ):
        out = scratch / f"run{len(seconds)}"
        wall_s, own_mb, worker_mb = run("run", states_in, "--jobs", jobs, "--out", out)
        page_mb = (out / "report.html").stat().st_size / 1e6
        print(
            f"{name}, {jobs} core(s): {wall_s:.1f} s; memory {own_mb:.0f} MB, "
            f"a worker {worker_mb:.0f} MB; report {page_mb:.1f} MB"
        )
        seconds.append(wall_s)
    print(f"two cores against one: {seconds[1] / seconds[2]:.2f}x")
    print(f"ten times the states: {seconds[3] / seconds[2]:.1f}x the time")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
