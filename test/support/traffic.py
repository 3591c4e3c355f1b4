"""Messages as a bag's reader gives them, and a monitor to feed them to."""

import json
from types import SimpleNamespace

import numpy as np
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from openral_census import read_run
from openral_census.census.given import GivenSettings
from openral_census.monitor import settings as topics
from openral_census.monitor.bags import replay_bag
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.journal import Journal
from openral_census.monitor.log import open_log
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.watch import Monitor
from openral_census.records.monitor_folder import CLEARANCE, STOPS, read_lines
from openral_census.scenes.sources.catalogue import Selection
from support.august import PROFILE, load_setup
from support.data import ROOT
from support.rig import manifest, write_yaml


def typestore(form="newest"):
    store = get_typestore(Stores.ROS2_JAZZY)
    for folder in (f"{form}/openral_msgs", "standard/octomap_msgs"):
        for file in (ROOT / "scripts/messages" / folder).glob("*.msg"):
            store.register(
                get_types_from_msg(file.read_text(), f"{file.parent.name}/msg/{file.stem}")
            )
    return store


STORE = typestore()


def make(kind, store=STORE, /, **fields):
    """Fields that this form of the type lacks are left out."""
    name = kind.replace("/", "/msg/")
    return store.types[name](**{key: fields[key] for key, _ in store.fielddefs[name][1]})


def stamp(time_s):
    return make("builtin_interfaces/Time", sec=int(time_s), nanosec=round(time_s % 1 * 1e9))


def header(frame="", time_s=0.0):
    return make("std_msgs/Header", stamp=stamp(time_s), frame_id=frame)


def quaternion(w=1.0, x=0.0, y=0.0, z=0.0):
    return make("geometry_msgs/Quaternion", w=w, x=x, y=y, z=z)


def voxels(cells, time_s=0.0, store=STORE, **changes):
    """A row of 25 mm cells along +x from the centre of the rig's link, whose box ends at 51 mm."""
    occupancy = np.zeros(16, np.uint8)
    occupancy[list(cells)] = 1
    fields = {
        "header": header("stand", time_s),
        "origin": make("geometry_msgs/Point", x=0.0, y=0.0, z=0.5),
        "orientation": quaternion(),
        "resolution": 0.025,
        **{"size_x": 16, "size_y": 1, "size_z": 1},
        "occupancy": occupancy,
        "source_stamp": stamp(time_s or 1.0),
    }
    return make("openral_msgs/OccupancyVoxels", store, **fields | changes)


def joint_state(time_s=0.0, **positions):
    values, none = np.array(list(positions.values()), float), np.zeros(0)
    fields = {"name": list(positions), "position": values, "velocity": none, "effort": none}
    return make("sensor_msgs/JointState", header=header("", time_s), **fields)


def transforms(*edges, time_s=0.0):
    """Each edge is (parent, child, xyz, wxyz)."""

    def entry(parent, child, xyz, wxyz=(1.0, 0.0, 0.0, 0.0)):
        shift = make("geometry_msgs/Vector3", **dict(zip("xyz", map(float, xyz), strict=True)))
        move = make("geometry_msgs/Transform", translation=shift, rotation=quaternion(*wxyz))
        fields = {"header": header(parent, time_s), "child_frame_id": child, "transform": move}
        return make("geometry_msgs/TransformStamped", **fields)

    return make("tf2_msgs/TFMessage", transforms=[entry(*edge) for edge in edges])


def action(mode, *rows, time_s=0.0, **changes):
    fields = {
        **{"header": header("", time_s), "control_mode": mode, "confidence": 1.0},
        **{"horizon": len(rows), "n_dof": len(rows[0]), "flat": np.ravel(rows).astype(float)},
        **{"cartesian_delta_scale": np.zeros(0), "joint_names": []},
        **dict.fromkeys(("ee_name", "frame_id", "rskill_id", "rskill_revision", "trace_id"), ""),
        **dict.fromkeys(("tick_index", "tick_group_size"), 0),
    }
    return make("openral_msgs/ActionChunk", **fields | changes)


def safety_status(latched, drop_reason=10):
    texts = dict.fromkeys(("detail", "rskill_id", "trace_id"), "")
    fields = {"latched": latched, "drop_reason": drop_reason if latched else 255}
    return make("openral_msgs/SafetyStatus", header=header(), **fields, **texts)


def clock(time_s):
    return make("rosgraph_msgs/Clock", clock=stamp(time_s))


def failure(kind=10, text=None, /, **evidence):
    text = json.dumps(evidence) if text is None else text
    fields = {"kind": kind, "severity": 3, "evidence_json": text, "rskill_id": "", "trace_id": ""}
    return make("openral_msgs/FailureTrigger", header=header(), **fields)


def collision(voxel=2, gap_m=-0.001, **changes):
    evidence = {
        "kind": "collision",
        "collision_kind": "world",
        "link_a": "head",
        "horizon_step": -1,
    }
    return failure(
        **evidence | {"link_b_or_object": f"voxel_{voxel}", "min_distance_m": gap_m} | changes
    )


def replayed(bag, out, robot, profile=None, *, scenes=(), **settings):
    """Replay in this process. Gives the result, the stops and the last status."""
    settings, given = MonitorSettings("", **settings), GivenSettings(robot, profile or PROFILE)
    result = replay_bag(bag, given, settings, Selection(scenes), out, overwrite=False)
    return result, read_lines(out / STOPS), read_lines(out / CLEARANCE)[-1]


def write_bag(path, entries, *, store=STORE, storage=StoragePlugin.MCAP, compression=None):
    """Each entry is the time of recording, a topic and a message."""
    writer = Writer(path, version=9, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for time_s, topic, message in entries:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(
                connections[topic], round(time_s * 1e9), store.serialize_cdr(message, kind)
            )
    return path


class Bench:
    """A monitor, of the rig by default, with time in the test's hands. It resumes its folder."""

    def __init__(
        self, folder, *, setup=None, state=None, clock=None, actions_are_visible=True, **limit
    ):
        self.setup = setup or load_setup(write_yaml(folder / "rig.yaml", manifest()))
        self.now_s, self.folder = 0.0, folder / "out"
        with open_log(self.folder, self.setup, state, overwrite=False, resume=True, **limit) as log:
            self.log = log
        log.record_pending()
        self.monitor = Monitor(
            self.setup,
            MonitorSettings("/map", "/info"),
            clock or KernelClock(),
            Journal(self.folder),
            lambda _: self.log.record_pending(),
        )
        self.monitor.actions_are_visible = actions_are_visible

    def send(self, *messages):
        """A message goes to its type's topic; a topic's name sends an empty message there."""
        by_type = {kind: topic for topic, kind in topics.FIXED_TOPICS.items()}
        by_type |= dict.fromkeys(topics.MAP_TYPES, "/map")
        by_type |= {topics.CAMERA_INFO: "/info", topics.JOINT_STATE: topics.JOINT_STATES}
        for item in messages:
            if isinstance(item, str):
                item = (item, SimpleNamespace(__msgtype__=""))
            topic, message = item if isinstance(item, tuple) else (by_type[item.__msgtype__], item)
            self.now_s += 0.001
            given = (lambda unread=message: unread) if topic in topics.UNREAD_TOPICS else message
            self.monitor.receive(topic, message.__msgtype__, given, self.now_s)
            self.log.add_status(self.monitor.status)
        return self.monitor.status

    def wait(self, seconds):
        self.now_s += seconds
        self.monitor.tick(self.now_s)
        return self.monitor.status

    @property
    def stops(self):
        self.monitor.flush()
        return read_lines(self.folder / STOPS)

    @property
    def starts(self):
        self.monitor.finish()
        return read_run(self.folder)

    def summary(self, *keys):
        return [tuple(stop[key] for key in keys) for stop in self.stops]


def pose(x=0.0, y=0.0, z=0.0):
    position = make("geometry_msgs/Point", x=x, y=y, z=z)
    return make("geometry_msgs/Pose", position=position, orientation=quaternion())


def vector(x=0.0, y=0.0, z=0.0):
    return make("geometry_msgs/Vector3", x=x, y=y, z=z)


def region(centre=(0.0, 0.0, 0.0), half=(0.5, 0.5, 0.6), stamp_ns=1):
    placed = {"frame_id": "stand", "pose": pose(*centre), "half_extents": vector(*half)}
    return make("openral_msgs/PlaceRegion", **placed, geometry=[], stamp_ns=stamp_ns)


def held(name, x, half, **changes):
    """A box of these half-extents, at this x on the rig's link."""
    support = make(
        "openral_msgs/SupportContactWitness",
        **{"support_id": "", "patch_radius_m": 0.0, "max_penetration_m": 0.0, "stamp_ns": 0},
        **{"contact_point_in_object": pose().position, "contact_normal_in_object": vector()},
    )
    plain = dict.fromkeys(("tight_dop_lo", "tight_dop_hi", "tight_hull_vertices"), np.zeros(0))
    sized = {"shape_type": 3, "shape_dimensions": np.array(half, float), "pose_in_object": pose()}
    fields = {
        **{"object_id": name, "attach_link": "head", "touch_links": [], "pose_in_link": pose(x)},
        "primitives": [make("openral_msgs/AttachedCollisionPrimitive", **sized, **plain)],
        **{"support_contact_valid": False, "support_contact": support},
        **{"stamp_ns": 1, "epoch": 0, "released_by_link": ""},
    }
    return make("openral_msgs/AttachedCollisionObject", **fields | changes)


def _declarations(place, grasp, time_s):
    """Each is None, or the fields in which it differs from a usual one."""
    stamp_ns = round(time_s * 1e9) or 1
    box = region(stamp_ns=stamp_ns)
    usual = {
        **{"target_id": "bin", "object_id": "", "timeout_s": 10.0, "stamp_ns": stamp_ns},
        **{"active": True, "region_valid": True, "region": box, "contact_links": ["head"]},
        **{"workspace_region_valid": False, "workspace_region": box},
    }
    return {
        "place_declaration_valid": place is not None,
        "place_declaration": make("openral_msgs/PlaceDeclaration", **usual | (place or {})),
        "grasp_declaration_valid": grasp is not None,
        "grasp_declaration": make("openral_msgs/GraspDeclaration", **usual | (grasp or {})),
    }


def _objects(objects):
    return [held(*each) if isinstance(each, tuple) else each for each in objects]


def attachments(*objects, place=None, grasp=None, time_s=0.0):
    """Each object is from `held`, or is its arguments."""
    return make(
        "openral_msgs/AttachmentState",
        **{"header": header("", time_s), "revision": 1, "objects": _objects(objects)},
        **_declarations(place, grasp, time_s),
    )


def world_state(*objects, place=None, grasp=None, time_s=0.0):
    return make(
        "openral_msgs/WorldStateStamped",
        **{"header": header("", time_s), "attached_objects": _objects(objects)},
        **{"attachment_revision": 1, "attachment_stamp_ns": round(time_s * 1e9)},
        **_declarations(place, grasp, time_s),
    )
