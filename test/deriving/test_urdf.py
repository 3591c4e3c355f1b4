"""Manifests from URDF and xacro files."""

import sysconfig
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import yourdfpy

from openral_census import InputError
from openral_census.robot.sources.manifest import load_robot
from openral_census.shapes.deriving.manifest import derive_from_urdf
from support.august import check_map
from support.data import require
from support.derived import contains
from support.octrees import write_tree

ROBOTS = Path(sysconfig.get_path("purelib"), "cmeel.prefix/share/example-robot-data/robots")
PANDA_HOME = [0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04]
UR5_HOME = [0, -1.571, 1.571, -1.571, -1.571, 0]
MACROS = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="ball" params="name parent radius"><link name="${name}">
    <collision><geometry><sphere radius="${radius / 2}"/></geometry></collision></link>
    <joint name="${name}" type="continuous"><parent link="${parent}"/><child link="${name}"/>
  </joint></xacro:macro></robot>"""
XACRO = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro"><link name="base"/>
  <xacro:include filename="$(find parts)/ball.xacro"/>
  <xacro:ball name="head" parent="base" radius="$(arg size)"/></robot>"""


def link(name, parent, kind="continuous", tag="collision"):
    return f"""<link name="{name}"><{tag}><geometry><box size="0.1 0.1 0.1"/></geometry></{tag}>
      </link><joint name="{name}" type="{kind}"><origin xyz="0 0 0.2"/>
      <parent link="{parent}"/><child link="{name}"/></joint>"""


@pytest.mark.parametrize(
    ("name", "home"),
    [
        ("panda_description/urdf/panda.urdf", PANDA_HOME),
        ("ur_description/urdf/ur5_robot.urdf", UR5_HOME),
    ],
)
def test_a_public_robot_is_clear_at_home_and_stops_on_a_map(command, tmp_path, name, home):
    require((ROBOTS / name).is_file(), "example-robot-data")
    manifest = tmp_path / "robot.yaml"
    assert command("init", ROBOTS / name, "--write", manifest).code == 0
    floor = [(x, y, -1) for x, y in product(range(-12, 12), repeat=2)]
    record = check_map(write_tree(tmp_path / "floor.bt", floor), home, robot=manifest)
    assert (record["verdict"], record["self_collision"]["stops"]) == ("clear", False)
    shelf = [(x, y, 12) for x, y in product(range(-12, 12), repeat=2)]
    record = check_map(write_tree(tmp_path / "shelf.bt", shelf), home, robot=manifest)
    assert record["verdict"] == "stop"

    # Against the meshes as yourdfpy reads and poses them, with the Panda's mimic finger.
    original = yourdfpy.URDF.load(
        str(ROBOTS / name),
        filename_handler=lambda fname: str(ROBOTS / fname.partition("/robots/")[2]),
        load_meshes=False,
        build_collision_scene_graph=True,
        load_collision_meshes=True,
        force_collision_mesh=False,
    )
    robot, random = load_robot(manifest), np.random.default_rng(0)
    joints = {joint.name: random.uniform(*joint.limits) for joint in robot.posed_joints}
    original.update_cfg(joints)
    placed = robot.model.placed(joints)
    outside = [
        mesh
        for mesh in original.collision_scene.dump()
        if not any(contains(each, pose, mesh.vertices) for each, pose in placed)
    ]
    # Only the base's, whose shape ends short of the floor.
    assert [round(mesh.bounds[0, 2], 2) for mesh in outside] == [0]


def test_joints_run_outward_and_only_wheels_and_markers_go_without_shapes(tmp_path):
    parts = (
        link("hand", "upper", tag="visual"),
        link("sticker", "upper", "fixed", "visual"),
        link("upper", "body"),
        link("left_wheel", "body"),
        link("body", "base", "fixed"),
    )
    (file := tmp_path / "r.urdf").write_text(f'<robot><link name="base"/>{"".join(parts)}</robot>')
    derived = derive_from_urdf(file)
    robot = load_robot(derived.file)
    assert [joint.name for joint in robot.posed_joints] == ["upper", "hand"]
    assert robot.model.links == ("body", "upper", "hand")
    for told in (
        "they get no shape: left_wheel",
        "above it: body",
        "no shape: sticker",
        "drawn ones are fitted: hand",
    ):
        assert told in "\n".join(derived.choices)
    with pytest.raises(InputError, match="no link that moves on upper has a <collision>"):
        derive_from_urdf(file, root="upper")


def test_xacro_is_expanded_with_its_packages_and_arguments(command, refusal, tmp_path):
    require(find_spec("xacro"), "xacro")
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/ball.xacro").write_text(MACROS)
    (file := tmp_path / "r.urdf.xacro").write_text(XACRO)
    assert "--package parts=DIR" in refusal("init", file)
    package = ("--package", f"parts={tmp_path / 'checkout'}")
    assert "--arg size=VALUE" in refusal("init", file, *package)
    assert "its macros fail" in refusal("init", file, *package, "--arg", "size=large")
    done = command("init", file, *package, "--arg", "size:=0.3")
    assert "shape: {shape: sphere, radius_m: 0.15}" in done.out
