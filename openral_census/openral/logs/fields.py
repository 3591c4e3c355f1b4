"""The `key=value` pairs and the JSON that follow an event's name, whole or cut short."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from openral_census.kernel.stop import figure_of

# A bracket ends a value, since it marks where another node's line has run into this one.
_PAIR = re.compile(r" +(\w+)=([^\s\[]*)")
# Every kernel writes another key after each of these, so at a line's end they have been cut.
_NEVER_LAST = ("kind", "a", "b", "step", "min_distance_m", "sweep_min_distance_m", "mode")
_EVIDENCE_KEYS = {
    "kind": "collision_kind",
    "a": "link_a",
    "b": "link_b_or_object",
    "step": "horizon_step",
}
_FORCE_KEYS = {"joint": "joint_or_ee", "external_torque_nm": "measured_n", "limit_nm": "limit_n"}
# Relative tolerance: the log line gives six digits, and the trigger gives all of them.
_SAME_FIGURE = 1e-5

Evidence = dict[str, Any]
"""The kernel's evidence, with the keys of `FailureTrigger.evidence_json`."""


def _finite(text: str) -> float | None:
    return float(text) if abs(float(text)) < 1e15 else None


def _flag(text: str) -> bool:
    return bool(int(text))


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
_READERS: dict[str, Callable[[str], object]] = {
    "step": int,
    "mode": int,
    "_m": _finite,
    "_mps": _finite,
    "_active": _flag,
    "_bound": _flag,
    "_denied": int,
    "_n": _finite,
    "_nm": _finite,
}


def key_values(text: str) -> dict[str, str]:
    pairs = {}
    at = 0
    while found := _PAIR.match(text, at):
        pairs[found[1]] = found[2]
        at = found.end()
    return pairs


def whole_pairs(text: str) -> dict[str, str]:
    """Return the pairs without the last, whose value may have been cut."""
    return dict(list(key_values(text).items())[:-1])


def collision_evidence(text: str) -> Evidence:
    """Return a kernel line's fields, with the names and types that its trigger gives them."""
    pairs = key_values(text)
    if pairs and list(pairs)[-1] in _NEVER_LAST:
        pairs.popitem()
    source, _, provider = pairs.get("grasp_exemption_source", "").partition(":")
    if provider:
        pairs |= {"grasp_exemption_source": source, "grasp_exemption_provider": provider}
    return {"kind": "collision"} | _typed(pairs, _EVIDENCE_KEYS)


def force_limit_evidence(text: str) -> Evidence:
    """Return the fields of `safety.force_limit`, named and typed as its trigger has them."""
    return {"kind": "force"} | _typed(whole_pairs(text), _FORCE_KEYS) | {"unit": "Nm"}


def contact_force_evidence(text: str) -> Evidence:
    """Return the forces of `safety.contact_force_gate`, which its collision's line lacks."""
    return _typed(
        {key: value for key, value in whole_pairs(text).items() if key.endswith("_n")}, {}
    )


def _typed(pairs: dict[str, str], names: dict[str, str]) -> Evidence:
    evidence: Evidence = {}
    for key, value in pairs.items():
        read = next((read for end, read in _READERS.items() if key.endswith(end)), str)
        with suppress(ValueError):
            evidence[names.get(key, key)] = read(value)
    return evidence


def json_object(text: str) -> dict[str, Any] | None:
    """Return the JSON object at the start of the text, or None. NaN and infinities become None."""
    try:
        value, _ = _DECODER.raw_decode(text.lstrip())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def object_under(key: str, text: str) -> dict[str, Any] | None:
    """Return the JSON object under a key, which may be complete though the text round it is not."""
    return json_object(text.partition(f'"{key}":')[2])


def are_one_stop(first: Evidence, second: Evidence) -> bool:
    """Return whether both agree on the kind, pair, step and gap, wherever both give them."""
    if any(first[k] != second[k] for k in _EVIDENCE_KEYS.values() if k in first and k in second):
        return False
    one, other = figure_of(first), figure_of(second)
    if one is None or other is None:
        return True
    return math.isclose(one, other, rel_tol=_SAME_FIGURE, abs_tol=1e-9)
