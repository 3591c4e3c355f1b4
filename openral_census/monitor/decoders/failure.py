"""`openral_msgs/FailureTrigger`."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

_KINDS = (
    *("timeout", "force", "workspace", "perception", "critic", "controller"),
    *("selfverify", "human", "wam", "reasoner_timeout", "collision"),
)
SUPPRESSED_SUMMARY = 254
# Controller failures that are about the action itself, and not about missing input.
_BAD_ACTION = re.compile("nan_in_action|dim_mismatch|ndof_mismatch|envelope_unconfigured")


@dataclass(frozen=True)
class KernelFailure:
    kind: str
    severity: int
    evidence: dict[str, Any]
    """As the kernel sent it; `{"unparsed": text}` if that was not a JSON object."""

    @property
    def is_world_collision(self) -> bool:
        return self.kind == "collision" and not self.is_self_collision

    @property
    def is_self_collision(self) -> bool:
        return self.kind == "collision" and self.evidence.get("collision_kind") == "self"

    @property
    def is_stale_input(self) -> bool:
        """These drop the action without latching."""
        about_the_action = _BAD_ACTION.search(json.dumps(self.evidence))
        return self.kind in ("perception", "controller") and not about_the_action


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
