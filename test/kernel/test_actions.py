"""The configurations that the kernel checks for an action."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from openral_census.kernel.actions import Action, configurations
from support.august import load_setup

ARM = [f"panda_joint{number}" for number in range(1, 8)]
MEASURED = dict(zip(ARM, (0, -1.03, 0, -2.3, 0, 1.5, 0.7), strict=True))


def checked(setup, mode, *rows, passed=(), **fields):
    action = Action(mode=mode, rows=np.array(rows, float), **fields)
    return list(
        configurations(setup.model.kinematics, setup.profile.kernel, action, MEASURED, passed)
    )


@pytest.mark.parametrize(
    ("mode", "steps"),
    [
        (0, [0, 1]),
        (3, [0, 1]),
        (5, [-1, 0, 1]),
        *((m, [-1]) for m in (1, 4, 6, 7)),
        (2, []),
        (9, []),
    ],
)
def test_each_mode_has_its_steps(setup, mode, steps):
    assert [each.step for each in checked(setup, mode, [0.1] * 11, [0.2] * 11)] == steps


def test_a_position_is_checked_as_commanded_with_the_plain_margin(setup):
    _, second = checked(setup, 0, [0.1] * 11, np.arange(11) / 10)
    assert [second.positions[name] for name in ARM] == pytest.approx(np.arange(3, 10) / 10)
    assert second.extra_margin_m == 0
    assert "base_x" not in second.positions


def test_named_joints_are_checked_beside_the_measured_and_then_this_ticks_targets(setup):
    def other(tick, position):
        return Action(mode=0, rows=np.full((1, 11), position), joint_names=(ARM[1],), tick=tick)

    passed = [other(7, -0.5), other(6, 1.0)]
    slot = {"joint_names": (ARM[0],), "tick": 7, "passed": passed}
    alone, as_sent, together = checked(setup, 0, [0.3] * 11, **slot)
    assert as_sent.positions[ARM[1]] == 0.3
    assert alone.positions == MEASURED | {ARM[0]: 0.3}
    assert together.positions == MEASURED | {ARM[0]: 0.3, ARM[1]: -0.5}


def twin_step(kinematics, tip, positions, twist):
    """With a Jacobian by finite differences."""
    names, at = [joint.name for joint in kinematics.joints_above(tip)], kinematics.base_from_links
    here, columns = at(positions)[tip], []
    for name in names:
        there = at(positions | {name: positions.get(name, 0) + 1e-7})[tip]
        turn = Rotation.from_matrix(there.rotation @ here.rotation.T).as_rotvec()
        columns.append(np.concatenate([there.translation - here.translation, turn]) / 1e-7)
    jacobian = np.transpose(columns)
    moves = jacobian.T @ np.linalg.inv(jacobian @ jacobian.T + 0.05**2 * np.eye(6)) @ twist
    return positions | {n: positions.get(n, 0) + by for n, by in zip(names, moves, strict=True)}


def test_a_delta_is_clipped_scaled_and_predicted_with_a_growing_margin(shared):
    setup = load_setup(shared / "openral/fleet/july/panda_mobile.yaml")
    kinematics, scale = setup.model.kinematics, (0.05,) * 3 + (0.5,) * 3
    rows = np.random.default_rng(0).uniform(-1.5, 1.5, (3, 7))
    _, *predicted = checked(setup, 5, *rows, delta_scale=scale)
    tip, expected = max(kinematics.links, key=lambda name: len(kinematics.lineage(name))), MEASURED
    for row, step in zip(rows, predicted, strict=True):
        expected = twin_step(kinematics, tip, expected, np.clip(row[:6], -1, 1) * scale)
        assert step.positions == pytest.approx(expected, abs=1e-5)
    assert [step.extra_margin_m for step in predicted] == pytest.approx([0, 0.01, 0.02])
