"""Whether a stop is a contact or the kernel's conservatism."""

import math
from collections.abc import Iterable
from enum import StrEnum

from openral_census.truth.gaps import Gaps

# Samples 1 mm apart cannot tell a smaller gap from a touch.
UNRESOLVED_GAP_M = 0.001


class Classification(StrEnum):
    """The class of a link's result, the most serious first."""

    UNEXPLAINED = "UNEXPLAINED"
    REAL_CONTACT = "real_contact"
    CONTACT_UNRESOLVED = "contact_unresolved"
    WITHIN_ENVELOPE = "within_envelope"
    GENUINELY_CLEAR = "genuinely_clear"


def cell_half_diagonal_m(resolution_m: float) -> float:
    return resolution_m * math.sqrt(3) / 2


def budget_m(corner_slop_m: float, resolution_m: float, margin_m: float) -> float:
    """Return the widest mesh gap at which a link's shapes and a cell still explain a stop."""
    return corner_slop_m + cell_half_diagonal_m(resolution_m) + margin_m


def classify_link(gaps: Gaps, stops: bool, link_budget_m: float) -> Classification:
    gap_m = math.inf if gaps.sampled_gap_m is None else gaps.sampled_gap_m
    if gaps.contact_bodies:
        return Classification.REAL_CONTACT
    if gap_m <= UNRESOLVED_GAP_M and gaps.nearest_body not in (gaps.stands_on or ()):
        return Classification.CONTACT_UNRESOLVED
    if not stops:
        return Classification.GENUINELY_CLEAR
    return Classification.WITHIN_ENVELOPE if gap_m <= link_budget_m else Classification.UNEXPLAINED


def gravest(classes: Iterable[Classification]) -> Classification:
    return min(classes, key=list(Classification).index)
