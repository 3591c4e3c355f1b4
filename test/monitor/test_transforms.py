"""The rules of tf2's buffer."""

import math

import numpy as np
import pytest

from openral_census import InputError
from openral_census.geometry.pose import Pose
from openral_census.monitor.transforms import TransformTree
from support.traffic import transforms


def tree_of(*entries):
    """Each is a time, or None for a static one, and an edge."""
    tree = TransformTree()
    for time_s, *edge in entries:
        tree.add(transforms(edge, time_s=time_s or 0).transforms[0], static=time_s is None)
    return tree


def base_at(time_s, x, parent="odom"):
    return time_s, parent, "base", (x, 0, 0)


def x_at(tree, time_s):
    return tree.look_up("odom", "base", time_s).translation[0]


def test_transforms_are_interpolated_and_never_taken_from_another_time():
    quarter = (0.5**0.5, 0, 0, 0.5**0.5)
    tree = tree_of(base_at(10, 0), (*base_at(11, 2), quarter), (None, "base", "/eye", (1, 0, 0)))
    halfway = Pose.from_xyz_rpy((1, 0, 0), (0, 0, math.pi / 4)).apply(np.array([1.0, 0, 0]))
    assert tree.look_up("odom", "eye", 10.5).translation == pytest.approx(halfway)
    assert tree.look_up("eye", "odom", 10.5).apply(halfway) == pytest.approx(np.zeros(3))
    for time_s in (9.99, 11.01, 14):
        with pytest.raises(InputError, match=rf"from 10\.00 to 11\.00 s, not at {time_s:.2f} s"):
            tree.look_up("odom", "eye", time_s)


def test_a_late_sample_takes_its_place_and_a_repeated_stamp_is_ignored():
    tree = tree_of(base_at(10, 0), base_at(12, 2), base_at(11, 5), base_at(12, 9))
    assert [x_at(tree, time_s) for time_s in (10.5, 11, 12, 0)] == [2.5, 5, 2, 2]


def test_ten_seconds_are_kept_at_any_rate():
    tree = tree_of(*(base_at(1 + step / 100, step) for step in range(1201)), base_at(1.005, 7))
    assert x_at(tree, 3.5) == pytest.approx(250)
    with pytest.raises(InputError, match=r"from 3\.00 to 13\.00"):
        x_at(tree, 2.9)


@pytest.mark.parametrize(
    "bad",
    [
        ("base", "base", (5, 0, 0)),
        ("", "base", (5, 0, 0)),
        ("odom", "base", (math.nan, 0, 0)),
        ("odom", "base", (5, 0, 0), (math.nan, 0, 0, 0)),
        ("odom", "base", (5, 0, 0), (0.0, 0, 0, 0)),
    ],
)
def test_what_tf2_refuses_leaves_the_good_transform(bad):
    assert x_at(tree_of(base_at(None, 1), (None, *bad), (3, *bad)), 3) == 1


def test_a_frame_has_the_parent_that_it_had_at_the_time():
    tree = tree_of((None, "odom", "cart", (10, 0, 0)), base_at(1, 1), base_at(2, 1, "cart"))
    assert [x_at(tree, time_s) for time_s in (1.5, 2, 0)] == [1, 11, 11]


def test_the_newest_is_the_newest_that_the_whole_path_has():
    cart = [(time_s, "odom", "cart", (time_s, 0, 0)) for time_s in (1, 3)]
    assert x_at(tree_of(*cart, base_at(2, 0, "cart")), 0) == 2
