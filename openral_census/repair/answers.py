"""The best arm-only, base-only and combined change to one state."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

from openral_census.geometry.arrays import Floats, Mask
from openral_census.records.repair import Answer, Move
from openral_census.repair.ceiling import Peak, can_scan, highest
from openral_census.repair.contacts import touches
from openral_census.repair.estimate import Estimate
from openral_census.repair.joints import MAX_TRAVEL_M, servos_left_behind
from openral_census.repair.pose_tester import PoseTester
from openral_census.repair.proof import fingerprint
from openral_census.repair.search import TIE_M, Search
from openral_census.scenes.binding import bodies_below

# A fix that loses the view or the reach counts as this many times its change.
_LOSS_FACTOR = 3.0
# A part alone is simpler to apply, so both move only for under this share of its cost.
_WORTH_COMBINING = 0.95
_MAX_CAPTURES = 8
# In cells: just short of whole ones, to stay on the good side of each step.
_CELLS_SHORTER = (0.97, 1.96)
_NOTHING_FOUND: dict[Move, str] = {
    "arm": "no arm pose was found",
    "base": f"no base pose within {MAX_TRAVEL_M:g} m was found",
    "both": "no pose of base and arm was found",
}


def cost_m(answer: Answer) -> float:
    assert answer.displacement is not None
    loses = answer.keeps_view is False or answer.keeps_reach is False
    return answer.displacement.change_m * (_LOSS_FACTOR if loses else 1.0)


class Solver:
    def __init__(self, tester: PoseTester, clearance_m: float) -> None:
        self._tester, self._joints, self._clearance_m = tester, tester.joints, clearance_m
        clouds = tester.capture(self._joints.start)
        self._estimate = Estimate(tester.setup, self._joints, clearance_m)
        self._estimate.learn(clouds)
        self._learned = {fingerprint(clouds)}
        self._answers: dict[Move, Answer] = {}
        self._poses: dict[Move, Floats] = {}

    def answer(self, move: Move) -> Answer:
        if move not in self._answers:
            self._answers[move] = self._combined() if move == "both" else self._solve(move)
        return self._answers[move]

    def _combined(self) -> Answer:
        """Either part alone is a combined move too, so this is never the worse."""
        arm, base = self.answer("arm"), self.answer("base")
        if self._joints.of_base.all() or not self._joints.of_base.any():
            return replace(base if self._joints.of_base.any() else arm, move="both")
        both = self._solve("both")
        fixes = [answer for answer in (arm, base) if answer.fixed]
        if both.fixed and all(cost_m(both) < _WORTH_COMBINING * cost_m(each) for each in fixes):
            return both
        return replace(min(fixes, key=cost_m, default=both), move="both")

    def _free(self, move: Move) -> Mask:
        of_base = self._joints.of_base
        return {"arm": ~of_base, "base": of_base, "both": of_base | True}[move]

    def _solve(self, move: Move) -> Answer:
        if not (free := self._free(move)).any():
            return Answer(move=move, fixed=False, reason=f"the robot has no {move} joints")
        ceilings = self._ceilings() if move == "arm" else []
        hints = [ceiling.pose for ceiling in ceilings]
        if move == "both":
            hints = [*self._poses.values(), *self._shorter_base_moves()]
        failure, waived_m = f"{_NOTHING_FOUND[move]} with the clearance", 0.0
        if ceilings and (lacks_m := self._estimate.needed_m - ceilings[-1].gap_m) > 0:
            failure, waived_m = self._why_no_arm_pose(ceilings[-1]), lacks_m + TIE_M

        def shortfall_m(trial: Floats, most_m: float) -> float:
            return max(self._estimate.shortfall_m(trial, most_m + waived_m) - waived_m, 0.0)

        search = Search(self._joints, free, shortfall_m)
        if (pose := search.nearest(hints)) is None and (pose := search.climb(hints)) is None:
            reason = (
                failure if waived_m else f"{_NOTHING_FOUND[move]} free of contact and of self stops"
            )
            return Answer(
                move=move, fixed=False, reason=reason, notes=self._notes(self._joints.start)
            )
        if not self._estimate.shortfall_m(pose, 0.0):
            pose = self._prefer_useful(self._settle(pose, search), free, hints)
        if (
            self._tester.prove(pose).verdict.outcome == "contact"
            and not self._estimate.seeks_every_overlap
        ):
            self._estimate.seeks_every_overlap = True
            return self._solve(move)
        self._poses[move] = pose
        return self._describe(move, pose, failure)

    def _shorter_base_moves(self) -> Iterator[Floats]:
        """The base's own answer a cell or two shorter, with the arm making up for it.

        The base gains nothing between one step of the minima and the next, so a search of all
        the joints at once seldom gets from one to another.
        """
        joints, cell_m = self._joints, self._tester.setup.profile.map.resolution_m
        move = self._poses.get("base", joints.start) - joints.start
        least_m = whole_m = joints.change_m(joints.start + move)
        for cells in _CELLS_SHORTER:
            if 0 < (base_m := whole_m - cells * cell_m) < least_m:
                parked = replace(joints, start=joints.start + move * base_m / whole_m)
                search = Search(parked, ~joints.of_base, self._estimate.shortfall_m)
                hints = [self._poses.get("arm", joints.start)]
                if (pose := search.nearest(hints, math.sqrt(least_m**2 - base_m**2))) is None:
                    return
                least_m = min(least_m, joints.change_m(pose))
                yield pose

    def _ceilings(self) -> list[Peak]:
        """Of the links that fall short and that few joints move, up to a hopeless one."""
        model, needed_m, peaks = self._tester.setup.model, self._estimate.needed_m, []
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

    def _settle(self, pose: Floats, search: Search) -> Floats:
        """A new viewpoint shows new surfaces; step aside until a capture brings no objection."""
        for _ in range(_MAX_CAPTURES):
            clouds = self._tester.capture(pose)
            if (key := fingerprint(clouds)) not in self._learned:
                self._learned.add(key)
                self._estimate.learn(clouds)
            if not self._estimate.shortfall_m(pose, 0.0) or (other := search.beside(pose)) is None:
                break
            pose = other
        return pose

    def _prefer_useful(self, pose: Floats, free: Mask, hints: list[Floats]) -> Floats:
        if self._tester.serves_task(pose):
            return pose

        def shortfall_m(trial: Floats, most_m: float) -> float:
            lacks_m = self._estimate.shortfall_m(trial, most_m)
            return lacks_m if lacks_m <= most_m and self._tester.serves_task(trial) else math.inf

        search = Search(self._joints, free, shortfall_m)
        within_m = _LOSS_FACTOR * self._joints.change_m(pose)
        if (useful := search.nearest(hints, within_m)) is None:
            return pose
        useful = self._settle(useful, search)
        worth_it = self._joints.change_m(useful) <= within_m
        return useful if worth_it and self._tester.prove(useful).holds(self._clearance_m) else pose

    def _describe(self, move: Move, pose: Floats, failure: str) -> Answer:
        tester, proof = self._tester, self._tester.prove(pose)
        fixed = proof.holds(self._clearance_m)
        return Answer(
            move=move,
            fixed=fixed,
            reason=None if fixed else proof.unknown or failure,
            after=tester.describe(pose),
            displacement=tester.displacement(pose),
            keeps_view=tester.keeps_view(pose),
            keeps_reach=tester.keeps_reach(pose),
            notes=self._notes(pose),
        )

    def _notes(self, pose: Floats) -> tuple[str, ...]:
        """The faults that were there at the start and remain, and what would undo the move."""
        scene, model, joints, notes = self._tester.start, self._tester.world.model, self._joints, []
        arm_bodies = model.jnt_bodyid[joints.ids[~joints.of_base]].tolist()
        on_arm = [bodies_below(model, [body]) for body in arm_bodies]
        joints.place(pose)
        for part, other in touches(joints):
            note = f"{scene.body_name(part)} still touches {scene.body_name(other)}"
            if not joints.moves_base(pose) and not any(under[part] for under in on_arm):
                note = f"the base already touches, and the arm cannot change that: {note}"
            notes.append(note)
        beyond = ~joints.of_base & ((pose < joints.lower) | (pose > joints.upper))
        notes += [f"{name} is still outside its limits" for name in compress(joints.names, beyond)]
        if servos := ", ".join(servos_left_behind(model, joints, pose)):
            notes.append(
                f"a position servo will pull {servos} back, unless you move its target too"
            )
        return tuple(notes)
