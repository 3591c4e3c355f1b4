"""Collisions that no step shows. The depths are MuJoCo's, at 400 poses along the step."""

import math

import numpy as np
import pytest

from support.small_arm import box

UNSEEN = 'rgba="1 1 1 0"'


def depths_mm(monitor):
    return {e["other"]: e["depth_m"] * 1000 for e in monitor.events if e["verdict"] == "contact"}


def test_a_load_that_is_knocked_out_of_the_hand_has_collided(small_arm):
    def held(turn, jaws, height=0.3):
        cup = [0.6 * math.cos(turn), 0.6 * math.sin(turn), height]
        return [turn, 0, 0, jaws, jaws, *cup, math.cos(turn / 2), 0, 0, math.sin(turn / 2)]

    cup = '<body name="cup"><freejoint/><geom type="box" size=".06 .02 .02"/></body>'
    world = cup + box("post", ".65 0 .3", ".02 .005 .3", UNSEEN)
    monitor = small_arm.follow(world, [held(-0.15, 0.0052), held(0.15, 0, 0.26)])
    assert (monitor.outcome, monitor.events[0]["link"]) == ("missed", "attached:cup")


def test_the_depth_is_the_greatest_on_the_way(small_arm):
    monitor = small_arm.follow(box("post", ".45 0 .3", ".02 .02 .3", UNSEEN), [[-0.09], [0.15]])
    assert depths_mm(monitor) == {"post": pytest.approx(39.9, abs=5)}
    assert not monitor.events[0]["between_steps"]


def test_a_hinge_swings_the_whole_length_of_a_slide_after_it(small_arm):
    joints = '<joint axis="1 0 0"/><joint type="slide" axis="0 1 0"/>'
    boom = f'<body name="boom" pos=".42 -.6 .3">{joints}<geom size=".02"/></body>'
    monitor = small_arm.follow(boom, [[0] * 5 + [turn, 0.6] for turn in (-0.3, 0.3)])
    assert depths_mm(monitor) == {"boom": pytest.approx(39.5, abs=5)}


def test_a_finger_that_begins_on_a_door_may_not_pass_through_it(small_arm):
    hinge = '<joint axis="0 0 1" pos=".3 0 0"/>'
    door = box("door", ".58 .03 .3", ".02 .008 .2", UNSEEN).replace("<geom", f"{hinge}<geom")
    assert small_arm.follow(door, [[-0.022], [0.025]]).outcome == "missed"


def test_a_ridge_of_a_height_field_is_met_in_a_short_step(small_arm):
    heights = " ".join(map(str, np.tile(np.arange(201) == 100, 3).astype(int)))
    field = f'<hfield name="h" nrow="3" ncol="201" size=".3 .02 .31 .01" elevation="{heights}"/>'
    ridge = f'<geom type="hfield" hfield="h" pos=".58 .03 0" euler="0 0 1.5707963" {UNSEEN}/>'
    assert (
        small_arm.follow(ridge, [[-0.025], [0.025]], f"<asset>{field}</asset>").outcome == "missed"
    )


def test_a_hand_does_not_handle_a_mocap_body(small_arm):
    wall = box("wall", ".57 .12 .3", ".03 .02 .2", UNSEEN).replace("pos=", 'mocap="true" pos=')
    assert depths_mm(small_arm.follow(wall, [[0], [0.12]])) == {"wall": pytest.approx(7.5, abs=0.5)}


def test_the_map_goes_on_where_the_clock_stands_still(small_arm):
    crate = box("crate", ".45 0 .3", ".05 .05 .05").replace(
        "<geom", '<joint type="slide" axis="0 1 0"/><geom'
    )
    rows = [[0] * 5 + [y] for y in (0.5, *[0.075] * 6, 0.06)]
    assert [small_arm.follow(crate, rows, period_s=each).outcome for each in (0.1, 0)] == [
        "caught"
    ] * 2
