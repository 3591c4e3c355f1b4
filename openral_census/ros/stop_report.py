"""The message on `/census/stop`: a stop's record, and the keys that OpenRAL logs a stop with."""

import json
from dataclasses import fields
from typing import Any

from openral_census.base.tables import millimetres
from openral_census.kernel.actions import MEASURED
from openral_census.records.record import Record
from openral_census.records.stop_record import StopRecord
from openral_census.truth.classes import cell_half_diagonal_m


def census_stop(record: Record, stop_seq: int, time_s: float) -> StopRecord:
    """Return a census's stop as the monitor would record its own warning of that start state."""
    assert record.trips
    trip = record.trips[0]
    found = record.live.classification if record.live else None
    return StopRecord(
        **{each.name: getattr(record, each.name) for each in fields(Record)},
        violation="initial_configuration",
        source="mirror",
        stop_seq=stop_seq,
        time_s=time_s,
        detail=(
            f"{record.label} is refused before any action: {trip.link} against "
            f"{trip.other}, minimum {millimetres(trip.gap_m, signed=True)} mm ({found})"
        ),
        before_first_action=True,
        warned=True,
        candidate_chunks_seen=0,
        kernel=None,
        agrees=None,
        frames_used=len(record.cameras),
        map_age_s=None,
    )


def stop_message(stop: StopRecord, resolution_m: float) -> str:
    openrals = {
        "sim_time_s": stop.time_s,
        "nearest_robot_world_pair": _nearest_pair(stop),
        "adjudication_budget": _adjudication_budget(stop, resolution_m),
        "evidence": stop.kernel.evidence if stop.kernel else _evidence(stop),
        "classification": stop.live.classification if stop.live else None,
        "budgets_m": {name: link.budget_m for name, link in stop.links.items()},
    }
    return json.dumps(stop.as_dict() | openrals, allow_nan=False)


def _evidence(record: Record) -> dict[str, Any] | None:
    """Return the evidence that the kernel would publish, or None if nothing trips."""
    if not record.trips:
        return None
    trip = record.trips[0]
    return {
        "kind": "collision",
        "collision_kind": "world" if trip.cell else "self",
        "link_a": trip.link,
        "link_b_or_object": trip.other,
        "horizon_step": MEASURED,
        "min_distance_m": min(each.gap_m for each in record.trips if each.check == trip.check),
    }


def _nearest_pair(record: Record) -> dict[str, Any] | None:
    """Return the nearest pair of a checked link and the world, if its distance is certified."""
    measured = [link for link in record.links.values() if link.certified_lower_m is not None]
    link = min(measured, key=lambda link: link.certified_lower_m or 0.0, default=None)
    if link is None or link.certified_gap_m is None:
        return None
    return {
        "body_a": link.body,
        "body_b": link.certified_body,
        "distance_m": link.certified_gap_m,
        "distance_certified": True,
        "witnesses_m": link.certified_witnesses_m,
    }


def _adjudication_budget(record: Record, resolution_m: float) -> dict[str, Any] | None:
    """Return OpenRAL's budget, or None without a scene to measure the slop in."""
    if not (
        slops_m := [k.corner_slop_m for k in record.links.values() if k.corner_slop_m is not None]
    ):
        return None
    greatest_m = max(slops_m)
    slops = {
        name: {"face_slop_m": link.face_slop_m, "corner_slop_m": link.corner_slop_m}
        for name, link in record.links.items()
    }
    return {
        "rule": "a link is judged by its own budget in budgets_m, not by admissible_gap_m",
        "max_corner_slop_m": greatest_m,
        "voxel_half_diagonal_m": cell_half_diagonal_m(resolution_m),
        "admissible_gap_m": greatest_m + cell_half_diagonal_m(resolution_m),
        "collision_model_slop": {"max_corner_slop_m": greatest_m, "links": slops},
    }
