"""The assessment of one state, which every command and node gets from `assess`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from openral_census.census.blind_spots import find_blind_spots, surfaces_beyond_grid
from openral_census.census.carried import survey_payloads, with_payloads
from openral_census.census.explain import Explanation, explain_live_stop
from openral_census.census.setup import Setup
from openral_census.geometry.pose import Pose
from openral_census.kernel.joints import limit_warnings
from openral_census.kernel.judge import judge
from openral_census.kernel.map import LIVE
from openral_census.kernel.self_observation import self_observed_links
from openral_census.kernel.situation import Situation
from openral_census.kernel.stop import KernelStop
from openral_census.kernel.verdict import Answer, Verdict
from openral_census.mapping.camera import capture_frame
from openral_census.mapping.cloud import Sight
from openral_census.mapping.ideal import ideal_map
from openral_census.mapping.mapper import map_cloud
from openral_census.scenes.scene import Scene
from openral_census.truth.classes import Classification, budget_m, classify_link
from openral_census.truth.gaps import Gaps, measure_gaps
from openral_census.truth.overlaps import overlaps_between
from openral_census.truth.survey import Survey, survey_scene


@dataclass(frozen=True)
class PairTruth:
    """The true gap between the two parties to a stop. One of them may be the whole world."""

    gaps: Gaps
    budget_m: float
    classification: Classification


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    setup: Setup
    verdict: Verdict
    odom_from_base: Pose | None
    warnings: tuple[str, ...]
    scene: Scene | None = None
    cameras: tuple[str, ...] = ()
    self_observed_links: tuple[str, ...] = ()
    """If a cell trips, the links whose own image is in the map."""
    survey: Survey | None = None
    """The true geometry, or None without a scene that the robot fits. The fields below need it."""
    budgets_m: dict[str, float] = field(default_factory=dict)
    explanations: dict[str, Explanation] = field(default_factory=dict)
    """The explanation for each link that stops on the live map."""
    blind_spots: dict[str, bool] = field(default_factory=dict)

    @cached_property
    def self_stop(self) -> PairTruth | None:
        check = self.verdict.answer.self_check
        return self.measure_pair(*check.pair) if check and check.stops and check.pair else None

    @cached_property
    def said_pair(self) -> PairTruth | None:
        """The pair that a real kernel named, whether or not the mirror trips on it."""
        said = self.verdict.said
        if not (said and said.parties and said.check and said.check.map in (None, LIVE)):
            return None
        link, other = said.parties
        return self.measure_pair(link, other if said.is_self_collision else None)

    def measure_pair(self, link: str, other: str | None) -> PairTruth | None:
        """Measure a link against another or else the world, as the two parties to a stop."""
        scene, survey = self.scene, self.survey
        if not (scene and survey and {link, other or link} <= survey.links.keys()):
            return None
        gaps, budget = survey.links[link].gaps, self.budgets_m[link]
        if other:
            own, others = scene.geoms_of(link), np.array(scene.geoms_of(other), np.int64)
            gaps = measure_gaps(scene, own, overlaps_between(scene, own, others), others)
            slop_m = sum(survey.links[each].slop.corner_m for each in (link, other))
            budget = slop_m + self.verdict.margin_m(link, other)
        return PairTruth(gaps, budget, classify_link(gaps, True, budget))

    def classification(self, link: str, grid: str) -> Classification | None:
        verdict, said = self.verdict, self.verdict.said
        minima = verdict.minima_on(grid)
        if minima is None or self.survey is None or link not in self.survey.links:
            return None
        stops = minima.trips(minima.links[link])
        gaps = self.survey.links[link].gaps
        is_named = said is not None and link in (said.parties or ())
        touches = [each for each in verdict.touches or () if each.part == link]
        is_handling = bool(touches) and all(each.meant == "handling" for each in touches)
        if not (stops or is_named) and (link in minima.payloads or is_handling):
            # A carried object, like a hand at work, is meant to touch some things and pass others.
            return Classification.REAL_CONTACT if any(not t.meant for t in touches) else None
        found = classify_link(gaps, stops, self.budgets_m[link])
        if not (said and is_named and found is Classification.GENUINELY_CLEAR):
            return found
        # The kernel did stop this link, on a map or at a pose that may not be the one measured.
        if grid != LIVE or said.is_self_collision or (pair := self.said_pair) is None:
            return None
        is_sure = said.pose_is_known or pair.classification is not Classification.UNEXPLAINED
        return pair.classification if is_sure else None


def assess(
    situation: Situation,
    setup: Setup,
    scene: Scene | None = None,
    said: KernelStop | None = None,
    *,
    sight: Sight | None = None,
    answer: Answer | None = None,
) -> Assessment:
    """Judge a situation and, given its scene, classify and explain what stops or touches it.

    Args:
        said: What a real kernel said of it.
        sight: What the live map was made of, if it is the census's own.
        answer: The mirror's answer, if another node has given it.
    """
    warnings = [*setup.warnings, *limit_warnings(setup.model, situation.joints)]
    inspection, truth = None, None
    if scene:
        scene, unplaced = with_payloads(scene, setup.model.attach(situation.payloads))
        inspection = setup.inspect(scene)
        live = situation.live.grid
        ideal = ideal_map(scene, live.lattice if live else setup.lattice_in(scene))
        truth = replace(inspection.truth, ideal=ideal)
        warnings += [*unplaced, *scene.warnings, *inspection.fit.warnings]
    verdict = judge(setup.model, situation, setup.profile.kernel, truth, said, answer)
    assessment = Assessment(
        setup=setup,
        verdict=verdict,
        odom_from_base=scene.odom_from_base if scene else None,
        warnings=(),
        scene=scene,
        cameras=(sight.cloud.camera,) if sight else (),
        # The census's own camera never sees the robot.
        self_observed_links=() if sight else _self_observed(verdict),
    )
    if scene and inspection and inspection.contacts and not verdict.answer.unusable:
        tight = setup.profile.kernel.tight_geometry
        survey = survey_scene(scene, setup.robot, inspection, tight=tight)
        carried = dict(survey_payloads(scene, inspection.contacts, verdict))
        survey = replace(survey, links=survey.links | carried)
        assessment = _explained(assessment, scene, survey, sight)
        warnings += survey.warnings
    return replace(
        assessment, warnings=tuple(dict.fromkeys([*warnings, *_map_warnings(assessment)]))
    )


def assess_scene(scene: Scene, setup: Setup) -> Assessment:
    """Capture the scene's live map, and assess the robot on it."""
    frame = capture_frame(scene, setup.robot, setup.profile)
    sight = frame.sight() if frame else None
    live = map_cloud(sight.cloud if sight else None, scene.odom_from_base, setup.profile)
    return assess(Situation(scene.joint_positions, {LIVE: live}), setup, scene, sight=sight)


def _self_observed(verdict: Verdict) -> tuple[str, ...]:
    minima, grid = verdict.answer.minima, verdict.situation.live.grid
    if not (minima and minima.stops and grid):
        return ()
    return self_observed_links(verdict.model.unladen, verdict.situation.joints, grid, verdict.rules)


def _explained(
    assessment: Assessment, scene: Scene, survey: Survey, sight: Sight | None
) -> Assessment:
    verdict, setup = assessment.verdict, assessment.setup
    live = verdict.grid_on(LIVE)
    cell_m = live.lattice.resolution_m if live else setup.cell_m
    beyond_cell_m = sum(verdict.rules.cell_as_taken(cell_m)) - cell_m / 2
    budgets_m = {
        link: budget_m(truth.slop.corner_m, cell_m, verdict.margin_m(link) + beyond_cell_m)
        for link, truth in survey.links.items()
    }
    return replace(
        assessment,
        survey=survey,
        budgets_m=budgets_m,
        explanations=explain_live_stop(scene, survey, verdict, setup, sight),
        blind_spots=find_blind_spots(survey, verdict, budgets_m),
    )


def _map_warnings(assessment: Assessment) -> Iterator[str]:
    verdict = assessment.verdict
    for check in filter(None, (verdict.answer, verdict.on_ideal)):
        yield from (
            f"{link}: its shape leaves the grid, where the kernel sees nothing"
            for link in check.leaving
        )
        if check.problem and verdict.reason is None:
            yield check.problem
    for link, is_blind in assessment.blind_spots.items():
        if is_blind:
            yield f"{link}: near a solid surface that the live map does not hold"
    if assessment.scene and assessment.survey:
        for body, links in surfaces_beyond_grid(
            assessment.scene, assessment.survey, verdict
        ).items():
            yield (
                f"{body}: is outside the grid, where the kernel cannot see it, "
                f"yet is nearest to {', '.join(links)}"
            )
