"""The first lines of `check`: what the kernel does, whether rightly, why, and what to do next."""

import shlex

import pytest

from support.commands import census
from support.in_process import command  # noqa: F401
from support.rig import BACKDROP, TORUS, wall, write_rig
from support.small_arm import box


@pytest.fixture
def lead(command):  # noqa: F811
    def run(*arguments):
        done = command("check", *arguments)
        lines = done.out.split("\n\n")[0].splitlines()
        said = dict(line.split(": ", 1) for line in lines if not line.startswith(" "))
        return said | {"commands": [line.strip() for line in lines if line.startswith(" ")]}

    return run


@pytest.fixture
def rig_lead(lead, tmp_path):
    def run(world, *flags, **options):
        scene, robot = write_rig(tmp_path, world, **options)
        return lead(scene, "--robot", robot, *flags)

    return run


def test_a_false_stop_names_its_gap_and_its_cause(rig_lead):
    said = rig_lead(wall(0.01))
    assert list(said)[:5] == ["verdict", "kernel", "truth", "why", "next"]
    assert "head overlaps an occupied cell by 1.00 mm" in said["kernel"]
    assert "false stop. head is really 10.00 mm from wall" in said["truth"]
    assert "quantisation" in said["why"]


def test_a_stop_on_a_contact_is_right(rig_lead):
    said = rig_lead(wall(-0.005))
    assert said["truth"].endswith("head touches wall, 5.00 mm deep. The stop is right.")


def test_a_clear_state_gives_a_bound_as_a_bound_and_a_distance_as_a_distance(rig_lead):
    said = rig_lead(wall(0.2))
    assert "at least 199.00 mm" in said["kernel"]
    assert (
        said["truth"]
        == "The robot touches nothing. The nearest rigid body is wall, 200.00 mm from head."
    )


def test_a_state_without_a_map_is_not_said_to_pass(rig_lead):
    said = rig_lead("")
    assert said["kernel"] == "What it does is not known."
    assert "the live map is empty" in said["why"]
    assert "next" not in said


def test_a_marginal_state_says_which_map_would_stop_it(rig_lead):
    said = rig_lead(wall(0.01, 'rgba="0 0 0 0"') + BACKDROP)
    assert said["verdict"] == "marginal"
    assert "would refuse the ideal grid" in said["why"]


def test_a_gap_that_cannot_be_proved_is_no_false_stop(rig_lead):
    ring = (
        '<geom name="ring" type="sdf" mesh="torus" pos="0 0 0.5"><plugin instance="torus"/></geom>'
    )
    said = rig_lead(wall(0.01) + ring, extra=TORUS)
    assert said["verdict"] == "stop"
    assert "false stop" not in said["truth"]
    assert "touches nothing" not in said["truth"]


def test_a_miss_names_the_parts_that_have_no_shape(lead, small_arm):
    small_arm.without_finger_shapes()
    scene = small_arm.scene(box("crate", "0.64 0 0.3", "0.05 0.1 0.1"))
    said = lead(scene, "--robot", small_arm.robot, "--profile", "current")
    assert said["verdict"] == "contact"
    assert said["truth"].endswith("The kernel misses this collision.")
    assert said["why"] == "The kernel has no shape for fl or fr."


def test_a_stop_that_has_nothing_to_do_with_the_contact_is_right_by_chance(lead, small_arm):
    small_arm.without_finger_shapes()
    scene = small_arm.scene(box("crate", "0.64 0 0.3", "0.05 0.1 0.1"))
    wide = ("--profile", "current", "--set", "kernel.margin_m=0.2")
    said = lead(scene, "--robot", small_arm.robot, *wide)
    assert "right to stop, but by chance" in said["truth"]
    assert "is within its margin of 200.00 mm" in said["kernel"]


def test_a_map_alone_proves_no_truth(lead, shared):
    folder = shared / "faults/verdicts"
    said = lead("--map", folder / "arm.bt", "--robot", folder / "arm.yaml", "--joints", "0,0,0,0,0")
    assert said["truth"].startswith("Not checked")


def test_the_next_command_runs_as_it_is_printed(lead, tmp_path):
    flags = ("--layouts", "1", "--set", "kernel.margin_m=0.001")
    (line,) = lead("demo_fridge", *flags)["commands"]
    program, *words = shlex.split(line)
    assert (program, words[:2]) == ("openral-census", ["fix", "demo_fridge"])
    assert "kernel.margin_m=0.001" in words
    assert census(*words, cwd=tmp_path).returncode == 0


def test_a_derived_robots_choices_wait_for_details(command, tmp_path, small_arm):  # noqa: F811
    arguments = (
        "check",
        small_arm.scene(box("crate", "0.9 0 0.3", "0.1 0.1 0.1")),
        "--robot",
        "auto",
    )
    brief, full = command(*arguments), command(*arguments, "--details")
    assert len((brief.out + brief.err).splitlines()) <= 12
    assert "\nrobot: " in brief.out
    assert "arm joints" in full.err


def test_an_overlaps_row_names_what_it_overlaps(command, tmp_path):  # noqa: F811
    """The link is deep in the fog, so its nearest sample is on the plate."""
    fog = '<body name="fog"><geom type="box" pos="0 0 0.5" size="0.3 0.3 0.3"/></body>'
    scene, robot = write_rig(tmp_path, wall(0.01) + fog)
    rows = command("check", scene, "--robot", robot, "--details").out.splitlines()
    (row,) = (line.split() for line in rows if " overlap " in line)
    assert row[2:] == ["overlap", "fog", "(sampled:", "wall)"]


def test_a_stop_by_the_margin_alone_is_not_blamed_on_the_shapes(rig_lead):
    said = rig_lead(wall(0.015), "--set", "kernel.margin_m=0.02")
    assert said["why"].startswith("The true gap is within the kernel's margin")
    assert "shapes" not in said["or"]


def test_without_a_scene_a_self_stop_is_not_blamed_on_the_shapes(lead, shared):
    folder = shared / "faults/verdicts"
    robot = ("--robot", folder / "arm_no_pairs.yaml")
    said = lead("--map", folder / "arm.bt", *robot, "--joints", "0,0,2.95,0,0")
    assert said["why"] == "The manifest does not allow this pair to meet (cause: self_collision)."


def test_a_miss_with_the_world_check_off_says_so(rig_lead):
    said = rig_lead(wall(-0.005), "--set", "kernel.checks=[self]")
    assert said["why"] == "The kernel's world check is off."


def test_a_stop_on_one_body_while_touching_another_names_both(rig_lead):
    wire = '<body name="wire"><geom type="box" pos="0 0.05 0.5" size="0.002 0.002 0.002" rgba="0 0 0 0"/></body>'
    said = rig_lead(wall(0.004) + wire)
    assert "head touches wire" in said["truth"]
    assert "The cell holds wall, which the robot does not touch." in said["why"]


def test_no_fix_is_offered_where_fix_would_have_no_map(rig_lead):
    said = rig_lead(wall(0.01, 'rgba="0 0 0 0"'))
    assert (said["verdict"], said["commands"]) == ("marginal", [])
    assert "by luck" not in said["why"]
