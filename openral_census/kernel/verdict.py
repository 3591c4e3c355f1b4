"""The one verdict. Nothing else may call a state clear."""

from collections.abc import Mapping
from dataclasses import dataclass

from openral_census.base.outcome import Outcome
from openral_census.base.profile import KernelSettings
from openral_census.geometry.grid import Grid
from openral_census.kernel.checks.coverage import check_coverage
from openral_census.kernel.checks.joints import why_unusable
from openral_census.kernel.checks.self_collision import SelfCheck, check_self
from openral_census.kernel.checks.voxels import Minima, check_grid
from openral_census.kernel.map import Map
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload


@dataclass(frozen=True)
class Findings:
    """What a scene's true geometry adds to the kernel's checks. The defaults mean no scene."""

    misfit: str | None = None
    """Why the robot's model says nothing about this scene."""
    touches: bool = False
    unproved: str | None = None
    """Why a contact or a stop can be neither shown nor ruled out."""


@dataclass(frozen=True, eq=False)
class MapCheck:
    map: Map
    minima: Minima | None
    """The least gaps, or None if the map supports no answer."""
    problem: str | None = None
    leaving: tuple[str, ...] = ()
    """The links with a part outside the grid."""

    @property
    def stops(self) -> bool:
        return self.minima is not None and self.minima.stops


@dataclass(frozen=True, eq=False)
class Verdict:
    outcome: Outcome
    reason: str | None
    """Why the state cannot be shown to be clear. A stop or a contact stands in spite of it."""
    joint_positions: dict[str, float]
    self_check: SelfCheck | None
    maps: dict[str, MapCheck]
    payloads: tuple[Payload, ...] = ()

    @property
    def stops_itself(self) -> bool:
        return self.self_check is not None and self.self_check.stops

    def grid_on(self, name: str) -> Grid | None:
        return self.maps[name].map.grid if name in self.maps else None

    def minima_on(self, name: str) -> Minima | None:
        return self.maps[name].minima if name in self.maps else None


def judge(
    model: CollisionModel,
    positions: JointPositions,
    maps: Mapping[str, Map],
    settings: KernelSettings,
    findings: Findings | None = None,
) -> Verdict:
    """Run the kernel's checks in its order, on every map."""
    findings = findings or Findings()
    payloads = tuple(model.payloads.values())
    if unusable := why_unusable(model, positions) or findings.misfit:
        unchecked = {name: MapCheck(each, None, unusable) for name, each in maps.items()}
        return Verdict("unknown", unusable, dict(positions), None, unchecked, payloads)
    self_check = check_self(model, positions)
    checks = {name: _check_map(model, positions, each, settings) for name, each in maps.items()}
    stops_itself = self_check is not None and self_check.stops
    problems = [check.problem for check in checks.values()] or ["there is no map"]
    # The kernel looks at no map once the robot meets itself.
    reason = None if stops_itself else next(filter(None, [*problems, findings.unproved]), None)
    stops = stops_itself or any(check.stops for check in checks.values())
    outcome = outcome_of(stops=stops, touches=findings.touches, is_supported=reason is None)
    return Verdict(outcome, reason, dict(positions), self_check, checks, payloads)


def outcome_of(*, stops: bool, touches: bool, is_supported: bool) -> Outcome:
    """Return the outcome for a robot that fits its scene and has usable joint positions."""
    if stops:
        return "stop"
    if touches:
        return "contact"
    return "clear" if is_supported else "unknown"


def _check_map(
    model: CollisionModel, positions: JointPositions, given: Map, settings: KernelSettings
) -> MapCheck:
    if (grid := given.grid) is None:
        return MapCheck(given, None, given.doubt)
    minima = check_grid(model, positions, grid, settings)
    coverage = check_coverage(model, positions, given.robot_lattice or grid.lattice)
    problem = given.doubt
    if coverage.outside:
        problem = f"the grid does not reach {', '.join(coverage.outside)}"
    if problem and not minima.stops:
        return MapCheck(given, None, problem, coverage.leaving)
    return MapCheck(given, minima, None, coverage.leaving)
