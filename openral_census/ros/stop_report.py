"""The initial-configuration stop, under the keys that OpenRAL logs it with."""

from typing import Any

from openral_census.base.tables import millimetres
from openral_census.records.record import Record
from openral_census.truth.classes import cell_half_diagonal_m


def initial_configuration_stop(
    record: Record, *, stop_seq: int, sim_time_s: float, resolution_m: float
) -> dict[str, Any]:
    """Return the stop of a record whose live map stops: OpenRAL's keys, then the census's."""
    assert record.live is not None
    plain = record.as_dict()
    if (itself := record.self_stop) and itself.pair:
        kind = "self"
        link, other = itself.pair
        gap_m = itself.gap_m
    else:
        pair = record.live.kernel_pair
        assert pair is not None
        kind = "world"
        link = pair.link
        other = f"voxel_{pair.cell.index}"
        gap_m = pair.gap_m
    stop: dict[str, Any] = {
        "violation": "initial_configuration",
        "stop_seq": stop_seq,
        "candidate_chunks_seen": 0,
        "detail": (
            f"{record.label} is refused before any action: {link} against "
            f"{other}, minimum {millimetres(gap_m, signed=True)} mm "
            f"({record.live.classification})"
        ),
        "sim_time_s": sim_time_s,
    }
    if nearest := _nearest_pair(record):
        stop["nearest_robot_world_pair"] = nearest
    return stop | {
        "adjudication_budget": _adjudication_budget(record, resolution_m),
        "evidence": {
            "kind": "collision",
            "collision_kind": kind,
            "link_a": link,
            "link_b_or_object": other,
            "horizon_step": -1,
            "min_distance_m": gap_m,
        },
        "classification": plain["live"]["classification"],
        "budgets_m": {name: link.budget_m for name, link in record.links.items()},
        **{key: plain[key] for key in ("scene", "layout", "style", "seed", "demonstration")},
        **{
            key: plain[key]
            for key in ("keyframe", "profile", "verdict", "self_collision", "live", "links")
        },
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


def _adjudication_budget(record: Record, resolution_m: float) -> dict[str, Any]:
    greatest_m = max(link.corner_slop_m or 0.0 for link in record.links.values())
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
