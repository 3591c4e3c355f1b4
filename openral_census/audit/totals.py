"""The picks, and the physics variants, of many states in one table each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import median
from typing import Any

from openral_census.audit.result import plain_row
from openral_census.records.audit import CheckResult, Row

_AnyRow = Mapping[str, Any]


def totals(results: Sequence[Mapping[str, CheckResult]]) -> dict[str, list[Row]]:
    """Return the tables of totals for `vary` and `picks`, for those that were run."""
    tables = {}
    if varied := [row for each in _of(results, "settle") for row in each.tables.get("vary", ())]:
        variants = defaultdict(list)
        for row in varied:
            variants[row["setting"], row["value"]].append(row)
        tables["vary"] = [_variant(rows) for rows in variants.values()]
    if bins := [each for each in _of(results, "picks") if "picks" in each.tables]:
        blow_ups = sum(finding.kind == "not_finite" for each in bins for finding in each.findings)
        rows = [row for each in bins for row in each.tables["picks"]]
        # A bin that leaks loses objects with no pick made.
        ejected = _over((each.figures for each in bins), "ejected", sum)
        tables["picks"] = [{"states": len(bins), **pick_totals(rows, blow_ups), "ejected": ejected}]
    return tables


def pick_totals(picks: Sequence[_AnyRow], blow_ups: int) -> Row:
    picked = sum(pick["picked"] for pick in picks)
    return plain_row(
        {
            "picks": len(picks),
            "picked": picked,
            "picked_share": picked / len(picks) if picks else None,
            "penetration_m": _over(picks, "penetration_m", max),
            "gripper_penetration_m": _over(picks, "gripper_penetration_m", max),
            "picks_that_flung": sum(bool(pick["outran_a_fall"]) for pick in picks),
            "ejected": sum(pick["ejected"] for pick in picks),
            "not_finite": blow_ups,
        }
    )


def _variant(rows: Sequence[_AnyRow]) -> Row:
    """Return the totals of one physics variant. A state that blew up adds no figures."""
    return {
        "setting": rows[0]["setting"],
        "value": rows[0]["value"],
        "states": len(rows),
        "settled": sum(row["settled"] for row in rows),
        "ejected": _over(rows, "ejected", sum),
        "not_finite": sum(row["speed_m_s"] is None for row in rows),
        "tail_speed_m_s": _over(rows, "speed_m_s", max),
        "tail_penetration_m": _over(rows, "penetration_m", max),
        "peak_penetration_m": _over(rows, "peak_penetration_m", max),
        "time_to_rest_s": _over(rows, "time_to_rest_s", median),
    }


def _over(
    rows: Iterable[_AnyRow], key: str, combine: Callable[[list[float]], float]
) -> float | None:
    values = [row[key] for row in rows if row[key] is not None]
    return combine(values) if values else None


def _of(results: Sequence[Mapping[str, CheckResult]], check: str) -> list[CheckResult]:
    return [each[check] for each in results if check in each]
