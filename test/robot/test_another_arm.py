"""A fixed arm that shares no name, axis or size with the Panda."""

import json
import math

import pytest

from support.commands import census, read_records
from support.rig import manifest, write_yaml

# Joint, its kind in MuJoCo, axis, origin, link, and the link's length along x.
CHAIN = [
    ("waist", "hinge", [0, 0, 1], [0, 0, 0.3], "upper", 0.3),
    ("elbow", "hinge", [0, 1, 0], [0.3, 0, 0], "lower", 0.2),
    ("ram", "slide", [1, 0, 0], [0.2, 0, 0], "probe", 0.1),
]


def write_arm(folder):
    joints, boxes, bodies, parent = [], [], "", "plinth"
    for name, kind, axis, origin, link, length in CHAIN:
        joints.append(
            {"name": name, "sim_joint_name": f"j_{name}", "parent_link": parent, "child_link": link}
            | {"joint_type": "revolute" if kind == "hinge" else "prismatic"}
            | {"axis_xyz": axis, "origin_xyz": origin}
        )
        shape = {"shape": "box", "half_extents_m": [length / 2 + 0.021, 0.021, 0.021]}
        boxes.append(
            {"link_name": link, "shape": shape, "origin_xyz_rpy": [length / 2, 0, 0, 0, 0, 0]}
        )
        at, about = (" ".join(map(str, values)) for values in (origin, axis))
        bodies += f"""<body name="b_{link}" pos="{at}"><joint name="j_{name}" type="{kind}" axis="{about}"/>
          <geom type="capsule" size="0.02" fromto="0 0 0 {length} 0 0"/>"""
        parent = link
    arm = {"name": "prober", "base_frame": "plinth", "joints": joints, "collision_geometry": boxes}
    neighbours = [["upper", "lower"], ["lower", "probe"]]
    # The probe points straight down at a table 0.1 m below the mount.
    for layout, ram in ((1, 0.075), (2, 0.0)):
        (folder / f"bench_L{layout}.xml").write_text(f"""<mujoco><worldbody>
          <camera name="eye" pos="2 0.6 1.4" xyaxes="1 0 0 0 0.7 0.7"/>
          <body name="table"><geom type="box" size="3 3 0.349" pos="2 1 0.349"/></body>
          <body name="mount" pos="2 1 0.798" euler="0 0 50">{bodies}</body></body></body></body>
        </worldbody><keyframe><key name="reset" qpos="0.7 {math.pi / 2} {ram}"/></keyframe></mujoco>""")
    return write_yaml(
        folder / "prober.yaml",
        arm | {"sensors": manifest()["sensors"], "allowed_collision_pairs": neighbours},
    )


def test_it_needs_only_its_manifest(tmp_path):
    robot = write_arm(tmp_path)
    assert census("run", tmp_path, "--robot", robot, "--out", tmp_path / "out").returncode == 0
    near, far = read_records(tmp_path / "out")
    assert near["warnings"] == far["warnings"] == []
    assert near["links"]["probe"]["certified_gap_m"] == pytest.approx(0.005)
    assert (near["live"]["dominant_link"], near["live"]["classification"]) == (
        "probe",
        "within_envelope",
    )
    assert far["links"]["probe"]["certified_gap_m"] == pytest.approx(0.08)
    assert far["live"]["stops"] is False

    pose = ("--joints", f"0.7,{math.pi / 2},0.09", "--base", f"2,1,0.798,{math.radians(50)}")
    done = census(
        "check", "--map", tmp_path / "out" / far["capture"], *pose, "--robot", robot, "--json"
    )
    assert json.loads(done.stdout)["live"]["kernel_min_m"] == pytest.approx(-0.013)
