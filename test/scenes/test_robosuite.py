"""The exporter and the commands on real robosuite, in its own environment with MuJoCo 3.8.0."""

import csv
import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
import pytest
import yaml

from openral_census.base.files.packaged import config_folder
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.sources.snapshot import load_model
from support.august import check_scene
from support.cluster import cluster
from support.commands import census, read_records
from support.data import require
from support.manual import example
from support.rig import write_yaml

SCRIPTS = Path(__file__).parent / "in_robosuite"


@pytest.fixture(scope="module")
def python():
    venv = Path(os.environ.get("CENSUS_ROBOSUITE_VENV") or Path(sys.prefix) / "robosuite")
    require((venv / "bin" / "python").exists(), "the robosuite environment: run scripts/test")
    return venv / "bin" / "python"


def write_scene(path, task, **options):
    options = {"robots": ["PandaOmron"], **options}
    scene = {"id": f"robocasa/{task}", "backend_options": options}
    return write_yaml(path, {"scene": scene, "seed": 1})


def execute(*command, **options):
    return subprocess.run(
        [*map(str, command)], capture_output=True, text=True, timeout=600, **options
    )


@pytest.fixture(scope="module")
def door(python, tmp_path_factory, once):
    """Door, which robosuite places by editing the compiled model, moved after its export."""

    def export():
        folder = tmp_path_factory.mktemp("door")
        scene = write_scene(folder / "door.yaml", "Door", control_freq_hz=30.0)
        done = execute(python, SCRIPTS / "export_task.py", scene, folder / "made")
        assert done.returncode == 0, done.stderr
        return shutil.move(folder / "made", folder / "moved")

    return once("door", export)


def test_a_robosuite_task_loads_here_as_it_stood_there(door):
    live = np.load(door / "live.npz")
    assert live["mujoco"] == "3.8.0"
    assert live["moved_bodies"] > 0
    assert live["timestep"] == pytest.approx(1 / 510)

    model = load_model(Selection([door]).one)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("reset").id)
    mujoco.mj_fwdPosition(model, data)
    assert data.geom_xpos == pytest.approx(live["geom_xpos"], abs=1e-6)
    assert data.cam_xpos == pytest.approx(live["cam_xpos"], abs=1e-9)
    primitives = model.geom_type != mujoco.mjtGeom.mjGEOM_MESH
    assert np.array_equal(model.geom_size[primitives], live["geom_size"][primitives])
    assert np.array_equal(model.geom_rgba, live["geom_rgba"])
    text = gzip.decompress((door / "states" / "door_L01.xml.gz").read_bytes()).decode()
    assert '"/' not in text
    assert model.ntex == 0


def test_an_exported_task_can_be_measured(door, tmp_path):
    manifest = yaml.safe_load((config_folder() / "panda_mobile.yaml").read_text())
    manifest["sensors"][0]["metadata"]["mjcf_camera"] = "frontview"
    record = check_scene(door, robot=write_yaml(tmp_path / "robot.yaml", manifest))
    assert record["status"] == "ok"
    assert record["cloud_points"] > 1000
    arm = [record["joint_positions"][f"panda_joint{number}"] for number in range(1, 8)]
    assert arm == pytest.approx(np.load(door / "live.npz")["arm"], abs=1e-6)


@pytest.fixture
def with_stand_in(python, tmp_path):
    """Runs Python in `tmp_path` with the stand-in for RoboCasa, and lift.yaml to build."""
    write_scene(tmp_path / "lift.yaml", "NumberedLift", layout_ids=[7], style_ids=[9])
    path = os.pathsep.join(filter(None, [str(SCRIPTS), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path}
    return lambda *words: execute(python, *words, cwd=tmp_path, env=environment)


def builds(folder):
    return (folder / "builds.log").read_text().splitlines()


def test_snapshot_goes_on_after_a_failure_and_adds_to_its_folder(with_stand_in, tmp_path):
    command = ["-m", "openral_census", "snapshot", "lift.yaml", "--out", "saved"]
    done = with_stand_in(*command, "--layouts", "3,4,7", "--json")
    assert done.returncode == 2, done.stderr
    failed, missed, built = json.loads(done.stdout)["states"]
    assert "no room for the cube" in failed["message"]
    assert "built layout 5 style 9 in spite of layout_ids [4]" in missed["message"]
    assert (built["status"], built["layout"], built["style"], built["seed"]) == ("ok", 7, 9, 1)
    assert "[3/3] built lift layout 7 seed 1" in done.stderr
    assert "Traceback" not in done.stderr

    assert with_stand_in(*command).returncode == 0
    assert len(builds(tmp_path)) == 3
    assert with_stand_in(*command, "--layouts", "unpinned", "--seeds", "2").returncode == 0
    drawn = np.random.default_rng(2).choice(range(1, 61))
    rows = csv.DictReader((tmp_path / "saved" / "index.csv").read_text().splitlines())
    assert [row["file"] for row in rows] == [
        "states/lift_L07.xml.gz",
        f"states/lift_unpinned_S2_L{drawn:02d}.xml.gz",
    ]

    assert census("run", "saved", "--out", "run", "--jobs", 1, cwd=tmp_path).returncode == 0
    assert [(r["scene"], r["seed"], r["population"]) for r in read_records(tmp_path / "run")] == [
        ("lift", 1, "pinned"),
        ("lift_unpinned", 2, "unpinned"),
    ]


def test_run_builds_a_scene_once_and_records_what_failed(with_stand_in, tmp_path):
    command = ["-m", "openral_census", "run", "lift.yaml", "--layouts", "3,7", "--out", "run"]
    done = with_stand_in(*command, "--json")
    assert done.returncode == 2, done.stderr
    assert json.loads(done.stdout)["demonstration"] is False
    failed, measured = read_records(tmp_path / "run")
    assert (failed["status"], failed["layout"]) == ("error", 3)
    assert "lift.yaml: lift layout 3: " in failed["message"]
    assert "no room for the cube" in failed["message"]
    assert (measured["status"], measured["layout"], measured["style"]) == ("ok", 7, 9)

    assert with_stand_in(*command).returncode == 2
    assert builds(tmp_path) == ["[3]", "[7]", "[3]"]


def test_a_cluster_builds_the_scenes_too(with_stand_in, python, tmp_path):
    path = os.pathsep.join(filter(None, [str(SCRIPTS), os.environ.get("PYTHONPATH")]))
    with cluster(tmp_path, 1, python, os.environ | {"PYTHONPATH": path}) as (address, _):
        command = ["run", "lift.yaml", "--layouts", "3,7", "--out", "run", "--scheduler", address]
        done = with_stand_in("-m", "openral_census", *command)
    assert [r["status"] for r in read_records(tmp_path / "run")] == ["error", "ok"], done.stderr
    assert sorted(builds(tmp_path / "worker1")) == ["[3]", "[7]"]
    assert not (tmp_path / "builds.log").exists()


def test_a_node_does_not_build_again_what_its_launcher_could_not(with_stand_in, tmp_path):
    listing = (
        "from openral_census.scenes.sources.catalogue import Selection;"
        "print(Selection(['lift.yaml'], '3').states, flush=True)"
    )
    node = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {listing!r}])"
    by_launcher, by_node = with_stand_in("-c", f"{listing};{node}").stdout.splitlines()
    assert by_launcher == by_node
    assert "no room for the cube" in by_node
    assert builds(tmp_path) == ["[3]"]


def test_a_misspelt_task_is_refused_before_any_build(with_stand_in, tmp_path):
    write_scene(tmp_path / "typo.yaml", "NumberdLift")
    done = with_stand_in("-m", "openral_census", "check", "typo.yaml")
    assert (done.returncode, done.stdout) == (2, "")
    expected = (
        "error: typo.yaml: scene.id: unknown task 'NumberdLift' (did you mean 'NumberedLift'?)"
    )
    assert done.stderr.splitlines()[-1].startswith(expected)


@pytest.mark.parametrize("suite", ["robosuite", "Gymnasium"])
def test_the_manuals_example_of_check_simulation(python, suite):
    done = execute(python, "-c", example("states.md", suite))
    assert done.stdout.splitlines()[-1:] == ["clear after 0 redraws"], done.stderr


def test_a_pick_and_place_gives_the_same_events_in_the_loop_and_from_its_states(python, tmp_path):
    done = execute(python, SCRIPTS / "pick_and_place.py", tmp_path)
    assert done.returncode == 0, done.stderr
    live = json.loads((tmp_path / "wrapper.json").read_text())
    given = (tmp_path / "lift.xml", "--trajectory", tmp_path / "states.npy", "--robot", "auto")
    flags = ("--no-alternatives", "--jobs", 1, "--json", "--out", tmp_path / "out")
    done = execute(python, "-m", "openral_census", "episode", *given, *flags)
    (saved,) = json.loads(done.stdout)["episodes"]
    assert saved["events"] == [pytest.approx(each, abs=2e-5) for each in live["events"]]
    assert saved["outcome"] == live["outcome"] == "caught"
    assert {event["verdict"] for event in live["events"]} == {"stop", "contact"}
    assert any(status["carried"] == ["cube_main"] for status in live["statuses"])


def test_the_wrapper_ends_a_metaworld_episode_at_the_latch_and_changes_nothing_else(python):
    done = execute(python, SCRIPTS / "metaworld_reach.py")
    assert done.returncode == 0, done.stderr
    verdicts, terminated, is_undisturbed, is_still_latched = json.loads(
        done.stdout.splitlines()[-1]
    )
    assert (verdicts[0], verdicts.index("stop")) == ("clear", len(verdicts) - 1)
    assert (terminated, is_undisturbed, is_still_latched) == (True, True, False)
