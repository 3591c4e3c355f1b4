"""One reset of a robosuite task, made as OpenRAL makes it but with no renderer."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from openral_census.base.errors import InputError, unknown_name
from openral_census.scenes.export.portable import LiveSimulation
from openral_census.scenes.sources.robocasa.draws import Draw

_CAMERAS = ("robot0_agentview_left", "robot0_agentview_right", "robot0_eye_in_hand")
_CONTROL_FREQ_HZ = 20


def make_arguments(draw: Draw) -> dict[str, Any]:
    """Return the arguments of `robosuite.make`, except the controller.

    The seed is left out, since passing it would give a different random stream.
    """
    scene = draw.file.scene
    options = draw.file.scene.backend_options
    objects = {"obj_groups": options.obj_groups, "obj_instance_split": options.obj_instance_split}
    return {
        "env_name": scene.task,
        "robots": list(options.robots),
        "has_renderer": False,
        "has_offscreen_renderer": False,
        "use_camera_obs": False,
        "camera_names": list(_CAMERAS),
        "camera_widths": scene.observation_width,
        "camera_heights": scene.observation_height,
        "control_freq": options.control_freq_hz or _CONTROL_FREQ_HZ,
        "horizon": options.horizon,
        "ignore_done": options.ignore_done,
        **{name: value for name, value in objects.items() if value is not None},
        **draw.pin.arguments,
    }


def check_names(robosuite: Any, draw: Draw) -> None:
    """Raise if the task or the controller is unknown, once and not for every layout."""
    scene = draw.file.scene
    controller = scene.backend_options.controller
    controllers = [*robosuite.ALL_PART_CONTROLLERS, *robosuite.ALL_COMPOSITE_CONTROLLERS]
    if scene.task not in robosuite.ALL_ENVIRONMENTS:
        raise InputError(
            f"scene.id: {unknown_name('task', scene.task, robosuite.ALL_ENVIRONMENTS)}"
        )
    if controller not in controllers:
        problem = unknown_name("controller", controller, controllers)
        raise InputError(f"scene.backend_options.controller: {problem}")


@contextmanager
def reset_environment(robosuite: Any, draw: Draw) -> Iterator[tuple[Any, LiveSimulation]]:
    """Yield a new environment after its first reset, and the simulation inside it."""
    arguments = make_arguments(draw)
    controller = _controller(robosuite, draw)
    compiled: list[str] = []

    def record(mjcf: str) -> str:
        compiled.append(mjcf)
        return mjcf

    from unittest.mock import patch  # It imports asyncio, which would slow every command.

    step_s = _physics_step_s(arguments["control_freq"], robosuite.macros.SIMULATION_TIMESTEP)
    with patch.object(robosuite.macros, "SIMULATION_TIMESTEP", step_s):
        env = robosuite.make(controller_configs=controller, **arguments)
        try:
            # The last processor sees the text that is compiled; MuJoCo's own writer rounds it.
            env.set_xml_processor(record)
            env.rng = np.random.default_rng(draw.seed)
            env.reset()
            yield env, LiveSimulation(compiled[-1], env.sim.model._model, env.sim.data._data)
        finally:
            # Without a simulation `close` fails too, which would hide the first error.
            with suppress(AttributeError):
                env.close()


def _controller(robosuite: Any, draw: Draw) -> dict[str, Any]:
    """Return the robot's composite controller, with any named part controller on its right arm."""
    options = draw.file.scene.backend_options
    name = options.controller
    is_part = options.controller in robosuite.ALL_PART_CONTROLLERS
    composite: dict[str, Any] = robosuite.load_composite_controller_config(
        controller=None if is_part or name == "BASIC" else name, robot=options.robots[0]
    )
    if is_part:
        parts = composite["body_parts"]
        gripper = {key: value for key, value in parts["right"].items() if key == "gripper"}
        parts["right"] = robosuite.load_part_controller_config(default_controller=name) | gripper
    return composite


def _physics_step_s(control_freq_hz: float, longest_s: float) -> float:
    """Return the longest step that divides the control period: 1/510 s at 30 Hz, for example."""
    steps = math.ceil(round(1 / (control_freq_hz * longest_s), 9))
    return 1 / (control_freq_hz * steps)
