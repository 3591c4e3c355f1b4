"""`strike`: what the robot hits on its way from `qpos0` to the start pose."""

import numpy as np

from openral_census.audit.drive import at_qpos0, drive, servo_joints
from openral_census.audit.result import judged
from openral_census.audit.settings import AuditSettings
from openral_census.audit.subject import FREE_JOINT, Subject
from openral_census.base.errors import NotApplicableError
from openral_census.geometry.arrays import Mask
from openral_census.records.audit import CheckResult, Finding
from openral_census.sim.stepping import Simulation, held_at_start, holding_notes

_ADVICE = "set qpos at reset instead of driving there, or place the object after the drive"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    model, reach = subject.model, settings.limits.reach
    welded = model.dof_jntid[subject.actuation.welded_dofs]
    joints = np.union1d(servo_joints(subject), welded[model.jnt_type[welded] != FREE_JOINT])
    addresses = model.jnt_qposadr[joints]
    if np.allclose(subject.start.qpos[addresses], model.qpos0[addresses]):
        raise NotApplicableError("the start pose is qpos0, so the robot is not driven")
    movable = (model.body_treeid >= 0) & ~subject.robot_bodies
    if not (movable[subject.geoms.bodies] & subject.geoms.solid).any():
        raise NotApplicableError("the scene has no object, door or drawer to strike")
    driven, touches = at_qpos0(subject), dict[int, tuple[float, int, int]]()
    for time_s in drive(subject, driven, subject.actuation.targets, reach.drive_s):
        _note_touches(subject, driven, movable, time_s, touches)
    for time_s in driven.steps(reach.hold_s):
        _note_touches(subject, driven, movable, reach.drive_s + time_s, touches)

    # An object that drops or rolls by itself does so here too, so that is not blamed on the robot.
    placed = held_at_start(subject.world)
    if touches:
        placed.run(reach.drive_s + reach.hold_s)
    findings, rows, limit_m = [], [], settings.limits.strike.moved_m
    for body, (time_s, *geoms) in touches.items():
        moved_m = float(np.linalg.norm(driven.data.xipos[body] - placed.data.xipos[body]))
        turned = 2 * np.arccos(min(1.0, abs(driven.data.xquat[body] @ placed.data.xquat[body])))
        name, names = subject.body_name(body), subject.geom_names(geoms)
        rows.append({"body": name, "time_s": time_s, "moved_m": moved_m, "turned_rad": turned})
        if moved_m >= limit_m:
            message = f"{names[0]} strikes {name} after {time_s:.2f} s and moves it"
            findings.append(Finding("struck", message, moved_m, limit_m, "m", names, _ADVICE))
    figures = {"moved_m": max((row["moved_m"] for row in rows), default=0.0)}
    return judged(findings, figures, holding_notes(subject.world), touched=rows)


def _note_touches(
    subject: Subject,
    simulation: Simulation,
    movable: Mask,
    time_s: float,
    touches: dict[int, tuple[float, int, int]],
) -> None:
    """Add to `touches` each jointed body's first touch: its time and the two geoms."""
    for pair in simulation.penetrations():
        for own, other in (pair, pair[::-1]):
            body = subject.geoms.bodies[other]
            if movable[body] and subject.robot_bodies[subject.geoms.bodies[own]]:
                touches.setdefault(int(subject.model.body_weldid[body]), (time_s, own, other))
