"""Every kind of input, as other people's nodes send it."""

import math

import numpy as np
import pytest

from openral_census.monitor.settings import TF, TF_STATIC
from support.octrees import make_tree
from support.traffic import (
    Bench,
    header,
    joint_state,
    make,
    quaternion,
    stamp,
    transforms,
    typestore,
    voxels,
)

STILL = joint_state(swivel=0.0)
# The rig's camera, looking along +x.
FRAMES = (
    TF_STATIC,
    transforms(
        ("odom", "stand", (0, 0, 0)),
        ("stand", "eye_optical", (-0.4, 0, 0.5), (0.5, -0.5, 0.5, -0.5)),
    ),
)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def reason(bench, *messages):
    status = bench.send(*messages)
    assert (status.verdict, status.min_m) == ("unknown", {})
    return status.reason


def cells(tmp_path, *messages):
    bench = Bench(tmp_path)
    assert bench.send(STILL, FRAMES, *messages).reason is None
    return bench.monitor.verdict.grid_on("live").occupied.tolist()


@pytest.mark.parametrize("form", ["census_era", "oriented", "newest"])
def test_each_form_of_occupancy_voxels(bench, form):
    assert bench.send(STILL, voxels([4], store=typestore(form))).min_m["head"] == pytest.approx(
        0.049
    )


def test_an_oriented_grid_is_turned(bench):
    eighth = quaternion(math.cos(math.pi / 8), z=math.sin(math.pi / 8))
    status = bench.send(STILL, voxels([4], orientation=eighth))
    assert status.min_m["head"] == pytest.approx(0.1 - 0.051 * 2**0.5)


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        (voxels([]), "empty"),
        (voxels([4], size_x=17), "16 values for a size of (17, 1, 1)"),
        (voxels([4], resolution=0.0), "resolution is 0.0"),
        (voxels([4], resolution=math.nan), "resolution is nan"),
        (voxels([4], orientation=quaternion(0.0)), "unit length"),
        (voxels([4], orientation=quaternion(1.000002)), "unit length"),
        (voxels([4], header=header("odom")), "'odom', not 'stand'"),
        (
            voxels([4], size_x=86**3, occupancy=np.ones(86**3, np.uint8)),
            "kernel.max_cells (614125)",
        ),
        (voxels([4], source_stamp=stamp(0)), "source_stamp is zero"),
        (voxels([4], 10.0, source_stamp=stamp(8.0)), "source_stamp is over 1.5 s old"),
    ],
)
def test_a_grid_that_the_kernel_would_refuse_is_unknown_though_the_last_was_clear(
    bench, grid, cause
):
    assert bench.send(STILL, voxels([10])).verdict == "clear"
    assert cause in reason(bench, grid)


def test_frames_that_thin_out_and_then_stop(bench):
    for _ in range(3):
        bench.send(voxels([10]))
        bench.wait(0.9)
        assert bench.send(STILL).verdict == "clear"
    bench.wait(0.2)
    assert reason(bench, STILL) == "/map: the map is stale: the last came over 1 s ago"
    assert (bench.monitor.status.frames_used, round(bench.monitor.status.map_age_s, 1)) == (3, 1.1)


def test_joints_are_merged_by_name_and_aged_separately(tmp_path, setup):
    bench, grid = Bench(tmp_path, setup=setup), voxels([15], header=header("base_link"))
    pose = {f"panda_joint{number}": number / 10 for number in (7, 2, 5, 1, 6, 3)}
    assert reason(bench, grid, joint_state(wheel=math.nan, **pose)).endswith(
        "no position for panda_joint4"
    )
    assert "panda_joint4 is NaN" in reason(bench, joint_state(panda_joint4=math.nan))
    bench.send(joint_state(panda_joint4=-1.0))
    assert bench.monitor.verdict.situation.joints == pose | {"panda_joint4": -1.0}
    bench.wait(1.1)
    assert "panda_joint4 is stale" in reason(bench, grid, joint_state(**pose))


def depth(pixels, encoding, padding=0):
    rows = np.pad(pixels.view(np.uint8), ((0, 0), (0, padding)))
    fields = {
        "height": len(pixels),
        "width": pixels.shape[1],
        "step": rows.shape[1],
        "data": rows.ravel(),
    }
    big = int(pixels.dtype.byteorder == ">")
    return make(
        "sensor_msgs/Image",
        header=header("eye_optical"),
        encoding=encoding,
        is_bigendian=big,
        **fields,
    )


def camera_info(region=(0, 0, 0, 0), **changes):
    box = dict(zip(("x_offset", "y_offset", "width", "height"), region, strict=True))
    fields = {
        **dict.fromkeys(("distortion_model", "d", "r")),
        **{"header": header(), "width": 16, "height": 12, "binning_x": 0, "binning_y": 0},
        "k": np.array([20, 0, 7.5, 0, 20, 5.5, 0, 0, 1.0]),
        "p": np.zeros(12),
        "roi": make("sensor_msgs/RegionOfInterest", do_rectify=False, **box),
    }
    return make("sensor_msgs/CameraInfo", **fields | changes)


INFO = camera_info()


def wall_at(value, kind):
    return np.full((12, 16), value, kind)


def test_one_wall_in_each_depth_encoding(tmp_path, bench):
    in_metres = depth(wall_at(0.543, "<f4"), "32FC1")
    expected = cells(tmp_path, INFO, in_metres)
    assert cells(tmp_path, INFO, depth(wall_at(543, "<u2"), "16UC1")) == expected
    assert cells(tmp_path, depth(wall_at(543, ">u2"), "16UC1", padding=6), INFO) == expected
    # The wall is at x = 0.143, in the cell that starts at 0.125.
    assert bench.send(STILL, FRAMES, INFO, in_metres).min_m["head"] == pytest.approx(0.125 - 0.051)
    said = reason(bench, depth(wall_at(543.0, "<f4"), "32FC1"))
    assert "every return is out of range" in said
    assert "millimetres" in said
    assert "valid: 16UC1" in reason(bench, depth(wall_at(1, "u1"), "rgb8"))


def test_invalid_pixels_are_counted_and_dropped(bench):
    pixels = wall_at(0.543, "<f4")
    pixels[5, 5:10] = (0, math.nan, math.inf, -math.inf, -0.5)
    status = bench.send(STILL, FRAMES, INFO, depth(pixels, "32FC1"))
    assert (status.invalid_points, status.min_m["head"]) == (5, pytest.approx(0.074))
    assert "empty: 192 points, none of them valid" in reason(
        bench, depth(pixels * math.nan, "32FC1")
    )


POINTS = np.random.default_rng(1).uniform((-0.2, -0.2, 0.6), (0.2, 0.2, 0.9), (24, 3)).astype("f4")


def cloud(
    kind="<f4",
    names="xyz",
    rows=1,
    point_padding=0,
    row_padding=0,
    cut=0,
    points=POINTS,
    frame="eye_optical",
):
    size = np.dtype(kind).itemsize
    values = np.column_stack([points[:, "xyz".find(name)] for name in names]).astype(kind)
    packed = np.pad(values.view(np.uint8), ((0, 0), (0, point_padding)))
    data = np.pad(packed.reshape(rows, -1), ((0, 0), (0, row_padding)))
    fields = [
        make("sensor_msgs/PointField", name=name, offset=i * size, datatype=6 + size // 4, count=1)
        for i, name in enumerate(names)
    ]
    layout = {
        "height": rows,
        "width": 24 // rows,
        "point_step": packed.shape[1],
        "row_step": data.shape[1],
    }
    content = {
        "data": data.ravel()[: data.size - cut],
        "is_bigendian": kind[0] == ">",
        "is_dense": False,
    }
    return make("sensor_msgs/PointCloud2", header=header(frame), fields=fields, **layout, **content)


@pytest.mark.parametrize(
    "layout",
    [
        {"point_padding": 5},
        {"rows": 4, "row_padding": 7},
        {"kind": "<f8"},
        {"kind": ">f4"},
        {"names": "izyx"},
        {"frame": "odom", "points": POINTS[:, [2, 0, 1]] * [1, -1, -1] + [-0.4, 0, 0.5]},
    ],
)
def test_every_cloud_layout_gives_the_same_cells(tmp_path, layout):
    assert cells(tmp_path, cloud(**layout)) == cells(tmp_path, cloud())
    assert len(cells(tmp_path, cloud())) == 24


def test_a_broken_cloud_is_refused_with_its_sizes(bench):
    assert "285 bytes, for 1 rows of 288 bytes" in reason(bench, STILL, FRAMES, cloud(cut=3))
    assert "unknown field 'z'" in reason(bench, cloud(names="xy"))


def test_a_cloud_waits_for_its_pose(bench):
    assert "do not connect 'stand' to 'odom'" in reason(bench, STILL, cloud())
    assert bench.send(FRAMES).verdict == "clear"


def test_clouds_gather_in_the_map_until_a_reset(bench):
    bench.send(STILL, FRAMES, cloud(), cloud(points=POINTS * [-1, -1, 1]))
    assert len(bench.monitor.verdict.grid_on("live").occupied) > 40
    bench.monitor.start_episode(bench.now_s)
    bench.send(STILL, cloud())
    assert len(bench.monitor.verdict.grid_on("live").occupied) == 24


def octomap(binary, cut=0):
    tree = make_tree([(44, 0, 20)], free=[(0, 0, 0)])
    body = (tree.writeBinary() if binary else tree.write()).split(b"\ndata\n", 1)[1]
    data = np.frombuffer(body[: len(body) - cut], np.int8)
    return make(
        "octomap_msgs/Octomap",
        header=header("map"),
        binary=binary,
        id="OcTree",
        resolution=0.025,
        data=data,
    )


@pytest.mark.parametrize("binary", [True, False])
def test_an_octomap_message_is_bridged_at_the_bases_pose(bench, binary):
    frames = (TF, transforms(("map", "odom", (0.4, 0, 0)), ("odom", "stand", (0.6, 0, 0))))
    assert bench.send(STILL, frames, octomap(binary)).min_m["head"] == pytest.approx(0.049)
    assert "truncated" in reason(bench, octomap(binary, cut=2))


def test_a_region_of_a_binned_rectified_image_gives_the_same_cells(tmp_path):
    image = depth(wall_at(0.543, "<f4"), "32FC1")
    rectified = np.array([40, 0, 25, 0, 0, 60, 22.5, 0, 0, 0, 1, 0.0])
    full = {"width": 64, "height": 48, "binning_x": 2, "binning_y": 3, "p": rectified}
    assert cells(tmp_path, camera_info((10, 6, 32, 36), **full), image) == cells(
        tmp_path, INFO, image
    )
    assert "give 32x16" in reason(Bench(tmp_path), STILL, FRAMES, camera_info(**full), image)


def test_a_cloud_in_a_far_frame_that_is_no_cameras_is_never_clear(bench):
    table = (TF_STATIC, transforms(("odom", "table", (-6, 0, 0))))
    points = np.vstack([POINTS[:12] * 0.1 + [5.9, 0, 0.4], POINTS[12:] * 0.1 + [1, 0, 0]])
    assert "no sensor's frame" in reason(
        bench, STILL, FRAMES, table, cloud(points=points, frame="table")
    )


def test_every_cloud_waits_for_its_own_pose_however_many_come_first(bench):
    bench.send(FRAMES)
    for step in range(60):
        frame, time_s = cloud(), 10 + step / 60
        frame.header = header("eye_optical", time_s)
        late = transforms(("odom", "stand", (0, 0, 0)), time_s=time_s - 0.5)
        status = bench.send(STILL, (TF, late), frame)
    assert status.verdict == "clear"
    assert status.frames_used >= 16
