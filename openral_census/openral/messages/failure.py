"""`openral_msgs/FailureTrigger`, and the `SafetyStatus` of a kernel that is latched."""

import json
import math
from typing import Any

from openral_census.kernel.stop import ABORT, KernelFailure

_KINDS = (
    *("timeout", "force", "workspace", "perception", "critic", "controller"),
    *("selfverify", "human", "wam", "reasoner_timeout", "collision"),
    *("object_query", "grasp_outcome"),
)
_EXTERNAL_ESTOP = 106
SUPPRESSED_SUMMARY = 254


def decode_failure(message: Any) -> KernelFailure:
    def finite(text: str) -> float | None:
        return float(text) if math.isfinite(float(text)) else None

    try:
        evidence = json.loads(message.evidence_json, parse_float=finite, parse_constant=finite)
    except (ValueError, RecursionError):
        evidence = None
    if not isinstance(evidence, dict):
        evidence = {"unparsed": message.evidence_json}
    return KernelFailure(_name_of(message.kind), int(message.severity), evidence)


def decode_latch(status: Any) -> KernelFailure | None:
    """Return what a status says of the stop that latched the kernel, or None if not latched."""
    if not status.latched:
        return None
    kind = (
        "external_estop" if status.drop_reason == _EXTERNAL_ESTOP else _name_of(status.drop_reason)
    )
    detail = getattr(status, "detail", "")
    return KernelFailure(kind, ABORT, {"detail": detail} if detail else {})


def _name_of(kind: int) -> str:
    return _KINDS[kind] if kind < len(_KINDS) else f"kind_{kind}"
