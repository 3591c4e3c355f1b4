"""The least change to a start state that leaves every link clear, with its proof."""

from dataclasses import replace

from openral_census.census.setup import Setup
from openral_census.kernel.verdict import Verdict
from openral_census.records.repair import MOVES, FixOptions, Repair
from openral_census.repair.answers import Solver, cost_m
from openral_census.repair.options import wanted_clearance_m
from openral_census.repair.pose_tester import PoseTester
from openral_census.repair.snippet import stored_fingerprint
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.state import State
from openral_census.sim.world import Loader, load_world


def fix_state(state: State, setup: Setup, options: FixOptions, load: Loader = load_world) -> Repair:
    """Return the least change that clears a state. The search is deterministic.

    Raises:
        InputError: The state cannot be loaded, or an option cannot be used.
    """
    clearance_m = wanted_clearance_m(options, setup)
    world = load(state, setup.robot)
    with collecting_warnings() as warnings:
        repair = _repair(PoseTester(world, setup, options.target), clearance_m, options)
    every = (*setup.warnings, *world.warnings, *warnings)
    return replace(repair, warnings=tuple(dict.fromkeys(every)))


def _repair(tester: PoseTester, clearance_m: float, options: FixOptions) -> Repair:
    setup = tester.setup
    state = tester.world.state
    start = tester.joints.start
    proof = tester.prove(start)
    repair = Repair(
        status="clear",
        scene=state.scene,
        layout=state.layout,
        label=state.label,
        robot=setup.robot.name,
        profile=setup.profile.name,
        margin_m=setup.profile.kernel.margin_m,
        clearance_m=clearance_m,
        target=tester.target_name,
        before=tester.describe(start),
        joint_names=tester.joints.described(),
        fingerprint=stored_fingerprint(tester.world),
    )
    if proof.unknown:
        return replace(repair, status="unknown", reason=proof.unknown)
    if proof.holds(clearance_m):
        return repair
    solver = Solver(tester, clearance_m)
    answers = tuple(map(solver.answer, [options.move] if options.move else MOVES))
    if fixes := [answer for answer in answers if answer.fixed]:
        return replace(repair, status="fixed", answers=answers, best=min(fixes, key=cost_m).move)
    reason = "; ".join(filter(None, [answers[-1].reason, _first_collision(proof.verdict)]))
    return replace(repair, status="no_fix", answers=answers, reason=reason)


def _first_collision(verdict: Verdict) -> str | None:
    touching = (
        f"{each.part} touches {each.other}" for each in verdict.touches or () if not each.meant
    )
    return next(touching, None)
