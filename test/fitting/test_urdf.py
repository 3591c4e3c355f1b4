"""URDFs as people write them, and three real robots."""

import sysconfig
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
import yaml
import yourdfpy

from openral_census.base.errors import InputError
from openral_census.robot.sources.manifest import load_robot
from openral_census.robot.sources.mesh_files import read_mesh
from openral_census.robot.sources.urdf import read_urdf
from support.data import require

BOX = '<box size="0.04 0.04 0.04"/>'


def urdf_text(*geometries):
    parts = ['<robot name="arm &amp; co: #1"><link name="root"/>']
    for n, geometry in enumerate(geometries):
        parts.append(f"""
          <link name="l{n}"><collision><geometry>{geometry}</geometry></collision></link>
          <joint name="j{n}" type="revolute"><origin xyz="0 0 0.1"/>
            <parent link="{f"l{n - 1}" if n else "root"}"/><child link="l{n}"/>
            <limit lower="-1" upper="1" effort="5" velocity="2"/></joint>""")
    return "".join(parts) + "</robot>"


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def cube(side, file_type="stl"):
    return trimesh.creation.box([side] * 3).export(file_type=file_type)


def mesh(name, more=""):
    return f'<mesh filename="{name}" {more}/>'


def test_every_kind_of_mesh_path_resolves_from_another_directory(command, tmp_path, monkeypatch):
    package = tmp_path / "src" / "a checkout"
    write(package / "package.xml", "<package><name>arm</name></package>")
    for folder, side in [
        (package / "upper", 0.02),
        (package / "lower", 0.03),
        (tmp_path / "else where", 0.04),
        (tmp_path / "install/share/hand", 0.05),
        (tmp_path / "tools", 0.06),
        (tmp_path / "src/beside", 0.07),
    ]:
        write(folder / "part.stl", cube(side))
    in_mm = cube(10, "dae").replace(b"<asset>", b'<asset><unit meter="0.001" name="mm"/>')
    write(package / "urdf/part.dae", in_mm)
    text = urdf_text(
        mesh("package://arm/upper/part.stl"),
        mesh("../lower/part.stl"),
        mesh((tmp_path / "else where/part.stl").as_uri()),
        mesh("package://hand/part.stl"),
        mesh("package://tool/part.stl"),
        mesh("package://beside/part.stl"),
        mesh("part.dae"),
        mesh("package://arm/upper/part.stl", 'scale="1 -2 3"'),
    )
    write(package / "urdf/arm.urdf", text)
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"/nowhere:{tmp_path / 'install'}")
    monkeypatch.chdir(tmp_path / "tools")
    file = "../src/a checkout/urdf/arm.urdf"
    assert command("fit", file, "--package", "tool=.", "--write", "arm.yaml").code == 0
    robot = load_robot("arm.yaml")
    sides = [[side] * 3 for side in (0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.01)] + [
        [0.02, 0.04, 0.06]
    ]
    found = [sorted(2 * box.half_extents_m) for box in robot.model.shapes]
    assert np.array(found) == pytest.approx(np.array(sides), abs=1e-5)
    assert robot.name == "arm & co: #1"


def test_a_missing_mesh_lists_the_places_searched(refusal, tmp_path):
    write(tmp_path / "urdf/part.stl", cube(0.02))
    file = write(tmp_path / "urdf/arm.urdf", urdf_text(BOX, mesh("package://arm/m/part.stl")))
    message = refusal("fit", file, "--write", tmp_path / "arm.yaml")
    for part in ("link l1", f"{tmp_path}/urdf/arm/m/part.stl", f"{tmp_path}/arm/m/", "arm=DIR"):
        assert part in message
    assert not (tmp_path / "arm.yaml").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (urdf_text(BOX, BOX)[:-90], "broken XML"),
        ("<mujoco/>", "not a URDF"),
        ('<robot xmlns:xacro="x"><xacro:arm/></robot>', "expand them first"),
        ('<robot><link name="a"/></robot>', "no link has a <collision>"),
        (urdf_text('<capsule radius="1" length="1"/>'), "line 2: link l0"),
        (urdf_text(f'<sphere radius="0.01"/>{BOX}'), "link l0: a <collision> must hold one shape"),
        (urdf_text(""), "one shape, not 0"),
        (urdf_text('<box size="1 1"/>'), "link l0: a box needs all its sizes"),
        (urdf_text('<sphere radius="nan"/>'), "link l0: a sphere needs"),
        (urdf_text('<box size="40 40 40"/>'), "not in metres"),
        (urdf_text(mesh("cut.stl")), "cut.stl"),
        (urdf_text(mesh("pointer.stl")), "holds no triangle"),
        (urdf_text(mesh("whole.stl", 'scale="1 0 1"')), "scale must be"),
        (urdf_text(mesh("model://arm/whole.stl")), "only package://"),
        (urdf_text(BOX).replace("revolute", "floating"), "joint j0: joint_type"),
        (urdf_text(BOX).replace('child link="l0"', 'child link="lO"'), "'lO' is declared 0 times"),
        (urdf_text(BOX, BOX).replace('name="l1"', 'name="l0"'), "'l0' is declared 2 times"),
        (urdf_text(BOX).replace("0 0 0.1", "0 0 0,1"), "joint j0"),
    ],
)
def test_a_broken_urdf_is_refused(refusal, tmp_path, text, cause):
    write(tmp_path / "whole.stl", cube(0.02))
    write(tmp_path / "cut.stl", cube(0.02)[:-100])
    write(tmp_path / "pointer.stl", "version 1\noid sha256:0\nsize 684\n")
    assert cause in refusal("fit", write(tmp_path / "arm.urdf", text))


@pytest.mark.parametrize("file_type", ["obj", "off"])
def test_a_text_mesh_cut_among_its_faces_is_refused(refusal, tmp_path, file_type):
    lines = trimesh.creation.icosphere(2, 0.02).export(file_type=file_type).splitlines(True)
    write(tmp_path / f"ball.{file_type}", "".join(lines[:-160]))
    file = write(tmp_path / "arm.urdf", urdf_text(mesh(f"ball.{file_type}")))
    assert f"ball.{file_type}: seems cut short" in refusal("fit", file)


def test_an_obj_cut_in_its_second_object_is_refused_and_a_stray_vertex_is_not(tmp_path):
    whole, stray = cube(0.02, "obj") + "\n", "v 0.5 0 0\n"
    with pytest.raises(InputError, match="seems cut short"):
        read_mesh(write(tmp_path / "cut.obj", f"{whole}o second\n{stray}"))
    with pytest.raises(InputError, match="not three finite numbers"):
        read_mesh(write(tmp_path / "cut.obj", f"{whole}o second\nv 0.5 0"))
    sound = write(tmp_path / "sound.obj", whole.replace("\nf ", f"\n{stray}f ", 1))
    assert np.ptp(read_mesh(sound).vertices, axis=0) == pytest.approx([0.02] * 3)


def test_a_sphere_urdf_keeps_the_rest_and_loads_where_it_is_written(command, tmp_path):
    write(tmp_path / "in/shell.stl", cube(0.02))
    visual = f"<visual><geometry>{mesh('shell.stl')}</geometry></visual>"
    text = urdf_text(BOX).replace('"root"/>', f'"root">{visual}</link><!-- mine -->', 1)
    out = tmp_path / "out/deep/spheres.urdf"
    done = command("fit", write(tmp_path / "in/arm.urdf", text), "--write", out, "--json")
    assert done.json["warnings"][0].startswith("root: no shape is fitted")
    assert "<!-- mine -->" in out.read_text()
    assert (out.parent / read_urdf(out).xml.find(".//mesh").get("filename")).is_file()
    model = mujoco.MjModel.from_xml_path(str(out))
    spheres = model.geom_type == int(mujoco.mjtGeom.mjGEOM_SPHERE)
    assert spheres.sum() == done.json["links"]["l0"]["spheres"]["count"]


@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("ur_description/urdf/ur5_robot.urdf", 8),
        ("panda_description/urdf/panda.urdf", 11),
        ("z1_description/urdf/z1.urdf", 7),
    ],
)
def test_a_robot_of_example_robot_data(command, tmp_path, name, links):
    file = Path(sysconfig.get_path("purelib"), "cmeel.prefix/share/example-robot-data/robots", name)
    require(file.is_file(), "example-robot-data")
    manifest, spheres = tmp_path / "robot.yaml", tmp_path / "spheres.urdf"
    done = command("fit", file, "--write", manifest, "--write", spheres, "--bulge", 0.02, "--json")
    assert (done.code, len(done.json["links"])) == (0, links)
    for shapes in done.json["links"].values():
        assert [(s["contains_mesh"], s["uncovered_share"]) for s in shapes.values()] == [
            (True, 0)
        ] * 4
        assert shapes["spheres"]["max_bulge_m"] <= 0.02

    # Both files, posed by us, against the original as yourdfpy poses it.
    robot, random = load_robot(manifest), np.random.default_rng(0)
    original = yourdfpy.URDF.load(str(file), load_meshes=False)
    joints = {joint.name: 0.03 for joint in robot.posed_joints}
    joints |= {j.name: random.uniform(-1, 1) for j in robot.posed_joints if not j.slides}
    original.update_cfg({name: joints[name] for name in original.actuated_joint_names})
    for written in (robot, read_urdf(spheres).robot):
        for link, pose in written.kinematics.base_from_links(joints).items():
            expected = original.get_transform(link)[:3]
            assert np.c_[pose.rotation, pose.translation] == pytest.approx(expected, abs=1e-8)

    document = yaml.safe_load(manifest.read_text())
    assert {"name", "embodiment_kind", "joints", "capabilities", "safety"} <= set(document)
    fixed = [joint["joint_type"] == "fixed" for joint in document["joints"]]
    assert fixed == sorted(fixed)
    assert len(document["allowed_collision_pairs"]) == links - 1


@pytest.mark.parametrize("name", ["default_namespace.urdf", "robot.xml", "bump_map.urdf"])
def test_a_urdf_as_people_save_it_is_read(command, shared, name):
    done = command("fit", shared / "cases/urdf" / name, "--bulge", "0.05", "--json")
    assert (done.code, list(done.json["links"])) == (0, ["arm"])


def test_xacro_gets_advice(refusal, shared):
    assert "xacro FILE > robot.urdf" in refusal("fit", shared / "cases/urdf/arm.urdf.xacro")
