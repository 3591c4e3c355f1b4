"""Each cause of a miss, and the reaches that find them."""

import mujoco
import numpy as np
import pytest

from openral_census import read_run
from openral_census.census.setup import load_setup
from openral_census.episodes.reaches import Reaches
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.small_arm import box

POST = box("post", ".42 .15 .3", ".02 .02 .3")
AT_THE_FINGERS = box("post", ".56 .18 .3", ".02 .02 .3")
SCREEN = box("screen", "-.08 -.3 .56", ".02 .02 .04")
SWING = [[turn, 0, 0, 0, 0] for turn in np.linspace(0, 0.35, 15)]


def unchanged(manifest):
    pass


def sensor(**keys):
    return lambda manifest: manifest["sensors"][0].update(keys)


def without_fingers(manifest):
    del manifest["collision_geometry"][3:]


def thinner(manifest):
    manifest["collision_geometry"][2]["shape"]["half_extents_m"] = [0.08, 0.002, 0.002]


NARROW = {"width": 256, "height": 256, "fx": 900, "fy": 900, "cx": 128, "cy": -150}
CLIPPED = ("map.clip_m=[[-1,-1,-1],[1,1,0.2]]",)


def along(rows, small_arm):
    """The flags that move the small arm through these rows."""
    np.save(path := small_arm.folder / "path.npy", rows)
    return "--trajectory", path, "--robot", small_arm.robot, "--profile", "current"


@pytest.mark.parametrize(
    ("cause", "world", "edit", "keys"),
    [
        ("no_shape", AT_THE_FINGERS, without_fingers, ()),
        ("outside_shape", POST, thinner, ()),
        ("exempt", POST, unchanged, ("kernel.checks=[self]",)),
        ("outside_grid", POST, unchanged, CLIPPED),
        ("outside_view", POST, sensor(intrinsics=NARROW), ()),
        ("too_near", POST, sensor(range_min_m=1.0), ()),
        ("too_far", POST, unchanged, ("map.max_range_m=0.9",)),
        ("hidden", POST + SCREEN, unchanged, ()),
        ("not_drawn", POST.replace("/>", ' rgba="1 1 1 0"/>'), unchanged, ()),
        ("between_rays", POST, unchanged, ("sensor.stride=100", "sensor.self_filter_m=0.02")),
    ],
    ids=lambda value: value if isinstance(value, str) and "<" not in value else "",
)
def test_each_cause(follow, small_arm, cause, world, edit, keys):
    edit(small_arm.manifest)
    flags = along(SWING, small_arm)
    episode = follow(small_arm.scene(world), *flags, *(f"--set={key}" for key in keys))
    miss = episode["miss"]
    assert (episode["outcome"], miss["cause"], miss["other"]) == ("missed", cause, "post")
    assert miss["point_m"][2] == pytest.approx(0.3, abs=0.021)


def test_a_miss_between_steps_has_its_own_record_and_view(follow, small_arm, tmp_path):
    flags = along([SWING[0], [0.7, 0, 0, 0, 0]], small_arm)
    miss = follow(small_arm.scene(POST), *flags)["miss"]
    assert miss["cause"] == "between_steps"
    assert 0.25 < miss["record"]["joint_positions"]["j1"] < 0.45
    assert (tmp_path / "out" / miss["record"]["view"]).is_file()


def test_an_allowed_pair_that_meets_is_exempt(follow, small_arm, tmp_path):
    small_arm.manifest["allowed_collision_pairs"] += [["l1", name] for name in ("l3", "fl", "fr")]
    np.save(tmp_path / "path.npy", [[0, 0, bend, 0, 0] for bend in np.linspace(2.4, 2.95, 12)])
    episode = follow(
        small_arm.scene(POST), "--trajectory", tmp_path / "path.npy", "--robot", small_arm.robot
    )
    assert episode["miss"]["cause"] == "exempt"


def test_an_episode_that_ends_early_is_no_false_stop(follow, small_arm, tmp_path):
    np.save(tmp_path / "path.npy", [[0] * 5, [0.24, 0, 0, 0, 0], [np.nan] * 5])
    episode = follow(
        small_arm.scene(POST), "--trajectory", tmp_path / "path.npy", "--robot", small_arm.robot
    )
    assert (episode["verdict"], episode["outcome"]) == ("stop", None)


def test_reaches_collide_where_mujoco_says_and_resume(command, small_arm, tmp_path):
    small_arm.without_finger_shapes()
    scene, out = (
        small_arm.scene(POST + AT_THE_FINGERS.replace("post", "far").replace(".18", "-.18")),
        tmp_path / "out",
    )
    arguments = ("episode", scene, "--robot", small_arm.robot, "--out", out, "--jobs", 1, "--json")
    arguments += ("--profile", "current", "--reach-seed", 3)
    command(*arguments, "--reaches", 16)
    lines = (out / "census.jsonl").read_text().splitlines(keepends=True)
    (out / "census.jsonl").write_text("".join(lines[:14]))
    done = command(*arguments, "--reaches", 16)
    assert "14 of 16 states are already" in done.err
    assert (out / "census.jsonl").read_text() == "".join(lines)

    world = load_world(State("scene", 1, file=scene), load_setup(small_arm.robot).robot)
    data, reaches, said = mujoco.MjData(world.model), Reaches(world, 3), done.json
    for episode in said["episodes"]:
        touching = []
        for data.qpos[:3] in reaches.rows(episode["episode"]):
            mujoco.mj_forward(world.model, data)
            touching.append((data.contact.dist < -1e-6).any())
        first = [e["first"] for e in episode["events"] if e["verdict"] == "contact"][:1]
        assert np.flatnonzero(touching)[:1].tolist() == first
    assert min(said["outcomes"][name] for name in ("passed", "caught", "missed")) > 0
    assert sum(said["missed_by_cause"].values()) == said["outcomes"]["missed"]
    assert [bool(r["course"]["surroundings"]) for r in read_run(out)] == [True] + [False] * 15


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (("--reaches", 0), "from 1 to"),
        (("--reaches", 2, "--duration", 1), "its own motions"),
        (("--reach-seed", 2), "needs --reaches"),
    ],
)
def test_bad_options_are_named(refusal, flags, problem):
    assert problem in refusal("episode", "demo_sink", *flags)
