"""The class of the pair that a real kernel names, as a scene shows it."""

from dataclasses import dataclass, replace

from openral_census.census.assessment import Assessment
from openral_census.records.logged import Adjudication
from openral_census.truth.classes import Classification, classify_link

OTHER_POSE = "the gap is known only where the robot stood, and not at the step that was refused"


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


def adjudicate_in_scene(assessment: Assessment) -> Adjudication | None:
    """Classify the kernel's pair, or return None if the assessment has no scene that holds it."""
    said, pair = assessment.verdict.said, assessment.said_pair
    if not (said and said.parties and pair):
        return None
    margin = Margin(max(assessment.verdict.margin_m(*said.parties), 0.0), said.figure_m)
    gaps, budget_m = pair.gaps, pair.budget_m + margin.excess_m
    found = classify_link(gaps, True, budget_m)
    measured = Adjudication(gap_m=gaps.certified_gap_m, body=gaps.certified_body, budget_m=budget_m)
    missing = margin.missing if found is Classification.UNEXPLAINED else ()
    if not said.pose_is_known and needs_the_checked_pose(found, said.is_self_collision):
        missing = (OTHER_POSE,)
    if missing:
        return replace(measured, missing=missing)
    return replace(measured, classification=found, basis="scene")


def needs_the_checked_pose(found: Classification, is_of_two_links: bool) -> bool:
    """Return whether this class can be trusted only if measured at the refused step.

    The kernel tests two links by their hulls, so at that step they may really touch.
    """
    may_meet = is_of_two_links and found is not Classification.REAL_CONTACT
    return may_meet or found is Classification.UNEXPLAINED
