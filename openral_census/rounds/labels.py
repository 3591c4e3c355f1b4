"""OpenRAL's outcome for a stop and for a run, by the rules of its validation matrix."""

from dataclasses import replace

from openral_census.openral.logs.ground_truth import Budget, GroundTruth
from openral_census.openral.logs.launch import Launch, LoggedStop
from openral_census.records.logged import UNADJUDICATED, OpenralLabel, OpenralVerdict
from openral_census.robot.model import Robot
from openral_census.rounds.probes import probe_between
from openral_census.truth.classes import cell_half_diagonal_m


def label_of(stop: LoggedStop, launch: Launch, robot: Robot) -> OpenralLabel:
    """Return OpenRAL's label for a latching collision, or the run's outcome for any other stop."""
    if not (stop.is_collision and stop.latches):
        outcome = outcome_of(launch, robot)
        return OpenralLabel(outcome=outcome, recorded_outcome=launch.recorded_outcome)
    label = _judged(stop, launch, robot)
    outcome = f"estop-collision-{str(label.verdict).removesuffix('-contact')}"
    if _is_reported_as_a_start(stop):
        outcome = "estop-initial-configuration"
    outcome = _overriding_outcome(launch) or outcome
    return replace(label, outcome=outcome, recorded_outcome=launch.recorded_outcome)


def outcome_of(launch: Launch, robot: Robot) -> str | None:
    """Return the launch's outcome, or None if its log ends early or lacks a stop's cause."""
    if first := next((s for s in launch.stops if s.is_collision and s.latches), None):
        return label_of(first, launch, robot).outcome
    if overriding := _overriding_outcome(launch):
        return overriding
    if any(map(_is_reported_as_a_start, launch.stops)):
        return "estop-initial-configuration"
    if launch.succeeded is None or any(stop.latches and not stop.failure for stop in launch.stops):
        return None
    return "deadline-after-grasp" if launch.grasped else "deadline-no-grasp"


def _is_reported_as_a_start(stop: LoggedStop) -> bool:
    """Return whether the HAL reported a start state. OpenRAL infers nothing from its silence."""
    return stop.hal is not None and stop.hal.on_the_start


def _overriding_outcome(launch: Launch) -> str | None:
    if launch.succeeded:
        return "completed"
    return "harness-error" if launch.harness_error else None


def _judged(stop: LoggedStop, launch: Launch, robot: Robot) -> OpenralLabel:
    truth = stop.truth
    parties = stop.parties
    if truth is None or parties is None:
        return OpenralLabel(outcome=None, verdict=UNADJUDICATED)
    probe = probe_between(truth, parties, robot)
    is_of_two_links = stop.is_self_collision and not stop.is_of_a_held_object
    pairs = truth.outside_pairs + (probe.pairs if probe and is_of_two_links else [])
    nearest_m = min((p.distance_m for p in pairs if p.distance_m is not None), default=None)
    gap_m = (probe.nearest_m if probe.pairs else probe.at_least_m) if probe else None
    discrepancy_m = None if gap_m is None or stop.figure_m is None else gap_m - stop.figure_m
    admissible_m = _admissible_m(truth.adjudication_budget or Budget(), stop, parties)
    # With no budget from the HAL, the cell's term can explain a stop but not prove it false.
    allowed_m = admissible_m
    if allowed_m is None and launch.resolution_m and not is_of_two_links:
        allowed_m = cell_half_diagonal_m(launch.resolution_m)

    verdict: OpenralVerdict = UNADJUDICATED
    is_certified, only_solids = _attested(truth)
    if is_certified and nearest_m is not None and nearest_m <= 0:
        verdict = "real-contact" if only_solids else UNADJUDICATED
    elif is_certified and probe and not probe.coverage.truncated:
        verdict = _by_discrepancy(discrepancy_m, allowed_m, is_whole=admissible_m is not None)
    return OpenralLabel(
        outcome=None,
        verdict=verdict,
        nearest_any_m=nearest_m,
        discrepancy_m=discrepancy_m,
        admissible_gap_m=admissible_m,
    )


def _by_discrepancy(
    discrepancy_m: float | None, allowed_m: float | None, *, is_whole: bool
) -> OpenralVerdict:
    if discrepancy_m is None or allowed_m is None:
        return UNADJUDICATED
    if discrepancy_m <= allowed_m:
        return "within-quantization"
    return "false-positive" if is_whole else UNADJUDICATED


def _attested(truth: GroundTruth) -> tuple[bool, bool]:
    """Return whether the outside probes are all certified, and whether all probe only solids."""
    every = (
        truth.nearest_probe_coverage,
        truth.nearest_payload_world_coverage,
        truth.nearest_payload_robot_coverage,
    )
    present = [coverage for coverage in every if coverage]
    return (
        bool(present) and all(coverage.uncertified_pairs == 0 for coverage in present),
        all(coverage.only_solids for coverage in present),
    )


def _admissible_m(budget: Budget, stop: LoggedStop, parties: tuple[str, str]) -> float | None:
    if not stop.is_self_collision:
        return budget.admissible_gap_m
    if stop.is_of_a_held_object:
        return (budget.self_collision or budget).admissible_gap_m
    if budget.link_link is None:
        return None
    if stop.evidence.get("depth_is_box_bound"):
        return budget.link_link.admissible_gap_box_m
    first, second = (budget.slop_of(link).hull_overhang_m for link in parties)
    return None if first is None or second is None else first + second
