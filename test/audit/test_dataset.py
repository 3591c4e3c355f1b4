"""`--dataset`."""

import json
import math

import numpy as np
import pyarrow
import pytest
from pyarrow import parquet

from openral_census.audit.dataset.lerobot import read_dataset
from openral_census.base.errors import InputError
from support.commands import census
from support.planted import found, kinds, scene

TOLD = {"control_hz": 25}
RANGES = [(-0.5, 0.9), (-0.2, 0.6)]


def robot(start="0.3 0.1", camera='name="front" resolution="640 480"'):
    links = """<body><joint name="pan" range="-1 1"/><geom size="0.1"/>
      <body pos="0 0 1"><joint name="lift" range="-1 1"/><geom size="0.1"/></body></body>"""
    rest = f"""<actuator><position joint="pan"/><position joint="lift"/></actuator>
      <keyframe><key name="reset" qpos="{start}"/></keyframe>"""
    return scene(links + (f"<camera {camera}/>" if camera else ""), rest)


def write_dataset(
    folder,
    version="v3.0",
    *,
    names=("pan.pos", "lift.pos"),
    ranges=RANGES,
    scale=1,
    fps=25,
    actions=None,
):
    """Two episodes, which begin at (0.28, 0.1) and (0.32, 0.1) times the scale."""
    vector = {"dtype": "float32", "shape": [2], "names": names}
    picture = {"dtype": "video", "shape": [480, 640, 3], "names": ["height", "width", "channels"]}
    features = {"observation.state": vector, "action": vector, "observation.images.front": picture}
    (meta := folder / "meta").mkdir(parents=True)
    info = {"codebase_version": version, "fps": fps, "features": features}
    (meta / "info.json").write_text(json.dumps(info))
    least, greatest = (np.array(ranges) * scale).T.tolist()

    def statistics(least, greatest):
        state = {"min": least, "max": greatest}
        return {"observation.state": state, "action": actions or state}

    states = (np.array([(0.28, 0.1), (0.9, 0.6), (0.32, 0.1), (-0.5, -0.2)]) * scale).tolist()
    frames = pyarrow.table({"observation.state": states, "frame_index": [0, 1, 0, 1]})
    (data := folder / "data" / "chunk-000").mkdir(parents=True)
    if version == "v3.0":
        (meta / "stats.json").write_text(json.dumps(statistics(least, greatest)))
        parquet.write_table(frames, data / "file-000.parquet")
        return folder
    halves = (statistics(least, [0, 0]), statistics([0, 0], greatest))
    lines = (json.dumps({"episode_index": n, "stats": half}) for n, half in enumerate(halves))
    (meta / "episodes_stats.jsonl").write_text("\n".join(lines) + "\n")
    for episode in (0, 1):
        parquet.write_table(frames.slice(2 * episode, 2), data / f"episode_00000{episode}.parquet")
    return folder


@pytest.fixture
def compare(audit, tmp_path_factory):
    def run(mjcf=None, told=TOLD, breaks=False, **dataset):
        read = read_dataset(write_dataset(tmp_path_factory.mktemp("dataset"), **dataset))
        limits = {"dataset": told}
        return audit("dataset", mjcf or robot(), dataset=read, limits=limits, breaks=breaks)

    return run


def untold(result):
    return {row["aspect"] for row in result.tables["comparisons"] if row["verdict"] == "untold"}


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_a_scene_that_agrees_passes_and_each_range_is_judged(compare, version):
    assert compare(version=version).passed is True
    beyond = found(compare(version=version, ranges=[(-1.2, 0.9), (-0.2, 0.6)]), "data_range")
    assert (beyond.value, beyond.at_fault) == (pytest.approx(0.2), ("pan",))
    unlike = compare(robot("0.5 0.1"), version=version)
    assert (kinds(unlike), unlike.findings[0].value) == ({"first_frames"}, pytest.approx(0.18))
    assert found(compare(robot("0.3 0.7"), version=version), "start_range").value == pytest.approx(
        0.1
    )


def test_cameras_by_name_number_and_shape(compare):
    assert kinds(compare(robot(camera=""))) == {"camera_count", "camera_name"}
    top = robot(camera='name="top" resolution="640 480"')
    assert found(compare(top), "camera_name").at_fault == ("front",)
    assert compare(top, TOLD | {"cameras": {"front": "top"}}).passed is True
    assert "valid: top" in compare(top, {"cameras": {"front": "side"}}, breaks=True).error
    upright = compare(robot(camera='name="front" resolution="480 640"'))
    assert found(upright, "camera_shape").message == "front is 480x640, and the policy saw 640x480"


def test_joints_by_name_number_and_order(compare):
    assert found(compare(names=["pan", "tilt"]), "joint_name").at_fault == ("tilt",)
    assert compare(told=TOLD | {"joints": {"tilt": "lift"}}, names=["pan", "tilt"]).passed is True
    assert compare(names={"motors": ["main_pan", "main_lift"]}).passed is True
    assert found(compare(names=["lift", "pan"]), "joint_order").at_fault == ("lift", "pan")
    assert "joint_count" in kinds(compare(robot().replace('<position joint="lift"/>', "")))


def test_units(compare):
    degrees = {"scale": 180 / math.pi, "ranges": [(-0.5, 2), (-0.2, 0.6)]}
    wide = robot().replace("-1 1", "-2 2")
    assert "is degrees, and" in found(compare(wide, **degrees), "unit").message
    assert compare(wide, TOLD | {"unit": "degrees"}, **degrees).passed is True

    clipped = {"scale": 100, "ranges": [(-0.5, 1), (-0.2, 0.6)]}
    assert "is normalised, and" in found(compare(**clipped), "unit").message
    converted = compare(told=TOLD | {"unit": "normalised"}, **clipped)
    assert (converted.passed, untold(converted)) == (
        None,
        {f"{what} of {joint}" for what in ("range", "action") for joint in ("pan", "lift")},
    )

    told = TOLD | {"unit": "degrees"}
    assert {"unit", "start of pan"} <= untold(compare(told=told, scale=180 / math.pi))
    assert compare(told=told | {"recorded_unit": "degrees"}, scale=180 / math.pi).passed is True


def test_the_actions_own_unit_and_range(compare):
    def up_to(size, **others):
        return compare(actions={"min": [-0.5, -0.2], "max": [size, 0.6]}, **others)

    assert up_to(1).passed is True
    assert found(up_to(3), "action_range").value == pytest.approx(2)
    assert kinds(up_to(57)) == {"action_unit"}
    degrees = TOLD | {"unit": "degrees", "recorded_unit": "degrees"}
    assert kinds(up_to(1, scale=180 / math.pi, told=degrees)) == {"action_unit"}


def test_two_entries_for_one_joint(compare):
    result = compare(names=["pan", "main_pan"])
    assert {f.at_fault for f in result.findings if f.kind == "joint_name"} == {("pan",)}
    assert compare(names=["pan", "main_lift"]).passed is True


def test_a_servos_control_range_and_gear(compare):
    def with_pan(actuator):
        return compare(robot().replace('position joint="pan"', f'{actuator} joint="pan"'))

    assert with_pan('position ctrlrange="-1 1"').passed is True
    narrow = with_pan('position ctrlrange="-0.5 0.5"')
    assert kinds(narrow) == {"data_range", "action_range"}
    assert found(narrow, "data_range").value == pytest.approx(0.4)
    assert found(with_pan('position gear="-1"'), "servo_scale").value == pytest.approx(1.8)
    assert untold(with_pan("motor")) == {"action of pan"}


def test_the_control_rate(compare):
    assert found(compare(told={"control_hz": 20}), "control_rate").threshold == 25
    uneven = found(compare(told={"control_hz": 30}, fps=30), "timestep")
    assert uneven.value == pytest.approx(1 / (17 * 0.002))


def test_what_is_untold_is_not_passed(compare, tmp_path):
    for result, aspect in (
        (compare(told={}), "control rate"),
        (compare(robot(camera='name="front"')), "shape of front"),
        (compare(names=None), "state names and order"),
    ):
        assert result.passed is None
        assert aspect in untold(result)
    (tmp_path / "scene.xml").write_text(robot())
    (tmp_path / "told.yaml").write_text("dataset: {control_hz: 25}")
    flags = (
        "audit",
        tmp_path / "scene.xml",
        "--only",
        "dataset",
        "--dataset",
        write_dataset(tmp_path),
    )
    assert census(*flags).returncode == 2
    assert census(*flags, "--settings", tmp_path / "told.yaml").returncode == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("meta/info.json", b'"fps": 25', b'"fps": 0', "fps: should be greater than 0"),
        ("meta/info.json", b"v2.1", b"v1.6", "codebase_version"),
        ("meta/info.json", b"[2]", b"[3]", "do not have its 3 entries"),
        ("meta/episodes_stats.jsonl", b"0.9", b"NaN", "line 2: .* finite"),
        (
            "data/chunk-000/episode_000001.parquet",
            b"PAR1",
            b"text",
            "000001.parquet: holds no frames",
        ),
    ],
)
def test_a_broken_dataset_is_refused(tmp_path, file, old, new, message):
    broken = write_dataset(tmp_path, "v2.1") / file
    broken.write_bytes(broken.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)
    with pytest.raises(InputError, match="top folder"):
        read_dataset(tmp_path / "meta")


def test_a_camera_is_not_lost_to_an_odd_type_or_channels_first(tmp_path):
    file = write_dataset(tmp_path) / "meta/info.json"
    file.write_text(
        file.read_text().replace("video", "uint8").replace("480, 640, 3", "3, 480, 640")
    )
    assert read_dataset(tmp_path).cameras == {"front": (640, 480)}


def test_the_real_datasets(shared):
    def compared(name):
        flags = ("--only", "dataset", "--dataset", shared / "scenes/lerobot" / name, "--json")
        done = census("audit", shared / "scenes/so101_menagerie/scene.xml", *flags)
        result = json.loads(done.stdout)["states"][0]["checks"]["dataset"]
        return {row["aspect"]: row for row in result["tables"]["comparisons"]}

    tiger, aws = compared("tiger_v30"), compared("aws_v21")
    assert (tiger["unit"]["dataset"], tiger["state names"]["verdict"]) == ("normalised", "agrees")
    differing = {aspect for aspect, row in tiger.items() if row["verdict"] == "differs"}
    starts = {"start of shoulder_lift", "start of wrist_roll"}
    assert differing == {"camera top_phone", "timestep", "unit", *starts}
    assert {aws[aspect]["verdict"] for aspect in ("unit", *starts)} == {"untold"}
