"""All that is found out about one state. Every command and node gets there through `assess`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from openral_census.census.blind_spots import find_blind_spots, surfaces_beyond_grid
from openral_census.census.carried import survey_payloads, with_payloads
from openral_census.census.explain import Explanation, explain_live_stop
from openral_census.census.setup import Setup
from openral_census.geometry.pose import Pose
from openral_census.kernel.checks.joints import limit_warnings
from openral_census.kernel.checks.self_collision import SelfCheck
from openral_census.kernel.map import IDEAL, LIVE, Map
from openral_census.kernel.verdict import Verdict
from openral_census.mapping.camera import DepthFrame, capture_frame
from openral_census.mapping.ideal import ideal_map
from openral_census.mapping.mapper import map_cloud
from openral_census.robot.kinematics import JointPositions
from openral_census.scenes.scene import Scene
from openral_census.truth.classes import Classification, budget_m, classify_link
from openral_census.truth.contacts import SUNK_M, touches_between
from openral_census.truth.gaps import Gaps, measure_gaps
from openral_census.truth.survey import Survey, survey_scene


@dataclass(frozen=True)
class SelfStop:
    """The two links of a self stop, measured against each other."""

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
    survey: Survey | None = None
    """The true geometry, or None without a scene that the robot fits. The fields below need it."""
    budgets_m: dict[str, float] = field(default_factory=dict)
    self_stop: SelfStop | None = None
    explanations: dict[str, Explanation] = field(default_factory=dict)
    """The explanation for each link that stops on the live map."""
    blind_spots: dict[str, bool] = field(default_factory=dict)

    def classification(self, link: str, grid: str) -> Classification | None:
        minima = self.verdict.minima_on(grid)
        if minima is None or self.survey is None or link not in self.survey.links:
            return None
        stops = minima.trips(minima.links[link])
        gaps = self.survey.links[link].gaps
        if link in minima.payloads and not stops and (gaps.contact_depth_m or 0.0) <= SUNK_M:
            return None  # A carried object touches what it is taken from and put on.
        return classify_link(gaps, stops, self.budgets_m[link])


def assess(
    scene: Scene | None,
    positions: JointPositions,
    maps: Mapping[str, Map],
    setup: Setup,
    frame: DepthFrame | None = None,
) -> Assessment:
    """Judge the robot on these maps and, given its scene, classify and explain what stops it.

    `frame` is what the live map was made of, if it is the census's own.
    """
    scene, unplaced = with_payloads(scene, setup.model) if scene else (None, [])
    inspection = setup.inspect(scene) if scene else None
    verdict = setup.judge(positions, maps, inspection.findings if inspection else None)
    warnings = [*setup.warnings, *limit_warnings(setup.model, positions), *unplaced]
    assessment = Assessment(
        setup=setup,
        verdict=verdict,
        odom_from_base=scene.odom_from_base if scene else None,
        warnings=(),
        scene=scene,
        cameras=(frame.camera.name,) if frame else (),
    )
    if scene and inspection:
        warnings += [*scene.warnings, *inspection.fit.warnings]
        if not inspection.findings.misfit:
            survey = survey_scene(
                scene, setup.unladen.robot, inspection, tight=setup.profile.kernel.tight_geometry
            )
            carried = dict(survey_payloads(scene, setup.model, verdict))
            survey = replace(survey, links=survey.links | carried)
            assessment = _explained(assessment, scene, survey, frame)
            warnings += survey.warnings
    return replace(
        assessment, warnings=tuple(dict.fromkeys([*warnings, *_map_warnings(assessment)]))
    )


def assess_scene(scene: Scene, setup: Setup) -> Assessment:
    """Capture the scene's live map, and assess the robot on it and on the ideal grid."""
    frame = capture_frame(scene, setup.robot, setup.profile)
    live = map_cloud(frame.cloud() if frame else None, scene.odom_from_base, setup.profile)
    maps = {LIVE: live, IDEAL: ideal_map(scene, setup.profile)}
    return assess(scene, scene.joint_positions, maps, setup, frame)


def _explained(
    assessment: Assessment, scene: Scene, survey: Survey, frame: DepthFrame | None
) -> Assessment:
    verdict, setup = assessment.verdict, assessment.setup
    live = verdict.grid_on(LIVE)
    margin_m = setup.profile.kernel.margin_m
    cell_m = live.lattice.resolution_m if live else setup.cell_m
    load = setup.model.load
    margins_m = dict.fromkeys(load.payloads, load.margin_m) if load else {}
    budgets_m = {
        link: budget_m(truth.slop.corner_m, cell_m, margins_m.get(link, margin_m))
        for link, truth in survey.links.items()
    }
    return replace(
        assessment,
        survey=survey,
        budgets_m=budgets_m,
        self_stop=_measure_self_stop(scene, survey, verdict.self_check),
        explanations=explain_live_stop(scene, survey, verdict, setup, frame),
        blind_spots=find_blind_spots(survey, verdict, budgets_m),
    )


def _measure_self_stop(scene: Scene, survey: Survey, check: SelfCheck | None) -> SelfStop | None:
    if not (check and check.stops and check.pair and set(check.pair) <= survey.links.keys()):
        return None
    return measure_links(scene, survey, check.pair, check.margin_m)


def measure_links(scene: Scene, survey: Survey, pair: tuple[str, str], margin_m: float) -> SelfStop:
    first, second = map(scene.geoms_of, pair)
    others = np.array(second, np.int64)
    gaps = measure_gaps(scene, first, touches_between(scene, first, others), others)
    budget = sum(survey.links[link].slop.corner_m for link in pair) + margin_m
    return SelfStop(gaps, budget, classify_link(gaps, True, budget))


def _map_warnings(assessment: Assessment) -> Iterator[str]:
    verdict = assessment.verdict
    for check in verdict.maps.values():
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
