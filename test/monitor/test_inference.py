"""The cause that is inferred from the grids alone. Cell 2 begins 1 mm inside the rig's box."""

import tracemalloc

import numpy as np
import pytest
import yaml

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.monitor.trail import Trail
from support.august import load_setup
from support.traffic import Bench, attachments, collision, joint_state, make, voxels

SIDE = 12
CUP = ("cup", 0.13, (0.02, 0.02, 0.04))


def grid_of(*cells):
    """25 mm cells round the rig's link, whose centre is the corner of cell (0, 6, 6)."""
    occupancy = np.zeros((SIDE,) * 3, np.uint8)
    for x, y, z in (*cells, (11, 0, 0)):
        occupancy[z, y, x] = 1
    size = {f"size_{axis}": SIDE for axis in "xyz"}
    corner = make("geometry_msgs/Point", x=0.0, y=-0.15, z=0.35)
    return voxels([], origin=corner, occupancy=occupancy.ravel(), **size)


def wall(x):
    return [(x, y, z) for y in range(3, 10) for z in range(3, 10)]


def history(tmp_path, frames, cell, link="head"):
    """Each frame is a fifth of a second: the link's angle, its cells, and any other messages."""
    bench = Bench(tmp_path)
    for angle, cells, *more in frames:
        bench.wait(0.2)
        bench.send(joint_state(swivel=angle), grid_of(*cells), *more)
    x, y, z = cell
    bench.send(collision(x + SIDE * (y + SIDE * z), link_a=link))
    stop = bench.stops[-1]
    assert (stop["cell_history"]["basis"], stop["live"]["classification"]) == ("inferred", None)
    return stop["cell_history"]


def test_a_wall_that_was_always_there_is_a_lasting_surface(tmp_path):
    found = history(tmp_path, [(0.0, wall(2))] * 10, (2, 6, 6))
    assert (found["probable_cause"], found["appeared_s_ago"]) == ("lasting_surface", None)


def test_a_cell_that_comes_and_goes_before_a_wall_is_a_flicker(tmp_path):
    frames = [(0.0, wall(3) + [(2, 6, 6)] * (n % 3 == 0)) for n in range(1, 13)]
    found = history(tmp_path, frames, (2, 6, 6))
    assert (found["probable_cause"], found["appearances"]) == ("flicker", 4)


def test_a_cell_that_appears_inside_a_link_is_its_own_image(tmp_path):
    found = history(tmp_path, [(0.0, [])] * 9 + [(0.0, [(1, 6, 6)])], (1, 6, 6))
    assert (found["probable_cause"], found["robot_link"]) == ("own_image", "head")


def test_the_cells_that_an_object_was_picked_from_are_its_leftovers(tmp_path):
    cup = [(5, 6, 6), (5, 5, 6), (5, 6, 5)]
    frames = [(0.0, cup, attachments())] * 9 + [(0.0, cup, attachments(CUP))]
    found = history(tmp_path, frames, cup[0], "attached:cup")
    assert (found["probable_cause"], found["payload"]) == ("payload_leftover", "attached:cup")


def test_one_glimpse_gives_no_cause(tmp_path):
    assert history(tmp_path, [(0.0, wall(2))], (2, 6, 6))["probable_cause"] is None


def test_the_points_that_leaked_past_a_real_self_filter_are_the_robots_own_image(shared):
    ghost = yaml.safe_load((shared / "openral/fixtures/sf_dr2_ghost_frame.yaml").read_text())
    setup = load_setup(profile="hardware")
    lattice = Lattice(Pose(translation=(-1, -1, -1)), 0.02, (100, 100, 100))
    before = Grid(lattice, np.array([0]))
    leaked = Grid.holding(lattice, np.array(ghost["leaked_points"]))
    trail = Trail(setup.model, setup.profile.kernel)
    samples = ghost["recorded_history"]
    for number, sample in enumerate(samples, 1):
        grid = before | leaked if number == len(samples) else before
        joints = dict(zip(ghost["joint_names"][:7], sample["q"], strict=False))
        time_s = number * ghost["joint_state_period_s"]
        trail.add(time_s, Situation(joints | {"panda_gripper": 0.0}, {LIVE: Map(grid)}), None)
    centres = lattice.centres_in_base(leaked.occupied)
    assert {trail.history_of(tuple(each), time_s).probable_cause for each in centres} == {
        "own_image"
    }


@pytest.mark.parametrize("cells", [10, 100_000])
def test_memory_is_bounded_and_the_oldest_grid_is_not_forgotten(setup, cells):
    lattice = Lattice(Pose(translation=(5, 5, 5)), 0.02, (100, 100, 100))
    trail = Trail(setup.model, setup.profile.kernel)
    joints = dict.fromkeys((joint.name for joint in setup.model.joints), -0.1)
    steps = 6000 if cells == 10 else 200
    tracemalloc.start()
    for step in range(steps):
        grid = Grid(lattice, np.append(np.arange(cells), cells + 1 + step))
        trail.add(step / 10, Situation(joints, {LIVE: Map(grid)}), None)
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert used < (2e6 if cells == 10 else 14e6)
    found = trail.history_of(lattice.centre_in_base(0), steps / 10)
    assert (found.probable_cause, found.watched_s) == ("lasting_surface", pytest.approx(steps / 10))
