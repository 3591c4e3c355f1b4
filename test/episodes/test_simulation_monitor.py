"""The kernel in a user's own loop."""

import gc
import pickle
import tracemalloc

import mujoco
import numpy as np
import pytest

from openral_census import InputError, SimulationMonitor, check_simulation
from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.gantry import GANTRY, SHELF, row, write_gantry
from support.rig import BACKDROP, manifest, mjcf, wall, write_yaml


def rig_monitor(tmp_path, world):
    model = mujoco.MjModel.from_xml_string(mjcf(BACKDROP + world))
    robot = write_yaml(tmp_path / "rig.yaml", manifest())
    return SimulationMonitor(model, robot=robot, profile="census"), mujoco.MjData(model)


def step_to(monitor, data, qpos):
    data.qpos, data.time = qpos, data.time + 0.05
    return monitor.step(data)


def test_it_gives_the_events_of_episode_and_keeps_the_latch(follow, tmp_path):
    rows = [row(x, 0.1) for x in (0.0, 0.2, 0.282, 0.3, 0.2)]
    saved = follow(*write_gantry(tmp_path, rows))
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(GANTRY.format(SHELF)))
    monitor = SimulationMonitor(model, tmp_path / "gantry.yaml", tmp_path / "custom.yaml")
    data.qpos, data.time = rows[0], 7.0
    statuses = [monitor.reset(data), *(step_to(monitor, data, each) for each in rows[1:3])]
    assert monitor.record()["links"] == saved["first_stop"]["record"]["links"]
    statuses += [step_to(monitor, data, each) for each in rows[3:]]
    assert [s.clearance_m for s in statuses] == saved["clearance_m"]
    assert monitor.events == [pytest.approx(each) for each in saved["events"]]
    assert (statuses[-1].verdict, statuses[-1].carried) == ("clear", ("cube",))
    assert [status.latched for status in statuses] == [False, False, True, True, True]
    assert (monitor.outcome, monitor.reset(data).latched, monitor.events) == ("caught", False, [])


def test_it_leaves_the_simulation_as_it_was(tmp_path):
    monitor, data = rig_monitor(tmp_path, wall(0.01))
    data.qpos, data.qvel = 0.7, 1.0
    mujoco.mj_step(data.model, data)
    before = pickle.dumps((data.model, data))
    monitor.reset(data), monitor.step(data), monitor.record()
    assert pickle.dumps((data.model, data)) == before


def test_it_follows_a_model_that_is_edited_or_compiled_anew(tmp_path):
    monitor, data = rig_monitor(tmp_path, wall(0.11))
    verdicts = [monitor.reset(data).verdict]
    data.model.geom("plate").size[0] = 0.11
    verdicts.append(monitor.reset(data).verdict)
    other = mujoco.MjData(mujoco.MjModel.from_xml_string(mjcf(BACKDROP + wall(0.2))))
    with pytest.raises(InputError, match="call reset"):
        monitor.step(other)
    assert [*verdicts, monitor.reset(other).verdict] == ["clear", "stop", "clear"]


def test_a_wall_that_is_moved_by_the_model_is_met_at_once_and_seen_at_the_next_frame(tmp_path):
    monitor, data = rig_monitor(tmp_path, wall(0.11))
    monitor.reset(data)
    data.model.body("wall").pos[0] = 0.05
    assert [step_to(monitor, data, 0.0).verdict for _ in range(6)][::5] == ["contact", "stop"]


def test_misuse_is_named(tmp_path):
    monitor, data = rig_monitor(tmp_path, "")
    with pytest.raises(InputError, match="call reset"):
        monitor.step(data)
    monitor.reset(data), step_to(monitor, data, 0.0)
    with pytest.raises(InputError, match="joint swivel is nan"):
        step_to(monitor, data, np.nan)
    assert (step_to(monitor, data, 45.0).verdict, monitor.outcome) == ("unknown", None)
    data.time = 0.0
    with pytest.raises(InputError, match="gone back"):
        monitor.step(data)
    with pytest.raises(InputError, match="MuJoCo's own"):
        SimulationMonitor("scene.xml")


def test_memory_does_not_grow_with_the_steps(tmp_path):
    monitor, data = rig_monitor(tmp_path, wall(0.11))
    monitor.reset(data)
    tracemalloc.start()
    used = []
    for _ in range(3):
        for step in range(150):
            step_to(monitor, data, np.sin(step / 10))
        gc.collect()
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # Python's own caches are still filling. One scene kept a step would take ten times as much.
    assert used[2] - used[1] < 30_000


def test_in_a_real_kitchen_no_collision_that_mujoco_finds_on_the_way_is_left_out(shared):
    """Long steps of the whole arm, against MuJoCo's own contacts at forty poses in each."""
    world = load_world(Selection([shared / "robocasa/states/sink_L26.xml.gz"]).one, load_robot())
    model, rig, random = world.model, world.rig(), np.random.default_rng(1)
    arm = [model.joint(f"robot0_joint{n}") for n in range(1, 8)]
    at, limits = [joint.qposadr[0] for joint in arm], np.array([joint.range for joint in arm]).T
    is_robot, data = world.binding.robot_bodies[model.geom_bodyid], world.rig().data
    monitor, collided = SimulationMonitor(model), 0
    monitor.reset(data)
    for _ in range(12):
        start, goal = data.qpos.copy(), data.qpos.copy()
        goal[at] = np.clip(world.start.qpos[at] + random.normal(0, 0.7, 7), *limits)
        status, hit = step_to(monitor, data, goal), set()
        for qpos in np.linspace(start, goal, 40)[1:]:
            rig.place(qpos), rig.collide()
            pairs = (pair for pair, depth_m in rig.penetrations().items() if depth_m > 0.011)
            hit |= {
                g
                for pair in pairs
                if is_robot[list(pair)].sum() == 1
                for g in pair
                if not is_robot[g]
            }
        spanning = {e["other"] for e in monitor.events if e["last"] >= status.step - 1}
        assert {world.body_names[model.geom_bodyid[geom]] for geom in hit} <= spanning
        alone = check_simulation(model, data)
        at_the_step = {(t.part, t.other) for t in status.contacts if not t.between_steps}
        assert at_the_step == {(t["part"], t["other"]) for t in alone["contacts"]}
        collided += bool(hit)
    assert collided > 1
