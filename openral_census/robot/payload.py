"""A carried object as it is declared to the kernel, in plain values to compare and store."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from openral_census.geometry.arrays import Floats, Mask, Vector, as_vector
from openral_census.geometry.pose import PlainPose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.robot.shapes import DOP_AXES, LinkShape, TightGeometry

PREFIX = "attached:"

_Length = Annotated[float, Field(ge=0, le=1000)]
_DopBounds = Annotated[tuple[float, ...], Field(min_length=len(DOP_AXES), max_length=len(DOP_AXES))]


@dataclass(frozen=True)
class Primitive:
    kind: Literal["box", "capsule"]
    size_m: tuple[_Length, _Length, _Length]
    """A box's half-extents, or a capsule's radius, half-length and 0."""
    pose: PlainPose
    dop_m: tuple[_DopBounds, _DopBounds] | None = None
    """A box's lower and upper bounds on each axis of the 26-DOP."""
    hull_m: tuple[Vector, ...] = ()

    @staticmethod
    def of(each: LinkShape) -> "Primitive":
        plain = Primitive(
            "box" if each.shape.kind == Kind.BOX else "capsule",
            as_vector(each.shape.size),
            PlainPose.of(each.link_from_shape),
        )
        if (tight := each.tight) is None:
            return plain
        return replace(
            plain,
            dop_m=(tuple(tight.lower_m.tolist()), tuple(tight.upper_m.tolist())),
            hull_m=tuple(map(as_vector, tight.hull.vertices)) if tight.hull else (),
        )

    @cached_property
    def shape(self) -> Shape:
        return Shape(Kind[self.kind.upper()], np.array(self.size_m, float), self.pose.restore())

    @cached_property
    def tight(self) -> TightGeometry | None:
        if self.dop_m is None:
            return None
        hull = Mesh.hull_of(np.array(self.hull_m, float)) if self.hull_m else None
        return TightGeometry(np.array(self.dop_m[0], float), np.array(self.dop_m[1], float), hull)

    def holds(self, points: Floats) -> Mask:
        """Return whether each point is in this box."""
        in_box = self.shape.frame_from_shape.inverse().apply(points)
        return np.asarray((np.abs(in_box) <= self.size_m).all(axis=-1))


@dataclass(frozen=True)
class Support:
    """The surface that the object rests on, in the object's frame."""

    name: str
    point_m: Vector
    normal: Vector
    """A unit vector, from the surface into the object."""
    patch_radius_m: float
    max_penetration_m: float
    stamp_ns: int


@dataclass(frozen=True)
class PlaceRegion:
    """The region where the object is declared to be placed, in the base frame."""

    target: str
    box: Primitive
    geometry: tuple[Primitive, ...] = ()
    stamp_ns: int = 0
    """When the region was declared."""
    timeout_s: float = 0.0
    """How long the declaration lasts after `stamp_ns`."""
    measured_ns: int | None = None
    """When the box was measured, if the message says."""


@dataclass(frozen=True)
class Release:
    """The object has been let go, and stays where it is in the base frame."""

    by_link: str
    stamp_ns: int = 0
    spares_the_hand: bool = True


@dataclass(frozen=True, kw_only=True)
class Payload:
    object_id: str
    link: str
    touch_links: tuple[str, ...]
    link_from_object: PlainPose
    primitives: Annotated[tuple[Primitive, ...], Field(min_length=1)]
    """The object's shapes, in its own frame."""
    support: Support | None = None
    place: PlaceRegion | None = None
    residue: tuple[int, ...] = ()
    """The cells that were deep inside the object when it was attached, and still meet it."""
    epoch: int = 0
    release: Release | None = None
    is_in_contact: bool = False
    """Whether it still meets a cell that it met when it was attached."""
    is_predicted: bool = False
    """Whether it is left out of the map check, at a step predicted during that contact."""

    @property
    def name(self) -> str:
        """The name that the kernel reports, and that of its link in the collision model."""
        return PREFIX + self.object_id

    @property
    def spared_links(self) -> set[str]:
        """The links that it may touch."""
        if self.release is None:
            return {self.link, *self.touch_links}
        return {self.release.by_link, *self.touch_links} if self.release.spares_the_hand else set()

    @property
    def shapes(self) -> list[LinkShape]:
        return [LinkShape(self.name, each.shape, each.tight) for each in self.primitives]
