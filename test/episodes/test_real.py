"""Real demonstrations, and a real kitchen."""

import copy
from dataclasses import replace

import h5py
import mujoco
import numpy as np
import pytest

from openral_census.episodes.holding import HeldObjects
from openral_census.episodes.motion import motion_of
from openral_census.episodes.options import EpisodeOptions
from openral_census.geometry.pose import Pose
from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.mapper import Mapper
from openral_census.scenes.loading import place_everything
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.august import load_setup
from support.rig import write_profile
from support.twins import box_gaps


@pytest.fixture(scope="module")
def lifts(shared):
    return Selection([shared / "scenes/demos/lift.hdf5"])


def test_the_cube_of_each_lift_is_held_from_before_it_rises_to_the_end(lifts):
    setup = load_setup("auto", selection=lifts)
    for state in lifts.states:
        world = load_world(state, setup.robot)
        holding, cube = HeldObjects(world, None), world.model.body("cube_main").id
        steps = []
        for number, (data, _) in enumerate(motion_of(world, EpisodeOptions()).steps):
            place_everything(world.model, data)
            steps.append(
                (cube in holding.at(world.scene_of(data), data, number), data.xpos[cube, 2])
            )
        held, heights = np.array(steps).T
        first = int(held.argmax())
        assert first > 300
        assert held[first:].all()
        assert abs(heights[first] - heights[100]) < 0.002 < heights[-1] - heights[first]


def test_the_end_of_a_lift_runs_with_its_cube_carried(follow, lifts, tmp_path):
    file = lifts.states[2].file
    with h5py.File(file) as whole, h5py.File(tmp_path / "end.hdf5", "w") as end:
        own, demo = whole["data"][lifts.states[2].demo], end.create_group("data/demo_0")
        demo["states"], demo.attrs["model_file"] = own["states"][320::3], own.attrs["model_file"]
    profile = write_profile(tmp_path, sensor={"stride": 8}, map={"max_range_m": 2.2})
    episode = follow(
        tmp_path / "end.hdf5", "--assets", file.parent, "--robot", "auto", "--profile", profile
    )
    assert episode["carried"] == [{"name": "cube_main", "first": 4, "last": 23}]
    assert len(episode["clearance_m"]) == episode["steps"] == 24


def carry_forward(world, steps):
    """Rows in which the hand rises to the cabinet and moves in, with the baguette ahead of it."""
    model, data = world.model, copy.copy(world.start)
    hand, base = model.body("gripper0_right_eef").id, world.at().odom_from_base
    arm = [model.joint(f"robot0_joint{n}") for n in range(1, 8)]
    held = model.jnt_qposadr[model.body("obj_main").jntadr[0]]
    lengthwise = base @ Pose.from_xyz_rpy((0, 0, 0), (0, 0, np.pi / 2))
    for x in np.linspace(0.2, 0.33, steps):
        for _ in range(50):
            mujoco.mj_fwdPosition(model, data)
            mujoco.mj_jacBody(model, data, jacobian := np.zeros((3, model.nv)), None, hand)
            error = base.apply(np.array([x, 0, 0.71])) - data.xpos[hand]
            move = np.linalg.pinv(jacobian[:, [joint.dofadr[0] for joint in arm]]) @ error
            data.qpos[[joint.qposadr[0] for joint in arm]] += move / 2
        data.qpos[held : held + 7] = [
            *base.apply(np.array([x + 0.08, 0, 0.71])),
            *lengthwise.quaternion_wxyz,
        ]
        yield data.qpos.copy()


def first_plain_stop(world, setup, rows):
    """Every ray through OctoMap, and the object's box against every cell. Gives the step and gap."""
    model, data, profile = world.model, copy.copy(world.start), setup.profile
    (geom,) = world.at().solid_geoms_under(body := model.body("obj_main").id)
    unseen = replace(
        world.geoms,
        opaque=world.geoms.opaque & ~world.at().bodies.under([body])[world.geoms.bodies],
    )
    mapper = Mapper(profile)
    for step, qpos in enumerate(rows):
        data.qpos[:] = qpos
        mujoco.mj_forward(model, data)
        scene = replace(world, geoms=unseen).scene_of(data)
        if step % 2 == 0:
            mapper.insert(capture_cloud(scene, setup.robot, profile))
        grid = mapper.map(scene.odom_from_base).grid
        box = scene.odom_from_base.inverse() @ scene.geoms.shapes[geom].frame_from_shape
        centres = grid.lattice.centres_in_base(grid.occupied)
        gap_m = box_gaps(
            box.rotation, box.translation, model.geom_size[geom], centres, 0.0125
        ).min()
        if gap_m <= 0:
            return step, gap_m
    raise AssertionError("it never stops")


def test_a_baguette_carried_into_a_shelf_stops_where_a_plain_check_does(
    follow, shared, setup, tmp_path
):
    file = shared / "robocasa/states/baguette_L01.xml.gz"
    world = load_world(Selection([file]).one, setup.robot)
    np.save(tmp_path / "path.npy", rows := list(carry_forward(world, 14)))
    stop = follow(file, "--trajectory", tmp_path / "path.npy", "--carry", "obj_main")["first_stop"]
    step, gap_m = first_plain_stop(world, setup, rows)
    live, own = stop["record"]["live"], stop["record"]["links"]["attached:obj_main"]
    assert stop["step"] == step > 0
    assert (live["kernel_pair"]["link"], live["kernel_min_m"]) == (
        "attached:obj_main",
        pytest.approx(gap_m, abs=1e-6),
    )
    assert (own["live_classification"], own["certified_body"][:4]) == ("within_envelope", "cab_")
