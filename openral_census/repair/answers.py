"""The best arm-only, base-only and combined change to one state."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

from openral_census.geometry.arrays import Floats, Mask
from openral_census.records.repair import Move, MoveResult
from openral_census.repair.ceiling import Peak, can_scan, highest
from openral_census.repair.contacts import touches
from openral_census.repair.estimate import Estimate
from openral_census.repair.joints import MAX_TRAVEL_M, servos_left_behind
from openral_census.repair.pose_tester import PoseTester
from openral_census.repair.proof import fingerprint
from openral_census.repair.search import TIE_M, FoundPose, Search
from openral_census.scenes.binding import bodies_below

# A fix that loses the view or the reach counts as this many times its change.
_LOSS_FACTOR = 3.0
# Moving only the arm or the base is simpler, so move both only for under this share of the cost.
_WORTH_COMBINING = 0.95
_MAX_CAPTURES = 8
# How much to shorten a base move, in cells: just under whole cells, because the minima change in
# steps of one cell and the move must stay on the clear side of a step.
_CELLS_SHORTER = (0.97, 1.96)
_NOTHING_FOUND: dict[Move, str] = {
    "arm": "no arm pose was found",
    "base": f"no base pose within {MAX_TRAVEL_M:g} m was found",
    "both": "no pose of base and arm was found",
}


def cost_m(answer: MoveResult) -> float:
    assert answer.displacement is not None
    loses = answer.keeps_view is False or answer.keeps_reach is False
    return answer.displacement.change_m * (_LOSS_FACTOR if loses else 1.0)


class Solver:
    def __init__(self, tester: PoseTester, clearance_m: float) -> None:
        self._tester = tester
        self._joints = tester.joints
        self._clearance_m = clearance_m
        cloud = tester.capture(self._joints.start)
        self._estimate = Estimate(tester.setup, self._joints, clearance_m)
        self._estimate.learn(cloud)
        self._learned = {fingerprint(cloud)}
        self._answers: dict[Move, MoveResult] = {}
        self._solutions: dict[Move, Floats] = {}

    def answer(self, move: Move) -> MoveResult:
        if move not in self._answers:
            self._answers[move] = self._combined() if move == "both" else self._solve(move)
        return self._answers[move]

    def _combined(self) -> MoveResult:
        """Return the best move of arm and base together, which is never worse than either alone."""
        arm, base = self.answer("arm"), self.answer("base")
        if self._joints.of_base.all() or not self._joints.of_base.any():
            return replace(base if self._joints.of_base.any() else arm, move="both")
        both = self._solve("both")
        fixes = [answer for answer in (arm, base) if answer.fixed]
        if both.fixed and all(cost_m(both) < _WORTH_COMBINING * cost_m(each) for each in fixes):
            return both
        return replace(min(fixes, key=cost_m, default=both), move="both")

    def _free_joints(self, move: Move) -> Mask:
        of_base = self._joints.of_base
        return {"arm": ~of_base, "base": of_base, "both": of_base | True}[move]

    def _solve(self, move: Move) -> MoveResult:
        if not (free := self._free_joints(move)).any():
            return MoveResult(move=move, fixed=False, reason=f"the robot has no {move} joints")
        ceilings = self._ceilings() if move == "arm" else []
        hints = [ceiling.positions for ceiling in ceilings]
        if move == "both":
            hints = [*self._solutions.values(), *self._shorter_base_moves()]
        failure, waived_m = f"{_NOTHING_FOUND[move]} with the clearance", 0.0
        if ceilings and (lacks_m := self._estimate.needed_m - ceilings[-1].gap_m) > 0:
            failure, waived_m = self._why_no_arm_pose(ceilings[-1]), lacks_m + TIE_M

        def passing(rows: Floats, most_m: float) -> Iterator[FoundPose]:
            for found in self._estimate.passing(rows, most_m + waived_m):
                yield found._replace(shortfall_m=max(found.shortfall_m - waived_m, 0.0))

        search = Search(self._joints, free, passing)
        if (positions := search.nearest(hints)) is None and (
            positions := search.climb(hints)
        ) is None:
            reason = (
                failure if waived_m else f"{_NOTHING_FOUND[move]} free of contact and of self stops"
            )
            return MoveResult(
                move=move, fixed=False, reason=reason, notes=self._notes(self._joints.start)
            )
        if self._estimate.accepts(positions):
            positions = self._prefer_useful(self._settle(positions, search), free, hints)
        if (
            self._tester.prove(positions).verdict.outcome == "contact"
            and not self._estimate.seeks_every_overlap
        ):
            self._estimate.seeks_every_overlap = True
            return self._solve(move)
        self._solutions[move] = positions
        return self._describe(move, positions, failure)

    def _shorter_base_moves(self) -> Iterator[Floats]:
        """Yield the base-only fix shortened by a cell or two, with the arm making up for it.

        The base gains nothing between one step of the minima and the next, so a search of all the
        joints at once seldom gets from one step to another.
        """
        joints = self._joints
        cell_m = self._tester.setup.profile.map.resolution_m
        move = self._solutions.get("base", joints.start) - joints.start
        least_m = whole_m = joints.change_m(joints.start + move)
        for cells in _CELLS_SHORTER:
            if 0 < (base_m := whole_m - cells * cell_m) < least_m:
                parked = replace(joints, start=joints.start + move * base_m / whole_m)
                search = Search(parked, ~joints.of_base, self._estimate.passing)
                hints = [self._solutions.get("arm", joints.start)]
                if (positions := search.nearest(hints, math.sqrt(least_m**2 - base_m**2))) is None:
                    return
                least_m = min(least_m, joints.change_m(positions))
                yield positions

    def _ceilings(self) -> list[Peak]:
        """Return the best reachable gap of each link that lacks clearance and has few joints.

        The list ends at the first link that can never reach the clearance.
        """
        model = self._tester.setup.model
        needed_m = self._estimate.needed_m
        peaks = []
        for link in model.links:
            moving = self._joints.above(model, link)
            gap_m = partial(self._estimate.link_gap_m, link)
            if can_scan(moving) and gap_m(self._joints.start) < needed_m:
                peaks.append(highest(link, gap_m, self._joints, moving, needed_m))
                if peaks[-1].gap_m < needed_m:
                    break
        return peaks

    def _why_no_arm_pose(self, ceiling: Peak) -> str:
        setup = self._tester.setup
        moving = " and ".join(self._joints.above(setup.model, ceiling.link))
        most_mm = (ceiling.gap_m - setup.profile.kernel.margin_m) * 1000
        return (
            f"no arm pose can help: {ceiling.link} is moved by {moving or 'no joint'}"
            f"{' alone' if moving else ''}, and its clearance under the worst lattice offset "
            f"is {most_mm:+.2f} mm at best"
        )

    def _settle(self, positions: Floats, search: Search) -> Floats:
        """Return the candidate, moved as needed until a capture taken there still accepts it.

        A new viewpoint can show new surfaces.
        """
        for _ in range(_MAX_CAPTURES):
            cloud = self._tester.capture(positions)
            if (key := fingerprint(cloud)) not in self._learned:
                self._learned.add(key)
                self._estimate.learn(cloud)
            if self._estimate.accepts(positions) or (other := search.beside(positions)) is None:
                break
            positions = other
        return positions

    def _prefer_useful(self, positions: Floats, free: Mask, hints: list[Floats]) -> Floats:
        if self._tester.serves_task(positions):
            return positions

        def serving(rows: Floats, most_m: float) -> Iterator[FoundPose]:
            passing = self._estimate.passing(rows, most_m)
            return (found for found in passing if self._tester.serves_task(found.positions))

        search = Search(self._joints, free, serving)
        within_m = _LOSS_FACTOR * self._joints.change_m(positions)
        if (useful := search.nearest(hints, within_m)) is None:
            return positions
        useful = self._settle(useful, search)
        worth_it = self._joints.change_m(useful) <= within_m
        return (
            useful
            if worth_it and self._tester.prove(useful).holds(self._clearance_m)
            else positions
        )

    def _describe(self, move: Move, positions: Floats, failure: str) -> MoveResult:
        tester = self._tester
        proof = self._tester.prove(positions)
        fixed = proof.holds(self._clearance_m)
        return MoveResult(
            move=move,
            fixed=fixed,
            reason=None if fixed else proof.unknown or failure,
            after=tester.describe(positions),
            displacement=tester.displacement(positions),
            keeps_view=tester.keeps_view(positions),
            keeps_reach=tester.keeps_reach(positions),
            notes=self._notes(positions),
        )

    def _notes(self, positions: Floats) -> tuple[str, ...]:
        """Return notes on the start's remaining faults, and on servos that undo the move."""
        scene = self._tester.start
        model = self._tester.world.model
        joints = self._joints
        notes = []
        arm_bodies = model.jnt_bodyid[joints.ids[~joints.of_base]].tolist()
        on_arm = [bodies_below(model, [body]) for body in arm_bodies]
        joints.place(positions)
        for part, other in touches(joints):
            note = f"{scene.body_name(part)} still touches {scene.body_name(other)}"
            if not joints.moves_base(positions) and not any(under[part] for under in on_arm):
                note = f"the base already touches, and the arm cannot change that: {note}"
            notes.append(note)
        beyond = ~joints.of_base & ((positions < joints.lower) | (positions > joints.upper))
        notes += [f"{name} is still outside its limits" for name in compress(joints.names, beyond)]
        if servos := ", ".join(servos_left_behind(model, joints, positions)):
            notes.append(
                f"a position servo will pull {servos} back, unless you move its target too"
            )
        return tuple(notes)
