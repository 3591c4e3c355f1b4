"""Compares a real kernel's stop with the mirror's figure for the same grid, joints and action."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from openral_census.base.tables import millimetres
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.actions import (
    CARTESIAN_DELTA,
    MEASURED,
    Action,
    Configuration,
    checks_the_measured,
    configurations,
)
from openral_census.kernel.checks.check import Case
from openral_census.kernel.exemptions import Exemption, without_the_workspace
from openral_census.kernel.hand_motion import HandMotion
from openral_census.kernel.judge import may_be_excused, trips_of
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.kernel.stop import KernelStop
from openral_census.kernel.trip import Trip
from openral_census.kernel.verdict import Verdict
from openral_census.records.stop_record import Blame, CheckedStep, MeasuredPose
from openral_census.robot.payload import PREFIX, Payload

AGREE_WITHIN_M = 1e-4
_SAME_ORIGIN_M = 1e-4
_SAME_POSITION = 1e-6
_EXEMPTIONS_IN_EVIDENCE = {
    "grasp_exemption_active": "grasp",
    "workspace_contact_active": "workspace",
}
_TOO_FAST_OR_FAR = ("hand_speed_over_limit_or_unknown", "hand_lead_over_limit_or_unknown")


@dataclass(frozen=True)
class KernelInputs:
    """The inputs that the kernel may have held when it stopped, each list likeliest first."""

    grids: Mapping[str, Sequence[Grid]]
    """The grids, by the name of their map."""
    poses: Sequence[dict[str, float]]
    candidates: Sequence[Action]
    passed: Sequence[Action]
    carried: Sequence[tuple[Payload, ...]] = ()
    exemptions: Sequence[tuple[Exemption, ...]] = ()
    velocities: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Agreement:
    agrees: bool | None
    """Whether the mirror agrees with the kernel, or None if they cannot be compared."""
    text: str
    blame: Blame | None = None
    step: CheckedStep | None = None
    checked: Verdict | None = None
    """The mirror's verdict at the refused configuration, with that step's margins."""
    measured: Verdict | None = None

    @property
    def measured_pose(self) -> MeasuredPose | None:
        """The measured pose's record, or None if it is unknown or is the refused pose."""
        if not (self.measured and self.step and self.step.horizon_step != MEASURED):
            return None
        minima = self.measured.answer.minima
        return MeasuredPose(
            verdict=self.measured.outcome,
            joint_positions=dict(self.measured.situation.joints),
            kernel_min_m=minima.dominant.gap_m if minima and minima.dominant else None,
        )


@dataclass(frozen=True)
class _Attempt:
    """One set of inputs from which the kernel may have reached the step that it names."""

    measured: dict[str, float]
    configuration: Configuration
    action: Action | None = None
    before: Sequence[Configuration] = ()

    @property
    def holds_still(self) -> bool:
        """Whether the step that was refused is the measured pose."""
        return not self.configuration.extra_margin_m and all(
            abs(position - self.measured.get(name, np.inf)) <= _SAME_POSITION
            for name, position in self.configuration.positions.items()
        )


def compare_with_kernel(stop: KernelStop, held: KernelInputs, setup: Setup) -> Agreement:
    """Compare the kernel's evidence with the mirror.

    The evidence does not say which inputs were used, so any held inputs that match count.
    """
    first = None
    for payloads, exemptions in product(held.carried or [()], held.exemptions or [()]):
        found = _Comparer(stop, held, payloads, exemptions, setup).compare()
        if found.agrees:
            return found
        first = first or found
    assert first is not None
    return first


class _Comparer:
    def __init__(
        self,
        stop: KernelStop,
        held: KernelInputs,
        payloads: tuple[Payload, ...],
        exemptions: tuple[Exemption, ...],
        setup: Setup,
    ) -> None:
        self._stop, self._held, self._payloads, self._setup = stop, held, payloads, setup
        self._exemptions = exemptions
        self._rules = setup.profile.kernel
        self._step = MEASURED if stop.step is None else stop.step
        self._map = stop.check.map if stop.check else LIVE
        """The map that the named check reads, or None if it reads none."""

    def compare(self) -> Agreement:
        grids = self._grids()
        attempts = list(self._attempts())
        every = self._held.grids.get(self._map or LIVE, ())
        likeliest = next(iter(attempts), None), next(iter(grids or every), None)
        if reason := self._why_incomparable(grids, attempts):
            return self._concluded(Agreement(None, reason), *likeliest)
        for attempt, grid in product(attempts, grids if self._map else [likeliest[1]]):
            if (found := self._match(attempt, grid)).agrees:
                return self._concluded(found, attempt, grid)
        return self._concluded(self._match(attempts[0], likeliest[1]), *likeliest)

    def _grids(self) -> list[Grid]:
        name = self._map or LIVE
        given = self._stop.evidence.get("world_grid_origin_m")
        origin = _numbers(given, 3) if name == LIVE else None
        return [
            grid
            for grid in self._held.grids.get(name, ())
            if origin is None
            or np.abs(grid.lattice.base_from_grid.translation - origin).max() <= _SAME_ORIGIN_M
        ]

    def _attempts(self) -> Iterator[_Attempt]:
        """Yield the configurations that the kernel may have checked.

        Where the evidence gives the joint positions, an action only supplies their margin.
        """
        given = _checked_positions(self._stop.evidence, self._setup)
        held = self._held.poses
        distinct = [each for index, each in enumerate(held) if each not in held[:index]]
        for measured in (distinct[:1] if given else distinct) or [{}]:
            found = list(self._from_actions(measured)) if self._step != MEASURED else []
            if not found and (given or self._step == MEASURED):
                found = [_Attempt(measured, each) for each in self._without_the_action(measured)]
            for attempt in found:
                positions = attempt.configuration.positions | (given or {})
                if self._has_every_joint(positions):
                    is_gentle = attempt.configuration.is_gentle and not self._was_too_fast_or_far
                    checked = replace(
                        attempt.configuration, positions=positions, is_gentle=is_gentle
                    )
                    yield replace(
                        attempt, configuration=checked, before=() if given else attempt.before
                    )

    def _without_the_action(self, measured: dict[str, float]) -> Iterator[Configuration]:
        """Yield the named step as the evidence describes it, at each possible margin."""
        stop, step = self._stop, self._step
        is_gentle = not (step == MEASURED or checks_the_measured(stop.mode))
        for extra_m in self._possible_margins_m():
            is_predicted = step != MEASURED and (bool(extra_m) or stop.mode == CARTESIAN_DELTA)
            yield Configuration(
                step, measured, extra_m, is_predicted, is_gentle and not is_predicted
            )

    @property
    def _was_too_fast_or_far(self) -> bool:
        """Whether the kernel found the hand too fast or too far ahead.

        Where no velocity is published, only the kernel can know that.
        """
        return self._stop.evidence.get("workspace_denial_reason") in _TOO_FAST_OR_FAR

    def _hand_at(self, measured: dict[str, float]) -> HandMotion | None:
        if not (self._rules.workspace and self._exemptions and self._has_every_joint(measured)):
            return None
        trips = self._judge(Configuration(MEASURED, measured), None).trips
        return HandMotion(
            self._setup.model,
            self._rules.workspace,
            measured,
            self._held.velocities,
            is_touching=any(trip.map == LIVE for trip in trips),
        )

    def _possible_margins_m(self) -> list[float]:
        """Return the step's extra margin. With no mode, it may have been commanded or predicted."""
        mode = self._stop.mode
        if self._step == MEASURED or mode not in (None, CARTESIAN_DELTA):
            return [0.0]
        predicted_m = self._rules.predicted_margin_m(self._step)
        return [predicted_m] if mode else list(dict.fromkeys((0.0, predicted_m)))

    def _from_actions(self, measured: dict[str, float]) -> Iterator[_Attempt]:
        kinematics, passed = self._setup.model.kinematics, self._held.passed
        hand = self._hand_at(measured)
        for action in self._held.candidates:
            if action.checks_the_measured and not self._has_every_joint(measured):
                continue
            sequence = list(configurations(kinematics, self._rules, action, measured, passed, hand))
            for number, configuration in enumerate(sequence):
                if configuration.step == self._step:
                    yield _Attempt(measured, configuration, action, sequence[:number])

    def _has_every_joint(self, positions: dict[str, float]) -> bool:
        return all(math.isfinite(positions.get(j.name, math.nan)) for j in self._setup.model.joints)

    def _why_incomparable(self, grids: Sequence[Grid], attempts: Sequence[_Attempt]) -> str | None:
        if self._stop.figure_m is None:
            return "the kernel's evidence has no min_distance_m"
        if self._why_unmirrored:
            return self._why_unmirrored
        if not attempts and self._step != MEASURED:
            return f"neither the joints of step {self._step} nor its action were received"
        if not attempts or (self._map and not grids):
            return "the grid or the joints that the kernel used were not received"
        return None

    @property
    def _why_unmirrored(self) -> str | None:
        stop = self._stop
        if self._setup.problem:
            return "the kernel's settings are not known"
        known = {each.kind for each in self._exemptions}
        for key, kind in _EXEMPTIONS_IN_EVIDENCE.items():
            is_missing = stop.evidence.get(key) is True and kind not in known
            if is_missing and self._map == LIVE and not self._rules.provider_links:
                return f"the kernel had a {kind} exemption that the mirror was not told of"
        if stop.parties is None:
            return "the kernel's evidence does not name its pair"
        name = stop.parties[0]
        if name.startswith(PREFIX) and name not in (each.name for each in self._payloads):
            return f"the shapes of {name} were not received"
        if stop.check is None:
            return "obstacles other than voxels are not mirrored"
        if stop.check.name not in self._rules.checks:
            return f"profile {self._setup.profile.name} has no {stop.check.name} check"
        return None

    def _match(self, attempt: _Attempt, grid: Grid | None) -> Agreement:
        """Compare one attempt. The kernel's pair may tie with the mirror's, but must also trip."""
        stop, check = self._stop, self._stop.check
        assert check and stop.parties and stop.figure_m is not None
        situation = self._situation(attempt.configuration, grid)
        case = Case(self._setup.model.attach(situation.payloads), self._rules, situation)
        pairs = self._less_the_excusable(case, check.measure(case))
        joiner = " at " if check.map else " against "
        ours = f"{pairs[0].link}{joiner}{pairs[0].other}" if pairs else "no pair"
        latching = [pair for pair in pairs if pair.latches] or pairs
        ours_m = min((pair.gap_m for pair in latching), default=None)
        text = (
            f"the kernel has {joiner.join(stop.parties)}, "
            f"{millimetres(stop.figure_m, signed=True)} mm; "
            f"the mirror has {ours}, {millimetres(ours_m, signed=True)} mm"
        )
        ties = [pair for pair in pairs if abs(pair.gap_m - stop.figure_m) <= AGREE_WITHIN_M]
        is_near = ours_m is not None and abs(ours_m - stop.figure_m) <= AGREE_WITHIN_M
        is_theirs = any(stop.parties[0] in (pair.link, pair.other) for pair in pairs[:1] + ties)
        if not (is_near and is_theirs and check.trips_on(case, *stop.parties)):
            return Agreement(False, f"{text} under profile {self._setup.profile.name}")
        order = self._rules.checks.index
        first = next((trip for trip in trips_of(case) if not may_be_excused(trip, case)), None)
        if first and order(first.check) < order(check.name):
            return Agreement(False, f"{text}, but stops first on {first.link} and {first.other}")
        for earlier in attempt.before:
            if self._trips(self._judge(earlier, grid)):
                return Agreement(False, f"{text}, but stops already at step {earlier.step}")
        return Agreement(True, text)

    def _less_the_excusable(self, case: Case, pairs: list[Trip]) -> list[Trip]:
        """Return the pairs that no provider may have excused, and the kernel's own."""
        stop, check = self._stop, self._stop.check
        assert check and stop.parties
        firm = [pair for pair in pairs if not may_be_excused(pair, case)]
        if firm == pairs:
            return pairs
        if (cell := stop.cell) is not None and (grid := case.situation.live.grid):
            alone = Map(Grid(grid.lattice, grid.occupied[grid.occupied == cell]))
            pairs = check.measure(replace(case, situation=case.situation.on(alone)))
        named = [pair for pair in pairs if {pair.link, pair.other} == set(stop.parties)]
        return sorted(dict.fromkeys(named + firm), key=lambda pair: pair.gap_m)

    def _situation(self, configuration: Configuration, grid: Grid | None) -> Situation:
        """Return the situation with this grid for the named check, and the likeliest others."""
        maps = {name: Map(grids[0]) for name, grids in self._held.grids.items() if grids}
        maps = {LIVE: Map(None)} | maps | ({self._map or LIVE: Map(grid)} if grid else {})
        payloads, exemptions = self._payloads, self._exemptions
        # Without a support, the kernel cannot tell a rightful contact at a predicted step.
        is_unexplained = any(p.is_in_contact for p in payloads) and not any(
            p.support for p in payloads
        )
        if configuration.is_predicted and is_unexplained:
            payloads = tuple(replace(each, is_predicted=True) for each in payloads)
        return Situation(
            configuration.positions,
            maps,
            payloads,
            configuration.extra_margin_m,
            exemptions=exemptions if configuration.is_gentle else without_the_workspace(exemptions),
        )

    def _judge(self, configuration: Configuration, grid: Grid | None) -> Verdict:
        return self._setup.judge(self._situation(configuration, grid))

    def _trips(self, verdict: Verdict) -> bool | None:
        """Return whether a check of the named one's map trips, or None if none could be made."""
        if any(trip.map == self._map for trip in verdict.trips):
            return True
        if verdict.answer.excusable_trips:
            return None
        has_map = verdict.answer.minima if self._map == LIVE else verdict.grid_on(self._map or LIVE)
        return None if verdict.answer.unusable or (self._map and not has_map) else False

    def _concluded(
        self, comparison: Agreement, attempt: _Attempt | None, grid: Grid | None
    ) -> Agreement:
        positions = attempt.measured if attempt else next(iter(self._held.poses), {})
        # A position command to stay where the robot is would count as gentle.
        mode = attempt.action.mode if attempt and attempt.action else self._stop.mode
        may_rest = self._step != MEASURED and not checks_the_measured(mode)
        still = Configuration(MEASURED, positions, is_gentle=may_rest)
        measured = self._judge(still, grid) if positions else None
        checked = self._judge(attempt.configuration, grid) if attempt else None
        if self._step == MEASURED:
            measured = checked or measured
        comparison = replace(comparison, checked=checked, measured=measured)
        # A log's line may be cut before its step.
        if self._stop.step is None and self._stop.figure_m is None:
            return comparison
        extra_m = attempt.configuration.extra_margin_m if attempt else None
        if extra_m is None and mode is not None:
            extra_m = self._possible_margins_m()[0]
        step = CheckedStep(horizon_step=self._step, control_mode=mode, extra_margin_m=extra_m)
        return replace(comparison, blame=self._blame(attempt, mode, measured, checked), step=step)

    def _blame(
        self,
        attempt: _Attempt | None,
        mode: int | None,
        measured: Verdict | None,
        checked: Verdict | None,
    ) -> Blame | None:
        """Blame the measured pose or the command: by the evidence, or else by the mirror."""
        if self._step == MEASURED:
            return "measured_pose"
        if checks_the_measured(mode):
            return "command"
        if attempt and attempt.holds_still:
            return "measured_pose"
        if not measured or self._why_unmirrored or (trips := self._trips(measured)) is None:
            return None
        if trips:
            return "measured_pose"
        return "command" if checked is None or self._trips(checked) else None


def _checked_positions(evidence: dict[str, Any], setup: Setup) -> dict[str, float] | None:
    """Return the arm's joint positions from the kernel's evidence, or None if any is missing."""
    joints = [joint.name for joint in setup.model.kinematics.joints]
    given = evidence.get("joint_positions_rad")
    names = evidence.get("joint_names")
    # `joint_names` may be just those that the action commands, beside a whole configuration.
    if not (isinstance(names, list) and isinstance(given, list) and len(names) == len(given)):
        names = joints
    if (positions := _numbers(given, len(names))) is None:
        return None
    by_name = dict(zip(map(str, names), positions, strict=True))
    arm = [joint.name for joint in setup.robot.posed_joints]
    return {name: by_name[name] for name in arm} if set(arm) <= set(by_name) else None


def _numbers(value: object, count: int) -> list[float] | None:
    if not isinstance(value, list) or len(value) != count:
        return None
    plain = all(isinstance(item, int | float) and abs(item) < 1e9 for item in value)
    return [float(item) for item in value] if plain else None
