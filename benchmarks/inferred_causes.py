"""The score of the inferred cause, on simulated stops whose true cause is known.

Usage: python benchmarks/inferred_causes.py [FIRST_SEED END_SEED]. A seed takes about a second.
The rule was tuned on seeds 0 to 287, so the default is others.
"""

import sys
from collections import Counter
from typing import get_args

from staged_stops import Stop, run_to_a_stop, setup_of

from openral_census.monitor.trail import Trail
from openral_census.records.cell_history import CellHistory, ProbableCause

CAUSES = get_args(ProbableCause)


def history_of(stop: Stop) -> CellHistory | None:
    setup = setup_of(stop.profile)
    trail = Trail(setup.model, setup.profile.kernel)
    for each in stop.inputs:
        trail.add(*each)
    return trail.history_of(stop.centre_m, stop.time_s)


def print_score(results: list[tuple[Stop, str | None]]) -> None:
    counts = Counter((stop.truth, cause) for stop, cause in results)
    print("| truth | " + " | ".join(f"`{cause}`" for cause in CAUSES) + " | null |")
    print("|---" * 6 + "|")
    for truth in CAUSES:
        print(f"| `{truth}` | " + " | ".join(str(counts[truth, c]) for c in (*CAUSES, None)) + " |")
    groups = {
        "all": results,
        "fixed base": [each for each in results if not each[0].base_moves],
        "moving base": [each for each in results if each[0].base_moves],
        "current": [each for each in results if each[0].profile == "current"],
        "hardware": [each for each in results if each[0].profile == "hardware"],
    }
    for name, group in groups.items():
        right = sum(stop.truth == cause for stop, cause in group)
        null = sum(cause is None for _, cause in group)
        wrong = len(group) - right - null
        print(f"{name}: {len(group)} stops, {right} right, {wrong} wrong, {null} null")


def main() -> None:
    seeds = range(*map(int, sys.argv[1:3])) if sys.argv[1:] else range(1000, 1180)
    results = []
    for stop in filter(None, map(run_to_a_stop, seeds)):
        history = history_of(stop)
        stop.inputs.clear()
        results.append((stop, history.probable_cause if history else None))
    print(f"{len(results)} of {len(seeds)} episodes stopped on a cell")
    print_score(results)


if __name__ == "__main__":
    main()
