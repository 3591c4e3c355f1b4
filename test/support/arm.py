"""An arm of three links that folds onto itself, over a table. Answers can be worked out.

Each link is 0.3 m long and 20 mm in radius, and lies along +x at zero, 0.5 m up. The joints turn
about y. The kernel's shapes are 10 mm larger all round.
"""

import math

from openral_census import check_scene
from support.rig import write_yaml

LINKS, JOINTS = ("upper", "fore", "hand"), ("shoulder", "elbow", "wrist")
ROD = '<geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.02"/>'
TABLE = '<body name="table"><geom type="box" pos="0.3 0 0.05" size="0.6 0.4 0.05"/></body>'
SHAPES = {
    "capsule": [({"shape": "capsule", "radius_m": 0.03, "length_m": 0.3}, 0.15)],
    "box": [({"shape": "box", "half_extents_m": [0.03, 0.03, 0.18]}, 0.15)],
    "spheres": [({"shape": "sphere", "radius_m": 0.03}, n * 0.0375) for n in range(9)],
}
# An equilateral triangle, opened until the hand's tip is 10 mm from the upper arm, or closed.
CLOSED = {"shoulder": 0.0, "elbow": -2 * math.pi / 3, "wrist": -2 * math.pi / 3}
AJAR = CLOSED | {"wrist": -2 * math.pi / 3 + 2 * math.asin(0.05 / 0.6)}


def arm_manifest(kinds=("capsule",) * 3):
    parents, origins = ("mount", *LINKS), ([0, 0, 0.5], [0.3, 0, 0], [0.3, 0, 0])
    return {
        "name": "arm",
        "base_frame": "mount",
        "joints": [
            {"name": joint, "joint_type": "revolute", "parent_link": parent, "child_link": link}
            | {"origin_xyz": origin, "axis_xyz": [0, 1, 0], "position_limits": [-3, 3]}
            for joint, parent, link, origin in zip(JOINTS, parents, LINKS, origins, strict=False)
        ],
        "collision_geometry": [
            {"link_name": link, "shape": shape, "origin_xyz_rpy": [x, 0, 0, 0, math.pi / 2, 0]}
            for link, kind in zip(LINKS, kinds, strict=True)
            for shape, x in SHAPES[kind]
        ],
        "allowed_collision_pairs": [["upper", "fore"], ["fore", "hand"]],
    }


def arm_mjcf(pose=None, world=TABLE, *, rods=(ROD,) * 3, extra=""):
    bodies = "".join(
        f'<body name="{link}" pos="{at}"><joint name="{joint}" axis="0 1 0"/>{rod}'
        for link, joint, at, rod in zip(
            LINKS, JOINTS, ("0 0 0.5", "0.3 0 0", "0.3 0 0"), rods, strict=True
        )
    )
    qpos = " ".join(str((pose or {}).get(joint, 0)) for joint in JOINTS)
    return f"""<mujoco><compiler angle="radian"/>{extra}<worldbody>
      <camera name="above" pos="0.3 0 1.4" fovy="70"/>
      <body name="mount">{bodies}</body></body></body></body>{world}
    </worldbody><keyframe><key name="reset" qpos="{qpos}"/></keyframe></mujoco>"""


def write_arm(folder, *arguments, robot=None, **options):
    """The scene's file and the manifest's."""
    (folder / "arm.xml").write_text(arm_mjcf(*arguments, **options))
    return folder / "arm.xml", write_yaml(folder / "arm.yaml", robot or arm_manifest())


def check_arm(folder, *arguments, profile=None, **options):
    scene, robot = write_arm(folder, *arguments, **options)
    return check_scene(scene, robot=robot, profile=profile)
