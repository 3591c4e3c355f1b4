"""The kernel's evidence beside the mirror's figure for the same grid and joints."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from openral_census.base.tables import millimetres
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.checks.self_collision import SelfCheck, check_self
from openral_census.kernel.checks.voxels import check_grid, tripping_cells
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.verdict import Verdict

AGREE_WITHIN_M = 1e-4
_SAME_ORIGIN_M = 1e-4
_VOXEL = re.compile(r"voxel_(\d{1,18})")


@dataclass(frozen=True)
class Comparison:
    agrees: bool | None
    """None where the two cannot be compared."""
    text: str
    verdict: Verdict | None = None


def compare_with_kernel(
    evidence: dict[str, Any], grids: Sequence[Grid], poses: Sequence[dict[str, float]], setup: Setup
) -> Comparison:
    """Compare on the grids and poses, likeliest first, that the kernel may have used.

    Its evidence does not always say which it used, so any that gives its figure will do.
    """
    link, theirs_m = evidence.get("link_a"), evidence.get("min_distance_m")
    voxel = _VOXEL.fullmatch(str(evidence.get("link_b_or_object")))
    if not isinstance(theirs_m, int | float) or not abs(theirs_m) < 1e9:
        return Comparison(None, "the kernel's evidence has no min_distance_m")
    other = evidence.get("link_b_or_object")
    is_self = evidence.get("collision_kind") == "self"
    if (voxel is None and not is_self) or "attached:" in f"{link} {other}":
        return Comparison(None, "held objects and obstacles other than voxels are not mirrored")
    predicted = evidence.get("horizon_step", -1) != -1
    if checked := _checked_pose(evidence, setup):
        poses = [(poses[0] if poses else {}) | checked]
    elif predicted:
        return Comparison(None, "the kernel stopped on a predicted step without giving its joints")
    if is_self or voxel is None:
        return _compare_self((str(link), str(other)), theirs_m, predicted, grids, poses, setup)
    if (origin := _numbers(evidence.get("world_grid_origin_m"), 3)) is not None:
        at = (grid.lattice.base_from_grid.translation for grid in grids)
        near = [np.abs(corner - origin).max() <= _SAME_ORIGIN_M for corner in at]
        grids = [grid for grid, same in zip(grids, near, strict=True) if same]
    if not grids or not poses:
        return Comparison(None, "the grid or the joints that the kernel used were not received")

    model, settings = setup.model, setup.profile.kernel
    # A predicted step has a wider margin, which must have reached the kernel's figure.
    margin_m = max(settings.margin_m, theirs_m + AGREE_WITHIN_M) if predicted else settings.margin_m
    widened = settings.model_copy(update={"margin_m": margin_m})
    outcomes = []
    for grid, joints in product(grids, poses):
        ours = check_grid(model, joints, grid, widened)
        pair = ours.kernel_pair or ours.dominant
        assert pair is not None
        agrees = pair.link == link and abs(pair.gap_m - theirs_m) <= AGREE_WITHIN_M
        # Cells often tie, so the kernel's need not be ours, but it must trip the link.
        agrees = agrees and int(voxel[1]) in tripping_cells(model, joints, grid, widened)[pair.link]
        outcomes.append((agrees, pair, grid, joints))
        if agrees:
            break
    agrees, pair, grid, joints = outcomes[-1] if outcomes[-1][0] else outcomes[0]
    text = (
        f"the kernel has {link} at {voxel[0]}, {theirs_m * 1000:+.2f} mm; the mirror has "
        f"{pair.link} at voxel_{pair.cell.index}, {pair.gap_m * 1000:+.2f} mm"
    )
    if not agrees:
        text += f" under profile {setup.profile.name}"
    return Comparison(agrees, text, setup.judge(joints, {LIVE: Map(grid)}))


def _compare_self(
    theirs: tuple[str, str],
    theirs_m: float,
    predicted: bool,
    grids: Sequence[Grid],
    poses: Sequence[dict[str, float]],
    setup: Setup,
) -> Comparison:
    model = setup.model
    if predicted:
        model = replace(model, self_margin_m=max(model.self_margin_m, theirs_m + AGREE_WITHIN_M))
    checked = [(check, joints) for joints in poses if (check := check_self(model, joints))]
    if not checked:
        return Comparison(
            None, "the mirror has no self check: it needs joints, and allowed_collision_pairs"
        )

    def agrees(check: SelfCheck) -> bool:
        is_near = check.gap_m is not None and abs(check.gap_m - theirs_m) <= AGREE_WITHIN_M
        return check.stops and is_near and set(check.pair or ()) == set(theirs)

    ours, joints = max(checked, key=lambda found: agrees(found[0]))
    text = (
        f"the kernel has {' against '.join(theirs)}, {millimetres(theirs_m, signed=True)} mm; "
        "the mirror has "
        f"{' against '.join(ours.pair or ['no pair'])}, {millimetres(ours.gap_m, signed=True)} mm"
    )
    return Comparison(
        agrees(ours), text, setup.judge(joints, {LIVE: Map(grids[0] if grids else None)})
    )


def _checked_pose(evidence: dict[str, Any], setup: Setup) -> dict[str, float] | None:
    """The arm's part of the configuration that the kernel says it checked."""
    joints, names = setup.model.kinematics.joints, evidence.get("joint_names")
    if not isinstance(names, list):
        names = [joint.name for joint in joints]
    if (positions := _numbers(evidence.get("joint_positions_rad"), len(names))) is None:
        return None
    by_name = dict(zip(map(str, names), positions, strict=True))
    arm = [joint.name for joint in setup.robot.posed_joints]
    return {name: by_name[name] for name in arm} if set(arm) <= set(by_name) else None


def _numbers(value: object, count: int) -> list[float] | None:
    if not isinstance(value, list) or len(value) != count:
        return None
    plain = all(isinstance(item, int | float) and abs(item) < 1e9 for item in value)
    return [float(item) for item in value] if plain else None
