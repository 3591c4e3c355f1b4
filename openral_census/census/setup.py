"""The robot and the profile that a census is taken with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.profile import DEFAULT_PROFILE, Profile, load_profile
from openral_census.geometry.shapes import Kind
from openral_census.kernel.checks.voxels import tight_links
from openral_census.kernel.map import Map
from openral_census.kernel.verdict import Findings, Verdict, judge
from openral_census.mapping.camera import sensor_in_use
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.model import Robot
from openral_census.robot.payload import Payload
from openral_census.robot.reach import reach_of
from openral_census.robot.sensors import Sensor
from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.scene import Scene
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.scenes.world import load_world
from openral_census.truth.inspection import Inspection, inspect_scene

if TYPE_CHECKING:
    from openral_census.deriving.manifest import Derived

_AUTO = "auto"
_NO_TIGHT_GEOMETRY = (
    "the profile uses tight geometry but the manifest has none, so its boxes are checked as they "
    "are; the fit command can add it"
)


@dataclass(frozen=True, eq=False)
class Setup:
    robot: Robot
    profile: Profile
    choices: tuple[str, ...] = ()
    """What was chosen, for a robot that has just been derived."""
    _unladen: "Setup | None" = None

    @cached_property
    def model(self) -> CollisionModel:
        """The robot's model, with the allowed pairs and the self margin that a deployment adds."""
        model = self.robot.model
        kernel = self.profile.kernel
        if kernel.self_margin_m is not None:
            model = replace(model, self_margin_m=max(model.self_margin_m, kernel.self_margin_m))
        if extra := kernel.extra_allowed_pairs:
            links = model.kinematics.links
            if unknown := [link for pair in extra for link in pair if link not in links]:
                problem = unknown_name("link", unknown[0], links)
                raise InputError(f"{self.profile.source}: kernel.extra_allowed_pairs: {problem}")
            model = replace(
                model,
                allowed_pairs=frozenset(map(frozenset, extra)).union(model.allowed_pairs or ()),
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
        model = self.model.unladen
        kernel = self.profile.kernel
        has_boxes = Kind.BOX in model.kinds
        if kernel.tight_geometry and has_boxes and not tight_links(model, kernel):
            return (*self.robot.warnings, _NO_TIGHT_GEOMETRY)
        return self.robot.warnings

    def carrying(self, payloads: Sequence[Payload], margin_m: float = 0.0) -> "Setup":
        if not payloads:
            return self.unladen
        robot = replace(self.robot, model=self.model.attach(payloads, margin_m))
        return Setup(robot, self.profile, _unladen=self.unladen)

    @property
    def unladen(self) -> "Setup":
        return self._unladen or self

    def widened(self, extra_margin_m: float) -> "Setup":
        """Return the setup with every margin widened, as for a step that the kernel predicts."""
        if not extra_margin_m:
            return self
        if load := self.model.load:
            payloads = list(load.payloads.values())
            return self.unladen.widened(extra_margin_m).carrying(
                payloads, load.margin_m + extra_margin_m
            )
        margins = {
            "margin_m": self.profile.kernel.margin_m + extra_margin_m,
            "self_margin_m": self.model.self_margin_m + extra_margin_m,
        }
        kernel = self.profile.kernel.model_copy(update=margins)
        return Setup(self.robot, replace(self.profile, kernel=kernel))

    def judge(
        self, positions: JointPositions, maps: Mapping[str, Map], findings: Findings | None = None
    ) -> Verdict:
        return judge(self.model, positions, maps, self.profile.kernel, findings)

    def inspect(self, scene: Scene) -> Inspection:
        is_derived = self.robot.is_derived_from_a_scene
        return inspect_scene(scene, self.model.unladen, self.cell_m, must_contain=is_derived)


def is_auto(robot: str | Path | None) -> bool:
    return str(robot) == _AUTO and not Path(_AUTO).is_file()


def load_setup(
    robot: str | Path | None = None,
    profile: str | Path | None = None,
    camera: str | None = None,
    *,
    root: str | None = None,
    selection: Selection | None = None,
) -> Setup:
    """Load a robot and a profile. `camera` names a scene camera, for a robot with no sensor.

    With `auto`, the robot is derived from the first state of `selection`, below the body `root`.
    """
    if is_auto(robot):
        if selection is None:
            raise InputError(
                "--robot auto derives a robot from a scene that is to be checked; here give the "
                "kernel's own manifest, or one that `init` has written"
            )
        return derived_setup(_derive_from_any(selection.states, root, camera), profile)
    if root:
        raise InputError("--root is for --robot auto")
    loaded = load_robot(robot)
    settings = load_profile(profile or DEFAULT_PROFILE, partial(reach_of, loaded.model))
    if camera:
        settings = replace(settings, sensor=settings.sensor.model_copy(update={"camera": camera}))
    setup = Setup(loaded, settings)
    # A profile that does not suit the robot is refused now, and not once for every state.
    _ = setup.model, setup.sensor
    return setup


def derived_setup(derived: "Derived", profile: str | Path | None) -> Setup:
    return replace(load_setup(derived.file, profile), choices=derived.choices)


def _derive_from_any(states: list[State], root: str | None, camera: str | None) -> "Derived":
    """Derive the robot from the first state that loads, so one bad state cannot fail a run."""
    from openral_census.deriving.manifest import derive_from_state

    def loads(state: State) -> bool:
        try:
            return bool(load_world(state))
        except InputError:
            return False

    # Use the first row whichever rows are asked for, since the joint positions choose the camera.
    if states[0].rows:
        states = [replace(states[0], layout=1), *states]
    first = next(filter(loads, states), states[0]) if states[1:] else states[0]
    return derive_from_state(first, root=root, camera=camera)
