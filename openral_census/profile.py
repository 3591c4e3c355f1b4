"""A profile: the sensor, map, bridge and kernel settings of one OpenRAL stack."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.files.packaged import config_folder
from openral_census.base.files.yaml_file import (
    Count,
    NonNegative,
    Number,
    OwnSection,
    Positive,
    Triple,
    parse_document,
    read_document,
    validated,
)
from openral_census.kernel.rules import Rules
from openral_census.robot.reach import Reach

DEFAULT_PROFILE = "current"
MAX_GRID_CELLS = 256_000_000
MAX_RAYS = 16_000_000
_WIDER_BALL = 1.1

Probability = Annotated[Number, Field(gt=0, lt=1)]


class SensorSettings(OwnSection):
    name: str | None = None
    camera: str | None = None
    width: Count
    height: Count
    stride: Count
    sees_decoration: bool
    sees_through_robot: bool = True
    self_filter_m: NonNegative | None = None

    @model_validator(mode="after")
    def _limit_rays(self) -> Self:
        if math.prod(-(-side // self.stride) for side in (self.width, self.height)) > MAX_RAYS:
            raise ValueError(f"width, height and stride give more than {MAX_RAYS:,} rays")
        return self


class MapSettings(OwnSection):
    resolution_m: Annotated[Number, Field(ge=0.001, le=1.0)]
    max_range_m: Positive
    hit: Annotated[Probability, Field(gt=0.5)]
    miss: Annotated[Probability, Field(lt=0.5)]
    clamp_min: Probability
    clamp_max: Probability
    occupied_above: Probability
    filter_speckles: bool = False
    frames: Annotated[Count, Field(le=1000)] = 1
    frame: Literal["odom", "base"] = "odom"
    clip_m: tuple[Triple, Triple] | None = None

    @model_validator(mode="after")
    def _order_probabilities(self) -> Self:
        if not self.clamp_min < self.occupied_above < self.clamp_max:
            raise ValueError("occupied_above must lie between clamp_min and clamp_max")
        return self


class BaseAlignedBridge(OwnSection):
    rule: Literal["overlap", "centre"]
    origin_m: Triple
    size: tuple[Count, Count, Count]

    def most_cells(self, resolution_m: float) -> int:
        return math.prod(self.size)


class LatticeBridge(OwnSection):
    rule: Literal["lattice"]
    centre_m: Triple
    radius_m: Annotated[Positive, Field(le=1000)]

    def most_cells(self, resolution_m: float) -> int:
        """Return OpenRAL's cap. A side of the grid is a cell shorter in some poses of the base."""
        return (math.floor(2 * self.radius_m / resolution_m + 0.5) + 1) ** 3


BridgeSettings = BaseAlignedBridge | LatticeBridge


class TrialSettings(OwnSection):
    """How much a trial varies. Base and joint errors are drawn uniformly within these bounds."""

    depth_noise_m: NonNegative = 0.002
    dropout: Annotated[NonNegative, Field(le=1)] = 0.02
    frames: Annotated[Count, Field(le=1000)] = 3
    base_error_m: NonNegative = 0.002
    yaw_error_rad: NonNegative = 0.002
    joint_error: NonNegative = 0.002


class ProfileSettings(OwnSection):
    """A profile file's content."""

    sensor: SensorSettings
    map: MapSettings
    bridge: Annotated[BridgeSettings, Field(discriminator="rule")]
    kernel: Rules
    trials: TrialSettings = TrialSettings()

    @model_validator(mode="before")
    @classmethod
    def _follow_the_robots_reach(cls, document: Any, info: ValidationInfo) -> Any:
        """Fill in what the file leaves out for a `lattice` grid, as OpenRAL derives it."""
        bridge, settings = document.get("bridge"), document.get("map")
        if not (isinstance(bridge, dict) and isinstance(settings, dict) and info.context):
            return document
        # A misspelt rule is filled in too, so that the error names the rule and not a missing key.
        if bridge.get("rule") in ("overlap", "centre") and bridge.keys() == {"rule"}:
            return _round_the_reach(document, info.context)
        if bridge.get("rule") in ("overlap", "centre"):
            return document
        if bridge.keys() >= {"centre_m", "radius_m"} and settings.keys() >= {
            "max_range_m",
            "clip_m",
        }:
            return document
        reach = info.context()
        bridge = {"centre_m": reach.centre_m, "radius_m": reach.radius_m} | bridge
        # A bad radius must be refused as a radius, and not as the range that follows from it.
        is_usable = isinstance(bridge["radius_m"], int | float) and bridge["radius_m"] > 0
        settings = {"max_range_m": 2 * (bridge["radius_m"] if is_usable else 1.0)} | settings
        # A box that the file gives is in `odom`, unless the file names a frame too.
        if reach.has_fixed_base and not settings.get("clip_m") and settings.get("frame") != "odom":
            settings = {"frame": "base", "clip_m": reach.box_m} | settings
        return document | {"bridge": bridge, "map": settings}

    @model_validator(mode="after")
    def _limit_cells(self) -> Self:
        cells = self.bridge.most_cells(self.map.resolution_m)
        if cells > MAX_GRID_CELLS:
            raise ValueError(f"bridge: the grid has more than {MAX_GRID_CELLS:,} cells")
        if self.bridge.rule == "lattice" and "max_cells" not in self.kernel.model_fields_set:
            capped = self.kernel.model_copy(update={"max_cells": cells})
            capped.model_fields_set.remove("max_cells")
            object.__setattr__(self, "kernel", capped)
        return self


def _round_the_reach(document: Any, reach_of: Callable[[], Reach]) -> Any:
    """Give a base-aligned bridge that names only its rule the cube round the robot's reach."""
    bridge, cell_m = document["bridge"], document["map"].get("resolution_m")
    if not (isinstance(cell_m, float) and cell_m > 0):
        return document
    reach = reach_of()
    cube = {
        "origin_m": [at - reach.radius_m for at in reach.centre_m],
        "size": [math.ceil(2 * reach.radius_m / cell_m)] * 3,
    }
    settings = {"max_range_m": 2 * reach.radius_m} | document["map"]
    return document | {"bridge": bridge | cube, "map": settings}


@dataclass(frozen=True)
class Profile:
    """A profile's settings, and the name under which records store it."""

    name: str
    source: Path
    sensor: SensorSettings
    map: MapSettings
    bridge: BridgeSettings
    kernel: Rules
    trials: TrialSettings
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """The keys that the user set over the file's, by their dotted paths."""

    @property
    def most_cells_received(self) -> int:
        """The largest grid to accept from a deployment, in cells.

        A deployment's cap follows from its own reach ball, which may be wider than ours.
        """
        if self.bridge.rule != "lattice" or "max_cells" in self.kernel.model_fields_set:
            return self.kernel.max_cells
        return math.ceil(self.kernel.max_cells * _WIDER_BALL**3)

    def as_dict(self) -> dict[str, object]:
        """Return the settings that affect a capture. A run stores its trial settings separately."""
        sections = ("sensor", "map", "bridge", "kernel")
        return {key: getattr(self, key).model_dump(mode="json") for key in sections}


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse `KEY=VALUE` arguments, whose values are YAML."""
    overrides = {}
    for text in assignments:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (equals and value):
            raise InputError(f"--set {text!r}: expected KEY=VALUE, as in map.resolution_m=0.01")
        overrides[key] = parse_document(value.encode(), f"--set {key}")
    return overrides


def load_profile(
    name_or_file: str | Path,
    reach: Callable[[], Reach],
    overrides: Mapping[str, Any] | None = None,
    amend: Callable[[dict[str, Any]], dict[str, Any]] | None = None,
) -> Profile:
    """Load a packaged profile by name, or any other by path. `reach` gives the robot's.

    `amend` changes the file's document before the overrides do.
    """
    path = config_folder() / f"{name_or_file}.yaml"
    if Path(name_or_file).name != str(name_or_file) or not _is_profile(path):
        path = Path(name_or_file)
    if not path.is_file():
        problem = unknown_name("profile", str(name_or_file), packaged_cell_sizes())
        raise InputError(f"{problem}, or the path of a profile file")
    document = read_document(path)
    if amend and isinstance(document, dict):
        document = amend(document)
    overrides = dict(overrides or {})
    document = with_overrides(document, overrides)
    source = f"{path}, with the kernel's parameters" if amend else str(path)
    source += f", with --set {', '.join(overrides)}" if overrides else ""
    settings = validated(document, ProfileSettings, source, reach)
    return Profile(path.stem, path, **dict(settings), overrides=overrides)


def packaged_cell_sizes() -> dict[str, float]:
    """Return the cell size [m] of each packaged profile, by its name."""
    files = filter(_is_profile, sorted(config_folder().glob("*.yaml")))
    documents: dict[str, Any] = {file.stem: read_document(file) for file in files}
    return {name: each["map"]["resolution_m"] for name, each in documents.items()}


def with_overrides(document: object, overrides: Mapping[str, Any]) -> object:
    for key, value in overrides.items():
        document = _with_key(document, key, value)
    return document


def _with_key(document: object, key: str, value: object) -> object:
    section, _, name = str(key).partition(".")
    if section not in ProfileSettings.model_fields:
        raise InputError(
            f"--set {key}: {unknown_name('section', section, ProfileSettings.model_fields)}"
        )
    if not name:
        raise InputError(f"--set {key}: name one of that section's keys, as in map.resolution_m")
    if not (isinstance(document, dict) and isinstance(own := document.get(section, {}), dict)):
        return document  # Validation names what is wrong with the file.
    if key == "bridge.rule" and (value == "lattice") != (own.get("rule") == "lattice"):
        # The two kinds of bridge share no other key.
        own = {
            k: v
            for k, v in own.items()
            if k in (LatticeBridge if value == "lattice" else BaseAlignedBridge).model_fields
        }
    return document | {section: own | {name: value}}


def _is_profile(packaged_file: Path) -> bool:
    """Return whether a packaged file is a profile, and not a manifest or node parameters."""
    return packaged_file.is_file() and b"\nbridge:" in packaged_file.read_bytes()
