"""Restoring the visual geoms that `discardvisual` drops, whose mass stays in the model."""

import mujoco

from openral_census.audit.source import load_spec
from openral_census.audit.subject import Subject
from openral_census.base.errors import NotApplicableError, describe
from openral_census.scenes.sources.mending import compile_mending
from openral_census.scenes.sources.rows import OF_THE_MODEL
from openral_census.sim.world import world_of


def with_visuals(subject: Subject) -> Subject:
    try:
        spec = load_spec(subject.state, keep_visuals=False)
    except (NotApplicableError, ValueError):
        return subject
    if not spec.compiler.discardvisual:
        return subject
    spec.compiler.discardvisual = False
    try:
        model = compile_mending(spec)
    except ValueError as error:
        raise NotApplicableError(
            f"it needs the geoms that discardvisual drops, and they do not load: {describe(error)}"
        ) from error
    for name in OF_THE_MODEL:
        getattr(model, name)[:] = getattr(subject.model, name)
    start = mujoco.MjData(model)
    for name in ("qpos", "mocap_pos", "mocap_quat"):
        getattr(start, name)[:] = getattr(subject.start, name)
    mujoco.mj_fwdPosition(model, start)
    world, robot = world_of(subject.state, model, start, []), subject.world.robot
    return Subject(world.with_robot(robot) if robot else world, subject.setup, subject.warnings)
