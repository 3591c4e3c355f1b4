"""Messages as a bag's reader gives them, and a monitor to feed them to."""

import json
from types import SimpleNamespace

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from openral_census.census.setup import load_setup
from openral_census.monitor import settings as topics
from openral_census.monitor.clock import ClockWatch
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.stops import record_incident
from openral_census.monitor.watch import Monitor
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


class Bench:
    """A monitor, of the rig by default, with time in the test's hands."""

    def __init__(self, folder, *, setup=None, state=None, clock=None, actions_are_visible=True):
        self.setup = setup or load_setup(write_yaml(folder / "rig.yaml", manifest()))
        self.now_s, self.records = 0.0, {}

        def keep(incident):
            record = record_incident(incident, folder, self.setup, state)
            self.records[record.stop_seq] = record.as_dict()

        settings = MonitorSettings("/map", "/info")
        self.monitor = Monitor(self.setup, settings, clock or ClockWatch(None, False), folder, keep)
        self.monitor.actions_are_visible = actions_are_visible

    def send(self, *messages):
        """A message goes to its type's topic; a topic's name sends an empty message there."""
        by_type = {kind: topic for topic, kind in topics.FIXED_TOPICS.items()}
        by_type |= dict.fromkeys(topics.MAP_TYPES, "/map") | {topics.CAMERA_INFO: "/info"}
        for item in messages:
            if isinstance(item, str):
                item = (item, SimpleNamespace(__msgtype__=""))
            topic, message = item if isinstance(item, tuple) else (by_type[item.__msgtype__], item)
            self.now_s += 0.001
            self.monitor.receive(topic, message.__msgtype__, message, self.now_s)
        return self.monitor.status

    def wait(self, seconds):
        self.now_s += seconds
        self.monitor.tick(self.now_s)
        return self.monitor.status

    @property
    def stops(self):
        self.monitor.flush()
        return list(self.records.values())
