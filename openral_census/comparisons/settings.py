"""A setting: a robot and a profile, with some of their keys changed."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from pydantic import StrictBool

from openral_census.base.errors import InputError
from openral_census.base.files.yaml_file import OwnSection, validated
from openral_census.census.setup import Setup
from openral_census.comparisons.cameras import CameraChanges, CameraMounting
from openral_census.parameters.settings import with_parameters
from openral_census.profile import load_profile
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.reach import reach_of
from openral_census.robot.sources.manifest import link_shape
from openral_census.robot.sources.schema import GeometryEntry
from openral_census.scenes.state import State
from openral_census.shapes.deriving.outline import Entry
from openral_census.shapes.on_links import hulls_of_links, shapes_of_bare_parts
from openral_census.sim.world import World, load_world

AS_GIVEN = "as given"
# Values by dotted key: a profile's, or those of `RobotChanges`.
Changes = Mapping[str, Any]


class ShapeChanges(OwnSection):
    hulls: StrictBool | None = None
    """True fits a box and a hull to each checked link. False leaves the hulls out."""
    parts: StrictBool = False
    """Whether to give shapes to the parts that have none."""


class RobotChanges(OwnSection):
    shapes: ShapeChanges = ShapeChanges()
    camera: CameraChanges = CameraChanges()


def name_of(changes: Changes) -> str:
    values = {k: json.dumps(v, separators=(",", ":"), default=str) for k, v in changes.items()}
    return " ".join(f"{key}={value}" for key, value in values.items()).replace('"', "") or AS_GIVEN


def without_its_hull(entry: Entry) -> Entry:
    return {key: value for key, value in entry.items() if key != "tight_geometry"}


def split(changes: Changes) -> tuple[RobotChanges, dict[str, Any]]:
    """Return the changes to the manifest, and those to the profile."""
    of_the_robot: dict[str, dict[str, Any]] = {}
    of_the_profile = {}
    for key, value in changes.items():
        section, _, name = key.partition(".")
        if section in RobotChanges.model_fields:
            of_the_robot.setdefault(section, {})[name] = value
        else:
            of_the_profile[key] = value
    return validated(of_the_robot, RobotChanges, "--try"), of_the_profile


@dataclass(frozen=True, eq=False)
class Variants:
    """Makes the settings that differ from one setup. Shapes are fitted once, when first needed."""

    setup: Setup
    states: Sequence[State]
    """The states to fit to. The first that loads gives the robot's meshes."""
    _models: dict[ShapeChanges, CollisionModel] = field(default_factory=dict)

    def setup_for(self, changes: Changes) -> Setup:
        if not changes:
            return self.setup
        setup, (own, overrides) = self.setup, split(changes)
        robot, camera = (
            replace(setup.robot, model=self._model(own.shapes)),
            setup.profile.sensor.camera,
        )
        if own.camera != CameraChanges():
            sensor, camera = self.mounting.changed(own.camera)[0], None
            others = (each for each in robot.sensors if each.name != sensor.name)
            robot = replace(robot, sensors=(sensor, *others))
        if own.shapes.hulls and not setup.profile.kernel.tight_geometry:
            overrides = {"kernel.tight_geometry": True} | overrides
        amend = None
        if setup.parameters:
            amend = partial(
                with_parameters, parameters=setup.parameters, base_frame=robot.base_frame
            )
        every = {**setup.profile.overrides, **overrides}
        profile = load_profile(setup.profile.source, partial(reach_of, robot.model), every, amend)
        sensing = profile.sensor.model_copy(
            update={"camera": overrides.get("sensor.camera", camera)}
        )
        changed = replace(setup, robot=robot, profile=replace(profile, sensor=sensing))
        _ = changed.model, changed.sensor
        return changed

    @cached_property
    def mounting(self) -> CameraMounting:
        return CameraMounting.of(self._world().at(), self.setup)

    @cached_property
    def hulls(self) -> list[Entry]:
        return hulls_of_links(self._world())

    @cached_property
    def parts(self) -> list[Entry]:
        return shapes_of_bare_parts(self._world())

    def entries(self, changes: ShapeChanges) -> tuple[set[str], list[Entry]]:
        """Return the links whose own shapes go, and the entries that the manifest gains."""
        hulls = self.hulls if changes.hulls else []
        parts = self.parts if changes.parts else []
        if not (changes.hulls or self.setup.profile.kernel.tight_geometry):
            parts = list(map(without_its_hull, parts))
        return {entry["link_name"] for entry in hulls}, hulls + parts

    def _model(self, changes: ShapeChanges) -> CollisionModel:
        if changes not in self._models:
            model, (refitted, entries) = self.setup.robot.model, self.entries(changes)
            kept = (each for each in model.shapes if each.link not in refitted)
            added = (link_shape(GeometryEntry.model_validate(entry)) for entry in entries)
            model = replace(model, shapes=(*kept, *added))
            self._models[changes] = (
                model.with_tight_geometry_on(()) if changes.hulls is False else model
            )
        return self._models[changes]

    def _world(self) -> World:
        for state in self.states[:-1]:
            with suppress(InputError):
                return load_world(state, self.setup.robot)
        return load_world(self.states[-1], self.setup.robot)


@dataclass(frozen=True, eq=False)
class Setting:
    name: str
    variants: Variants
    changes: Changes

    @cached_property
    def setup(self) -> Setup:
        return self.variants.setup_for(self.changes)
