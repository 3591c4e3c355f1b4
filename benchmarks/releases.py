"""What fixes and trials add to a run, here and in a checkout of an earlier release.

Usage: python benchmarks/releases.py CHECKOUT SCENE LAYOUTS
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS, TRIALS = 3, 4
EXTRAS = {"": (), "fix": ("--fix",), "trials": ("--trials", str(TRIALS))}


def run(checkout: Path, scratch: Path, extra: str, is_seen: bool) -> tuple[float, int]:
    """CPU seconds of the command and its worker, and the number of records that have the extra."""
    out = Path(tempfile.mkdtemp(dir=scratch))
    command = [sys.executable, "-m", "openral_census", "run", str(Path(sys.argv[2]).resolve())]
    command += ["--layouts", sys.argv[3], "--jobs", "1", "--out", str(out), *EXTRAS[extra]]
    cache = scratch / "cache" if is_seen else tempfile.mkdtemp(dir=scratch)
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    records = map(json.loads, (out / "census.jsonl").read_bytes().splitlines())
    return sum(after[:2]) - sum(before[:2]), sum(bool(each.get(extra)) for each in records)


def compare(scratch: Path, is_seen: bool) -> None:
    checkouts = (Path(sys.argv[1]), Path(__file__).parents[1])
    runs = [(checkout, extra) for extra in EXTRAS for checkout in checkouts]
    # The first round also compiles, and fills the cache.
    rounds = [
        [run(checkout, scratch, extra, is_seen) for checkout, extra in runs] for _ in range(ROUNDS)
    ]
    least = dict(zip(runs, map(min, zip(*rounds, strict=True)), strict=True))
    for extra, name, each in (("fix", "a proved fix", 1), ("trials", "a trial", TRIALS)):
        then_s, now_s = (
            (least[checkout, extra][0] - least[checkout, ""][0]) / least[checkout, extra][1] / each
            for checkout in checkouts
        )
        print(
            f"{name}: {now_s * 1000:.0f} ms against {then_s * 1000:.0f} ms, {then_s / now_s:.1f}x"
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        for is_seen in (False, True):
            print("scenes seen before" if is_seen else "first time")
            compare(Path(folder), is_seen)
