"""A profile with a deployment's parameters in place of its own values."""

import math
from typing import Any

from openral_census.parameters.dump import Parameters
from openral_census.parameters.schema import KernelParameters

_JULY_VERSION = "july-2026"
# The server's own default for a bound of its clip box, which clips nothing.
_NO_BOUND_M = 100.0

Section = dict[str, Any]


def stack_of(parameters: Parameters) -> str:
    """Return the packaged profile that supplies what the parameters do not say."""
    if parameters.is_of_july:
        return "july"
    return "current" if parameters.kernel.hal_mode == "sim" else "hardware"


def cell_m_of(parameters: Parameters) -> float | None:
    return parameters.bridge.resolution or parameters.server.resolution


def with_parameters(profile: Section, parameters: Parameters, base_frame: str) -> Section:
    """Return a profile's document with every value that the parameters give."""
    sensor = dict(profile.get("sensor") or {})
    if (padding_m := parameters.self_filter.padding_m) is not None:
        sensor["self_filter_m"] = padding_m
    settings = dict(profile.get("map") or {}) | _map_of(parameters, base_frame)
    return profile | {
        "sensor": sensor,
        "map": settings,
        "bridge": _bridge_of(parameters) or profile.get("bridge"),
        "kernel": _rules_of(parameters),
    }


def _map_of(parameters: Parameters, base_frame: str) -> Section:
    server = parameters.server
    found = server.model_dump(include={"hit", "miss", "clamp_min", "clamp_max"}, exclude_none=True)
    if cell_m := cell_m_of(parameters):
        found["resolution_m"] = cell_m
    if server.max_range is not None:
        found["max_range_m"] = server.max_range if server.max_range > 0 else _NO_BOUND_M
    if server.frame_id:
        lower = [max(getattr(server, f"point_cloud_min_{axis}"), -_NO_BOUND_M) for axis in "xyz"]
        upper = [min(getattr(server, f"point_cloud_max_{axis}"), _NO_BOUND_M) for axis in "xyz"]
        clips = (lower, upper) != ([-_NO_BOUND_M] * 3, [_NO_BOUND_M] * 3)
        found["frame"] = "base" if server.frame_id == base_frame else "odom"
        found["clip_m"] = (lower, upper) if clips else None
    return found


def _bridge_of(parameters: Parameters) -> Section | None:
    bridge = parameters.bridge
    if bridge.coverage_radius_m:
        centre_m = [getattr(bridge, f"coverage_center_{axis}") for axis in "xyz"]
        return {"rule": "lattice", "centre_m": centre_m, "radius_m": bridge.coverage_radius_m}
    sides_m = [getattr(bridge, f"box_size_{axis}") for axis in "xyz"]
    if not (all(sides_m) and (cell_m := cell_m_of(parameters))):
        return None
    centre_m = [getattr(bridge, f"box_center_{axis}") for axis in "xyz"]
    return {
        "rule": "centre" if parameters.is_of_july else "overlap",
        "origin_m": [at - side / 2 for at, side in zip(centre_m, sides_m, strict=True)],
        "size": [math.ceil(side / cell_m) for side in sides_m],
    }


def _rules_of(parameters: Parameters) -> Section:
    kernel = parameters.kernel
    tip = kernel.collision_ee_link_index
    rules = {
        "checks": _checks_of(kernel),
        "unmirrored_checks": ["world_collision_enabled"] * kernel.world_collision_enabled,
        "margin_m": kernel.world_voxel_margin_m,
        "band_m": max(kernel.collision_scale_proximity_m, 0.0),
        "tight_geometry": any(hull >= 0 for hull in kernel.collision_box_hull),
        "max_cells": kernel.world_voxel_max_cells,
        "grid_deadline_s": kernel.world_voxel_deadline_ms / 1000,
        "joint_deadline_s": kernel.collision_state_deadline_ms / 1000,
        "cooldown_s": kernel.estop_reset_cooldown_s,
        "predicts": tip >= 0,
        "tip_link": kernel.link_names[tip] if tip >= 0 else None,
        "predicted_steps": kernel.collision_predict_max_steps or None,
        "damping": kernel.collision_predict_lambda,
        "margin_growth_m": kernel.collision_predict_margin_growth_m,
        "velocity_step_s": kernel.collision_seed_dt_s,
    }
    return rules | ({"version": _JULY_VERSION} if parameters.is_of_july else _later_rules(kernel))


def _checks_of(kernel: KernelParameters) -> list[str]:
    world, carried = kernel.world_voxel_enabled, kernel.attached_collision_enabled
    is_on = {
        "self": kernel.self_collision_enabled,
        "world": world,
        "payload_world": carried and world,
        "payload_self": carried,
        "peers": kernel.peer_voxel_enabled,
        "payload_peers": carried and kernel.peer_voxel_enabled,
    }
    return [check for check, on in is_on.items() if on]


def _later_rules(kernel: KernelParameters) -> Section:
    """Return the rules that July's kernel lacks."""
    is_required = {
        "peers": kernel.peer_voxel_enabled,
        "payloads": kernel.attached_collision_enabled,
    }
    region_age_s = 2 * kernel.world_voxel_deadline_ms / 1000
    # The kernel refuses both outside a simulation.
    has_provider = kernel.exemption_provider and kernel.hal_mode == "sim"
    has_workspace = kernel.workspace_contact_enabled and kernel.hal_mode == "sim"
    workspace = {
        "links": kernel.workspace_contact_links,
        "jaw_joints": kernel.workspace_contact_jaw_joints,
        "max_speed_mps": kernel.workspace_contact_max_speed_mps,
        "max_lead_m": kernel.workspace_contact_max_lead_m,
        "period_s": kernel.workspace_contact_control_period_s,
        "brakes": kernel.workspace_contact_brake_enabled,
    }
    return {
        "required_inputs": [name for name, required in is_required.items() if required],
        "source_deadline_s": kernel.world_voxel_data_age_budget_ms / 1000,
        "peer_deadline_s": kernel.peer_voxel_deadline_ms / 1000,
        "peer_source_deadline_s": kernel.peer_voxel_data_age_budget_ms / 1000,
        "payload_margin_m": kernel.attached_collision_margin_m,
        "payload_deadline_s": kernel.attached_collision_deadline_ms / 1000,
        "support_tolerance_m": kernel.attached_contact_tolerance_m,
        "max_objects": kernel.attached_max_objects,
        "max_primitives": kernel.attached_max_primitives,
        "max_touch_links": kernel.attached_max_touch_links,
        "max_patch_radius_m": kernel.support_witness_max_patch_radius_m,
        "max_support_penetration_m": kernel.support_witness_max_penetration_m,
        "advisories_to_latch": max(kernel.place_advisory_max_consecutive, 0) + 1,
        "place_region_age_s": kernel.place_region_max_age_s or region_age_s,
        "grasp_region_age_s": kernel.grasp_region_max_age_s or region_age_s,
        "grasp_links": kernel.grasp_contact_links if kernel.grasp_allowance_enabled else (),
        "release_clear_m": kernel.tracked_release_clear_m,
        "release_timeout_s": kernel.tracked_release_timeout_s,
        "workspace": workspace if has_workspace else None,
        "max_base_shift_m": kernel.station_motion_translation_m,
        "max_base_turn_rad": kernel.station_motion_rotation_rad,
        "provider_links": kernel.exemption_provider_links if has_provider else (),
    }
