"""A deployment's robot, put in the scene that the user names."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache

from openral_census.base.errors import InputError
from openral_census.base.tables import millimetres
from openral_census.census.assessment import Assessment, assess
from openral_census.census.setup import Setup
from openral_census.kernel.situation import Situation
from openral_census.kernel.stop import KernelStop
from openral_census.records.record import BasePose
from openral_census.robot.kinematics import JointPositions
from openral_census.scenes.scene import Scene
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.sim.world import load_world

_MOVABLE_THINGS = (
    "doors, drawers and other movable things are assumed to be where they were at reset"
)
_BASE_AS_AT_RESET = "no base pose was reported, so the base is assumed to be as at reset"
_LIFTED_M = 0.1
# A kitchen takes seconds to compile.
world_of_state = lru_cache(maxsize=1)(load_world)


@dataclass(frozen=True, eq=False)
class PlacedStop:
    assessment: Assessment
    problem: str | None = None
    """Why the scene could not be used."""
    assumptions: tuple[str, ...] = ()

    def without_a_scene(self, problem: str) -> "PlacedStop":
        warnings = (*self.assessment.warnings, f"not classified: {problem}")
        return PlacedStop(replace(self.assessment, warnings=warnings), problem)


def only_state(selection: Selection) -> State | None:
    if len(selection.scenes) > 1:
        raise InputError(f"the monitor takes one scene, not {len(selection.scenes)}")
    return selection.one if selection.scenes else None


def reference_state(selection: Selection, setup: Setup) -> State | None:
    """Return the state to classify against. It is loaded now, so that a fault shows early."""
    if state := only_state(selection):
        world_of_state(state, setup.robot)
    return state


def assess_in(
    state: State | None,
    situation: Situation,
    base: BasePose | None,
    setup: Setup,
    said: KernelStop | None,
    left_out: Collection[str] = (),
) -> PlacedStop:
    """Assess a deployment's situation, in the state's scene if there is one that can be used."""

    def placed(scene: Scene | None, *assumptions: str) -> PlacedStop:
        assessment = assess(situation, setup, scene, said)
        at = base.restore() if base else assessment.odom_from_base
        return PlacedStop(replace(assessment, odom_from_base=at), None, assumptions)

    alone = placed(None)
    if state is None or not situation.joints:
        return alone
    knows_base = base is not None or reports_base_joints(situation.joints, setup)
    assumptions = [_MOVABLE_THINGS] if knows_base else [_MOVABLE_THINGS, _BASE_AS_AT_RESET]
    try:
        scene = posed_scene(state, situation.joints, base, setup, left_out)
        apart_m = _distance_m(scene, base) if base and setup.model.kinematics.base_joints else 0.0
        if apart_m > _LIFTED_M and reports_base_joints(situation.joints, setup):
            assumptions.append(
                f"the base is placed by its joints, {millimetres(apart_m)} mm from its reported "
                "pose; if the grid is made in the reported frame, the kernel checks its shapes "
                "that far from the robot"
            )
            base = None
        is_at_work = said is not None and not said.before_first_action
        in_scene = placed(replace(scene, is_handling=is_at_work), *assumptions)
    except InputError as error:
        return alone.without_a_scene(str(error))
    # What the kernel does in a deployment does not depend on the scene that the user names.
    misfit = in_scene.assessment.verdict.answer.unusable
    if misfit and alone.assessment.verdict.outcome == "stop":
        return alone.without_a_scene(misfit)
    return in_scene


def posed_scene(
    state: State,
    joints: JointPositions,
    base: BasePose | None,
    setup: Setup,
    left_out: Collection[str] = (),
) -> Scene:
    """Return the state's scene with the robot where it is reported, less the `left_out` bodies."""
    # OpenRAL reports a gripper on its own scale, so it is posed only if it moves a shape.
    posed = [joint.name for joint in setup.robot.posed_joints]
    world = world_of_state(state, setup.robot)
    base_joints = [joint.name for joint in setup.model.kinematics.base_joints]
    if base_joints and reports_base_joints(joints, setup):
        # Joints that drive on the floor cannot lift the base, so such a pose is of another frame.
        height_m = world.at().odom_from_base.translation[2]
        if base is None or abs(base.restore().translation[2] - height_m) > _LIFTED_M:
            posed, base = [*posed, *base_joints], None
    positions = {name: joints[name] for name in posed if name in joints}
    scene = world.at(positions, base.restore() if base and world.can_move_base else None)
    if not (tops := [body for body, name in enumerate(world.body_names) if name in left_out]):
        return scene
    geoms = scene.geoms
    stays = ~scene.bodies.under(tops)[geoms.bodies]
    return replace(
        scene, geoms=replace(geoms, solid=geoms.solid & stays, opaque=geoms.opaque & stays)
    )


def _distance_m(scene: Scene, base: BasePose) -> float:
    return math.dist(scene.odom_from_base.translation, base.restore().translation)


def reports_base_joints(joints: JointPositions, setup: Setup) -> bool:
    return all(joint.name in joints for joint in setup.model.kinematics.base_joints)
