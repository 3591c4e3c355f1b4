"""The kernel over time, on the rig. Its wall slides on x, and starts 0.2 m from the link."""

import tracemalloc

import numpy as np
import pytest

from openral_census import read_run
from openral_census.episodes.options import EpisodeOptions
from openral_census.episodes.summary import run_episode
from openral_census.scenes.state import State
from support.august import check_map, check_scene, load_setup
from support.cluster import cluster
from support.commands import census
from support.rig import BACKDROP, manifest, wall, write_profile, write_rig, write_yaml

DOOR = wall(0.2).replace("<geom", '<joint name="door" type="slide" axis="1 0 0"/><geom')


@pytest.fixture
def rig(tmp_path):
    def write(rows=None, world=BACKDROP + DOOR, **options):
        scene, robot = write_rig(tmp_path, world, **options)
        profile = write_profile(tmp_path, sensor={"stride": 16})
        if rows is None:
            return scene, "--robot", robot, "--profile", profile
        np.save(tmp_path / "path.npy", np.array(rows, float))
        return scene, "--robot", robot, "--profile", profile, "--trajectory", tmp_path / "path.npy"

    return write


def test_the_first_step_is_what_check_gives(follow, rig):
    scene, _, robot, _, profile = arguments = rig(world=BACKDROP + wall(0.01))
    episode, record = (
        follow(*arguments, "--duration", 0.1),
        check_scene(scene, robot=robot, profile=profile),
    )
    assert (episode["source"], episode["steps"], episode["first_stop"]["step"]) == ("physics", 3, 0)
    ours = episode["first_stop"]["record"]
    assert (ours["trips"], ours["ideal"]) == (record["trips"], record["ideal"])
    assert ours["live"]["cause"] == record["live"]["cause"]


def test_the_map_remembers_a_door_that_has_moved(follow, rig, tmp_path):
    """Five misses clear a cell. Turned by 45 degrees, the link reaches where the door was."""
    near, gone = [[0, -0.168]] * 12, [[0, 0.1]]
    big = manifest()
    big["collision_geometry"][0]["shape"]["half_extents_m"] = [0.06, 0.06, 0.051]
    episode = follow(*(early := rig([*near, *gone * 3, [0.785, 0.1]], robot=big)), "--rate", 10)
    record = episode["first_stop"]["record"]
    assert (episode["first_stop"]["step"], record["live"]["cause"]) == (15, "stale_map")
    assert record["live"]["classification"] == "UNEXPLAINED"
    again = check_map(tmp_path / "out" / record["capture"], [0.785], robot=early[2])
    assert again["live"]["kernel_min_m"] == pytest.approx(record["live"]["kernel_min_m"])
    late = rig([*near, *gone * 4, [0.785, 0.1]], robot=big)
    assert follow(*late, "--rate", 10)["first_stop"] is None


def test_physics_lets_a_door_swing_into_the_link(follow, rig):
    spring = DOOR.replace(
        'axis="1 0 0"', 'axis="1 0 0" springref="-0.19" stiffness="50" damping="30"'
    )
    episode = follow(*rig(world=BACKDROP + spring))
    assert (episode["steps"], episode["verdicts"][0]["name"]) == (61, "clear")
    assert 0.5 < episode["first_stop"]["time_s"] < 3


def test_frames_come_at_the_sensors_rate_and_none_for_a_view_that_is_known(follow, rig):
    moving = [[0, 0.001 * n] for n in range(9)]
    assert follow(*rig(moving))["depth_frames"] == 5
    assert follow(*rig(moving), "--sensor-rate", 5)["depth_frames"] == 3
    assert follow(*rig([[0.01 * n, 0] for n in range(9)]))["depth_frames"] == 1


def test_a_link_in_a_wall_that_the_camera_has_not_seen_is_a_contact(follow, rig):
    episode = follow(*rig([[0, 0], [0, -0.22]]))
    assert (episode["verdict"], episode["first_stop"]) == ("contact", None)


def test_steps_that_cannot_be_judged_are_never_clear_and_cost_no_stop(follow, rig):
    assert "step 1" in follow(*rig([[0, 0], [np.nan, 0]]))["reason"]
    assert follow(*rig([[0, 0], [40, 0]]))["verdict"] == "unknown"
    stop = follow(*rig([[40, 0], [0, -0.19], [0, -0.19], [np.nan, 0]]), "--rate", 1)["first_stop"]
    said = " ".join(stop["record"]["warnings"])
    assert "ends early, at step 3" in said
    assert "steps 0-0 have no verdict" in said


def test_flattened_states_bring_their_own_times(follow, rig):
    arguments = rig([[5 + t, 0, 0, 0, 0] for t in (0, 0.25, 1)])
    assert follow(*arguments)["times_s"] == [0, 0.25, 1]
    assert follow(*arguments, "--rate", 2)["times_s"] == [0, 0.5, 1]


def test_it_says_which_profile_or_shape_lets_a_stop_through(follow, rig, tmp_path):
    fat = manifest()
    fat["collision_geometry"][0]["shape"]["half_extents_m"] = [0.08] * 3
    (tmp_path / "wide").mkdir()
    wide = write_profile(tmp_path / "wide", sensor={"stride": 16}, kernel={"margin_m": 0.04})
    arguments = rig([[0, -0.168]], robot=fat)
    tried = follow(*arguments, "--try-robot", "hulls", "--try-profile", wide)["alternatives"]
    assert [each["verdict"] for each in tried] == ["marginal", "stop", "stop"]
    assert tried[0]["name"] == "profile custom with fitted hulls"
    own = write_yaml(tmp_path / "own.yaml", manifest())
    assert follow(*arguments, "--try-robot", own)["alternatives"][0]["verdict"] == "marginal"


def test_episodes_resume_run_on_a_cluster_and_are_never_mixed(rig, tmp_path):
    arguments = (
        "episode",
        *rig([[0, 0], [0, -0.19], [0, -0.19]]),
        "--rate",
        1,
        "--no-alternatives",
    )
    local = (*arguments, "--out", tmp_path / "a", "--jobs", 1)
    assert "stops 1 of 1 episode (100%). First stops: 1 on head" in census(*local).stdout
    assert "1 of 1 states are already measured" in census(*local).stderr
    assert "## Episodes" in (tmp_path / "a/report.md").read_text()
    with cluster(tmp_path, 1) as (address, _):
        census(*arguments, "--out", tmp_path / "b", "--scheduler", address)
    assert read_run(tmp_path / "a") == read_run(tmp_path / "b")
    assert "plan of episodes differs" in census("run", *rig(), "--out", tmp_path / "a").stderr
    rig([[0, 0], [0, 0], [0, 0]])
    assert "have changed" in census(*local).stderr


def test_memory_grows_by_a_few_figures_a_step(rig, tmp_path):
    def peak(steps):
        scene, _, robot, _, profile, _, path = rig([[n / steps, 0] for n in range(steps)])
        setup, options = load_setup(robot, profile), EpisodeOptions(trajectory=path)
        tracemalloc.start()
        run_episode(State("rig", 1, file=scene), setup, options)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    peak(5)
    assert peak(300) - peak(50) < 250 * 1000
