"""Compares the kernel's evidence with the mirror's gap for the same grid, joints and action."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from openral_census.base.tables import millimetres
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.actions import (
    MARGIN_GROWTH_M,
    MEASURED,
    Action,
    Configuration,
    configurations,
)
from openral_census.kernel.checks.self_collision import least_pair, margin_of, model_for, pair_gaps
from openral_census.kernel.checks.voxels import check_grid, tripping_cells
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.verdict import Verdict
from openral_census.records.stop_record import Blame, CheckedStep
from openral_census.robot.payload import PREFIX, Payload

AGREE_WITHIN_M = 1e-4
_SAME_ORIGIN_M = 1e-4
_SAME_POSITION = 1e-6
_VOXEL = re.compile(r"(?:voxel_|place:.*#)(\d{1,18})")
_UNMIRRORED_EXEMPTIONS = {
    "grasp_exemption_active": "grasp",
    "workspace_contact_active": "workspace",
}


@dataclass(frozen=True)
class Held:
    """The inputs that the kernel may have held when it stopped, each list likeliest first."""

    grids: Sequence[Grid]
    poses: Sequence[dict[str, float]]
    candidates: Sequence[Action]
    passed: Sequence[Action]
    carried: Sequence[tuple[Payload, ...]] = ()


@dataclass(frozen=True)
class Comparison:
    agrees: bool | None
    """Whether the mirror agrees with the kernel, or None if they cannot be compared."""
    text: str
    blame: Blame | None = None
    step: CheckedStep | None = None
    checked: Verdict | None = None
    """The mirror's verdict at the refused configuration, with that step's margins."""
    measured: Verdict | None = None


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


def compare_with_kernel(evidence: dict[str, Any], held: Held, setup: Setup) -> Comparison:
    """Compare the kernel's evidence with the mirror.

    The evidence does not say which inputs were used, so any held inputs that match count.
    """
    first = None
    for payloads in held.carried or [()]:
        found = _Comparer(evidence, held, setup.carrying(payloads)).compare()
        if found.agrees:
            return found
        first = first or found
    assert first is not None
    return first


class _Comparer:
    def __init__(self, evidence: dict[str, Any], held: Held, setup: Setup) -> None:
        self._evidence = evidence
        self._held = held
        self._setup = setup
        self._widened = cache(setup.widened)
        self._names = str(evidence.get("link_a")), str(evidence.get("link_b_or_object"))
        self._is_self = evidence.get("collision_kind") == "self"
        step = evidence.get("horizon_step")
        self._step = step if isinstance(step, int) and 0 <= step < 2**16 else MEASURED

    def compare(self) -> Comparison:
        grids = self._grids()
        attempts = list(self._attempts())
        likeliest = next(iter(attempts), None), next(iter(grids or self._held.grids), None)
        if reason := self._why_incomparable(grids, attempts):
            return self._concluded(Comparison(None, reason), *likeliest)
        for attempt, grid in product(attempts, [likeliest[1]] if self._is_self else grids):
            if (found := self._match(attempt, grid)).agrees:
                return self._concluded(found, attempt, grid)
        return self._concluded(self._match(attempts[0], likeliest[1]), *likeliest)

    def _grids(self) -> list[Grid]:
        origin = _numbers(self._evidence.get("world_grid_origin_m"), 3)
        return [
            grid
            for grid in self._held.grids
            if origin is None
            or np.abs(grid.lattice.base_from_grid.translation - origin).max() <= _SAME_ORIGIN_M
        ]

    def _attempts(self) -> Iterator[_Attempt]:
        """Yield the configurations that the kernel may have checked.

        Where the evidence gives the joint positions, an action only supplies their margin.
        """
        given = _checked_positions(self._evidence, self._setup)
        held = self._held.poses
        distinct = [each for index, each in enumerate(held) if each not in held[:index]]
        for measured in (distinct[:1] if given else distinct) or [{}]:
            found = list(self._from_actions(measured)) if self._step != MEASURED else []
            if not found and (given or self._step == MEASURED):
                # With no action to go by, the step may have been commanded or predicted.
                for extra_m in dict.fromkeys((0.0, MARGIN_GROWTH_M * max(self._step, 0))):
                    found.append(_Attempt(measured, Configuration(self._step, measured, extra_m)))
            for attempt in found:
                positions = attempt.configuration.positions | (given or {})
                if self._has_every_joint(positions):
                    checked = replace(attempt.configuration, positions=positions)
                    yield replace(
                        attempt, configuration=checked, before=() if given else attempt.before
                    )

    def _from_actions(self, measured: dict[str, float]) -> Iterator[_Attempt]:
        kinematics = self._setup.model.kinematics
        for action in self._held.candidates:
            if action.checks_the_measured and not self._has_every_joint(measured):
                continue
            sequence = list(configurations(kinematics, action, measured, self._held.passed))
            for number, configuration in enumerate(sequence):
                if configuration.step == self._step:
                    yield _Attempt(measured, configuration, action, sequence[:number])

    def _has_every_joint(self, positions: dict[str, float]) -> bool:
        return all(joint.name in positions for joint in self._setup.model.joints)

    def _why_incomparable(self, grids: Sequence[Grid], attempts: Sequence[_Attempt]) -> str | None:
        if _numbers([self._evidence.get("min_distance_m")], 1) is None:
            return "the kernel's evidence has no min_distance_m"
        if self._why_unmirrored:
            return self._why_unmirrored
        if not attempts and self._step != MEASURED:
            return f"neither the joints of step {self._step} nor its action were received"
        if not attempts or not (grids or self._is_self):
            return "the grid or the joints that the kernel used were not received"
        if self._is_self and self._setup.model.allowed_pairs is None and not self._is_of_a_payload:
            return "the mirror has no self check: it needs allowed_collision_pairs"
        return None

    @property
    def _is_of_a_payload(self) -> bool:
        return any(name.startswith(PREFIX) for name in self._names)

    @property
    def _why_unmirrored(self) -> str | None:
        for key, kind in _UNMIRRORED_EXEMPTIONS.items():
            if self._evidence.get(key) is True and not self._is_self:
                return f"the kernel had its {kind} exemption on, which is not mirrored"
        for name in self._names:
            if name.startswith(PREFIX) and name not in self._setup.model.payloads:
                return f"the shapes of {name} were not received"
        if not (self._is_self or _VOXEL.fullmatch(self._names[1])):
            return "obstacles other than voxels are not mirrored"
        return None

    def _match(self, attempt: _Attempt, grid: Grid | None) -> Comparison:
        """Compare one attempt. The kernel's pair may tie with the mirror's, but must also trip."""
        positions = attempt.configuration.positions
        theirs_m = self._evidence["min_distance_m"]
        setup = self._widened(attempt.configuration.extra_margin_m)
        if self._is_self:
            joiner = " against "
            ours = _against_itself(self._names, positions, setup)
        else:
            assert grid is not None
            joiner = " at "
            ours = _against_cells(self._names, positions, grid, setup)
        text = (
            f"the kernel has {joiner.join(self._names)}, {millimetres(theirs_m, signed=True)} mm; "
            f"the mirror has {joiner.join(ours.names)}, {millimetres(ours.gap_m, signed=True)} mm"
        )
        is_near = ours.gap_m is not None and abs(ours.gap_m - theirs_m) <= AGREE_WITHIN_M
        if not (is_near and ours.kernels_pair_trips):
            return Comparison(False, f"{text} under profile {setup.profile.name}")
        for earlier in attempt.before:
            if self._trips(self._judge(earlier, grid)):
                return Comparison(False, f"{text}, but stops already at step {earlier.step}")
        return Comparison(True, text)

    def _judge(self, configuration: Configuration, grid: Grid | None) -> Verdict:
        setup = self._widened(configuration.extra_margin_m)
        return setup.judge(configuration.positions, {LIVE: Map(grid)})

    def _trips(self, verdict: Verdict) -> bool | None:
        """Return whether the check that the kernel names trips, or None if it was not made."""
        if self._is_self:
            return verdict.self_check.stops if verdict.self_check else None
        minima = verdict.minima_on(LIVE)
        return minima.stops if minima else None

    def _concluded(
        self, comparison: Comparison, attempt: _Attempt | None, grid: Grid | None
    ) -> Comparison:
        action = attempt and attempt.action
        positions = attempt.measured if attempt else next(iter(self._held.poses), {})
        measured = self._judge(Configuration(MEASURED, positions), grid) if positions else None
        checked = self._judge(attempt.configuration, grid) if attempt else None
        if self._step == MEASURED:
            measured = checked or measured
        step = CheckedStep(
            horizon_step=self._step,
            control_mode=action.mode if action else None,
            extra_margin_m=attempt.configuration.extra_margin_m if attempt else None,
        )
        blame = self._blame(attempt, measured, checked)
        return replace(comparison, blame=blame, step=step, checked=checked, measured=measured)

    def _blame(
        self, attempt: _Attempt | None, measured: Verdict | None, checked: Verdict | None
    ) -> Blame | None:
        """Blame the measured pose or the command: by the evidence, or else by the mirror."""
        if self._step == MEASURED:
            return "measured_pose"
        if attempt and attempt.action and attempt.action.checks_the_measured:
            return "command"
        if attempt and attempt.holds_still:
            return "measured_pose"
        if not measured or self._why_unmirrored or (trips := self._trips(measured)) is None:
            return None
        if trips:
            return "measured_pose"
        return "command" if checked is None or self._trips(checked) else None


class _NearestPair(NamedTuple):
    names: tuple[str, ...]
    gap_m: float | None
    kernels_pair_trips: bool


def _against_itself(
    theirs: tuple[str, str], positions: dict[str, float], setup: Setup
) -> _NearestPair:
    model = model_for(setup.model, theirs)
    pairs, gaps_m = pair_gaps(model, positions)
    tripping = [{model.shapes[n].link for n in pair} for pair in pairs[gaps_m <= margin_of(model)]]
    least = least_pair(model, positions)
    return _NearestPair(least.pair or ("no pair",), least.gap_m, set(theirs) in tripping)


def _against_cells(
    theirs: tuple[str, str], positions: dict[str, float], grid: Grid, setup: Setup
) -> _NearestPair:
    link, voxel = theirs
    checked = (setup.model, positions, grid, setup.profile.kernel)
    minima = check_grid(*checked)
    least = minima.kernel_pair or minima.dominant
    own = minima.links.get(link)
    if least is None or (cell := _VOXEL.fullmatch(voxel)) is None:
        return _NearestPair(("no cell",), None, False)
    ties = own is not None and own.gap_m <= least.gap_m + AGREE_WITHIN_M
    trips = ties and int(cell[1]) in tripping_cells(*checked)[link]
    return _NearestPair((least.link, f"voxel_{least.cell.index}"), least.gap_m, trips)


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
