"""Every stop and contact of an episode, at its steps and between them."""

import sys
from pathlib import Path

import pytest

from openral_census.base import progress
from openral_census.census.setup import load_setup
from openral_census.episodes.options import EpisodeOptions
from openral_census.episodes.summary import run_episode
from openral_census.scenes.state import State
from support.commands import census
from support.data import require
from support.gantry import OPEN, manifest, row, write_gantry
from support.rig import write_yaml

POST = '<body name="post"><geom type="box" pos="0.3 0 0.2" size="0.002 0.2 0.19" rgba="1 1 1 0"/></body>'
AWAY = (-0.4, 0.03)


@pytest.fixture
def cases(shared):
    return shared / "faults/verdicts"


@pytest.fixture
def pick_place(shared, follow):
    assets = next(Path(sys.prefix, "robosuite").glob("lib/*/site-packages/robosuite/models"), None)
    require(assets, "the robosuite environment: run scripts/test")
    folder = shared / "faults/robosuite"
    given = ("--robot", folder / "panda_arm_only.yaml", "--profile", "current")
    return lambda rows: follow(
        folder / "pickplace.xml",
        "--trajectory",
        folder / rows,
        *given,
        "--assets",
        assets / "assets",
    )


def spans(episode, *keys):
    return [tuple(e[key] for key in ("first", "last", "verdict", *keys)) for e in episode["events"]]


@pytest.mark.parametrize(
    ("scene", "options", "steps", "depth_m"),
    [
        (
            "../../robocasa/states/sink_L26.xml.gz",
            "--trajectory hand_in_counter.npy",
            (1, 1),
            0.0195,
        ),
        ("hand_in_crate.xml", "--trajectory crate_still.npy --robot auto", (0, 1), 0.048),
        (
            "carry_in_own_base.xml",
            "--trajectory still.npy --carry cup --robot arm.yaml",
            (0, 2),
            0.03,
        ),
        ("thin_post.xml", "--trajectory jump.npy --robot arm.yaml", (1, 1), 0.025),
    ],
)
def test_a_collision_that_the_kernel_misses(follow, cases, scene, options, steps, depth_m):
    given = (cases / word if "." in word else word for word in options.split())
    episode = follow(cases / scene, *given)
    assert (episode["verdict"], episode["outcome"]) == ("contact", "missed")
    assert spans(episode, "between_steps") == [(*steps, "contact", scene == "thin_post.xml")]
    assert episode["events"][0]["depth_m"] == pytest.approx(depth_m, abs=5e-5)


def test_physics_gives_the_verdict_of_check_whatever_the_actuators(follow, shared, cases):
    near = follow(
        cases / "unseen_near.xml", "--robot", shared / "cases/rig.yaml", "--duration", 0.2
    )
    pid = follow(shared / "faults/inputs/pid/scene.xml", "--robot", "auto", "--duration", 0.2)
    assert (near["verdict"], pid["verdict"], pid["outcome"]) == ("marginal", "clear", "passed")


def test_a_can_stops_on_its_own_leftover_cells_and_then_rams_the_bin(pick_place, tmp_path):
    episode = pick_place("pickplace_hits_wall.npy")
    assert spans(episode, "body", "cause")[:3] == [
        (53, 61, "stop", "Can_main", "payload_leftover"),
        (96, 157, "stop", "bin1", "contact"),
        (96, 157, "contact", "bin1", "contact"),
    ]
    assert episode["events"][2]["depth_m"] == pytest.approx(0.0084, abs=5e-5)
    contacts = (tmp_path / "out/report.md").read_text().partition("## Contacts")[2]
    assert "| 96-157 | contact | attached:Can_main | bin1 | n/a | 8.39 |" in contacts
    assert census("report", tmp_path / "out", "--fail-on", "contact").returncode == 1


@pytest.mark.parametrize(
    ("xs", "outcome"),
    [((0.0, 0.1), "passed"), ((0.0, 0.282), "false_stop"), ((0.0, 0.282, 0.3), "caught")],
)
def test_the_outcome_says_whether_the_kernel_was_right(follow, tmp_path, xs, outcome):
    rows = [row(x, 0.1) for x in xs]
    assert follow(*write_gantry(tmp_path, rows))["outcome"] == outcome


def test_what_is_carried_is_followed_between_steps_with_the_hand(follow, tmp_path):
    bar = '<body name="bar"><geom type="box" pos="0.3 0 0.085" size="0.002 0.2 0.002" rgba="1 1 1 0"/></body>'
    episode = follow(*write_gantry(tmp_path, [row(0.1, 0.1), row(0.5, 0.1)], bar))
    assert spans(episode, "link", "between_steps") == [(1, 1, "contact", "attached:cube", True)]


@pytest.mark.parametrize(("over_m", "outcome"), [(0.0005, "passed"), (-0.0015, "missed")])
def test_a_long_slide_just_over_a_thing_is_no_collision(follow, tmp_path, over_m, outcome):
    """The jaws reach 5 mm below the carriage's z, and the post's top is at 0.39."""
    rows = [row(x, 0.395 + over_m, OPEN, AWAY) for x in (0.0, 0.55)]
    assert follow(*write_gantry(tmp_path, rows, POST))["outcome"] == outcome


def test_fingers_stop_on_their_target_only_without_the_grasp_exemption(follow, tmp_path):
    down = [row(0, z, OPEN, (0, 0.03)) for z in (0.2, 0.1, 0.05)]
    given = write_gantry(tmp_path, [*down, row(0, 0.05, 0.001, (0, 0.03))])
    robot = manifest()
    for name, side in (("left", 1), ("right", -1)):
        joint = {
            "name": name,
            "joint_type": "prismatic",
            "role": "gripper",
            "axis_xyz": [0, side, 0],
        }
        robot["joints"].append(joint | {"parent_link": "carriage", "child_link": name})
        box = {"shape": "box", "half_extents_m": [0.01, 0.005, 0.015]}
        at = [0, 0.025 * side, 0.01, 0, 0, 0]
        robot["collision_geometry"].append({"link_name": name, "shape": box, "origin_xyz_rpy": at})
    write_yaml(tmp_path / "gantry.yaml", robot)
    assert spans(follow(*given), "body") == [(3, 3, "stop", "cube")] * 2
    assert follow(*given, "--set", "kernel.grasp_links=[left, right]")["outcome"] == "passed"


def test_long_work_shows_its_progress_in_a_file(tmp_path, monkeypatch, command, capsys):
    monkeypatch.setattr(progress, "EVERY_S", 0.0)
    scene, *_, robot, _, profile = given = write_gantry(tmp_path, [row(0, 0.1)] * 2)
    assert "states: 1 of 1 done in" in command("episode", *given, "--out", tmp_path / "out").err
    options = EpisodeOptions(trajectory=tmp_path / "path.npy")
    run_episode(State("gantry", 1, file=scene), load_setup(robot, profile), options)
    assert "gantry layout 1: 2 steps in" in capsys.readouterr().err
