"""The robot and the profile that a census is taken with."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from openral_census.base.errors import InputError, unknown_name
from openral_census.geometry.grid import Lattice
from openral_census.geometry.shapes import Kind
from openral_census.kernel.checks import CHECKS
from openral_census.kernel.checks.check import Case
from openral_census.kernel.judge import judge
from openral_census.kernel.minima import tight_links
from openral_census.kernel.rules import SELF, WORLD
from openral_census.kernel.situation import Situation
from openral_census.kernel.verdict import Answer, Truth, Verdict
from openral_census.mapping.bridges import kernel_lattice
from openral_census.mapping.camera import sensor_in_use
from openral_census.mapping.ideal import NearIdeal
from openral_census.parameters.dump import Parameters, read_parameters
from openral_census.parameters.robot import robot_of
from openral_census.parameters.settings import cell_m_of, stack_of, with_parameters
from openral_census.profile import DEFAULT_PROFILE, Profile, load_profile
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.model import Robot
from openral_census.robot.reach import Reach, reach_of
from openral_census.robot.sensors import Sensor
from openral_census.robot.sources.manifest import DEFAULT_ROBOT, load_robot
from openral_census.scenes.scene import Scene
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from openral_census.truth.inspection import Inspection, inspect_scene

if TYPE_CHECKING:
    from openral_census.shapes.deriving.manifest import Derived

_AUTO = "auto"
_FROM_PARAMETERS = "kernel"
WHEN_OFF = {
    SELF: "the kernel's self check is off, so it passes a link that meets another",
    WORLD: "the kernel's world check is off, so it passes a link that meets any cell",
}
_NO_TIGHT_GEOMETRY = (
    "the profile uses tight geometry but the manifest has none, so its boxes are checked as they "
    "are; the fit command can add it"
)


@dataclass(frozen=True, eq=False)
class Setup:
    robot: Robot
    profile: Profile
    choices: tuple[str, ...] = ()
    """Sentences that say what was chosen for the user: a derived robot's parts, or the settings."""
    parameters: Parameters | None = None
    """The deployment's parameters, if the robot and the profile follow from them."""
    problem: str | None = None
    """Why a deployment's settings are not known. The robot and the profile then only stand in."""

    @cached_property
    def model(self) -> CollisionModel:
        """The robot's model, with the allowed pairs and the self margin that a deployment adds."""
        model = self.robot.model
        kernel = self.profile.kernel
        if unknown := [name for name in kernel.checks if name not in CHECKS]:
            problem = unknown_name("check", unknown[0], CHECKS)
            raise InputError(f"{self.profile.source}: kernel.checks: {problem}")
        if Kind.BOX in model.kinds and not kernel.has_boxes:
            raise InputError(
                f"{self.robot.name} has boxes, and the kernel of {kernel.version} has only "
                "capsules; give the manifest of that version"
            )
        if kernel.self_margin_m is not None:
            model = replace(model, self_margin_m=max(model.self_margin_m, kernel.self_margin_m))
        for key, names in kernel.named_links.items():
            if unknown := [link for link in names if link not in model.kinematics.links]:
                problem = unknown_name("link", unknown[0], model.kinematics.links)
                source = self.parameters.source if self.parameters else self.profile.source
                raise InputError(f"{source}: kernel.{key}: {problem}")
        if extra := kernel.extra_allowed_pairs:
            model = replace(
                model,
                allowed_pairs=frozenset(map(frozenset, extra)) | model.allowed_pairs,
            )
        return model

    @property
    def sensor(self) -> Sensor | None:
        return sensor_in_use(self.robot, self.profile.sensor)

    @property
    def cell_m(self) -> float:
        return self.profile.map.resolution_m

    @property
    def warnings(self) -> tuple[str, ...]:
        model = self.model
        kernel = self.profile.kernel
        has_boxes = Kind.BOX in model.kinds
        found = [*self.robot.warnings]
        if kernel.tight_geometry and has_boxes and not tight_links(model, kernel):
            found.append(_NO_TIGHT_GEOMETRY)
        found += [text for check, text in WHEN_OFF.items() if check not in kernel.checks]
        return tuple(found)

    def contradiction(self, cell_m: float) -> str | None:
        """Return why a deployment's grid with cells of this size shows the settings to be wrong."""
        is_known = self.parameters is None or cell_m_of(self.parameters)
        if not is_known or is_same_size(cell_m, self.cell_m):
            return None
        sizes = f"its cells are {cell_m * 1000:g} mm, and those of"
        if self.parameters:
            return f"{sizes} {self.parameters.source} {self.cell_m * 1000:g} mm"
        return (
            f"{sizes} profile {self.profile.name} {self.cell_m * 1000:g} mm, so its kernel is "
            "another; leave --profile out, or give that kernel's --kernel-params"
        )

    def judge(self, situation: Situation, truth: Truth | None = None) -> Verdict:
        return judge(self.model, situation, self.profile.kernel, truth)

    def inspect(self, scene: Scene) -> Inspection:
        return inspect_scene(scene, self.robot, self.cell_m)

    def lattice_in(self, scene: Scene) -> Lattice:
        return kernel_lattice(self.profile, scene.odom_from_base)

    def judge_in(
        self,
        scene: Scene,
        situation: Situation,
        truth: Truth | None = None,
        answer: Answer | None = None,
        near: NearIdeal | None = None,
    ) -> Verdict:
        """Return the verdict that `assess` would, without the figures and the time that it takes.

        The ideal grid is made only if it can change the verdict, and only near the robot.
        """
        truth = truth or self.inspect(scene).truth
        verdict = judge(self.model, situation, self.profile.kernel, truth, answer=answer)
        if verdict.outcome in ("stop", "contact") or verdict.answer.unusable:
            return verdict
        model = verdict.model
        bounds = model.bounds(situation.joints, scene.odom_from_base)
        within_m = max(map(verdict.margin_m, model.links))
        lattice = situation.live.grid.lattice if situation.live.grid else self.lattice_in(scene)
        ideal = (near or NearIdeal()).map_for(scene, lattice, bounds, within_m)
        if not Case(model, self.profile.kernel, situation.on(ideal)).trips_on_a_cell:
            return verdict
        truth = replace(truth, ideal=ideal)
        return judge(self.model, situation, self.profile.kernel, truth, answer=verdict.answer)


def is_same_size(first_m: float, second_m: float) -> bool:
    """Compare two cell sizes, either of which may have been through a float32."""
    return math.isclose(first_m, second_m, rel_tol=1e-6)


def is_auto(robot: str | Path | None) -> bool:
    return str(robot) == _AUTO and not Path(_AUTO).is_file()


def load_setup(
    robot: str | Path | None = None,
    profile: str | Path | None = None,
    camera: str | None = None,
    *,
    root: str | None = None,
    selection: Selection | None = None,
    trajectory: Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    kernel_params: str | Path | Parameters | None = None,
    needs_a_sensor: bool = True,
) -> Setup:
    """Load a robot and a profile. `camera` names a scene camera, for a robot with no sensor.

    With `auto`, the robot is derived from the first state of `selection`, below the body `root`,
    and posed by the first row of any `trajectory`.
    With `kernel_params`, the robot and the profile give only what those do not.
    """
    if is_auto(robot):
        if selection is None:
            raise InputError(
                "--robot auto derives a robot from a scene that is to be checked; here give the "
                "kernel's own manifest, or one that `init` has written"
            )
        # The state decides the camera, so it must not depend on which states are asked for.
        states = selection.unfiltered
        if trajectory and not states[0].demo:
            states = [replace(states[0], rows=trajectory, layout=1), *states]
        derived = _derive_from_any(states, selection.states[0], root, camera)
        setup = load_setup(derived.file, profile, overrides=overrides, kernel_params=kernel_params)
        return replace(setup, choices=(*derived.choices, *setup.choices))
    if root:
        raise InputError("--root is for --robot auto")
    if kernel_params:
        parameters = (
            kernel_params
            if isinstance(kernel_params, Parameters)
            else read_parameters(Path(kernel_params))
        )
        setup = _from_parameters(parameters, robot, profile, overrides)
    else:
        loaded = load_robot(robot)
        reach = partial(_reach_of, loaded)
        setup = Setup(loaded, load_profile(profile or DEFAULT_PROFILE, reach, overrides))
    if camera:
        sensor = setup.profile.sensor.model_copy(update={"camera": camera})
        setup = replace(setup, profile=replace(setup.profile, sensor=sensor))
    # A profile that does not suit the robot is refused now, and not once for every state.
    _ = setup.model, needs_a_sensor and setup.sensor
    return setup


def _reach_of(robot: Robot) -> Reach:
    """Return the robot's reach. One that walks or floats has no base joints, yet is not fixed."""
    reach = reach_of(robot.model)
    return replace(reach, has_fixed_base=False) if robot.simulation.base_is_free else reach


def _from_parameters(
    parameters: Parameters,
    manifest: str | Path | None,
    profile: str | Path | None,
    overrides: Mapping[str, Any] | None,
) -> Setup:
    has_a_manifest = manifest or parameters.kernel.robot_name == DEFAULT_ROBOT
    robot = robot_of(
        parameters, load_robot(manifest, needs_shapes=False) if has_a_manifest else None
    )
    settings = load_profile(
        profile or stack_of(parameters),
        partial(_reach_of, robot),
        overrides,
        partial(with_parameters, parameters=parameters, base_frame=robot.base_frame),
    )
    rules = settings.kernel
    said = (
        f"mirroring {robot.name}'s kernel by {parameters.source}: checks {', '.join(rules.checks)}"
    )
    known = (SELF, WORLD) if parameters.is_of_july else CHECKS
    if off := [check for check in known if check not in rules.checks]:
        said += f"; off: {', '.join(off)}"
    choices = [said]
    if manifest:
        choices.append(f"{manifest} gives only meshes, cameras and other names for joints")
    if profile:
        choices.append(f"profile {profile} gives only what the parameters do not")
    return Setup(robot, replace(settings, name=_FROM_PARAMETERS), tuple(choices), parameters)


def _derive_from_any(
    states: list[State], asked: State, root: str | None, camera: str | None
) -> "Derived":
    """Derive the robot from the first state that loads, so one bad state cannot fail a run."""
    from openral_census.shapes.deriving.manifest import derive_from_state

    def loads(state: State) -> bool:
        try:
            return bool(load_world(state))
        except InputError:
            return False

    first = asked if states == [asked] else next(filter(loads, states), asked)
    derived = derive_from_state(first, root=root, camera=camera)
    shared = f"every state gets the robot and the camera of {first.origin}"
    return replace(derived, choices=(*derived.choices, shared)) if states[1:] else derived
