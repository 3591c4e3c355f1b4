"""Adds a verdict, on reading, to records written before the `verdict` key existed."""

from typing import Any

from openral_census.base.outcome import Outcome, outcome_of
from openral_census.kernel.map import IDEAL, LIVE

# Those records do not give their cell size. This is the `census` profile's.
_CELL_M = 0.025


def with_verdict(record: Any) -> Any:
    """Add a verdict to a record parsed from JSON, unless it has one or is not a JSON object."""
    if not isinstance(record, dict) or "verdict" in record:
        return record
    try:
        return record | {"verdict": _verdict_of(record)}
    except (AttributeError, TypeError):
        return record | {"verdict": "unknown"}  # Validation names what is wrong with it.


def _verdict_of(record: dict[str, Any]) -> Outcome:
    links = (record.get("links") or {}).values()
    has_flexes = any("flex object" in warning for warning in record.get("warnings", ()))
    misfits = any((link.get("kinematics_error_m") or 0.0) > _CELL_M for link in links)
    return outcome_of(
        stops=(record.get("kernel") or {}).get("kind") == "collision"
        or any((record.get(grid) or {}).get("stops") for grid in (IDEAL, LIVE)),
        touches=any(
            link.get("contact_bodies") or link.get("certified_gap_m") == 0 for link in links
        ),
        is_marginal=False,
        is_in_doubt=record.get("status") != "ok" or has_flexes or misfits,
    )
