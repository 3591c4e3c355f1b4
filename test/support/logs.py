"""OpenRAL's log lines and snapshots for the rig, whose answers can be worked out by hand."""

import json

import numpy as np

from openral_census.census.given import GivenSettings
from openral_census.records.monitor_folder import STOPS, read_lines
from openral_census.rounds.replay import replay_logs
from openral_census.scenes.sources.catalogue import Selection
from support.august import PROFILE

CERTIFIED = {
    "distmax_m": 0.1,
    "probed_pairs": 5,
    "truncated": False,
    "uncertified_pairs": 0,
    "noncollidable_side_geoms_excluded": 3,
}
BUDGET = {
    "admissible_gap_m": 0.08,
    "voxel_half_diagonal_m": 0.021651,
    "collision_model_slop": {"links": {"head": {"corner_slop_m": 0.01}}},
}


def kernel_says(text, at=100.0):
    return (
        f"[safety_kernel_node-1] [ERROR] [{1787000000 + at:.9f}] [openral_safety_kernel]: {text}\n"
    )


def collision(a="head", b="voxel_2", step=-1, figure=-0.001, at=100.0, kind="world", mode=5):
    return kernel_says(
        f"safety.collision kind={kind} a={a} b={b} step={step} min_distance_m={figure:g} "
        f"sweep_min_distance_m={figure:g} mode={mode} rskill_id=x place_allowance_active=0 place_target=",
        at,
    )


def hal_says(event, at=100.5, stop_seq=1, **content):
    text = json.dumps(content | {"stop_seq": stop_seq}, sort_keys=True)
    return f"[lifecycle_node.py-3] [ERROR] [{1787000000 + at:.9f}] [openral_hal_rig]: sim.estop_{event} {text}\n"


def pair(gap_m, body_a="robot0_head", body_b="wall", certified=True):
    return {
        "body_a": body_a,
        "body_b": body_b,
        "distance_m": gap_m,
        "distance_certified": certified,
    }


def truth(*pairs, swivel=0.0, speed=0.0, **changes):
    content = {
        "adjudication_budget": BUDGET,
        "nearest_probe_coverage": CERTIFIED,
        "nearest_robot_world_pairs": pairs,
        "robot_joint_state": {"name": ["swivel"], "position": [swivel], "velocity": [speed]},
        "sim_time_s": 5.0,
    }
    return hal_says("ground_truth_snapshot", **content | changes)


def contact(separation_m, link="head", other="/World/objects/box/geom"):
    return {
        "link": link,
        "robot_collider": f"/rig/{link}/collisions",
        "other_prim": other,
        "other_body": other.rpartition("/")[0],
        "min_separation_m": separation_m,
        "impulse_ns": 0.2,
        "deepest_point_xyz": [0.0, 0.0, 0.5],
    }


def isaac_truth(*contacts, **changes):
    content = {
        "backend": "isaacsim",
        "sim_time_s": 2.5,
        "attached_object_ids": [],
        "robot_world_contacts": contacts,
        "self_contact_points": 0,
        "nearest_robot_world_pairs": None,
        "robot_joint_state": {"name": ["swivel"], "position": [0.1], "velocity": [0.0]},
        "evidence_voxel": {"index": 2, "resolution": 0.025},
    }
    return hal_says("ground_truth_snapshot", **content | changes)


def evidence(a="head", b="voxel_2", step=-1, figure=-0.001, **more):
    named = {"link_a": a, "link_b_or_object": b, "horizon_step": step, "min_distance_m": figure}
    return {"kind": "collision", "collision_kind": "world", **named, **more}


def task_result(succeeded=False):
    result = {"ever_succeeded": succeeded, "scene_id": "robocasa/Task", "steps": 9}
    return f"[lifecycle_node.py-3] sim.task_success_final {json.dumps(result)}\n"


def write_snapshot(file, occupied=(2,), origin=(0.0, -0.0125, 0.4875), yaw=0.0, **changes):
    """A row of 25 mm cells along x. Cell 2 is 1 mm inside the rig's box."""
    occupancy = np.zeros(12, np.uint8)
    occupancy[list(occupied)] = 100
    turn = [0, 0, np.sin(yaw / 2), np.cos(yaw / 2)]
    transforms = {
        "odom<-link0": {"ok": True, "translation": [0, 0, 0], "rotation_xyzw": turn},
        "stand<-link0": {"ok": True, "translation": [0, 0, 0], "rotation_xyzw": [0, 0, 0, 1]},
        "map<-link0": {"ok": False, "error": "LookupException"},
    }
    arrays = {
        "grid_origin": origin,
        "grid_resolution": 0.025,
        "grid_dims": (12, 1, 1),
        "grid_occupancy": occupancy,
        "grid_frame_id": "stand",
        "attached_objects_json": "[]",
        "place_declaration_json": "null",
        "tf_json": json.dumps(transforms),
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(file, **arrays | changes)


def write_run(folder, *lines, monitor=()):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "run_deploy.log").write_text("".join(lines))
    if monitor:
        (folder / "run_monitor.jsonl").write_text("".join(f"{json.dumps(e)}\n" for e in monitor))
    return folder


def replayed(path, out, robot=None, scenes=(), layouts=None):
    replay_logs(
        path, GivenSettings(robot, PROFILE), Selection(scenes, layouts), out, overwrite=True
    )
    return read_lines(out / STOPS)
