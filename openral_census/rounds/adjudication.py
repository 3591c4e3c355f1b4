"""Classifies a logged stop from the log's certified distances, or else from a scene."""

from dataclasses import dataclass, replace

from openral_census.kernel.actions import MEASURED
from openral_census.records.logged import Adjudication, LoggedGap
from openral_census.robot.payload import PREFIX
from openral_census.rounds.ground_truth import Budget
from openral_census.rounds.launch import LoggedStop
from openral_census.truth.classes import Classification, cell_half_diagonal_m, classify_link
from openral_census.truth.gaps import Gaps

# The log rounds its pose to a micrometre, and the robot settles a little while it is probed.
SAME_GAP_M = 0.001
_OTHER_POSE = "the gap is known only where the robot stood, and not at the step that was refused"


@dataclass(frozen=True)
class Margin:
    """The profile's margin and the kernel's gap, which is larger only if that margin is wrong."""

    assumed_m: float
    figure_m: float | None

    @property
    def excess_m(self) -> float:
        return max((self.figure_m or 0.0) - self.assumed_m, 0.0)

    @property
    def missing(self) -> tuple[str, ...]:
        why = "the kernel's figure is over the profile's margin; name its own with --profile"
        return (why,) if self.excess_m else ()


@dataclass(frozen=True)
class InScene:
    """The kernel's pair, measured in a scene."""

    gaps: Gaps
    budget_m: float
    margin: Margin
    is_the_checked_pose: bool
    is_of_two_links: bool


def from_log(
    stop: LoggedStop, gap: LoggedGap | None, resolution_m: float | None, margin: Margin
) -> Adjudication:
    if stop.parties is None:
        return Adjudication(missing=("the kernel's line is cut before it names its pair",))
    if stop.truth is None:
        why = (stop.hal and stop.hal.why_no_truth) or "the log has no snapshot from the HAL"
        return Adjudication(missing=(why,))
    if gap is None:
        first, second = stop.parties
        return Adjudication(missing=(f"the log has no distance from {first} to {second}",))
    least_m = gap.at_least_m if gap.gap_m is None else gap.gap_m
    if gap.doubts or least_m is None:
        return Adjudication(missing=gap.doubts or ("the log's probe gives no range",))

    terms = _budget_terms(stop, stop.parties, resolution_m)
    known_m = margin.assumed_m + margin.excess_m + sum(filter(None, terms.values()))
    lacking = tuple(f"the log lacks {name}" for name, term in terms.items() if term is None)
    lacking += margin.missing
    found = _class_at(least_m, known_m)
    if gap.gap_m is None and found is not Classification.UNEXPLAINED:
        return Adjudication(missing=("the log has only a lower bound, and it is within budget",))
    # Part of a budget is enough to explain a stop, but not to call one unexplained.
    if found is Classification.UNEXPLAINED and lacking:
        return Adjudication(missing=lacking)
    if stop.step != MEASURED and _needs_the_checked_pose(found, stop.is_self_collision):
        return Adjudication(missing=(_OTHER_POSE,))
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


def with_scene(by_log: Adjudication, scene: InScene, logged: LoggedGap | None) -> Adjudication:
    """Return the log's classification if it has one, or else the scene's.

    Certified distances from the run outrank a scene, whose door positions are assumed.
    """
    if by_log.basis:
        return by_log
    gaps = scene.gaps
    budget_m = scene.budget_m + scene.margin.excess_m
    found = classify_link(gaps, True, budget_m)
    measured = Adjudication(gap_m=gaps.certified_gap_m, body=gaps.certified_body, budget_m=budget_m)
    missing = scene.margin.missing if found is Classification.UNEXPLAINED else ()
    if not scene.is_the_checked_pose and _needs_the_checked_pose(found, scene.is_of_two_links):
        missing = (_OTHER_POSE,)
    if missing:
        return replace(measured, missing=tuple(dict.fromkeys((*by_log.missing, *missing))))
    if logged and _contradicts(logged, gaps, found, budget_m):
        why = "the scene's gap and the log's give different classes, so it may be another scene"
        return replace(measured, missing=(*by_log.missing, why))
    return replace(measured, classification=found, basis="scene")


def differ(logged: LoggedGap, scene_m: float | None) -> bool:
    """Return whether the log's gap and the scene's differ. All overlaps count as zero."""
    if scene_m is None:
        return logged.gap_m is not None
    if logged.gap_m is not None:
        return abs(max(logged.gap_m, 0.0) - scene_m) > SAME_GAP_M
    return logged.at_least_m is not None and scene_m < logged.at_least_m - SAME_GAP_M


def _needs_the_checked_pose(found: Classification, is_of_two_links: bool) -> bool:
    """Return whether this class can be trusted only if measured at the refused step.

    The kernel tests two links by their hulls, so at that step they may really touch.
    """
    may_meet = is_of_two_links and found is not Classification.REAL_CONTACT
    return may_meet or found is Classification.UNEXPLAINED


def _contradicts(logged: LoggedGap, gaps: Gaps, found: Classification, budget_m: float) -> bool:
    least_m = logged.at_least_m if logged.gap_m is None else logged.gap_m
    # The HAL's old instrument gave exactly zero for pairs up to 108 mm apart.
    if not least_m or not differ(logged, gaps.certified_gap_m):
        return False
    return _class_at(least_m, budget_m) is not found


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
