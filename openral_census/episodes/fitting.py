"""Whether the kernel's model still fits the robot in the scene, as that moves."""

import mujoco
import numpy as np

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats
from openral_census.kernel.joints import usable_range, why_unusable
from openral_census.scenes.linkage import BALL, FREE
from openral_census.scenes.scene import Scene
from openral_census.sim.world import World
from openral_census.truth.inspection import fit_of

# Axes that agree in one pose agree in all, so only a small misfit can grow with the model's own
# joints. Any other joint that moves a link does so unknown to the kernel.
_OWN_STEP, _OTHER_STEP = 0.25, 0.002
_WIDTHS = {FREE: 7, BALL: 4}


class FitWatch:
    """Checks the fit again whenever the joints have moved enough to change the answer."""

    def __init__(self, world: World, setup: Setup) -> None:
        self._setup = setup
        model, binding, scene = world.model, world.binding, world.at()
        links = list(binding.link_bodies.values())
        self._steps = np.full(model.nq, np.inf)
        for joint, body in enumerate(model.jnt_bodyid.tolist() if links else ()):
            carries = scene.bodies.under([body]) if binding.robot_bodies[body] else None
            if carries is not None and carries[links].any() and not carries[binding.base_body]:
                step = _OWN_STEP if joint in binding.link_joints.values() else _OTHER_STEP
                width = _WIDTHS.get(int(model.jnt_type[joint]), 1)
                self._steps[model.jnt_qposadr[joint] :][:width] = step
        self._ranges = np.tile([-np.inf, np.inf], (model.nq, 1))
        for link, own in scene.joints.items():
            at = model.jnt_qposadr[binding.link_joints[link]]
            self._ranges[at] = usable_range(own.limits, slides=own.slides)
        self._fitted_at: Floats | None = None

    def misfit(self, scene: Scene, data: mujoco.MjData) -> str | None:
        qpos, setup = data.qpos, self._setup
        is_near = self._fitted_at is not None and (abs(qpos - self._fitted_at) < self._steps).all()
        if is_near and ((self._ranges[:, 0] <= qpos) & (qpos <= self._ranges[:, 1])).all():
            return why_unusable(setup.model, scene.joint_positions)
        misfit = fit_of(scene, setup.robot, setup.cell_m).misfit
        self._fitted_at = None if misfit else qpos.copy()
        return misfit
