"""Run in the robosuite environment: pick_and_place.py OUT moves Lift's cube by a script.

OUT gets the model, its states, the robot's manifest, and what the wrapper said.
"""

import json
import sys
from pathlib import Path

import numpy as np
import robosuite
from robosuite.wrappers import GymWrapper

from openral_census.gym import KernelWrapper

out = Path(sys.argv[1])
options = {"has_offscreen_renderer": False, "use_camera_obs": False, "seed": 0}
lift = robosuite.make("Lift", robots="Panda", **options)
env = KernelWrapper(GymWrapper(lift), robot="auto")
env.reset()
# A hard reset compiles the model anew.
_, info = env.reset()
statuses, states = [info["openral_census"]], [lift.sim.get_state().flatten()]
cube = lift.sim.data.body_xpos[lift.cube_body_id].copy()
OPEN, SHUT = -1, 1
for offset, grip, steps in (
    ((0, 0, 0.08), OPEN, 20),
    ((0, 0, 0), OPEN, 20),
    ((0, 0, 0), SHUT, 10),
    ((0, 0, 0.1), SHUT, 15),
    ((0, 0.12, 0.1), SHUT, 15),
    ((0, 0.12, 0.003), SHUT, 20),
    ((0, 0.12, 0.003), OPEN, 10),
    # Into the table.
    ((0.08, 0.12, -0.06), OPEN, 25),
):
    for _ in range(steps):
        hand = lift.sim.data.site_xpos[lift.robots[0].eef_site_id["right"]]
        move = np.clip((cube + offset - hand) * 15, -1, 1)
        *_, info = env.step(np.array([*move, 0, 0, 0, grip]))
        statuses.append(info["openral_census"])
        states.append(lift.sim.get_state().flatten())

(out / "lift.xml").write_text(lift.sim.model.get_xml())
np.save(out / "states.npy", states)
said = {"statuses": statuses, "events": env.monitor.events, "outcome": env.monitor.outcome}
(out / "wrapper.json").write_text(json.dumps(said))
