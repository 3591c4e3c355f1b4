"""Which of a model's joints and bodies are the robot's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Ints, Mask
from openral_census.geometry.pose import Pose
from openral_census.robot.model import Robot
from openral_census.scenes.geoms import Geoms
from openral_census.scenes.link_geoms import find_link_geoms
from openral_census.scenes.loading import look_up

ANOTHER_ROBOT = "its robot is not the one that was derived, so check its file with --robot auto"
_ONE_VALUED_JOINTS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


@dataclass(frozen=True, eq=False)
class Binding:
    """The mapping from the robot's names to MuJoCo's ids."""

    robot_bodies: Mask
    link_joints: dict[str, int] = field(default_factory=dict)
    """The joint that moves each link."""
    read_from: dict[str, str] = field(default_factory=dict)
    """For each joint reading, the link whose MuJoCo joint gives it."""
    link_geoms: dict[str, list[int]] = field(default_factory=dict)
    """Each checked link's true geometry. A link that the scene lacks is left out."""
    link_bodies: dict[str, int] = field(default_factory=dict)
    """The body of each link in `link_geoms`."""
    base_body: int = 0
    body_from_base: Pose = field(default_factory=Pose)

    @property
    def joints(self) -> dict[str, int]:
        """MuJoCo's joint id for each of the robot's joint readings."""
        return {name: self.link_joints[link] for name, link in self.read_from.items()}


def bind_robot(
    model: mujoco.MjModel, data: mujoco.MjData, geoms: Geoms, robot: Robot
) -> tuple[Binding, list[str]]:
    """Find the robot in a model. Return the binding, and warnings of what had to be guessed."""
    names = body_ids(model)
    try:
        prefixed = _prefixed_joints(model, robot)
        link_joints = _bind_joints(model, robot, joint_ids(model) | prefixed)
        bodies, inferred = _bind_bodies(model, robot, link_joints, names)
    except InputError as error:
        if robot.is_derived_from_a_scene:
            raise InputError(f"{ANOTHER_ROBOT}: {error}") from error
        if not robot.is_default:
            raise
        raise InputError(
            f"its robot is not the default, {robot.name}: pass --robot auto to derive it from "
            f"the scene, or --robot FILE. For {robot.name}: {error}"
        ) from error
    read_from = _choose_readings(robot, link_joints)
    base_body, body_from_base = _bind_base(model, data, robot, link_joints, bodies, names)
    if base_body not in (
        names.get(robot.simulation.base_body or robot.base_frame),
        *bodies.values(),
    ):
        inferred.add(base_body)
    if roots := [look_up("root body", root, names) for root in robot.simulation.root_bodies]:
        is_robot = _below_roots(model, robot, link_joints, roots)
    else:
        known = {base_body, *bodies.values()}
        is_robot = _robot_bodies(model, geoms, robot, known, inferred, names)
    binding = Binding(is_robot, link_joints, read_from, {}, {}, base_body, body_from_base)

    odom_from_base = body_pose(data, base_body) @ body_from_base
    positions = dict.fromkeys((joint.name for joint in robot.model.joints), 0.0)
    positions |= read_joints(model, data, robot, binding)
    placed = robot.model.placed(positions, odom_from_base)
    link_geoms = find_link_geoms(model, geoms, robot, bodies, is_robot, placed)
    link_bodies = {
        link: bodies.get(link, int(geoms.bodies[own[0]])) for link, own in link_geoms.items()
    }
    binding = replace(binding, link_geoms=link_geoms, link_bodies=link_bodies)
    warnings = _guesses(model, geoms, robot, binding, inferred)
    for name, joint in list(prefixed.items())[:1]:
        warnings.append(
            f"the scene's joints have another prefix: {model.joint(joint).name} is taken as {name}"
        )
    return binding, warnings


def body_ids(model: mujoco.MjModel) -> dict[str, int]:
    """Return every body's id by name, in order. A body with no name is called `body #N`."""
    return _ids(model, mujoco.mjtObj.mjOBJ_BODY, model.nbody, "body")


def joint_ids(model: mujoco.MjModel) -> dict[str, int]:
    """Return every joint's id by name, in order. A joint with no name is called `joint #N`."""
    return _ids(model, mujoco.mjtObj.mjOBJ_JOINT, model.njnt, "joint")


def _ids(model: mujoco.MjModel, kind: mujoco.mjtObj, count: int, noun: str) -> dict[str, int]:
    return {mujoco.mj_id2name(model, kind, n) or f"{noun} #{n}": n for n in range(count)}


def bodies_below(model: mujoco.MjModel, tops: Collection[int]) -> Mask:
    return subtree(model.body_parentid, tops)


def lineage(model: mujoco.MjModel, body: int) -> list[int]:
    """Return the body and those above it, without the world."""
    bodies = []
    while body:
        bodies.append(body)
        body = int(model.body_parentid[body])
    return bodies


def subtree(parents: Ints, tops: Collection[int]) -> Mask:
    """Return a mask of the bodies that are in `tops` or below one of them."""
    below = [False] * len(parents)
    for body, parent in enumerate(parents.tolist() if tops else ()):
        below[body] = body in tops or below[parent]
    return np.array(below)


def body_pose(data: mujoco.MjData, body: int) -> Pose:
    return Pose(data.xmat[body].reshape(3, 3).copy(), data.xpos[body].copy())


def read_joints(
    model: mujoco.MjModel, data: mujoco.MjData, robot: Robot, binding: Binding
) -> dict[str, float]:
    """Return the joint readings that the robot would report in this simulation."""
    readings = {}
    for name, link in binding.read_from.items():
        drive = robot.kinematics.links[link].drive
        assert drive is not None
        readings[name] = drive.reading(
            float(data.qpos[model.jnt_qposadr[binding.link_joints[link]]])
        )
    return readings


def _prefixed_joints(model: mujoco.MjModel, robot: Robot) -> dict[str, int]:
    """Return the joints' ids by the manifest's names, if the scene gives them another prefix.

    Simulators add one when they put a robot in a scene. The default robot is only assumed, and a
    derived one has its scene's own names, so other names there mean another robot.
    """
    in_model = joint_ids(model)
    drives = [link.drive for link in robot.kinematics.links.values() if link.drive]
    arm = [d.sim_names for d in drives if d.joint.role == "arm" and not d.mimics]
    has_one = any(name in in_model for names in arm for name in names)
    if robot.is_default or robot.is_derived_from_a_scene or has_one or not arm:
        return {}
    for own in sorted(shared_prefixes([names[0] for names in arm]), key=len):
        first, *rest = (names[0].removeprefix(own) for names in arm)
        theirs = [
            prefix
            for name in in_model
            if (prefix := name.removesuffix(first)) + first == name
            if prefix in shared_prefixes([name]) and all(prefix + n in in_model for n in rest)
        ]
        if len(theirs) > 1:
            raise InputError(
                f"the joints of {robot.name} match those with each of the prefixes "
                f"{', '.join(map(repr, theirs))}; choose by each joint's sim_joint_name"
            )
        if theirs:
            return _with_prefix(model, [drive.sim_names[0] for drive in drives], own, theirs[0])
    return {}


def _with_prefix(model: mujoco.MjModel, names: list[str], own: str, theirs: str) -> dict[str, int]:
    """Return the ids of the names that the scene has. A gripper may have a prefix of its own."""
    in_model = joint_ids(model)
    renamed = {name: theirs + name.removeprefix(own) for name in names}
    found = {name: in_model[new] for name, new in renamed.items() if new in in_model}
    carried = bodies_below(model, model.jnt_bodyid[list(found.values())].tolist())
    for name in renamed.keys() - found.keys():
        similar = [
            joint
            for other, joint in in_model.items()
            if carried[model.jnt_bodyid[joint]] and joint not in found.values()
            if name.removeprefix(own) in map(other.removeprefix, shared_prefixes([other]))
        ]
        if len(similar) == 1:
            found[name] = similar[0]
    return found


def shared_prefixes(names: Sequence[str]) -> set[str]:
    """Return each prefix of all the names that ends in a separator, and the empty one."""
    own = (names[0][: at + 1] for at, letter in enumerate(names[0]) if not letter.isalnum())
    return {"", *(prefix for prefix in own if all(name.startswith(prefix) for name in names))}


def _bind_joints(
    model: mujoco.MjModel, robot: Robot, in_model: Mapping[str, int]
) -> dict[str, int]:
    """Return MuJoCo's joint id for each link.

    The scene must have each arm joint that moves a shape, and may lack any other.
    """
    found = {}
    drives = {name: link.drive for name, link in robot.kinematics.links.items() if link.drive}
    carrying = robot.model.carrying_links
    for link, drive in drives.items():
        name = next((name for name in drive.sim_names if name in in_model), drive.sim_names[0])
        if name in in_model or (
            drive.joint.role == "arm" and link in carrying and not drive.mimics
        ):
            found[link] = look_up("joint", name, in_model)
            if int(model.jnt_type[found[link]]) not in _ONE_VALUED_JOINTS:
                raise InputError(f"joint {name!r} is neither a hinge nor a slide")
    # If a gripper reports on a scale of its own, its link is a stand-in, and a mimic is the jaw.
    for link, drive in drives.items():
        if drive.mimics and link in carrying and link not in found:
            leaders = (n for n in found if drives[n].joint == drive.joint and not drives[n].mimics)
            if (leader := next(leaders, None)) and leader not in carrying:
                found[link] = found.pop(leader)
    return found


def _choose_readings(robot: Robot, link_joints: Mapping[str, int]) -> dict[str, str]:
    """Return the link that each joint is read from.

    A link that carries a shape is preferred, and then one that is not a mimic.
    """
    ranked = [
        (link not in robot.model.carrying_links, drive.mimics, link, drive.joint)
        for link in link_joints
        if (drive := robot.kinematics.links[link].drive)
    ]
    best = {joint: link for *_, link, joint in sorted(ranked, key=lambda e: e[:2], reverse=True)}
    return {joint.name: best[joint] for joint in robot.kinematics.joints if joint in best}


def _bind_bodies(
    model: mujoco.MjModel, robot: Robot, link_joints: Mapping[str, int], names: Mapping[str, int]
) -> tuple[dict[str, int], set[int]]:
    """Return each link's body, and the bodies that were inferred only as another's parent."""
    links = robot.kinematics.links
    given = robot.simulation.link_bodies
    bodies = {link: look_up("link body", name, names) for link, name in given.items()}
    for link in links.values():
        if link.name in link_joints and link.is_driven:
            bodies.setdefault(link.name, int(model.jnt_bodyid[link_joints[link.name]]))
    if robot.simulation.base_body is not None and robot.base_frame in links:
        bodies.setdefault(robot.base_frame, look_up("base body", robot.simulation.base_body, names))
    carrying = robot.model.carrying_links
    for name in links:
        # A link above the base, such as `world`, may well share its name with furniture.
        if name in names and (
            name in robot.model.links or (name in carrying and _is_below_base(robot, name))
        ):
            bodies.setdefault(name, names[name])
    inferred = set()
    for link in reversed(links.values()):
        if link.is_driven and link.name in bodies and link.parent and link.parent not in bodies:
            above = int(model.body_parentid[bodies[link.name]])
            if above and above not in bodies.values():
                bodies[link.parent] = above
                inferred.add(above)
    for name in robot.model.links:
        if bodies.get(name) == 0:
            raise InputError(f"{name} is the world body; give it a body of its own")
    return {link: body for link, body in bodies.items() if body}, inferred


def _is_below_base(robot: Robot, link: str) -> bool:
    above = [each.name for each in robot.kinematics.lineage(link)]
    return robot.base_frame in above or robot.base_frame not in robot.kinematics.links


def _bind_base(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    robot: Robot,
    link_joints: Mapping[str, int],
    bodies: Mapping[str, int],
    names: Mapping[str, int],
) -> tuple[int, Pose]:
    """Return the body that carries the base frame, and the frame's pose on that body."""
    links = robot.kinematics.links
    base_from = robot.kinematics.base_from_links({})
    if robot.simulation.base_body is not None:
        offset = robot.simulation.base_xyz_rpy
        body = look_up("base body", robot.simulation.base_body, names)
        return body, Pose.from_xyz_rpy(offset[:3], offset[3:])
    first = next(
        (link for link in links.values() if link.is_driven and link.name in link_joints), None
    )
    if robot.base_frame in names or first is None or first.drive is None:
        body = look_up("base body", robot.base_frame, names)
        is_mjcf_link = robot.model_source in ("mjcf", "kernel") and robot.base_frame in links
        return body, base_from[robot.base_frame].inverse() if is_mjcf_link else Pose()

    # The body above the first joint is either the link above it, or has the fixed mounts folded in.
    joint = link_joints[first.name]
    body = int(model.body_parentid[model.jnt_bodyid[joint]])
    origin = base_from[first.name].translation
    axis = base_from[first.name].rotation @ first.drive.axis

    def miss(body_from_base: Pose) -> float:
        odom_from_base = body_pose(data, body) @ body_from_base
        apart = np.linalg.norm(odom_from_base.apply(origin) - data.xanchor[joint])
        return round(
            float(apart + np.linalg.norm(odom_from_base.rotation @ axis - data.xaxis[joint])), 6
        )

    return body, min(
        Pose(), base_from[first.parent].inverse() if first.parent else Pose(), key=miss
    )


def _robot_bodies(
    model: mujoco.MjModel,
    geoms: Geoms,
    robot: Robot,
    known: set[int],
    inferred: set[int],
    names: Mapping[str, int],
) -> Mask:
    """Return a mask of the robot's bodies: the known and the prefixed, with all below them.

    Without prefixes, any moving body that carries them is the robot too. Solid bodies that only
    stand beside the robot, under a fixed body that is not named as the robot's, are the world.
    """
    prefixes = robot.simulation.body_prefixes
    parents = model.body_parentid.tolist()
    is_robot = np.zeros(model.nbody, np.bool_)
    is_robot[list(known)] = True
    is_robot[[body for name, body in names.items() if name.startswith(prefixes)]] = True
    moves = is_movable(model)
    for body in range(model.nbody - 1, 0, -1) if not prefixes else ():
        is_robot[parents[body]] |= is_robot[body] and moves[parents[body]]
    is_robot[0] = False

    holds_a_solid = np.isin(np.arange(model.nbody), geoms.bodies[geoms.solid])
    wrappers = {body for body in inferred if not moves[body] and not prefixes}
    for body in range(model.nbody - 1, 0, -1) if wrappers else ():
        holds_a_solid[parents[body]] |= holds_a_solid[body]
    for body, parent in enumerate(parents):
        if is_robot[parent] and not (parent in wrappers and holds_a_solid[body]):
            is_robot[body] = True
    return is_robot


def _below_roots(
    model: mujoco.MjModel, robot: Robot, link_joints: Mapping[str, int], roots: list[int]
) -> Mask:
    if 0 in roots:
        raise InputError("simulation.root_bodies: the world cannot be the robot")
    is_robot = bodies_below(model, roots)
    for link, joint in link_joints.items():
        if link in robot.model.carrying_links and not is_robot[model.jnt_bodyid[joint]]:
            raise InputError(f"simulation.root_bodies: {link} is below none of them")
    return is_robot


def is_movable(model: mujoco.MjModel) -> Mask:
    """Return a mask of the bodies that a joint or a mocap body above them can move."""
    return np.asarray((model.body_weldid != 0) | (model.body_mocapid[model.body_rootid] >= 0))


def _guesses(
    model: mujoco.MjModel, geoms: Geoms, robot: Robot, binding: Binding, inferred: set[int]
) -> list[str]:
    warnings = [
        f"{link}: the scene has no geometry for this link, "
        "so only the kernel's view of it is checked"
        for link in robot.model.links
        if link not in binding.link_geoms
    ]
    if robot.simulation.root_bodies:
        return warnings
    solid = set(geoms.bodies[geoms.solid].tolist())
    body = binding.base_body
    above = []
    while not robot.simulation.body_prefixes and (body := int(model.body_parentid[body])):
        if body in solid and binding.robot_bodies[body]:
            above.append(model.body(body).name or f"body #{body}")
    if above:
        warnings.append(
            f"{', '.join(above)}: counted as the robot, which is mounted on it; "
            "if it is furniture, set simulation.body_prefixes in the manifest"
        )
    base = binding.base_body
    is_guessed = base in inferred - {0, *binding.link_bodies.values()}
    if is_guessed and base in solid and not robot.simulation.body_prefixes:
        warnings.append(
            f"{model.body(base).name or f'body #{base}'}: counted as the robot's base, since it "
            "holds the first joint; if it is furniture, put the arm in a body of its own"
        )
    return warnings
