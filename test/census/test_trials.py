import pytest

from openral_census import InputError
from openral_census.census.trials import plan_trials, run_trials
from openral_census.mapping.mapper import lattice_offsets
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.august import load_setup, run_census
from support.commands import read_records
from support.rig import wall, write_profile, write_rig
from support.rig_runs import run_rigs


def trials_of(folder, world, vary, count=10, seed=0, **changes):
    scene, robot = write_rig(folder, world)
    setup = load_setup(robot, write_profile(folder, sensor={"stride": 16}, **changes))
    loaded = load_world(State("rig", 1, file=scene), setup.robot).at()
    return run_trials(loaded, setup, plan_trials(count, vary, seed))


def test_lattice_offsets_stop_the_share_that_geometry_predicts(tmp_path):
    """The wall is 5 mm into a cell, so 4 offsets in 5 put its leaf over the cell before."""
    trials = trials_of(tmp_path, wall(0.03), "lattice")
    assert (trials.stops, trials.stop_share, trials.worst_link) == (8, 0.8, "head")
    spread = (trials.least_m, trials.median_m, trials.greatest_m)
    assert spread == pytest.approx((-0.001, -0.001, 0.024))


def test_offsets_cover_each_axis_evenly():
    offsets = lattice_offsets(8, 0.025, seed=3)
    assert all(sorted(column) == list(range(8)) for column in (offsets // (0.025 / 8)).T.tolist())


def test_only_what_is_asked_for_varies(tmp_path):
    same = trials_of(tmp_path, wall(0.0255), "frames", count=3)
    assert (same.least_m, same.greatest_m) == pytest.approx((0.024, 0.024))
    assert trials_of(tmp_path, wall(0.0255), "depth", count=3).stops == 3


@pytest.mark.parametrize(
    ("errors", "stops"), [({"joint_error": 0.2}, False), ({"base_error_m": 0.05}, True)]
)
def test_errors_of_pose_move_the_arm_and_the_base(tmp_path, errors, stops):
    none = {"joint_error": 0, "base_error_m": 0, "yaw_error_rad": 0}
    trials = trials_of(tmp_path, wall(0.035), "pose", trials=none | errors)
    assert trials.least_m < trials.greatest_m - 0.003
    assert bool(trials.stops) is stops


def test_frames_go_through_octomaps_update_and_an_empty_map_is_never_clear(tmp_path):
    """One hit of 0.7 cannot reach 0.8, and three can."""
    strict = {"count": 2, "map": {"occupied_above": 0.8}}
    assert trials_of(tmp_path, wall(0.01), "frames", **strict).stops == 2
    blind = trials_of(tmp_path, wall(0.01), "lattice", **strict)
    assert (blind.marginal, blind.stop_share, blind.least_m) == (2, None, None)
    assert trials_of(tmp_path, wall(0.2), "depth", count=2, trials={"dropout": 1}).unknown == 2


def test_a_seed_repeats_and_another_differs(tmp_path):
    first, again, other = (trials_of(tmp_path, wall(0.1), None, 3, seed) for seed in (1, 1, 2))
    assert first == again != other


def test_a_share_of_all_is_not_called_certain(tmp_path):
    trials = trials_of(tmp_path, wall(0.0005), "depth", count=4)
    assert trials.stop_share_interval == pytest.approx((4 / (4 + 1.959964**2), 1))


def test_trials_change_nothing_else_and_are_not_mixed_in_a_folder(tmp_path):
    (plain,) = read_records(run_rigs(tmp_path / "plain", wall(0.01)))
    (tried,) = read_records(run_rigs(tmp_path, wall(0.01), trials=2))
    assert tried["trials"]["count"] == 2
    assert tried | {"trials": None} == plain
    with pytest.raises(InputError, match="the plan of trials differs"):
        run_rigs(tmp_path, wall(0.01), trials=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": 0}, "trials must be 1 to"),
        ({"vary": "lattice"}, "need --trials"),
        ({"trials": 2, "vary": "latice"}, "did you mean 'lattice'"),
        ({"trials": 2, "trial_seed": -1}, "seed must be 0 or more"),
    ],
)
def test_bad_trial_options_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run_census("demo_sink", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
