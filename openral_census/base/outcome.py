"""The five verdicts, and the one rule that chooses among them."""

from typing import Literal

Outcome = Literal["stop", "contact", "marginal", "unknown", "clear"]


def outcome_of(*, stops: bool, touches: bool, is_marginal: bool, is_in_doubt: bool) -> Outcome:
    """Return the first verdict that holds, in the order stop, contact, marginal, unknown, clear."""
    if stops:
        return "stop"
    if touches:
        return "contact"
    if is_marginal:
        return "marginal"
    return "unknown" if is_in_doubt else "clear"
