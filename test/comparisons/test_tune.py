"""Settings, compared by both of their errors."""

import re

import pytest
import yaml

from openral_census.census.setup import load_setup
from openral_census.comparisons.motions import find_motions
from openral_census.comparisons.proposal import why_not_deployable, write_proposal
from openral_census.comparisons.settings import Setting, Variants
from openral_census.comparisons.stopping import (
    exact_stops,
    has_a_still_map,
    stops_in_a_batch,
    stops_step_by_step,
)
from openral_census.comparisons.tally import OUTCOMES, Tally, unbeaten
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.small_arm import box

CURRENT = ("--profile", "current", "--jobs", 1)
MOVED = {"shapes.parts": True, "camera.fov_deg": 90, "camera.position_m": [-0.5, 0, 0.7]}


@pytest.fixture
def kitchens(small_arm):
    """Posts that only the fingers reach, which have no shapes."""
    small_arm.without_finger_shapes()
    worlds = [
        box("a", f".55 {y} .3", ".02 .02 .3") + box("b", f".5 {-y - 0.1} .3", ".02 .02 .3")
        for y in (0.16, 0.2, 0.18)
    ]
    return [small_arm.scene(world, f"kitchen{n}") for n, world in enumerate(worlds)]


def test_a_batch_gives_the_outcomes_of_following_each_step_in_a_real_kitchen(shared):
    state, setup = Selection([shared / "robocasa/states/fridge_L47.xml.gz"]).one, load_setup()
    world, motions = load_world(state, setup.robot), find_motions(setup, 0, 10, state)
    found = []
    for each in (setup, Variants(setup, [state]).setup_for(MOVED)):
        found.append(stops_in_a_batch(world.at(), each, motions))
        assert found[-1] == stops_step_by_step(world, each, motions)
    before, after = (Tally.of(each.outcomes) for each in found)
    assert before.colliding == after.colliding
    assert before.missed > after.missed


def test_a_robot_that_hides_things_is_followed_step_by_step(small_arm):
    """At the start the arm hides a stud, which the camera sees once the arm has moved."""
    state = Selection([small_arm.scene(box("stud", ".5 .07 .25", ".01 .01 .01"))]).one
    hal = {"sensor.sees_through_robot": False}
    clear, opaque = (load_setup(small_arm.robot, overrides=keys) for keys in ({}, hal))
    world, motions = load_world(state, clear.robot), find_motions(clear, 0, 12, state)
    assert [has_a_still_map(world, each, motions) for each in (clear, opaque)] == [True, False]
    assert exact_stops(world, opaque, motions) == stops_step_by_step(world, opaque, motions)


def test_no_verdict_is_never_a_pass(small_arm):
    state = Selection([small_arm.scene("")]).one
    blind = load_setup(small_arm.robot, overrides={"map.max_range_m": 0.1})
    world, motions = load_world(state, blind.robot), find_motions(blind, 0, 8, state)
    stops = stops_in_a_batch(world.at(), blind, motions)
    assert stops == stops_step_by_step(world, blind, motions)
    assert set(stops.outcomes) == {None, "missed"}
    assert unbeaten({"blind": Tally.of([None]), "seeing": Tally.of(["passed"])}) == ["seeing"]


def test_what_it_writes_gives_the_figures_that_it_reports(command, small_arm, kitchens, tmp_path):
    small_arm.manifest["sensors"][0]["static_transform_calibrated"] = True
    flags = ("--reaches", 20, "--jobs", 1, "--json")
    tried = ["shapes.parts=true", "camera.position_m=[-0.3,0,0.8]", "map.resolution_m=0.01,0.05"]
    arguments = ("tune", *kitchens, "--robot", small_arm.robot, "--profile", "current", *flags)
    tuned = command(
        *arguments,
        *(f"--try={each}" for each in tried),
        "--false-stops",
        0.5,
        "--write",
        tmp_path / "new",
    ).json
    held = tuned["held_out"]
    assert (held["states"], len(tuned["searched"])) == (["kitchen2"], 2)
    assert held["choice"]["missed"] < held["as_given"]["missed"]
    assert [sum(each[name] for name in OUTCOMES) for each in tuned["settings"]] == [60] * 3
    advice = " ".join(tuned["openral"])
    assert "OPENRAL_OCTOMAP_RESOLUTION_M=0.01" in advice
    assert 'pos="-0.3 0 0.8"' in advice

    files = ("--robot", tmp_path / "new/robot.yaml", "--profile", tmp_path / "new/profile.yaml")
    again = command("episode", kitchens[2], *files, *flags, "--out", tmp_path / "out").json
    assert again["outcomes"] == {name: held["choice"][name] for name in OUTCOMES}
    written = yaml.safe_load((tmp_path / "new/robot.yaml").read_text())
    assert [entry["link_name"] for entry in written["collision_geometry"]][3:] == ["l3", "l3"]
    assert (
        written["sensors"][0]["rate_hz"],
        written["sensors"][0]["static_transform_calibrated"],
    ) == (5.0, False)

    # With the advised camera in the scene, it sees the same, and another pose is still another.
    element = re.search("<camera .*?/>", advice)[0]
    kitchens[2].write_text(
        kitchens[2].read_text().replace('<geom name="foot"', element + '<geom name="foot"')
    )
    buried = ("--try", "camera.position_m=[0.3,0,-3]")
    advised, blind = command("tune", kitchens[2], *files, *flags, *buried).json["settings"]
    assert advised["missed"] == held["choice"]["missed"] < blind["missed"]


def test_the_search_gives_the_fingers_shapes(command, small_arm, kitchens):
    done = command(
        "tune",
        kitchens[0],
        "--robot",
        small_arm.robot,
        *CURRENT,
        "--reaches",
        25,
        "--false-stops",
        0.3,
    )
    assert done.out.startswith("Choice: shapes.parts=true")
    assert "judged only on other motions" in done.out


def test_what_openral_cannot_be_set_to_is_compared_but_never_chosen(command, small_arm, kitchens):
    flags = ("--try", "shapes.parts=true", "--try", "sensor.stride=2", "--reaches", 10, "--json")
    tuned = command("tune", *kitchens[:2], "--robot", small_arm.robot, *CURRENT, *flags).json
    given, denser = tuned["settings"]
    assert denser["missed"] < given["missed"]
    assert tuned["choice"]["changes"] == {}
    assert "no setting for sensor.stride" in tuned["notes"][-1]


def test_an_episodes_alternatives_give_both_errors(command, small_arm, kitchens, shared, tmp_path):
    flags = ("--reaches", 10, "--try-robot", shared / "faults/verdicts/arm.yaml", "--json")
    done = command(
        "episode",
        kitchens[0],
        "--robot",
        small_arm.robot,
        *CURRENT,
        *flags,
        "--out",
        tmp_path / "out",
    )
    given, with_fingers = done.json["settings"]
    assert given["missed"] + given["caught"] == with_fingers["missed"] + with_fingers["caught"]
    assert given["missed"] > with_fingers["missed"]


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (("--try", "map.resolution_m"), "expected KEY=V,V"),
        (("--try", "camera.fov=90"), "fov"),
        (("--try", "camera.fov_deg=200"), "less than 180"),
        (("--try", "shapes.parts=maybe"), "shapes.parts"),
        (("--false-stops", 4), "from 0 to 1"),
    ],
)
def test_bad_options_are_named(refusal, small_arm, kitchens, flags, problem):
    assert problem in refusal("tune", *kitchens, "--robot", small_arm.robot, *CURRENT, *flags)


def test_it_replaces_no_file_unasked(refusal, small_arm, kitchens, tmp_path):
    (tmp_path / "profile.yaml").write_text("mine")
    assert "--overwrite" in refusal(
        "tune", *kitchens, "--robot", small_arm.robot, "--write", tmp_path
    )


def test_another_robot_is_tried_on_the_runs_own_motions(command, small_arm, kitchens, tmp_path):
    own = small_arm.robot.rename(tmp_path / "own.yaml")
    small_arm.manifest["joints"][0]["position_limits"] = [-0.1, 3.0]
    flags = ("--reaches", 10, "--try-robot", small_arm.robot, "--json", "--out", tmp_path / "out")
    given, limited = command("episode", kitchens[0], "--robot", own, *CURRENT, *flags).json[
        "settings"
    ]
    assert [limited[name] for name in OUTCOMES] == [given[name] for name in OUTCOMES]


def test_a_choice_that_fails_on_the_kitchen_held_out_is_withdrawn(command, small_arm, kitchens):
    tight = small_arm.scene(box("a", ".42 .06 .3", ".02 .01 .3"), "tight")
    flags = ("--try", "kernel.margin_m=0.04", "--false-stops", 1, "--reaches", 20, "--json")
    tuned = command("tune", kitchens[0], tight, "--robot", small_arm.robot, *CURRENT, *flags).json
    assert (tuned["choice"]["changes"], tuned["openral"]) == ({}, [])
    assert "is withdrawn" in tuned["notes"][-1]


def test_the_files_load_wherever_they_are_written(small_arm, kitchens, tmp_path):
    del small_arm.manifest["sensors"]
    small_arm.manifest["assets"] = {"mjcf": "file:kitchen0.xml"}
    setup = load_setup(small_arm.robot, overrides={"sensor.camera": "eye"})
    setting = Setting("", Variants(setup, Selection(kitchens).states), {"camera.fov_deg": 100})
    assert why_not_deployable(setting) is None
    write_proposal(tmp_path / "new", setting, overwrite=False)
    written = load_setup(tmp_path / "new/robot.yaml", tmp_path / "new/profile.yaml")
    assert (written.robot.model_source, written.sensor.lens) == ("mjcf", setting.setup.sensor.lens)


def test_another_bridge_gets_a_grid_round_the_robot():
    bridge = load_setup(overrides={"bridge.rule": "overlap"}).profile.bridge
    assert (bridge.size, bridge.origin_m[0]) == ((139,) * 3, pytest.approx(-1.036, abs=0.01))
