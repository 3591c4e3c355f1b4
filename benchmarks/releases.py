"""What a fix or a trial adds to a run, here and in a checkout of an earlier release.

Usage: python benchmarks/releases.py CHECKOUT SCENE LAYOUTS fix|trials
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

ROUNDS, TRIALS = 3, 20
EXTRAS = {"": (), "fix": ("--fix",), "trials": ("--trials", str(TRIALS))}


def run(checkout: Path, scratch: Path, extra: str, is_seen: bool) -> tuple[float, int]:
    """CPU seconds of the command and its worker, and the number of records that have the extra."""
    out = Path(tempfile.mkdtemp(dir=scratch))
    command = [sys.executable, "-m", "openral_census", "run", str(Path(sys.argv[2]).resolve())]
    command += [
        "--layouts",
        sys.argv[3],
        "--profile",
        "census",
        "--jobs",
        "1",
        "--out",
        str(out),
        *EXTRAS[extra],
    ]
    cache = scratch / "cache" if is_seen else tempfile.mkdtemp(dir=scratch)
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    records = map(json.loads, (out / "census.jsonl").read_bytes().splitlines())
    return sum(after[:2]) - sum(before[:2]), sum(bool(each.get(extra)) for each in records)


def compare(scratch: Path, extra: str, is_seen: bool) -> None:
    checkouts = (Path(sys.argv[1]), Path(__file__).parents[1])
    runs = list(product(checkouts, ("", extra)))
    # The first round also compiles, and fills the cache.
    rounds = [[run(tree, scratch, each, is_seen) for tree, each in runs] for _ in range(ROUNDS)]
    least = dict(zip(runs, map(min, zip(*rounds, strict=True)), strict=True))
    count = least[checkouts[1], extra][1] * (TRIALS if extra == "trials" else 1)
    then_ms, now_ms = (
        1000 * (least[tree, extra][0] - least[tree, ""][0]) / count for tree in checkouts
    )
    print(
        f"{extra}, {'scenes seen before' if is_seen else 'first time'}, the mean of {count}: "
        f"{now_ms:.0f} ms against {then_ms:.0f} ms, {then_ms / now_ms:.1f}x"
    )


if __name__ == "__main__":
    if len(sys.argv) != 5 or sys.argv[4] not in ("fix", "trials"):
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        for is_seen in (False, True):
            compare(Path(folder), sys.argv[4], is_seen)
