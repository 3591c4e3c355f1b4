"""The rig's cube on a boom, on a cart that slides in x and y and turns. Answers can be worked out.

The chassis spans x from -0.2 to 0.1, below z = 0.2. The cube's box reaches x = 0.251.
"""

from openral_census.scenes.state import State
from support.august import load_setup
from support.rig import manifest, write_yaml

BASE = {"cart_x": "prismatic", "cart_y": "prismatic", "cart_yaw": "revolute"}
BACKDROP = '<geom type="box" pos="0.76 0 0.5" size="0.02 2 2"/>'


def block(name, x, y=(-1, 1), z=(0.3, 0.8), attributes=""):
    """A body that fills these ranges."""
    centre, half = ([(b + sign * a) / 2 for a, b in (x, y, z)] for sign in (1, -1))
    at, size = (" ".join(map(str, values)) for values in (centre, half))
    return f'<body name="{name}" pos="{at}"><geom type="box" size="{size}" {attributes}/></body>'


def write_cart(folder, world, *, limits=(-3, 3), on_cart="", profile=None):
    """The state and its setup."""
    robot, links = manifest(), ["world", "x_link", "y_link", "stand"]
    robot["joints"][0]["position_limits"] = list(limits)
    robot["collision_geometry"][0]["origin_xyz_rpy"] = [0.2, 0, 0, 0, 0, 0]
    robot["joints"][:0] = [
        {"name": name, "joint_type": kind, "role": "base"}
        | {"parent_link": links[at], "child_link": links[at + 1]}
        for at, (name, kind) in enumerate(BASE.items())
    ]
    (folder / "cart.xml").write_text(f"""<mujoco><option><flag filterparent="disable"/></option>
      <worldbody>
      <body name="stand">
        <joint name="cart_x" type="slide" axis="1 0 0"/><joint name="cart_y" type="slide" axis="0 1 0"/>
        <joint name="cart_yaw"/><geom type="box" pos="-0.05 0 0.11" size="0.15 0.15 0.09"/>
        <camera name="eye" pos="-0.4 0 0.6" xyaxes="0 -1 0 0 0 1"/>{on_cart}
        <body name="head" pos="0 0 0.5"><joint name="swivel"/>
          <geom type="box" pos="0.2 0 0" size="0.05 0.05 0.05"/></body>
      </body>{BACKDROP}{world}
    </worldbody></mujoco>""")
    setup = load_setup(write_yaml(folder / "cart.yaml", robot), profile)
    return State("cart", 1, file=folder / "cart.xml"), setup
