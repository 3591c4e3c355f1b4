"""Seeded motions of the Panda in the built-in kitchens, each likely to end in a stop."""

from dataclasses import dataclass
from xml.etree import ElementTree

import mujoco
import numpy as np

from openral_census.geometry.pose import Pose
from openral_census.scenes.sources.kitchens.kitchen import KITCHENS, kitchen_mjcf
from openral_census.scenes.sources.kitchens.mjcf import add
from openral_census.sim.rig import Rig, Seed

KINDS = ("sweep", "hover", "pick", "drive", "sweep", "hover", "pick", "drive", "start")
BASE, HAND, OBJECT = "mobilebase0_support", "gripper0_right_right_gripper", "obj_main"
ARM = slice(3, 10)
_HAND_FROM_TOOL = Pose(translation=(0, 0, 0.1))
_DOWN = np.diag([1.0, -1.0, -1.0])


@dataclass
class Motion:
    rig: Rig
    times_s: np.ndarray
    waypoints: np.ndarray
    """Rows of `qpos`: the base's x, y and yaw, then the arm's joints."""
    focus: np.ndarray
    """Where the camera should look."""
    attached_s: float = np.inf
    hand_from_object: Pose | None = None

    def pose_at(self, time_s: float) -> Rig:
        rig = self.rig
        rig.place(np.array([np.interp(time_s, self.times_s, each) for each in self.waypoints.T]))
        placed = Pose(translation=rig.model.body(OBJECT).pos)
        if time_s >= self.attached_s:
            placed = pose_of(rig, HAND) @ self.hand_from_object
        rig.data.mocap_pos[0], rig.data.mocap_quat[0] = placed.translation, placed.quaternion_wxyz
        rig.place()
        return rig


def pose_of(rig: Rig, body: str) -> Pose:
    pose = rig.pose_of(rig.model.body(body).id)
    return Pose(pose.rotation.copy(), pose.translation.copy())


def robot_geoms(model: mujoco.MjModel) -> np.ndarray:
    return model.body_rootid[model.geom_bodyid] == model.body("mobilebase0_base").id


def stage(kind: str, base_moves: bool, margin_m: float, random: np.random.Generator) -> Motion:
    """Return a motion of this kind, drawing again until one is possible."""
    while True:
        name = random.choice(["demo_sink", "demo_drawers"] if kind == "pick" else list(KITCHENS))
        layout = random.integers(1, 6) if kind == "start" else random.integers(13, 16)
        rig = _kitchen(str(name), int(layout), random)
        home = rig.data.qpos.copy()
        start = home.copy()
        if base_moves and kind != "start":
            start[:2] -= random.uniform(0.1, 0.25) * np.array([np.cos(home[2]), np.sin(home[2])])
            start[2] += random.uniform(-0.15, 0.15)
        if kind == "start":
            focus = pose_of(rig, "robot0_link6" if name == "demo_cabinet" else "robot0_link2")
            return Motion(rig, np.array([0.0, 2.0]), np.array([home, home]), focus.translation)
        for _ in range(10):
            if kind == "sweep":
                motion = _sweep(rig, start, home, random)
            elif kind == "pick":
                motion = _pick(rig, start, home, random)
            else:
                gap_m = margin_m + random.uniform(0.0, 0.03) if kind == "hover" else None
                motion = _approach(rig, start, home, gap_m, random)
            if motion:
                return motion


def _kitchen(name: str, layout: int, random: np.random.Generator) -> Rig:
    """Return a kitchen in which the task's object is a box that can be carried."""
    text = kitchen_mjcf(name, layout)
    plain = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(plain)
    mujoco.mj_kinematics(plain, data)
    half_m = random.uniform((0.015, 0.015, 0.03), (0.035, 0.035, 0.06))
    centre = data.geom(f"{OBJECT}_g0").xpos + (0, 0, half_m[2] - 0.035)
    root = ElementTree.fromstring(text)
    room = root.find(".//body[@name='room']")
    room.remove(room.find(f"body[@name='{OBJECT}']"))
    body = add(root.find("worldbody"), "body", name=OBJECT, mocap="true", pos=centre)
    add(body, "geom", name=OBJECT, type="box", size=half_m, contype=0, conaffinity=0)
    model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, encoding="unicode"))
    rig = Rig(model, mujoco.MjData(model))
    rig.place(model.key_qpos[0])
    return rig


def _first_contact(rig: Rig, start: np.ndarray, goal: np.ndarray, gap_m: float):
    """Return the `qpos`, point and body at which the arm first comes this near the furniture."""
    model = rig.model
    is_robot = robot_geoms(model)
    is_arm = is_robot & (model.geom_bodyid >= model.body("robot0_link1").id)
    model.geom_margin[:] = np.where(is_arm, gap_m, 0.0)
    for qpos in np.linspace(start, goal, 150):
        rig.place(qpos)
        rig.collide()
        for geoms, point in zip(rig.data.contact.geom, rig.data.contact.pos, strict=True):
            if is_arm[geoms].any() and not is_robot[geoms].all():
                body = model.geom_bodyid[geoms[is_arm[geoms]][0]]
                return qpos, point.copy(), model.body(body).name
    return None


def _near(rig: Rig, qpos: np.ndarray, spread_rad: float, random: np.random.Generator) -> np.ndarray:
    moved = qpos.copy()
    limits = rig.model.jnt_range[ARM].T
    moved[ARM] = np.clip(qpos[ARM] + random.uniform(-spread_rad, spread_rad, 7), *limits)
    return moved


def _timed(waypoints: list[np.ndarray], speed_rad_s: float, wait_s: float) -> tuple:
    """Return times and waypoints for a wait and then these moves, with the base at 0.3 m/s."""
    steps = np.abs(np.diff(waypoints, axis=0))
    durations_s = np.maximum(steps[:, 2:].max(axis=1) / speed_rad_s, np.hypot(*steps.T[:2]) / 0.3)
    return np.cumsum([0.0, wait_s, *durations_s]), np.array([waypoints[0], *waypoints])


def _sweep(rig: Rig, start: np.ndarray, home: np.ndarray, random) -> Motion | None:
    """Swing to and fro in free space."""
    goal = _near(rig, home, 0.7, random)
    if _first_contact(rig, start, goal, 0.05):
        return None
    rig.place((start + goal) / 2)
    focus = pose_of(rig, "robot0_link6").translation
    path = [start, goal, _near(rig, start, 0.1, random), goal]
    return Motion(rig, *_timed(path, random.uniform(0.5, 1.5), random.uniform(0.3, 1.2)), focus)


def _approach(rig: Rig, start, home, gap_m: float | None, random) -> Motion | None:
    """Drive a link into the furniture, or hover with it at a gap."""
    goal = _near(rig, home, 1.2, random)
    goal[:3] += home[:3] - start[:3]
    found = _first_contact(rig, start, goal, gap_m or 0.0)
    # The kernel does not check the hand, so it would not stop one that came first.
    if not found or not found[2].startswith("robot0_link"):
        return None
    end, focus, _ = found
    times_s, path = _timed([start, end], random.uniform(0.3, 0.8), random.uniform(0.3, 1.5))
    if gap_m:
        times_s, path = np.append(times_s, times_s[-1] + 2.0), np.vstack([path, end])
    return Motion(rig, times_s, path, focus)


def _pick(rig: Rig, start: np.ndarray, home: np.ndarray, random) -> Motion | None:
    """Pick the object up, and bring it down on the counter, near where it stood or well away."""
    model = rig.model
    centre = model.body(OBJECT).pos.copy()
    grip = centre + (0, 0, model.geom(OBJECT).size[2] - 0.02)
    heading = random.uniform(0, 2 * np.pi)
    shift_m = random.uniform(0.0, 0.16) * np.array([np.cos(heading), np.sin(heading)])
    beside = grip + (*shift_m, -0.01)
    path = [home]
    for point in (grip + (0, 0, 0.1), grip, grip + (0, 0, 0.12), beside + (0, 0, 0.12), beside):
        seed = Seed(path[-1], np.arange(3, 10), model.jnt_range[ARM])
        tool = rig.reach(seed, model.body(HAND).id, _HAND_FROM_TOOL, Pose(_DOWN, point), (0, 0.1))
        if np.linalg.norm(tool.translation - point) > 0.005:
            return None
        path.append(rig.data.qpos.copy())
    rig.place(path[2])
    hand_from_object = pose_of(rig, HAND).inverse() @ Pose(translation=centre)
    times_s, waypoints = _timed([start, *path[1:]], random.uniform(0.6, 1.0), 0.5)
    return Motion(rig, times_s, waypoints, centre, times_s[3], hand_from_object)
