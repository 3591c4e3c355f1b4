"""Many states of one model: rows, keyframes and demonstrations."""

import json

import h5py
import mujoco
import numpy as np
import pytest

from openral_census import InputError
from openral_census.scenes import recent
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.arm import AJAR, JOINTS, ROD, TABLE, arm_manifest, arm_mjcf, write_arm
from support.august import check_scene, run_census
from support.cluster import cluster
from support.commands import census, read_records
from support.rig import write_yaml

# Clear, stopped on itself, and on the table.
ROWS = np.array([[0, -1.5, 0], [AJAR[joint] for joint in JOINTS], [0.3, 0.9, -1.2]])
TETRAHEDRON = "v 0 0 0\nv {0} 0 0\nv 0 {0} 0\nv 0 0 {0}\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture
def arm(tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    return (*write_arm(tmp_path), tmp_path / "rows.npy")


def starts(*scenes, **options):
    return [load_world(state).start for state in Selection(scenes, **options).states]


def write_demos(file, starts_by_name):
    assets = (
        '<asset><mesh name="m" file="/home/other/suite/assets/props/part.obj"/>'
        '<texture name="t" type="2d" file="/home/other/suite/assets/wood.png"/></asset>'
    )
    text = arm_mjcf(None, TABLE + '<geom type="mesh" mesh="m" pos="2 0 0"/>', extra=assets)
    with h5py.File(file, "w") as content:
        for name, qpos in starts_by_name.items():
            demo = content.create_group(f"data/{name}")
            demo.attrs["model_file"] = text[: text.index("<keyframe>")] + "</mujoco>"
            demo["states"] = [[0, *qpos, 0.1, 0.2, 0.3], np.ones(7)]


@pytest.fixture
def demos(tmp_path):
    (tmp_path / "assets/props").mkdir(parents=True)
    (tmp_path / "assets/props/part.obj").write_text(TETRAHEDRON.format(0.1))
    (tmp_path / "assets/part.obj").write_text(TETRAHEDRON.format(5))
    (tmp_path / "data").mkdir()
    write_demos(tmp_path / "data/task.hdf5", {"demo_10": ROWS[2], "demo_2": ROWS[0]})
    return tmp_path / "data/task.hdf5", tmp_path / "assets"


def test_each_row_gives_the_record_of_a_file_with_that_keyframe(arm, tmp_path):
    scene, robot, rows = arm
    records = run_census(scene, tmp_path / "out", states=rows, robot=robot, jobs=1)
    assert [(r["layout"], r["verdict"]) for r in records] == [
        (1, "clear"),
        (2, "stop"),
        (3, "stop"),
    ]
    for row, record in zip(ROWS, records, strict=True):
        scene.write_text(arm_mjcf(dict(zip(JOINTS, row, strict=True))))
        assert check_scene(scene, robot=robot)["links"] == record["links"]


def test_a_flattened_state_is_taken_apart(arm):
    scene, _, rows = arm
    np.save(rows, [[9, 0.1, 0.2, 0.3, 4, 5, 6]])
    (start,) = starts(scene, states_file=rows)
    assert (list(start.qpos), list(start.qvel)) == ([0.1, 0.2, 0.3], [4, 5, 6])


@pytest.mark.parametrize(
    ("array", "said"),
    [
        (np.zeros((2, 5)), "a row has 5 values, but the model has 3 in qpos, or 7"),
        (np.zeros((0, 3)), "expected a row a state"),
        (np.zeros((2, 2, 3)), "expected a row a state"),
        (np.array([["a"] * 3]), "not real numbers"),
        (np.array([{}], object), "cannot be read as arrays of numbers"),
    ],
)
def test_rows_that_do_not_fit_are_refused(arm, array, said):
    scene, _, rows = arm
    np.save(rows, array)
    with pytest.raises(InputError, match=said):
        starts(scene, states_file=rows)


def test_a_row_that_is_not_finite_costs_only_itself(arm, tmp_path):
    scene, robot, rows = arm
    np.save(rows, [[np.nan, 0, 0], ROWS[0]])
    bad, good = run_census(scene, tmp_path / "out", states=rows, robot=robot, jobs=1)
    assert (bad["verdict"], good["verdict"]) == ("unknown", "clear")
    assert "row 0" in bad["message"]


def test_a_row_that_moves_a_body_moves_it_for_itself_alone(arm, tmp_path):
    scene, robot, _ = arm
    model = mujoco.MjModel.from_xml_path(str(scene))
    raised = model.body_pos.copy()
    raised[model.body("table").id, 2] = 0.39
    file = tmp_path / "states.npz"
    np.savez(file, qpos=ROWS[[0, 0]], body_pos=[raised, model.body_pos], seed=[1, 2])
    records = run_census(scene, tmp_path / "out", states=file, robot=robot, jobs=1)
    assert any("seed: not applied" in warning for warning in records[1]["warnings"])
    assert [record["verdict"] for record in records] == ["stop", "clear"]


@pytest.mark.parametrize("width", [11, 12])
def test_equalities_saved_by_any_mujoco_fit(tmp_path, width):
    tied = '<joint joint1="elbow" joint2="wrist"/><joint joint1="shoulder"/>'
    scene, _ = write_arm(tmp_path, extra=f"<equality>{tied}</equality>")
    saved = np.arange(2.0 * width).reshape(2, width)
    np.savez(tmp_path / "s.npz", qpos=ROWS[:1], eq_data=[saved])
    model = load_world(Selection([scene], states_file=tmp_path / "s.npz").one).model
    assert (model.eq_data[:, :11] == saved[:, :11]).all()


def test_the_model_is_compiled_once(arm, monkeypatch):
    scene, _, rows = arm
    compiled, load_model = [], recent.load_model
    monkeypatch.setattr(recent, "load_model", lambda state: compiled.append(1) or load_model(state))
    scene.write_text(scene.read_text() + "<!-- seen by no other test -->")
    assert len(starts(scene, states_file=rows)) == 3
    assert compiled == [1]


def test_a_changed_row_is_not_resumed_or_taken_from_the_cache(arm, tmp_path):
    scene, robot, rows = arm
    options = {"states": rows, "robot": robot, "jobs": 1, "layouts": "1"}
    assert run_census(scene, tmp_path / "out", **options)[0]["verdict"] == "clear"
    np.save(rows, ROWS[::-1])
    with pytest.raises(InputError, match="--overwrite"):
        run_census(scene, tmp_path / "out", **options)
    assert run_census(scene, tmp_path / "out", overwrite=True, **options)[0]["verdict"] == "stop"


def test_models_of_one_name_go_by_their_folders_and_take_their_own_rows(tmp_path, monkeypatch):
    for task, rows in (("open", ROWS[:1]), ("shut", ROWS[1:])):
        (tmp_path / task).mkdir()
        (tmp_path / task / "model.xml").write_text(arm_mjcf())
        np.save(tmp_path / task / "rows.npy", rows)
    monkeypatch.chdir(tmp_path / "open")
    states = Selection([tmp_path], states_file="rows.npy").states
    assert [(s.scene, s.layout) for s in states] == [("open", 1), ("shut", 1), ("shut", 2)]


def test_demonstrations_start_in_the_order_of_their_numbers_with_the_closest_asset(demos):
    file, assets = demos
    states = Selection([file], assets=[assets]).states
    assert [(state.layout, state.demo) for state in states] == [(1, "demo_2"), (2, "demo_10")]
    world = load_world(states[1])
    assert list(world.start.qpos) == list(ROWS[2])
    assert np.abs(world.model.mesh_vert).max() < 0.1


def test_a_missing_mesh_asks_for_assets(demos):
    with pytest.raises(InputError, match=r"props/part.obj; give --assets DIR"):
        check_scene(demos[0], layout=1, robot="auto")


def test_fix_corrects_the_rows_as_a_run_does(arm, tmp_path):
    scene, robot, rows = arm
    flags, fixed = (scene, "--robot", robot, "--states"), tmp_path / "fixed.npy"
    np.save(rows, np.hstack([np.full((3, 1), 7), ROWS, np.full((3, 3), 8)]))
    done = census("fix", *flags, rows, "--write", fixed, "--json")
    assert [each["status"] for each in json.loads(done.stdout)["states"]] == [
        "clear",
        "fixed",
        "fixed",
    ]
    changed = np.load(fixed) != np.load(rows)
    assert list(changed.any(axis=1)) == [False, True, True]
    assert not changed[:, [0, 4, 5, 6]].any()
    after = run_census(scene, tmp_path / "after", states=fixed, robot=robot, jobs=1)
    assert {record["verdict"] for record in after} == {"clear"}
    done = census("run", *flags, rows, "--fix", "--jobs", 1, "--out", tmp_path / "run")
    assert "fixed/arm.npy" in done.stdout
    assert (np.load(tmp_path / "run/fixed/arm.npy") == np.load(fixed)).all()


def test_a_row_with_no_fix_is_left_and_named(arm, tmp_path):
    scene, robot, rows = arm
    np.save(rows, ROWS[:2])
    flags = (scene, "--robot", robot, "--states", rows)
    robot = write_yaml(robot, arm_manifest() | {"safety": {"self_collision_margin_m": 0.3}})
    done = census("run", *flags, "--fix", "--jobs", 1, "--out", tmp_path / "run")
    assert "Rows 0-1 (from 0) are as they were" in " ".join(done.stdout.split())
    assert (np.load(tmp_path / "run/fixed/arm.npy") == ROWS[:2]).all()


def test_fix_corrects_every_keyframe_of_a_model_whose_joints_have_no_names(arm, tmp_path):
    scene, fixed = arm[0], tmp_path / "fixed.xml"
    keys = '<key qpos="0.3 0.9 -1.2"/><key qpos="0.8 0.1 0"/>'
    text = arm_mjcf().replace("</keyframe>", f"{keys}</keyframe>")
    for joint in JOINTS:
        text = text.replace(f'<joint name="{joint}"', "<joint")
    scene.write_text(text)
    options = {"keyframe": "all", "robot": "auto", "jobs": 1}
    assert [r["verdict"] for r in run_census(scene, tmp_path / "a", **options)][1:] == ["stop"] * 2
    done = census("fix", scene, "--keyframe", "all", "--robot", "auto", "--write", fixed, "--json")
    assert done.returncode == 0, done.stderr
    assert [r["verdict"] for r in run_census(fixed, tmp_path / "b", **options)] == ["clear"] * 3
    model = mujoco.MjModel.from_xml_path(str(scene))
    mujoco.mj_resetDataKeyframe(model, data := mujoco.MjData(model), 1)
    exec(json.loads(done.stdout)["states"][1]["snippet"], {"model": model, "data": data})
    assert list(data.qpos) == list(mujoco.MjModel.from_xml_path(str(fixed)).key_qpos[1])


def test_a_fixed_demonstration_is_a_scene_of_its_own(arm, demos, tmp_path):
    flags = (demos[0], "--assets", demos[1], "--robot", arm[1], "--write", tmp_path / "fixed.xml")
    assert "pick one with --layouts" in census("fix", *flags).stderr
    assert census("fix", *flags, "--layouts", 2).returncode == 0
    assert check_scene(tmp_path / "fixed.xml", robot=arm[1])["verdict"] == "clear"
    assert list(starts(tmp_path / "fixed.xml")[0].qvel) == [0.1, 0.2, 0.3]


def test_audit_takes_each_rows_own_start(arm):
    scene, robot, rows = arm
    np.save(rows, [ROWS[0], [0.8, 0.1, 0]])
    done = census("audit", scene, "--robot", robot, "--states", rows, "--only", "settle", "--json")
    first, second = json.loads(done.stdout)["states"]
    assert (first["layout"], second["layout"]) == (1, 2)
    assert first["checks"] != second["checks"]


def test_a_cluster_gives_a_local_runs_records_of_a_derived_robot(arm, tmp_path):
    flags = (arm[0], "--states", "rows.npy", "--robot", "auto")
    census("run", *flags, "--jobs", 1, "--out", tmp_path / "local")
    with cluster(tmp_path, 1) as (address, _):
        census("run", *flags, "--scheduler", address, "--out", tmp_path / "far")
    records = read_records(tmp_path / "far")
    assert records == read_records(tmp_path / "local")
    assert [(r["status"], r["collision_model"]) for r in records] == [("ok", "derived")] * 3


@pytest.mark.parametrize(
    ("scene", "options", "count"),
    [
        ("libero", {"states": "init_qpos.npy", "layouts": "1,50"}, 8),
        ("metaworld", {"states": "states.npz"}, 9),
        ("demos/lift.hdf5", {}, 3),
    ],
)
def test_real_benchmarks_get_verdicts_as_they_are(shared, tmp_path, scene, options, count):
    records = run_census(shared / "scenes" / scene, tmp_path, robot="auto", jobs=1, **options)
    assert [record["status"] for record in records] == ["ok"] * count


@pytest.mark.parametrize(
    ("hand", "said"),
    [
        (ROD + '<body name="tool"><geom size="0.05" pos="0.4 0 0"/></body>', "tool"),
        (ROD.replace("0.3 0 0", "0.4 0 0"), "its hand stands"),
    ],
)
def test_a_scene_of_another_robot_than_the_derived_one_gets_no_verdict(tmp_path, hand, said):
    for name, rod in (("a", ROD), ("b", hand)):
        (tmp_path / f"{name}.xml").write_text(arm_mjcf({"elbow": -1.5}, rods=(ROD, ROD, rod)))
    first, second = run_census(tmp_path, tmp_path / "out", robot="auto", jobs=1)
    assert (first["verdict"], second["verdict"]) == ("clear", "unknown")
    assert "not the one that was derived" in second["reason"]
    assert said in second["reason"]


def test_a_mesh_is_never_taken_by_its_bare_name(demos):
    file, assets = demos
    (assets / "props/part.obj").unlink()
    with pytest.raises(InputError, match="not found under"):
        starts(file, assets=[assets])


def test_a_run_never_writes_over_its_own_states(arm, tmp_path):
    scene, robot, rows = arm
    (own := tmp_path / "out/fixed/arm.npy").parent.mkdir(parents=True)
    rows.rename(own)
    with pytest.raises(InputError, match="--fix would replace it"):
        run_census(scene, tmp_path / "out", states=own, robot=robot, fix=True, overwrite=True)
    assert (np.load(own) == ROWS).all()


def test_one_bad_row_does_not_cost_the_others_their_fixes(arm, tmp_path):
    scene, robot, rows = arm
    np.save(rows, [ROWS[2], [np.nan, 0, 0]])
    done = census("fix", scene, "--robot", robot, "--states", rows, "--write", tmp_path / "f.npy")
    assert done.returncode == 2
    assert "left as it was: arm row 1" in done.stderr
    assert (np.load(tmp_path / "f.npy")[0] != ROWS[2]).any()


def test_a_keyframe_that_is_named_as_anothers_number_hides_none(arm):
    keys = '<key qpos="1 0 0"/></keyframe>'
    arm[0].write_text(arm_mjcf().replace('"reset"', '"1"').replace("</keyframe>", keys))
    assert [start.qpos[0] for start in starts(arm[0], keyframe="all")] == [0, 1]


def test_a_damaged_header_is_refused(arm):
    scene, _, rows = arm
    rows.write_bytes(rows.read_bytes().replace(b"(3, 3)", b"(3, 3("))
    with pytest.raises(InputError, match="cannot be read as arrays"):
        starts(scene, states_file=rows)
