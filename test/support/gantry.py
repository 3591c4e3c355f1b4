"""A gantry with two jaws over a table, and a cube to carry. Answers can be worked out.

A row is x, z, the two jaws, and the cube's pose. The 40 mm cube starts at the origin, on a table
whose top is at z = 0.01. Only the carriage has a shape, 0.15 m above the jaws.
"""

import numpy as np

from support.rig import write_profile, write_yaml

TOP = 0.01
OPEN, SHUT = 0.03, -0.0002
SHELF = '<body name="shelf"><geom type="box" pos="0.33 0 0.1" size="0.02 0.2 0.09"/></body>'
GANTRY = """<mujoco><worldbody>
  <camera name="eye" pos="-0.5 -0.3 0.8" xyaxes="0.5 -0.87 0 0.67 0.39 0.63" fovy="50"/>
  <geom name="table" type="box" pos="0 0 -0.04" size="1 1 0.05"/>
  <body name="frame"><body name="bridge"><joint name="x" type="slide" axis="1 0 0"/>
    <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
    <body name="carriage"><joint name="z" type="slide" axis="0 0 1"/>
      <geom type="box" pos="0 0 0.2" size="0.02 0.02 0.02"/>
      <body name="left"><joint name="left" type="slide" axis="0 1 0"/>
        <geom type="box" pos="0 0.025 0.01" size="0.01 0.005 0.015"/></body>
      <body name="right"><joint name="right" type="slide" axis="0 -1 0"/>
        <geom type="box" pos="0 -0.025 0.01" size="0.01 0.005 0.015"/></body>
  </body></body></body>
  <body name="cube" pos="0 0 0.03"><freejoint/><geom type="box" size="0.02 0.02 0.02"/></body>
  {}
</worldbody></mujoco>"""


def manifest():
    slides = (("x", "frame", "bridge", [1, 0, 0]), ("z", "bridge", "carriage", [0, 0, 1]))
    box = {"shape": "box", "half_extents_m": [0.021] * 3}
    return {
        "name": "gantry",
        "base_frame": "frame",
        "joints": [
            {"name": name, "joint_type": "prismatic", "parent_link": parent, "child_link": child}
            | {"axis_xyz": axis, "position_limits": [-0.6, 0.6]}
            for name, parent, child, axis in slides
        ],
        "collision_geometry": [
            {"link_name": "carriage", "shape": box, "origin_xyz_rpy": [0, 0, 0.2, 0, 0, 0]}
        ],
    }


def row(x, z, jaws=SHUT, cube=None):
    """The cube is between the jaws, unless `cube` gives its x and z."""
    cube_x, cube_z = cube or (x, z)
    return [x, z, jaws, jaws, cube_x, 0, cube_z, 1, 0, 0, 0]


def write_gantry(folder, rows, world=SHELF):
    """The arguments of `episode`, with a coarse camera to be quick."""
    (folder / "gantry.xml").write_text(GANTRY.format(world))
    np.save(folder / "path.npy", rows)
    profile = write_profile(folder, sensor={"stride": 8}, map={"max_range_m": 1.6})
    robot = write_yaml(folder / "gantry.yaml", manifest())
    flags = ("--trajectory", folder / "path.npy", "--robot", robot, "--profile", profile)
    return (folder / "gantry.xml", *flags)
