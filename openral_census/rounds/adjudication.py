"""Classifies a logged stop from the log's certified distances, or else from a scene."""

from dataclasses import replace

from openral_census.kernel.actions import MEASURED
from openral_census.openral.logs.ground_truth import Budget
from openral_census.openral.logs.launch import LoggedStop
from openral_census.records.logged import UNADJUDICATED, Adjudication, LoggedGap
from openral_census.robot.payload import PREFIX
from openral_census.stops.adjudication import OTHER_POSE, Margin, needs_the_checked_pose
from openral_census.truth.classes import Classification, cell_half_diagonal_m, classify_link
from openral_census.truth.gaps import Gaps

# The log rounds its pose to a micrometre, and the robot settles a little while it is probed.
SAME_GAP_M = 0.001


def from_log(
    stop: LoggedStop, gap: LoggedGap | None, resolution_m: float | None, margin: Margin
) -> Adjudication:
    if stop.parties is None:
        return Adjudication(missing=("the kernel's line is cut before it names its pair",))
    if stop.force_target is not None:
        return Adjudication(missing=("this stop was for a force, and only a gap has a class",))
    if stop.truth is None:
        why = (stop.hal and stop.hal.why_no_truth) or "the log has no snapshot from the HAL"
        return Adjudication(missing=(why,))
    if gap is None:
        first, second = stop.parties
        return Adjudication(missing=(f"the log has no distance from {first} to {second}",))
    figure_m = gap.separation_m if gap.gap_m is None else gap.gap_m
    least_m = gap.at_least_m if figure_m is None else figure_m
    if gap.doubts or least_m is None:
        return Adjudication(missing=gap.doubts or ("the log's probe gives no range",))

    terms = _budget_terms(stop, stop.parties, resolution_m)
    known_m = margin.assumed_m + margin.excess_m + sum(filter(None, terms.values()))
    lacking = tuple(f"the log lacks {name}" for name, term in terms.items() if term is None)
    lacking += margin.missing
    if gap.separation_m is not None:
        lacking += ("PhysX's separation is no certified distance",)
    found = _class_at(least_m, known_m)
    if figure_m is None and found is not Classification.UNEXPLAINED:
        return Adjudication(missing=("the log has only a lower bound, and it is within budget",))
    # Part of a budget is enough to explain a stop, but not to call one unexplained.
    if found is Classification.UNEXPLAINED and lacking:
        return Adjudication(missing=lacking)
    if stop.step != MEASURED and needs_the_checked_pose(found, stop.is_self_collision):
        return Adjudication(missing=(OTHER_POSE,))
    if found is Classification.UNEXPLAINED and (support := stop.exempt_support):
        why = f"the object rests on {support}, and the log cannot tell which parts of it are exempt"
        return Adjudication(missing=(why,))
    return Adjudication(
        classification=found,
        basis="log",
        gap_m=gap.gap_m,
        body=gap.body,
        budget_m=None if lacking else known_m,
    )


def with_scene(
    by_log: Adjudication, in_scene: Adjudication, logged: LoggedGap | None
) -> Adjudication:
    """Return the log's classification if it has one, or else the scene's.

    Certified distances from the run outrank a scene, whose door positions are assumed.
    """
    if by_log.basis:
        return by_log
    if in_scene.missing:
        return replace(in_scene, missing=tuple(dict.fromkeys((*by_log.missing, *in_scene.missing))))
    if logged and _contradicts(logged, in_scene):
        why = "the scene's gap and the log's give different classes, so it may be another scene"
        missing = (*by_log.missing, why)
        return replace(in_scene, classification=UNADJUDICATED, basis=None, missing=missing)
    return in_scene


def stood_beyond_its_budget(
    stop: LoggedStop, gap: LoggedGap | None, resolution_m: float | None, margin: Margin
) -> bool:
    """Return whether the log certifies that nothing could trip the named pair where it stood."""
    if not (stop.parties and gap) or gap.doubts:
        return False
    least_m = gap.at_least_m if gap.gap_m is None else gap.gap_m
    terms = _budget_terms(stop, stop.parties, resolution_m).values()
    if least_m is None or None in terms:
        return False
    return least_m > margin.assumed_m + margin.excess_m + sum(filter(None, terms))


def differ(logged: LoggedGap, scene_m: float | None) -> bool:
    """Return whether the log's gap and the scene's differ. All overlaps count as zero."""
    if scene_m is None:
        return logged.gap_m is not None
    if logged.gap_m is not None:
        return abs(max(logged.gap_m, 0.0) - scene_m) > SAME_GAP_M
    return logged.at_least_m is not None and scene_m < logged.at_least_m - SAME_GAP_M


def _contradicts(logged: LoggedGap, in_scene: Adjudication) -> bool:
    least_m = logged.at_least_m if logged.gap_m is None else logged.gap_m
    # The HAL's old probe gave exactly zero for pairs up to 108 mm apart.
    if not least_m or not differ(logged, in_scene.gap_m):
        return False
    return _class_at(least_m, in_scene.budget_m or 0.0) is not in_scene.classification


def _class_at(gap_m: float, budget_m: float) -> Classification:
    if gap_m <= 0:
        return Classification.REAL_CONTACT
    return classify_link(Gaps(sampled_gap_m=gap_m), True, budget_m)


def _budget_terms(
    stop: LoggedStop, parties: tuple[str, str], resolution_m: float | None
) -> dict[str, float | None]:
    """Return the budget's terms by name, with None for any that the log lacks.

    Each party's own slop is used. OpenRAL's budget takes the worst link's, even for a payload.
    """
    budget = (stop.truth and stop.truth.adjudication_budget) or Budget()
    terms: dict[str, float | None] = {}
    for party in parties if stop.is_self_collision else parties[:1]:
        slop_m = budget.slop_of(party).corner_slop_m
        if party.startswith(PREFIX) and budget.self_collision:
            slop_m = budget.self_collision.max_payload_corner_slop_m
        terms[f"the corner slop of {party}"] = slop_m
    if not stop.is_self_collision:
        terms["the size of a cell"] = cell_half_diagonal_m(resolution_m) if resolution_m else None
    return terms
