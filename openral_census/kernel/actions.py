"""The configurations that the kernel checks for an action, in its order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.kernel.hand_motion import HandMotion
from openral_census.kernel.rules import Rules
from openral_census.robot.kinematics import JointPositions, Kinematics, Link

MEASURED = -1
# OpenRAL's control modes. For any other, the kernel checks no configuration.
POSITION_MODES = (0, 3)
JOINT_VELOCITY = 1
CARTESIAN_DELTA = 5
_MODES_THAT_CHECK_THE_MEASURED = (JOINT_VELOCITY, 4, CARTESIAN_DELTA, 6, 7)


def checks_the_measured(mode: int | None) -> bool:
    """Return whether the kernel checks the measured pose first, for an action of this mode."""
    return mode in _MODES_THAT_CHECK_THE_MEASURED


@dataclass(frozen=True, eq=False, kw_only=True)
class Action:
    mode: int
    rows: Floats
    """The commanded values, a row for each step."""
    delta_scale: tuple[float, ...] = ()
    joint_names: tuple[str, ...] = ()
    """The joints that the action commands, if not all. A row still has a column for each joint."""
    tick: int = 0
    """An id shared by the actions that a policy gave together. Zero if unset."""
    group_size: int = 0
    """How many actions the policy gave together."""
    stamp_s: float = 0.0

    @property
    def checks_the_measured(self) -> bool:
        return checks_the_measured(self.mode)


@dataclass(frozen=True)
class Configuration:
    step: int
    positions: dict[str, float]
    extra_margin_m: float = 0.0
    """A distance added to every margin."""
    is_predicted: bool = False
    is_gentle: bool = False
    """Whether the hand's speed and lead allow it the workspace's exemption."""


def configurations(
    kinematics: Kinematics,
    rules: Rules,
    action: Action,
    measured: JointPositions,
    passed: Sequence[Action] = (),
    hand: HandMotion | None = None,
) -> Iterator[Configuration]:
    """Yield the configurations that the kernel checks for an action, in its order.

    `passed` are the actions that the kernel has lately let through, oldest first.
    """
    if action.checks_the_measured:
        yield Configuration(MEASURED, dict(measured))
    if action.mode == CARTESIAN_DELTA and rules.predicts:
        yield from _predicted(kinematics, rules, action, dict(measured))
    elif action.mode == JOINT_VELOCITY and rules.velocity_step_s:
        yield from _integrated(kinematics, rules, action, dict(measured))
    elif action.mode in POSITION_MODES:
        yield from _commanded(kinematics, rules, action, dict(measured), passed, hand)


def _commanded(
    kinematics: Kinematics,
    rules: Rules,
    action: Action,
    measured: dict[str, float],
    passed: Sequence[Action],
    hand: HandMotion | None,
) -> Iterator[Configuration]:
    """Yield each row with the other joints as measured, as sent, and as this tick commands them."""
    of_this_tick: dict[str, float] = {}
    last_commanded: dict[str, float] = {}
    for other in passed:
        for targets in _targets(kinematics, other)[-1:]:
            last_commanded |= targets
            of_this_tick |= targets if action.tick and other.tick == action.tick else {}
    rows = _targets(kinematics, action)
    is_a_slot = bool(rows) and len(rows[0]) < len(kinematics.joints) - len(kinematics.base_joints)
    is_checked_as_sent = is_a_slot and rules.checks_slots_as_sent and action.group_size <= 1
    as_sent = _targets(kinematics, replace(action, joint_names=()))
    before = {name: at for name, at in last_commanded.items() if rows and name in rows[0]}

    def among(others: dict[str, float], step: int) -> Configuration:
        positions = others | rows[step]
        earlier = others | (rows[step - 1] if step else before)
        is_gentle = hand is not None and hand.is_gentle(step, positions, earlier)
        return Configuration(step, positions, is_gentle=is_gentle)

    for step, targets in enumerate(rows):
        yield among(measured, step)
        if is_checked_as_sent:
            yield Configuration(step, measured | as_sent[step])
        if is_a_slot and of_this_tick.keys() - targets.keys():
            yield among(measured | of_this_tick, step)


def _integrated(
    kinematics: Kinematics, rules: Rules, action: Action, positions: dict[str, float]
) -> Iterator[Configuration]:
    if action.rows.shape[1] != len(kinematics.joints):
        return
    for step, row in enumerate(action.rows * rules.velocity_step_s):
        moves = zip(kinematics.joints, row.tolist(), strict=True)
        positions = positions | {
            joint.name: positions.get(joint.name, 0.0) + by
            for joint, by in moves
            if joint.role != "base"
        }
        yield Configuration(step, positions)


def _targets(kinematics: Kinematics, action: Action) -> list[dict[str, float]]:
    """Return each step's joint targets. Base joints are left out, as the kernel zeroes them."""
    joints = kinematics.joints
    if action.mode not in POSITION_MODES or action.rows.shape[1] != len(joints):
        return []
    return [
        {
            joint.name: position
            for joint, position in zip(joints, row, strict=True)
            if joint.role != "base" and (not action.joint_names or joint.name in action.joint_names)
        }
        for row in action.rows.tolist()
    ]


def _predicted(
    kinematics: Kinematics, rules: Rules, action: Action, positions: dict[str, float]
) -> Iterator[Configuration]:
    """Yield each step of a Cartesian action by damped least squares, ignoring joint limits."""
    twists = action.rows[:, :6]
    chain = kinematics.lineage(rules.tip_link) if rules.tip_link else _chain_to_the_tip(kinematics)
    joints = kinematics.joints_above(chain[-1].name)
    if twists.shape[1] < 6 or not joints or 0 < len(action.delta_scale) < 6:
        return
    if action.delta_scale:
        twists = np.clip(twists, -1, 1) * action.delta_scale[:6]
    for step, twist in enumerate(twists):
        poses = kinematics.base_from_links(positions)
        jacobian = np.zeros((6, len(joints)))
        for link in chain:
            if link.drive and link.is_driven:
                axis = poses[link.name].rotation @ link.drive.axis * link.drive.multiplier
                lever = poses[chain[-1].name].translation - poses[link.name].translation
                column = (axis, np.zeros(3)) if link.drive.slides else (np.cross(axis, lever), axis)
                jacobian[:, joints.index(link.drive.joint)] += np.concatenate(column)
        damped = jacobian @ jacobian.T + rules.damping**2 * np.eye(6)
        moves = zip(joints, jacobian.T @ np.linalg.solve(damped, twist), strict=True)
        positions = positions | {j.name: positions.get(j.name, 0.0) + float(by) for j, by in moves}
        if step < (rules.predicted_steps or len(twists)) or step == len(twists) - 1:
            yield Configuration(step, positions, rules.predicted_margin_m(step), is_predicted=True)


def _chain_to_the_tip(kinematics: Kinematics) -> list[Link]:
    """Return the links from the root to the tip: the first deepest link no curved joint moves."""
    straight = (
        kinematics.lineage(name)
        for name in kinematics.links
        if not any(joint.curve for joint in kinematics.joints_above(name))
    )
    return max(straight, key=len)
