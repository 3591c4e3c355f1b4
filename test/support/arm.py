"""An arm of three links that folds onto itself, over a table. Answers can be worked out.

Each link is 0.3 m long and 20 mm in radius, and lies along +x at zero, 0.5 m up. The joints turn
about y. The kernel's shapes are 10 mm larger all round.
"""

import math

from support.august import check_scene
from support.rig import write_yaml

LINKS, JOINTS = ("upper", "fore", "hand"), ("shoulder", "elbow", "wrist")
ROD = '<geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.02"/>'
TABLE = '<body name="table"><geom type="box" pos="0.3 0 0.05" size="0.6 0.4 0.05"/></body>'
SHAPES = {
    "capsule": [({"shape": "capsule", "radius_m": 0.03, "length_m": 0.3}, 0.15)],
    "box": [({"shape": "box", "half_extents_m": [0.03, 0.03, 0.18]}, 0.15)],
    "spheres": [({"shape": "sphere", "radius_m": 0.03}, n * 0.0375) for n in range(9)],
}


def folded(height_m):
    """The pose that puts the end of the hand's axis this far above the upper arm's."""
    dip = math.asin(math.sin(1.7) - height_m / 0.3)
    return {"shoulder": 0.0, "elbow": -1.7, "wrist": 1.7 - math.pi - dip}


# The hand is 10 mm from the upper arm, or 30 mm into it.
AJAR, CLOSED = folded(0.05), folded(0.01)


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


def write_arm_scenes(folder):
    """The arm's layouts 1 to 4, and its manifest."""
    crate = '<body name="crate"><geom type="box" pos="0.3 0 0.62" size="0.45 0.2 0.35" rgba="0 0 0 0"/></body>'
    low = {"shoulder": 0.3, "elbow": 0.9, "wrist": -1.2}
    folder.mkdir()
    for layout, (pose, more) in enumerate(
        [({"elbow": -1.5}, ""), (AJAR, ""), (low, ""), ({"elbow": -1.5, "wrist": -1.6}, crate)], 1
    ):
        (folder / f"arm_L{layout}.xml").write_text(arm_mjcf(pose, TABLE + more))
    write_yaml(folder / "arm.yaml", arm_manifest(("box", "spheres", "capsule")))
