"""Fix every state that stops, check each written file, and time the fix beside that check.

Exits 1 if a stop has no fix, or if `check` or an unseen lattice offset contradicts one.

Usage: python benchmarks/fix.py SCENE [LAYOUTS [PROFILE]]
"""

import math
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from openral_census.census.posing import assess_state
from openral_census.census.setup import Setup, load_setup
from openral_census.kernel.minima import check_grid
from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.mapper import lattice_offsets, map_cloud
from openral_census.records.conversion import record_of
from openral_census.records.repair import MOVES, FixOptions, MoveResult, Repair
from openral_census.repair.fix import fix_state
from openral_census.repair.saving import save_states
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.sim.world import load_world

UNSEEN_OFFSETS = 4


@dataclass(frozen=True)
class Trial:
    repair: Repair
    fix_s: float
    check_s: float | None = None
    problem: str | None = None


def least_clearance_m(state: State, setup: Setup, offsets: int) -> float:
    """On both grids, and over offsets other than those that a fix is proved with."""
    scene, profile = load_world(state, setup.robot).at(), setup.profile
    cloud = capture_cloud(scene, setup.robot, profile)
    shifts = [None, *lattice_offsets(offsets, profile.map.resolution_m, seed=state.layout + 1)]
    grids = [map_cloud(cloud, scene.odom_from_base, profile, s).grid for s in shifts]
    grids.append(ideal_grid(scene, grids[0].lattice))
    checks = (check_grid(setup.model, scene.joint_positions, g, profile.kernel) for g in grids)
    least_m = min((check.dominant.gap_m for check in checks if check.dominant), default=math.inf)
    return least_m - profile.kernel.margin_m


def trial(state: State, setup: Setup, folder: Path) -> Trial:
    start = time.process_time()
    repair = fix_state(state, setup, FixOptions())
    fix_s = time.process_time() - start
    if repair.accepted is None:
        return Trial(repair, fix_s, problem=f"no fix: {repair.reason}")
    fixed = replace(state, file=folder / "fixed.xml")
    save_states({state: repair.accepted}, folder / "fixed.xml")
    start = time.process_time()
    record = record_of(assess_state(fixed, setup), fixed)
    check_s, problem = time.process_time() - start, None
    if record.verdict != "clear":
        problem = "check does not call the written file clear"
    elif (least_m := least_clearance_m(fixed, setup, UNSEEN_OFFSETS)) < repair.clearance_m:
        problem = f"an unseen offset leaves {least_m * 1000:.2f} mm"
    return Trial(repair, fix_s, check_s, problem)


def summary(answers: list[MoveResult]) -> str:
    if not (moves := [answer.displacement for answer in answers if answer.displacement]):
        return "none"
    units = {"change_m": 1000, "base_m": 1000, "hand_m": 1000, "hand_rad": 180 / math.pi}
    parts = [f"{len(answers)} fixed"]
    for key, scale in units.items():
        values = [getattr(move, key) * scale for move in moves]
        unit = "mm" if scale == 1000 else "deg"
        parts.append(f"{key.split('_')[0]} {median(values):.0f} ({max(values):.0f}) {unit}")
    for key in ("keeps_view", "keeps_reach"):
        kept = [getattr(answer, key) for answer in answers]
        parts.append(f"{key} {kept.count(True)} of {len(kept) - kept.count(None)}")
    return ", ".join(parts)


if __name__ == "__main__":
    setup = load_setup(None, *sys.argv[3:4] or ["census"])
    states = Selection(sys.argv[1:2], *sys.argv[2:3]).states
    stops = [state for state in states if least_clearance_m(state, setup, 0) <= 0]
    print(f"{len(stops)} of {len(states)} states stop on either grid")
    if not stops:
        sys.exit(0)
    fix_state(stops[0], setup, FixOptions())  # Compiles.
    with tempfile.TemporaryDirectory() as scratch:
        trials = []
        for state in stops:
            trials.append(done := trial(state, setup, Path(scratch)))
            moved = done.repair.chosen and done.repair.chosen.displacement
            change = f", {done.repair.best} {moved.change_m * 1000:.0f} mm" if moved else ""
            print(f"{state.label}{change}: {done.problem or 'confirmed'}", flush=True)

    print("median (greatest)")
    answers = [answer for each in trials for answer in each.repair.answers]
    for move in MOVES:
        print(f"{move}: {summary([a for a in answers if a.move == move and a.fixed])}")
    best = [each.repair.chosen for each in trials if each.repair.chosen]
    print(f"best: {summary(best)}")
    print("best is", ", ".join(f"{m} in {sum(a.move == m for a in best)}" for m in MOVES))
    barred = sum((answer.reason or "").startswith("no arm pose can help") for answer in answers)
    print(f"a ceiling rules out the arm alone in {barred}")
    times = [each.fix_s for each in trials]
    ratio = median([each.fix_s / each.check_s for each in trials if each.check_s] or [math.nan])
    print(f"a fix takes {median(times):.2f} ({max(times):.2f}) s of CPU, {ratio:.1f}x a check")
    failed = [each for each in trials if each.problem]
    print(f"{len(trials) - len(failed)} of {len(trials)} fixes are confirmed")
    sys.exit(1 if failed else 0)
