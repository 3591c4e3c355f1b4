"""OpenRAL's robot manifest as it is written. Keys that the census does not use are ignored."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from openral_census.base.errors import near_miss
from openral_census.base.files.json_file import adapter_for
from openral_census.base.files.yaml_file import (
    Count,
    NonNegative,
    Number,
    OwnSection,
    Positive,
    Triple,
)
from openral_census.robot.sensors import DEFAULT_RANGE_M
from openral_census.robot.shapes import DOP_AXES

MAX_HULL_VERTICES = 320
_ROUNDING_M = 1e-9
# Any two short words are within two edits of each other.
_SHORTEST_MISSPELT_KEY = 5
_ORIGIN = (0.0, 0.0, 0.0)

_XyzRpy = tuple[Number, Number, Number, Number, Number, Number]
_DopBounds = Annotated[tuple[Number, ...], Field(min_length=13, max_length=13)]


class _ManifestSection(BaseModel):
    """A section of a manifest. The validation context, if any, is a list that collects warnings."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _name_near_misses(cls, section: Any, info: ValidationInfo) -> Any:
        if isinstance(section, dict) and info.context is not None:
            absent = [key for key in cls.model_fields if key not in section]
            absent = [key for key in absent if len(key) >= _SHORTEST_MISSPELT_KEY]
            for key in (str(key) for key in section if key not in cls.model_fields):
                if meant := near_miss(key, absent):
                    info.context.append(f"the key {key!r} is ignored; did you mean {meant!r}?")
        return section


class Attachment(_ManifestSection):
    name: str = ""
    parent_link: str
    child_link: str
    origin_xyz: Triple = _ORIGIN
    origin_rpy: Triple = _ORIGIN


class _JointFields(Attachment):
    name: str
    joint_type: Literal["revolute", "continuous", "prismatic", "fixed", "floating", "planar"]
    axis_xyz: Triple = (0.0, 0.0, 1.0)
    sim_joint_name: str | None = None

    @property
    def moves(self) -> bool:
        """Whether the joint moves for the kernel, which holds floating and planar joints still."""
        return self.joint_type in ("revolute", "continuous", "prismatic")

    @model_validator(mode="after")
    def _need_axis(self) -> Self:
        if self.moves and not any(self.axis_xyz):
            raise ValueError("axis_xyz is zero")
        return self


class JointEntry(_JointFields):
    position_limits: tuple[float, float] | None = None
    role: str | None = None
    urdf_curve: Annotated[tuple[tuple[Number, Number], ...], Field(min_length=2)] | None = None

    @model_validator(mode="after")
    def _need_ranges(self) -> Self:
        if self.position_limits and not self.position_limits[0] <= self.position_limits[1]:
            raise ValueError("position_limits must be a lower limit and then an upper one")
        if self.urdf_curve and len(dict(self.urdf_curve)) < len(self.urdf_curve):
            raise ValueError("urdf_curve gives one reading twice")
        return self


class MimicEntry(_JointFields):
    joint_type: Literal["revolute", "continuous", "prismatic"] = "revolute"
    mimics: str
    multiplier: Number = 1.0
    offset: Number = 0.0

    @model_validator(mode="after")
    def _need_multiplier(self) -> Self:
        if not self.multiplier:
            raise ValueError("multiplier is zero")
        return self


class BoxEntry(_ManifestSection):
    shape: Literal["box"]
    half_extents_m: tuple[Positive, Positive, Positive]


class SphereEntry(_ManifestSection):
    shape: Literal["sphere"]
    radius_m: Positive


class CapsuleEntry(_ManifestSection):
    shape: Literal["capsule"]
    radius_m: Positive
    length_m: NonNegative


class TightEntry(_ManifestSection):
    dop_lo_m: _DopBounds
    dop_hi_m: _DopBounds
    hull_vertices_m: Annotated[tuple[Triple, ...], Field(max_length=MAX_HULL_VERTICES)] | None = (
        None
    )

    @model_validator(mode="after")
    def _nest_hull_in_slabs(self) -> Self:
        lower, upper = np.array(self.dop_lo_m), np.array(self.dop_hi_m)
        if (lower > upper).any():
            raise ValueError("a value of dop_lo_m is over its dop_hi_m")
        along = np.reshape(self.hull_vertices_m or (), (-1, 3)) @ DOP_AXES.T
        if (beyond_m := np.maximum(lower - along, along - upper).max(initial=0.0)) > _ROUNDING_M:
            raise ValueError(f"a hull vertex is {beyond_m:.3g} m outside dop_lo_m and dop_hi_m")
        return self


class GeometryEntry(_ManifestSection):
    link_name: str
    shape: Annotated[BoxEntry | SphereEntry | CapsuleEntry, Field(discriminator="shape")]
    origin_xyz_rpy: _XyzRpy = (0, 0, 0, 0, 0, 0)
    tight_geometry: TightEntry | None = None

    @model_validator(mode="after")
    def _nest_slabs_in_box(self) -> Self:
        if (tight := self.tight_geometry) is None:
            return self
        if self.shape.shape != "box":
            raise ValueError(f"tight_geometry is for a box, not a {self.shape.shape}")
        reach_m = np.abs([tight.dop_lo_m[:3], tight.dop_hi_m[:3]])
        if (beyond_m := (reach_m - self.shape.half_extents_m).max()) > _ROUNDING_M:
            raise ValueError(f"tight_geometry reaches {beyond_m:.3g} m outside its box")
        return self


class ImportEntry(_ManifestSection):
    robot: str
    link_map: dict[str, str]


class _Intrinsics(_ManifestSection):
    width: Count
    height: Count
    fx: Positive
    fy: Positive
    cx: Number
    cy: Number


class _SensorMetadata(_ManifestSection):
    mjcf_camera: str | None = None


class _SimPlacement(_ManifestSection):
    parent_body: str | None = None
    pos: Triple
    target: Triple
    up: Triple = (0.0, 0.0, 1.0)
    fovy_deg: Annotated[Positive, Field(lt=180)] | None = None

    @model_validator(mode="after")
    def _need_directions(self) -> Self:
        if self.pos == self.target or not any(self.up):
            raise ValueError("target must differ from pos, and up from zero")
        return self


class OtherSensorEntry(_ManifestSection):
    """A sensor other than a depth sensor.

    Only its mount is read, which a depth sensor may share.
    """

    name: Any = None
    frame_id: Any = None
    parent_frame: str | None = None
    static_transform_xyz_rpy: _XyzRpy | None = None


class DepthSensorEntry(OtherSensorEntry):
    name: str
    frame_id: str
    intrinsics: _Intrinsics | None = None
    range_min_m: NonNegative | None = None
    range_max_m: Positive | None = None
    metadata: _SensorMetadata = _SensorMetadata()
    sim_camera_name: str | None = None
    sim_placement: _SimPlacement | None = None
    shares_mount_with: str | None = None

    @property
    def range_m(self) -> tuple[float, float]:
        return self.range_min_m or DEFAULT_RANGE_M[0], self.range_max_m or DEFAULT_RANGE_M[1]

    @model_validator(mode="after")
    def _order_ranges(self) -> Self:
        if self.range_m[0] >= self.range_m[1]:
            raise ValueError("range_min_m must be under range_max_m")
        return self


class _Safety(_ManifestSection):
    self_collision_margin_m: Number = 0.0


class _Assets(_ManifestSection):
    mjcf: str | None = None


class _UncheckedPartEntry(OwnSection):
    bodies: tuple[str, ...]
    stands_on_floor: bool = False


class SimulationEntry(OwnSection):
    """The `simulation` section, which this package adds to OpenRAL's manifest."""

    base_body: str | None = None
    body_prefixes: tuple[str, ...] = ()
    link_bodies: dict[str, str] = Field(default_factory=dict)
    unchecked_parts: dict[str, _UncheckedPartEntry] = Field(default_factory=dict)
    root_bodies: tuple[str, ...] = ()
    base_xyz_rpy: _XyzRpy = (0, 0, 0, 0, 0, 0)
    base_is_free: bool = False
    derived: bool = False

    @model_validator(mode="after")
    def _need_base_body(self) -> Self:
        if any(self.base_xyz_rpy) and self.base_body is None:
            raise ValueError("base_xyz_rpy needs base_body")
        return self


class Manifest(_ManifestSection):
    name: str
    base_frame: str = "base_link"
    base_joints: tuple[str, ...] | None = None
    joints: Annotated[tuple[JointEntry, ...], Field(min_length=1)]
    fixed_attachments: tuple[Attachment, ...] | None = None
    mimic_joints: tuple[MimicEntry, ...] | None = None
    collision_geometry: tuple[GeometryEntry, ...] | None = None
    collision_geometry_imports: tuple[ImportEntry, ...] | None = None
    allowed_collision_pairs: tuple[tuple[str, str], ...] | None = None
    safety: _Safety | None = None
    assets: _Assets | None = None
    sensors: tuple[Any, ...] | None = None
    """Each sensor, as a `DepthSensorEntry` or an `OtherSensorEntry`."""
    simulation: SimulationEntry | None = None

    @field_validator("sensors")
    @classmethod
    def _read_sensors(cls, sensors: tuple[Any, ...] | None, info: ValidationInfo) -> Any:
        """Validate each sensor by its modality.

        Entries of the other kind are replaced by None meanwhile, so that errors keep their index.
        """
        entries = sensors or ()
        is_other = [isinstance(each, dict) and each.get("modality") != "depth" for each in entries]

        def read(kind: Any, others: bool) -> list[Any]:
            own = [
                e if other == others else None for e, other in zip(entries, is_other, strict=True)
            ]
            found: list[Any] = adapter_for(list[kind | None]).validate_python(
                own, context=info.context
            )
            return found

        both = zip(read(DepthSensorEntry, False), read(OtherSensorEntry, True), strict=True)
        return tuple(filter(None, (depth or other for depth, other in both)))
