"""Not RoboCasa: robosuite's Lift under that name, to test what the commands do around a build.

It takes and reports layouts and styles, prints, fails on layout 3 and ignores a pin on layout 4.
It leaves out the robot's visual meshes, which take most of a build; export_task.py keeps them.
"""

import os
import re
from pathlib import Path
from unittest import mock

import mujoco
from robosuite.environments.manipulation.lift import Lift
from robosuite.models.robots import RobotModel

assert mujoco.__version__ == "3.3.1"
print("a line on standard output")
os.write(1, b"and one from below Python\n")

VISUAL_MESH, SPECK = r'file="[^"]*\.obj"', 'vertex="0 0 0  .01 0 0  0 .01 0  0 0 .01"'


class NumberedLift(Lift):
    def __init__(self, layout_ids=range(1, 61), style_ids=range(1, 61), **arguments):
        with Path("builds.log").open("a") as log:
            log.write(f"{layout_ids}\n")
        if layout_ids == [3]:
            raise RuntimeError("no room for the cube")
        self.choices = [5] if layout_ids == [4] else layout_ids, style_ids
        super().__init__(**arguments)

    def _load_model(self):
        self.layout_id, self.style_id = map(self.rng.choice, self.choices)
        # It compiles the robot alone, for controllers that are not used here.
        with mock.patch.object(RobotModel, "set_mujoco_model"):
            super()._load_model()

    def edit_model_xml(self, mjcf):
        mjcf = re.sub(VISUAL_MESH, SPECK, super().edit_model_xml(mjcf))
        return mjcf.replace('"agentview"', '"robot0_agentview_left"')
