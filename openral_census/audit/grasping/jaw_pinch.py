"""A pinch with the robot's own jaws. Its fingers are simulated; its arm goes exactly as planned."""

from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.audit.grasping.pinch import PinchPlan
from openral_census.audit.grasping.stroke import Stroke, work_fingers
from openral_census.audit.hands import Gripper
from openral_census.audit.saturation import saturations
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.records.audit import Finding
from openral_census.scenes.binding import body_pose
from openral_census.sim.actuation import dofs_moving
from openral_census.sim.stepping import Simulation, make_rigid

_SQUEEZE_S = 0.1


@dataclass(frozen=True, eq=False)
class JawPinch:
    plan: PinchPlan
    subject: Subject
    simulation: Simulation
    hand: Gripper
    stroke: Stroke
    hand_from_pinch: Pose
    waypoints: list[Floats]
    """The `qpos` at even steps along the path. The first has the jaws open round the target."""

    @property
    def gripper(self) -> str:
        return self.subject.body_name(self.hand.body)

    @property
    def sides(self) -> tuple[frozenset[int], frozenset[int]]:
        first, second = self.hand.sides
        return frozenset(first.tolist()), frozenset(second.tolist())

    @property
    def world_from_pinch(self) -> Pose:
        return body_pose(self.simulation.data, self.hand.body) @ self.hand_from_pinch

    def closing(self) -> Iterator[float]:
        simulation, stroke = self.simulation, self.stroke
        arm = dofs_moving(simulation.model, self.hand.body)
        make_rigid(simulation, np.array(arm))
        for weld in self.subject.actuation.welds:
            if not set(arm).isdisjoint(dofs_moving(simulation.model, weld.body)):
                simulation.data.eq_active[weld.equality] = False
        simulation.data.qpos[:], simulation.data.qvel[self.hand.dofs] = self.waypoints[0], 0.0
        yield from work_fingers(
            self.subject, simulation, self.hand, stroke.actuators, stroke.closed_controls
        )
        yield from simulation.steps(_SQUEEZE_S)

    def go_to(self, share: float) -> None:
        model, data = self.simulation.model, self.simulation.data
        place = share * (len(self.waypoints) - 1)
        index = min(int(place), len(self.waypoints) - 2)
        goal, velocity = self.waypoints[index].copy(), np.empty(model.nv)
        mujoco.mj_differentiatePos(model, velocity, 1.0, goal, self.waypoints[index + 1])
        mujoco.mj_integratePos(model, goal, velocity, place - index)
        mujoco.mj_differentiatePos(model, velocity, model.opt.timestep, data.qpos, goal)
        arm = dofs_moving(model, self.hand.body)
        data.qvel[arm] = velocity[arm]

    def weaknesses(self) -> list[Finding]:
        joints = self.simulation.model.dof_jntid[self.hand.dofs].tolist()
        advice = "if the real gripper is stronger, widen its {}"
        found = (f for j in joints for f in saturations(self.subject, self.simulation, j, advice))
        return list(dict.fromkeys(found))
