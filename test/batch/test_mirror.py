"""`Mirror`, as a user has it."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from openral_census import InputError
from openral_census.monitor.settings import ESTOP
from support.august import Mirror, check_map
from support.manual import example
from support.octrees import write_tree
from support.traffic import Bench, attachments, collision, joint_state, voxels


@pytest.mark.parametrize("options", [{}, {"base": (0.1, 0, 0, 0.3), "profile": "current"}])
def test_it_gives_what_check_map_does(shelf, poses, options):
    mirror = Mirror(shelf, **options)
    records = [check_map(shelf, q.tolist(), **options) for q in poses]
    assert mirror.joint_names == tuple(records[0]["joint_positions"])
    assert mirror.stops(poses).tolist() == [record["verdict"] != "clear" for record in records]
    assert {"clear", "stop"} <= {record["verdict"] for record in records}
    for minima, record in zip(mirror.minima(poses), records, strict=True):
        if record["verdict"] != "unknown":
            expected = [record["links"][link]["live_min_m"] for link in mirror.link_names]
            assert minima == pytest.approx(expected, abs=1e-9)


def test_no_answer_depends_on_threads_order_or_the_arrays_layout(shelf, poses):
    mirror, many = Mirror(shelf, threads=3), np.tile(poses, (200, 1))
    expected = np.tile(Mirror(shelf, threads=1).minima(poses), (200, 1))
    np.testing.assert_array_equal(mirror.minima(np.asfortranarray(many)[::-1]), expected[::-1])
    with ThreadPoolExecutor(4) as pool:
        found = np.concatenate(list(pool.map(mirror.minima, np.split(many, 8))))
    np.testing.assert_array_equal(found, expected)
    assert mirror.stops(poses.astype(np.float32)).tolist() == mirror.stops(poses.tolist()).tolist()
    assert mirror.minima(poses[:0]).shape == (0, 7)


@pytest.mark.parametrize("reading", [np.nan, np.inf, 90.0])
def test_a_joint_that_cannot_be_believed_is_never_clear(shelf, poses, reading):
    mirror = Mirror(shelf)
    clear = poses[~mirror.stops(poses)]
    clear[0, 6] = reading
    assert np.flatnonzero(mirror.stops(clear)).tolist() == [0]
    assert np.isnan(mirror.minima(clear)[0]).all()


def test_no_data_is_never_clear(tmp_path, shelf, poses):
    empty = Mirror(write_tree(tmp_path / "empty.bt", [], [(1, 1, 1)]))
    elsewhere = Mirror(shelf, base=(20, 0, 0, 0))
    for mirror, cause in ((empty, "no occupied cell"), (elsewhere, "within the robot's grid")):
        assert mirror.stops(poses).all()
        assert np.isnan(mirror.minima(poses)).all()
        assert cause in mirror.problem


def test_a_monitors_grid_is_read_unless_an_object_was_carried(tmp_path):
    bench, robot = Bench(tmp_path), tmp_path / "rig.yaml"
    bench.send(joint_state(swivel=0.0), voxels([2]), collision(2), ESTOP)
    mirror = Mirror(bench.folder / bench.stops[-1]["capture"], robot=robot)
    assert mirror.minima([[0]]) == pytest.approx(-0.001)

    (tmp_path / "laden").mkdir()
    bench, held = Bench(tmp_path / "laden"), attachments(("cup", 0.11, (0.02,) * 3))
    bench.send(joint_state(swivel=0.0), held, voxels([2]), collision(2), ESTOP)
    with pytest.raises(InputError, match="cannot check attached:cup"):
        Mirror(bench.folder / bench.stops[-1]["capture"], robot=robot)


@pytest.mark.parametrize(
    ("q", "said"),
    [
        (np.zeros(7), r"shape \(7,\), and needs a row of 7 .* panda_joint1"),
        (np.zeros((7, 3)), r"shape \(7, 3\)"),
        ([[0] * 7, [0]], "not an array of numbers"),
        ([["0"] * 7], "not real numbers"),
        (np.zeros((1, 7), complex), "not real numbers"),
    ],
)
def test_bad_poses_are_refused(shelf, q, said):
    with pytest.raises(InputError, match=said):
        Mirror(shelf).stops(q)


@pytest.mark.parametrize(
    ("options", "said"), [({"device": "gpu"}, "cuda"), ({"threads": 0}, "threads")]
)
def test_bad_options_are_refused(shelf, options, said):
    with pytest.raises(InputError, match=said):
        Mirror(shelf, **options)


def test_the_manuals_example(shelf, monkeypatch):
    monkeypatch.chdir(shelf.rename(shelf.with_name("map.bt")).parent)
    exec(example("batches.md", "Many poses on one map"), names := {})
    assert 0 < len(names["clear"]) < len(names["q"])
    assert (names["mirror"].minima(names["clear"]) > 0).all()


def test_a_masked_joint_is_never_clear(shelf, poses):
    mirror = Mirror(shelf)
    clear = np.ma.array(poses[~mirror.stops(poses)])
    clear[1, 3] = np.ma.masked
    assert np.flatnonzero(mirror.stops(clear)).tolist() == [1]


def test_a_pickled_one_gives_the_same(shelf, poses):
    mirror = Mirror(shelf, threads=np.int64(2))
    expected = mirror.minima(poses)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(mirror)).minima(poses), expected)
