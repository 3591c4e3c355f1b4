"""`openral_msgs/FailureTrigger`, and what a `SafetyStatus` says of a latch or a drop."""

import json
import math
import re
from typing import Any

from openral_census.kernel.stop import ABORT, KernelFailure

_KINDS = (
    *("timeout", "force", "workspace", "perception", "critic", "controller"),
    *("selfverify", "human", "wam", "reasoner_timeout", "collision"),
    *("object_query", "grasp_outcome"),
)
_EXTERNAL_ESTOP = 106
SUPPRESSED_SUMMARY = 254
# The kernel prints a gap that it did not measure as C++ does, which is not JSON.
_BARE_NUMBER = re.compile(r'(?<=":)-?(inf|nan)(?=[,}])')
# A status's reasons for dropping an action without latching.
_DROPS = range(100, SUPPRESSED_SUMMARY)


def decode_failure(message: Any) -> KernelFailure:
    def finite(text: str) -> float | None:
        return float(text) if math.isfinite(float(text)) else None

    try:
        text = _BARE_NUMBER.sub("null", message.evidence_json)
        evidence = json.loads(text, parse_float=finite, parse_constant=finite)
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


def decode_drop(status: Any) -> str | None:
    """Return why a status says that the kernel dropped its last action, if it is not latched."""
    if status.latched or status.drop_reason not in _DROPS:
        return None
    return str(getattr(status, "detail", "")) or f"reason {status.drop_reason}"


def _name_of(kind: int) -> str:
    return _KINDS[kind] if kind < len(_KINDS) else f"kind_{kind}"
