"""`fit` and `check --spheres` on the rig, whose link is a 100 mm cube."""

import math
import sys

import pytest
import yaml

from support.august import check_scene, run_census
from support.rig import BACKDROP, manifest, wall, write_rig, write_yaml


def sphere_urdf(folder, radius_m, link="head", height=0.5, axis="0 0 1"):
    (folder / "spheres.urdf").write_text(f"""<robot name="rig"><link name="stand"/>
      <link name="{link}"><collision><geometry><sphere radius="{radius_m}"/></geometry></collision></link>
      <joint name="any" type="continuous"><parent link="stand"/><child link="{link}"/>
        <origin xyz="0 0 {height}"/><axis xyz="{axis}"/></joint></robot>""")
    return folder / "spheres.urdf"


def test_what_is_written_is_judged_alike_and_serves_as_the_robot(command, tmp_path):
    scene, robot = write_rig(tmp_path, robot=manifest() | {"hal": {"sim": "mine"}})
    files = tmp_path / "new.yaml", tmp_path / "new.urdf"
    fit = ("fit", scene, "--robot", robot, "--json")
    fitted = command(*fit, "--write", files[0], "--write", files[1]).json["links"]["head"]
    boxes, spheres = (command(*fit, "--judge", file).json["links"]["head"] for file in files)
    assert boxes | spheres == fitted
    assert list(fitted) == ["box", "dop", "hull", "spheres"]
    assert yaml.safe_load(files[0].read_text())["hal"] == {"sim": "mine"}
    record = command("check", scene, "--robot", files[0], "--profile", "current", "--json").json
    assert (record["warnings"], record["tight_geometry_links"]) == ([], ["head"])


def test_a_file_is_replaced_only_when_asked(command, refusal, tmp_path):
    scene, robot = write_rig(tmp_path)
    robot.write_text(f"# Measured in May.\n{robot.read_text()}")
    before, fit = robot.read_bytes(), ("fit", scene, "--robot", robot, "--write", robot)
    assert "--overwrite" in refusal(*fit)
    assert robot.read_bytes() == before
    assert command(*fit, "--overwrite").code == 0
    assert "hull_vertices_m" in robot.read_text()
    assert robot.read_bytes().startswith(before.partition(b"collision_geometry")[0])


def test_the_figures_of_supplied_models(command, tmp_path):
    scene, robot = write_rig(tmp_path)
    judge = ("fit", scene, "--robot", robot, "--json", "--judge")
    box = command(*judge, robot).json["links"]["head"]["box"]
    assert box["max_bulge_m"] == pytest.approx(0.001 * math.sqrt(3))
    assert 0.001 < box["p99_bulge_m"] < 0.001 * math.sqrt(2)

    # This sphere holds, of each face, the inscribed circle.
    done = command(*judge, sphere_urdf(tmp_path, 0.05 * math.sqrt(2)))
    sphere = done.json["links"]["head"]["spheres"]
    assert (done.code, sphere["count"], sphere["contains_mesh"]) == (1, 1, False)
    assert sphere["uncovered_share"] == pytest.approx(1 - math.pi / 4, abs=0.03)
    assert sphere["max_bulge_m"] == pytest.approx(0.05 * (math.sqrt(2) - 1), abs=1e-4)
    assert "head: its mesh is not inside its spheres" in done.err


def test_a_hull_that_lost_a_vertex_fails(command, tmp_path):
    scene, robot = write_rig(tmp_path)
    command("fit", scene, "--robot", robot, "--write", cut := tmp_path / "cut.yaml")
    document = yaml.safe_load(cut.read_text())
    document["collision_geometry"][0]["tight_geometry"]["hull_vertices_m"].pop()
    done = command("fit", scene, "--robot", robot, "--judge", write_yaml(cut, document), "--json")
    shapes = done.json["links"]["head"].values()
    assert (done.code, [shape["contains_mesh"] for shape in shapes]) == (1, [True, True, False])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"link": "skull"}, "has no shape for head"),
        ({"height": 0.503}, "head is 3.0 mm and 0.00 deg away"),
        ({"axis": "0 0 -1"}, "joint frames are not those of"),
    ],
)
def test_a_model_of_another_robot_is_refused(refusal, tmp_path, change, cause):
    scene, robot = write_rig(tmp_path)
    model = sphere_urdf(tmp_path, 0.1, **change)
    assert cause in refusal("fit", scene, "--robot", robot, "--judge", model)
    assert cause in refusal("check", scene, "--robot", robot, "--spheres", model)
    assert cause in refusal("fit", model, "--robot", robot)


def test_a_scene_that_disagrees_with_its_manifest_is_refused(refusal, tmp_path):
    scene, robot = write_rig(tmp_path)
    scene.write_text(
        scene.read_text().replace('name="block" pos="0 0', 'name="block" pos="0.012 0')
    )
    assert "swivel: its axis is 12.0 mm" in refusal("fit", scene, "--robot", robot)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "give a SCENE"),
        (("demo_sink", "--bulge", "10"), "give metres"),
        (("demo_sink", "--bulge", "nan"), "give metres"),
        (("demo_sink", "--write", "shapes.json"), "name a .yaml"),
        (("demo_sink", "--write", "a.yaml", "--judge", "b.yaml"), "nothing to --write"),
        (("arm.urdf", "--package", "arm"), "NAME=DIR"),
        (("arm.urdf", "--layouts", "1"), "--layouts"),
        (("--what-if", "nowhere"), "not a run folder"),
    ],
)
def test_bad_arguments(refusal, arguments, cause):
    assert cause in refusal("fit", *arguments)


def test_without_the_extra_the_message_says_how_to_get_it(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert 'pip install ".[fit]"' in refusal("fit", "demo_sink")
    assert 'pip install ".[fit]"' in refusal(
        "check", "demo_sink", "--layouts", "1", "--spheres", "a.urdf"
    )


def test_spheres_are_shown_beside_the_kernel_and_never_decide(command, tmp_path):
    """The plate's cells start at x = 0.05, a millimetre inside the box."""
    scene, robot = write_rig(tmp_path, BACKDROP + wall(0.01))
    check = ("check", "--robot", robot, "--spheres", sphere_urdf(tmp_path, 0.04))
    done = command(*check, scene, "--json")
    assert (done.code, done.json["spheres"].pop("kernel_model")) == (1, False)
    clear = {"stops": False, "min_m": {"head": pytest.approx(0.01)}}
    assert done.json.pop("spheres") == {"live": clear, "ideal": clear}
    assert done.json == command("check", scene, "--robot", robot, "--json").json
    assert "not the kernel's model: live clear, ideal clear" in command(*check, scene).out

    (record,) = run_census(scene, tmp_path / "run", robot=robot, jobs=1)
    on_map = (*check, "--map", tmp_path / "run" / record["capture"], "--joints", "0", "--json")
    assert command(*on_map).json["spheres"]["live"] == clear
    nearer = command(*on_map, "--base", "0.02,0,0,0").json["spheres"]["live"]
    assert nearer == {"stops": True, "min_m": {"head": pytest.approx(-0.01)}}


def test_an_empty_map_is_not_clear_with_spheres_either(command, tmp_path):
    scene, robot = write_rig(tmp_path, "")
    done = command("check", scene, "--robot", robot, "--spheres", sphere_urdf(tmp_path, 0.1))
    assert done.code == 2
    assert "not the kernel's model: live unknown" in done.out


def test_capsules_are_judged_and_replaced(command, arm_run, common_folder, tmp_path):
    scenes = common_folder / "arm_scenes"
    arguments = ("fit", scenes, "--robot", scenes / "arm.yaml", "--bulge", "0.03", "--json")
    judged = command(*arguments, "--judge", scenes / "arm.yaml").json["links"]
    assert judged["hand"]["capsule"]["max_bulge_m"] == pytest.approx(0.01, abs=3e-4)
    assert [shape["contains_mesh"] for link in judged.values() for shape in link.values()] == [
        True
    ] * 3
    done = command(
        *arguments, "--what-if", arm_run, "--reaches", 1, "--write", tmp_path / "fitted.yaml"
    )
    assert done.json["what_if"]["live"]["shapes"]["as_run"]["stops"] == 1
    assert check_scene(scenes, layout=2, robot=tmp_path / "fitted.yaml")["verdict"] == "clear"
