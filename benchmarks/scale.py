"""Whole commands: two cores against one, start-up, and ten times the states.

A shared machine's speed drifts, so each ratio is taken within a round, and all are medians.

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
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import mean, median, median_low

import psutil

from openral_census.scenes.sources.catalogue import Selection

ROUNDS = 7
CENSUS = ("--profile", "census")


def run(
    *arguments: object, python: tuple[str, str] = ("-m", "openral_census")
) -> tuple[float, float, float]:
    """Wall seconds, and the peak memory [MB] of the command itself and of its largest worker."""
    command = [sys.executable, *python, *map(str, arguments)]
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


def run_on(cores: list[int], scene: object, out: Path) -> tuple[float, float, float]:
    os.sched_setaffinity(0, cores)  # Of this thread, and so of the command that it starts.
    shutil.rmtree(out, ignore_errors=True)
    return run("run", scene, *CENSUS, "--out", out)


def side_by_side(cores: list[int], scene: str, scratch: Path) -> float:
    """Wall seconds of a whole run on each core at once, which is the most that cores can give."""
    with ThreadPoolExecutor(len(cores)) as pool:
        runs = pool.map(lambda core: run_on([core], scene, scratch / f"core{core}"), cores)
        return mean(wall_s for wall_s, _, _ in runs)


def show(name: str, cores: int, figures: tuple[float, float, float], out: Path) -> None:
    wall_s, own_mb, worker_mb = figures
    print(
        f"{name}, {cores} core(s): {wall_s:.1f} s; memory {own_mb:.0f} MB, a worker "
        f"{worker_mb:.0f} MB; report {(out / 'report.html').stat().st_size / 1e6:.1f} MB"
    )


def show_ratio(name: str, slow_s: list[float], quick_s: list[float]) -> None:
    ratios = [slow / quick for slow, quick in zip(slow_s, quick_s, strict=True)]
    print(f"{name}: {median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})")


def main(scene: str, scratch: Path) -> None:
    states = Selection([scene]).states
    with (scratch / "index.csv").open("w", newline="") as file:
        rows = [(s.scene, s.layout, seed, s.file) for seed in range(10) for s in states]
        csv.writer(file).writerows([("scene", "layout", "seed", "file"), *rows])
    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
    run("check", states[0].file, *CENSUS)
    libraries = ("-c", "import mujoco, numba, pydantic.types, rich.table, typer, yaml")
    starts = [
        (run("--help")[0], run("check", states[0].file, *CENSUS)[0], run(python=libraries)[0])
        for _ in range(3 * ROUNDS)
    ]
    help_s, check_s, libraries_s = map(median, zip(*starts, strict=True))
    print(f"--help: {help_s:.2f} s")
    print(f"check, repeated: {check_s:.2f} s; importing its libraries alone: {libraries_s:.2f} s")

    cores, out = sorted(os.sched_getaffinity(0))[:2], scratch / "run"
    measured: dict[tuple[str, int], list[tuple[float, float, float]]] = defaultdict(list)
    together_s = []
    for _ in range(ROUNDS):
        for when, jobs in product(("first time", "seen before"), (1, 2)):
            if when == "first time":
                shutil.rmtree(scratch / "cache" / "openral_census")
            measured[when, jobs].append(run_on(cores[:jobs], scene, out))
        together_s.append(side_by_side(cores, scene, scratch))
    for (when, jobs), figures in measured.items():
        show(f"{len(states)} states, {when}", jobs, median_low(figures), out)
    show(f"{len(rows)} states, seen before", 2, run_on(cores, scratch / "index.csv", out), out)
    wall_s = {key: [each[0] for each in figures] for key, figures in measured.items()}
    for when in ("first time", "seen before"):
        show_ratio(f"two cores against one, {when}", wall_s[when, 1], wall_s[when, 2])
    each_s = [both_s / 2 for both_s in together_s]
    show_ratio("two separate runs, seen before", wall_s["seen before", 1], each_s)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
