"""A three-joint arm with two fingers, in a world of the test's own.

Stretched out, it lies along +x at z = 0.3: `l2` from 0.04 to 0.26, `l3` from 0.34 to 0.5 and the
fingers from 0.51 to 0.61. The camera is behind it, to the right and above.
"""

import re

import mujoco
import yaml

from openral_census import SimulationMonitor
from support.rig import write_yaml


def box(name, position, size, attributes=""):
    geom = f'<geom type="box" size="{size}" {attributes}/>'
    return f'<body name="{name}" pos="{position}">{geom}</body>'


class SmallArm:
    def __init__(self, source, folder):
        self._text, self.folder = (source / "thin_post.xml").read_text(), folder
        self.manifest = yaml.safe_load((source / "arm.yaml").read_text())

    def without_finger_shapes(self):
        self.manifest["collision_geometry"] = self.manifest["collision_geometry"][:3]

    def mjcf(self, world, head=""):
        text = re.sub("<keyframe>.*</keyframe>", head, self._text)
        text = text.replace('pos="-0.5 -0.7 0.8"', 'pos="-0.25 -0.45 0.65"')
        return re.sub('<body name="post".*</body>', world, text)

    def scene(self, world, name="scene"):
        (self.folder / f"{name}.xml").write_text(self.mjcf(world))
        return self.folder / f"{name}.xml"

    @property
    def robot(self):
        return write_yaml(self.folder / "arm.yaml", self.manifest)

    def follow(self, world, rows, head="", period_s=0.05):
        """The monitor, after these rows of leading joint positions."""
        data = mujoco.MjData(mujoco.MjModel.from_xml_string(self.mjcf(world, head)))
        monitor = SimulationMonitor(data.model, robot=self.robot)
        for step, row in enumerate(rows):
            data.qpos[: len(row)], data.time = row, step * period_s
            monitor.step(data) if step else monitor.reset(data)
        return monitor
