"""Runs the mirror on a logged stop, with its snapshots' grids and the log's joints and actions."""

from dataclasses import dataclass, field, replace

import numpy as np

from openral_census.base.errors import InputError, describe
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.actions import MEASURED
from openral_census.kernel.map import LIVE
from openral_census.kernel.tracker import Tracker
from openral_census.openral.logs.launch import LoggedStop
from openral_census.rounds.carried import LEFT_OUT, payloads_of
from openral_census.rounds.snapshots import StopSnapshot, read_snapshot
from openral_census.stops.agreement import Agreement, KernelInputs, compare_with_kernel

# In rad/s or m/s. At a lower speed, no shape moves by the mirror's tolerance before the HAL logs.
_STILL = 1e-4
NO_GRID = "the log holds no grid; that takes a round's snapshots"


@dataclass(frozen=True, kw_only=True)
class MirroredStop:
    comparison: Agreement = field(default_factory=lambda: Agreement(None, ""))
    snapshot: StopSnapshot | None = None
    grid: Grid | None = None
    warnings: tuple[str, ...] = ()

    @property
    def is_turned(self) -> bool:
        """Whether the grid was given odom's axes, and they are not the base's."""
        rotation = self.grid.lattice.base_from_grid.rotation if self.grid else np.eye(3)
        return not np.array_equal(rotation, np.eye(3))


def mirror_stop(stop: LoggedStop, setup: Setup) -> MirroredStop:
    snapshots, warnings = _snapshots(stop, setup)
    truth = stop.truth
    held = KernelInputs(
        grids={LIVE: list(snapshots)},
        poses=[truth.joint_positions] if truth and truth.joint_positions else [],
        candidates=truth.actions_of_mode(stop.mode) if truth and stop.mode is not None else [],
        passed=[],
    )
    comparison = _compare(stop, held, next(iter(snapshots.values()), None), setup)
    verdict = comparison.checked or comparison.measured
    grid = (verdict and verdict.grid_on(LIVE)) or next(iter(snapshots), None)
    mirrored = MirroredStop(
        comparison=comparison,
        snapshot=snapshots[grid] if grid else None,
        grid=grid,
        warnings=tuple(warnings),
    )
    if comparison.agrees is False and (doubt := _doubt_of_inputs(stop, mirrored, setup)):
        doubted = replace(mirrored.comparison, agrees=None, text=f"{comparison.text}, but {doubt}")
        return replace(mirrored, comparison=doubted)
    return mirrored


def _compare(
    stop: LoggedStop, held: KernelInputs, snapshot: StopSnapshot | None, setup: Setup
) -> Agreement:
    if stop.is_of_a_held_object and snapshot:
        return _compare_carrying(stop, held, snapshot, setup)
    comparison = compare_with_kernel(stop, held, setup)
    if comparison.agrees is None and not (held.grids[LIVE] or stop.is_self_collision):
        return replace(comparison, text=NO_GRID)
    return comparison


def _compare_carrying(
    stop: LoggedStop, held: KernelInputs, snapshot: StopSnapshot, setup: Setup
) -> Agreement:
    """Compare a held object's stop. The snapshot's shapes are trusted only if the gaps agree."""
    without = compare_with_kernel(stop, held, setup)
    try:
        payloads = payloads_of(
            snapshot.attached_objects, snapshot.place_declaration, setup.robot.base_frame
        )
        tracker = Tracker(setup.model, setup.profile.kernel)
        tracker.declare(payloads)
        payloads = tracker.declared
        unsupported = tuple(replace(each, support=None) for each in payloads)
        found = compare_with_kernel(stop, replace(held, carried=[payloads, unsupported]), setup)
    except (InputError, KeyError, TypeError, ValueError, AttributeError) as error:
        return replace(
            without, text=f"the snapshot's carried objects cannot be read: {describe(error)}"
        )
    if found.agrees:
        return found
    return replace(
        without, text=found.text if found.agrees is None else f"{found.text}, but {LEFT_OUT}"
    )


def _snapshots(stop: LoggedStop, setup: Setup) -> tuple[dict[Grid, StopSnapshot], list[str]]:
    """Return the stop's snapshots by each grid they may stand for, and warnings of broken ones."""
    grids: dict[Grid, StopSnapshot] = {}
    warnings = []
    base = stop.truth.base if stop.truth else None
    for file in stop.snapshots:
        try:
            snapshot = read_snapshot(file, setup.robot.base_frame)
        except InputError as error:
            warnings.append(str(error))
            continue
        readings = snapshot.readings(setup, base.restore() if base else None)
        if not readings:
            warnings.append(f"{file}: has no base pose in tf_json, so its grid cannot be oriented")
        grids |= dict.fromkeys(readings, snapshot)
    return grids, warnings


def _doubt_of_inputs(stop: LoggedStop, mirrored: MirroredStop, setup: Setup) -> str | None:
    """Return why the inputs may explain a disagreement with the kernel, or None."""
    speeds = stop.truth.joint_velocities if stop.truth else {}
    moving = {name for name, speed in speeds.items() if abs(speed) > _STILL}
    if "joint_positions_rad" not in stop.evidence:
        if moving & {joint.name for joint in setup.model.joints}:
            return "the arm was moving, and the HAL logged its joints after the stop"
        if stop.step != MEASURED:
            return "the logged action may not be the one that was refused"
    base_joints = {joint.name for joint in setup.model.kinematics.base_joints}
    if mirrored.is_turned and not stop.is_self_collision and moving & base_joints:
        return "the base was moving, and the grid's orientation is taken from its later pose"
    return None
