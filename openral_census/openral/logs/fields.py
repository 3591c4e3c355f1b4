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
    "_denied": _flag,
}


def key_values(text: str) -> dict[str, str]:
    pairs = {}
    at = 0
    while found := _PAIR.match(text, at):
        pairs[found[1]] = found[2]
        at = found.end()
    return pairs


def collision_evidence(text: str) -> Evidence:
    """Return a kernel line's fields, with the names and types that its trigger gives them."""
    pairs = key_values(text)
    if pairs and list(pairs)[-1] in _NEVER_LAST:
        pairs.popitem()
    evidence: Evidence = {"kind": "collision"}
    for key, value in pairs.items():
        read = next((read for end, read in _READERS.items() if key.endswith(end)), str)
        with suppress(ValueError):
            evidence[_EVIDENCE_KEYS.get(key, key)] = read(value)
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
