"""`openral_msgs/FailureTrigger`."""

import json
import math
from typing import Any

from openral_census.records.stop_record import KernelFailure

_KINDS = (
    *("timeout", "force", "workspace", "perception", "critic", "controller"),
    *("selfverify", "human", "wam", "reasoner_timeout", "collision"),
)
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
    kind = _KINDS[message.kind] if message.kind < len(_KINDS) else f"kind_{message.kind}"
    return KernelFailure(kind, int(message.severity), evidence)
