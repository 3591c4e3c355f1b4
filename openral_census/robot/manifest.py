"""OpenRAL's robot manifest. Keys that the census does not use are ignored."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from openral_census.errors import unknown_name
from openral_census.files.yaml_file import Count, NonNegative, Number, OwnSection, Positive, Triple


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")


class Joint(_Section):
    name: str
    joint_type: Literal["revolute", "continuous", "prismatic", "fixed"]
    parent_link: str
    child_link: str
    origin_xyz: Triple = (0.0, 0.0, 0.0)
    origin_rpy: Triple = (0.0, 0.0, 0.0)
    axis_xyz: Triple = (0.0, 0.0, 1.0)
    position_limits: tuple[float, float] | None = None
    role: str | None = None
    sim_joint_name: str | None = None

    @model_validator(mode="after")
    def _need_axis(self) -> Self:
        if self.joint_type != "fixed" and not any(self.axis_xyz):
            raise ValueError("axis_xyz is zero")
        return self


class BoxShape(_Section):
    shape: Literal["box"]
    half_extents_m: tuple[Positive, Positive, Positive]


_DopBounds = Annotated[tuple[Number, ...], Field(min_length=13, max_length=13)]


class TightGeometry(_Section):
    dop_lo_m: _DopBounds
    dop_hi_m: _DopBounds
    hull_vertices_m: Annotated[tuple[Triple, ...], Field(max_length=320)] | None = None

    @model_validator(mode="after")
    def _order_bounds(self) -> Self:
        if any(low > high for low, high in zip(self.dop_lo_m, self.dop_hi_m, strict=True)):
            raise ValueError("a value of dop_lo_m is over its dop_hi_m")
        return self


class CollisionGeometry(_Section):
    link_name: str
    shape: BoxShape
    origin_xyz_rpy: tuple[Number, Number, Number, Number, Number, Number] = (0, 0, 0, 0, 0, 0)
    tight_geometry: TightGeometry | None = None


class Intrinsics(_Section):
    width: Count
    height: Count
    fx: Positive
    fy: Positive
    cx: Number
    cy: Number


class _SensorMetadata(_Section):
    mjcf_camera: str | None = None


class DepthSensor(_Section):
    name: str
    frame_id: str
    intrinsics: Intrinsics
    range_min_m: NonNegative
    range_max_m: Positive
    metadata: _SensorMetadata = _SensorMetadata()

    @model_validator(mode="after")
    def _order_ranges(self) -> Self:
        if self.range_min_m >= self.range_max_m:
            raise ValueError("range_min_m must be under range_max_m")
        return self

    @property
    def camera(self) -> str:
        return self.metadata.mjcf_camera or self.name


class UncheckedPart(OwnSection):
    bodies: tuple[str, ...]
    stands_on_floor: bool = False


class SimulationNames(OwnSection):
    """Our addition to the manifest. What it leaves out is read off the scene's body tree."""

    base_body: str | None = None
    body_prefixes: tuple[str, ...] = ()
    link_bodies: dict[str, str] = Field(default_factory=dict)
    unchecked_parts: dict[str, UncheckedPart] = Field(default_factory=dict)


class Manifest(_Section):
    name: str
    base_frame: str = "base_link"
    base_joints: tuple[str, ...] | None = None
    joints: Annotated[tuple[Joint, ...], Field(min_length=1)]
    collision_geometry: Annotated[tuple[CollisionGeometry, ...], Field(min_length=1)]
    sensors: tuple[DepthSensor | None, ...] = ()
    simulation: SimulationNames | None = None

    @field_validator("sensors", mode="before")
    @classmethod
    def _blank_other_sensors(cls, sensors: Any) -> Any:
        """Blanked, not dropped, so that an error still gives the right list position."""
        if not isinstance(sensors, list):
            return sensors or ()
        return [
            None if isinstance(sensor, dict) and sensor.get("modality") != "depth" else sensor
            for sensor in sensors
        ]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        joint_names = [joint.name for joint in self.joints]
        children = [joint.child_link for joint in self.joints]
        boxed = [geometry.link_name for geometry in self.collision_geometry]
        for field, names in (
            ("joints: name", joint_names),
            ("joints: child_link", children),
            ("collision_geometry: link_name", boxed),
        ):
            name, count = Counter(names).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{field} {name!r} appears {count} times")
        links = [self.root_link, *children]
        for field, what, names, valid in (
            ("joints", "parent_link", [joint.parent_link for joint in self.joints], links),
            ("collision_geometry", "link", boxed, links),
            ("base_joints", "joint", list(self.base_joints or ()), joint_names),
            (
                "simulation",
                "link",
                list(self.simulation.link_bodies if self.simulation else ()),
                links,
            ),
        ):
            for name in names:
                if name not in valid:
                    raise ValueError(f"{field}: {unknown_name(what, name, valid)}")
        if len(self.joints_root_first()) < len(self.joints):
            raise ValueError("joints: the links form a loop")
        return self

    @property
    def root_link(self) -> str:
        children = {joint.child_link for joint in self.joints}
        return next((j.parent_link for j in self.joints if j.parent_link not in children), "")

    def joints_root_first(self) -> list[Joint]:
        ordered = [joint for joint in self.joints if joint.parent_link == self.root_link]
        for above in ordered:
            ordered.extend(joint for joint in self.joints if joint.parent_link == above.child_link)
        return ordered
