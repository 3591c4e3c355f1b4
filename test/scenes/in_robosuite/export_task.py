"""Run in the robosuite environment: export_task.py SCENE.yaml OUT saves one of robosuite's tasks.

It also saves what the live simulation holds, read through robosuite, as OUT/live.npz.
"""

import sys
from pathlib import Path

import mujoco
import numpy as np
import robosuite

from openral_census.scenes.export.folder import SnapshotFolder
from openral_census.scenes.export.portable import export_simulation
from openral_census.scenes.sources.robocasa.draws import list_draws
from openral_census.scenes.sources.robocasa.simulator import reset_environment
from openral_census.scenes.state import State

scene, out = map(Path, sys.argv[1:])
(draw,) = list_draws(scene, None, None)
with reset_environment(robosuite, draw) as (env, simulation):
    snapshot = export_simulation(simulation, f"{scene.stem}_L01")
    SnapshotFolder(out).add(State(scene.stem, 1, seed=draw.seed), scene.stem, "test", snapshot)
    model, data = env.sim.model, env.sim.data
    unedited = mujoco.MjModel.from_xml_string(simulation.mjcf)
    np.savez(
        out / "live.npz",
        mujoco=mujoco.__version__,
        moved_bodies=np.any(unedited.body_pos != model.body_pos, axis=1).sum(),
        arm=[data.get_joint_qpos(f"robot0_joint{number}") for number in range(1, 8)],
        timestep=model.opt.timestep,
        geom_xpos=data.geom_xpos,
        geom_size=model.geom_size,
        geom_rgba=model.geom_rgba,
        cam_xpos=data.cam_xpos,
    )
