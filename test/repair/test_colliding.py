"""The robot's contacts among nearby bodies, against MuJoCo on the whole scene."""

import mujoco
import numpy as np
import pytest

from openral_census.repair.joints import movable_joints
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.arm import write_arm
from support.august import load_setup

THINGS = """
<geom type="plane" size=".01 .01 .01" pos="5 5 0.1"/>
<body pos=".3 0 .4" euler="20 30 40"><geom type="box" size=".3 .02 .05"/></body>
<body pos="-.3 0 .3"><freejoint/><geom type="capsule" size=".05 .2" margin=".1"/></body>
"""


def depths_in_the_whole_scene(joints):
    world, found = joints.world, {}
    mujoco.mj_collision(world.model, joints.rig.data)
    for contact in joints.rig.data.contact:
        if contact.dist <= 0 and world.binding.robot_bodies[world.geoms.bodies[contact.geom]].any():
            pair = frozenset(contact.geom.tolist())
            found[pair] = max(found.get(pair, 0.0), -contact.dist)
    return found


@pytest.mark.parametrize("scene", ["things", "kitchen"])
def test_the_contacts_are_mujocos_and_the_model_is_left_as_it_was(tmp_path, request, setup, scene):
    if scene == "things":
        file, robot = write_arm(tmp_path, None, THINGS)
        state, setup = State("arm", 1, file=file), load_setup(robot)
    else:
        shared = request.getfixturevalue("shared")
        state = Selection([shared / "robocasa/states/fridge_L02.xml.gz"]).one
    world = load_world(state, setup.robot)
    joints, types = movable_joints(world, setup.robot), world.model.body_contype.copy()
    touched = set()
    for positions in np.random.default_rng(0).uniform(
        joints.lower, joints.upper, (200, len(joints.ids))
    ):
        joints.place(positions)
        depths = {frozenset(pair): depth_m for pair, depth_m in joints.depths().items()}
        assert np.array_equal(world.model.body_contype, types)
        assert depths == depths_in_the_whole_scene(joints)
        touched |= depths.keys()
    assert len(touched) > 4
