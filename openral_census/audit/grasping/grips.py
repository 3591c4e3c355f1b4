"""Places where two jaws could close on a shape: across all of it, or on a rim or a bar."""

import math
from dataclasses import dataclass, replace

import numpy as np

from openral_census.audit.grasping.targets import UP, GraspTarget
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.geometry.hulls import Hull, hull_of, hull_of_points
from openral_census.geometry.shapes import Kind
from openral_census.sim.stepping import Simulation

_HEADINGS, _MAX_FACES, _MAX_AXES, _MAX_PARTS = 180, 200, 8, 8
_STEEPEST_RAD, _NUDGE_RAD, _APART_RAD = math.radians(50), math.radians(5), math.radians(25)
_MAX_SLANT_RAD = math.radians(30)
_FACETING = 1.005
_SEAM_M = 0.002
_PARTS_APART_M = 0.02


@dataclass(frozen=True, eq=False)
class Grip:
    centre: Floats
    axis: Floats
    is_whole: bool
    """Whether the jaws go round all that lies on the axis, as on both walls of a cup."""


@dataclass(frozen=True, order=True)
class Chord:
    """Where a line enters and leaves a solid [m], and its cosines with the normals there."""

    enters: float
    leaves: float
    entry_cosine: float
    exit_cosine: float

    @property
    def width_m(self) -> float:
        return self.leaves - self.enters

    @property
    def is_opposed(self) -> bool:
        """Whether the two faces oppose each other. Jaws would slide off a corner or a wedge."""
        return min(self.entry_cosine, self.exit_cosine) > math.cos(_MAX_SLANT_RAD)


class TargetSolid:
    """A target's convex parts, at their present place in the simulation."""

    def __init__(self, subject: Subject, simulation: Simulation, target: GraspTarget) -> None:
        shapes = subject.geoms.as_in(simulation.data).shapes
        self._target, self._shapes = target, [shapes[geom] for geom in target.geoms]
        self._parts = [hull_of(shape) for shape in self._shapes]
        self._centres = shapes.positions[target.geoms]
        self.hull = hull_of_points(np.concatenate([part.mesh.vertices for part in self._parts]))
        volumes = np.array([part.volume_m3 for part in self._parts])
        self.middle: Floats = np.average(self._centres, 0, volumes if volumes.any() else None)

    def whole_grips(self) -> list[Grip]:
        if not self._target.is_loose:
            return []
        return [Grip(self.middle, axis, True) for axis in _stable_axes(self.hull)]

    def part_grips(self, outward: Floats) -> list[Grip]:
        """Return grips across the thickness of single parts, the outermost parts first."""
        if self._target.is_loose and not self._parts[1:]:
            return []
        chosen: list[int] = []
        for index in np.argsort(-(self._centres @ outward).round(3), kind="stable").tolist():
            away_m = np.linalg.norm(self._centres[chosen] - self._centres[index], axis=1)
            if len(chosen) < _MAX_PARTS and (away_m > _PARTS_APART_M).all():
                chosen.append(index)
        return [
            Grip(self._centres[index], axis, False)
            for index in chosen
            for axis in self._axes_across(index, outward)
        ]

    def span(self, point: Floats, direction: Floats, *, whole: bool) -> Chord | None:
        """Return the chord that a line cuts through the target, or None if it misses.

        With `whole` it spans all parts on the line, and otherwise only the run of adjoining parts
        that is nearest to `point`.
        """
        runs: list[Chord] = []
        for cut in sorted(filter(None, (_cut(part, point, direction) for part in self._parts))):
            if not runs or not (whole or cut.enters <= runs[-1].leaves + _SEAM_M):
                runs.append(cut)
            elif cut.leaves > runs[-1].leaves:
                runs[-1] = replace(runs[-1], leaves=cut.leaves, exit_cosine=cut.exit_cosine)
        return min(runs, key=lambda run: max(run.enters, -run.leaves), default=None)

    def _axes_across(self, index: int, outward: Floats) -> list[Floats]:
        shape = self._shapes[index]
        axes = shape.frame_from_shape.rotation.T
        extents = np.ptp(self._parts[index].mesh.vertices @ axes.T, axis=0)
        thinnest, middle, longest = axes[np.argsort(extents, kind="stable")]
        sideways = np.cross(longest, outward)
        # A round bar has no faces to align with, so it is gripped square to the approach.
        is_round = shape.kind != Kind.BOX and np.median(extents) < 1.5 * extents.min()
        if is_round and (length := np.linalg.norm(sideways)) > 0.5:
            return [sideways / length]
        wanted = (thinnest,) if self._target.is_loose else (thinnest, middle)
        return [axis for axis in wanted if abs(axis @ outward) < math.sin(_STEEPEST_RAD)]


def frame_across(axis: Floats, outward: Floats) -> Floats:
    """Return the rotation whose x is `axis`, and whose z is as near `outward` as that allows."""
    across = np.cross(outward, axis)
    across /= np.linalg.norm(across)
    return np.column_stack([axis, across, np.cross(axis, across)])


def _cut(hull: Hull, point: Floats, direction: Floats) -> Chord | None:
    heights, rates = hull.planes[:, :3] @ point + hull.planes[:, 3], hull.planes[:, :3] @ direction
    outgoing, incoming = rates > 1e-9, rates < -1e-9
    if (heights[~outgoing & ~incoming] > 1e-9).any():
        return None
    enters, entry_rate = max(
        zip(-heights[incoming] / rates[incoming], rates[incoming], strict=True)
    )
    leaves, exit_rate = min(zip(-heights[outgoing] / rates[outgoing], rates[outgoing], strict=True))
    return Chord(enters, leaves, -entry_rate, exit_rate) if enters <= leaves else None


def _stable_axes(hull: Hull) -> list[Floats]:
    """Return the axes along which the hull's width is a local minimum, narrowest first.

    A pinch along any other axis would turn or expel the object.
    """
    yaws = np.arange(_HEADINGS) * math.pi / _HEADINGS
    a, b, c = hull.mesh.vertices[hull.mesh.faces].transpose(1, 0, 2)
    largest = np.argsort(-np.linalg.norm(np.cross(b - a, c - a), axis=1))[:_MAX_FACES]
    level = np.column_stack([np.cos(yaws), np.sin(yaws), np.zeros(_HEADINGS)])
    axes = np.concatenate([level, hull.planes[largest, :3]])
    axes = axes[np.abs(axes[:, 2]) < math.sin(_STEEPEST_RAD)]

    def widths(directions: Floats) -> Floats:
        along = hull.mesh.vertices @ directions.T
        return np.asarray(np.ptp(along, axis=0) / np.linalg.norm(directions, axis=1))

    own, across = widths(axes), np.cross(UP, axes)
    nudges = (across, -across, np.cross(axes, across), np.cross(across, axes))
    nearby = np.min([widths(axes + _NUDGE_RAD * nudge) for nudge in nudges], axis=0)
    stable = np.flatnonzero(own <= nearby * _FACETING)
    chosen: list[Floats] = []
    # Among equals, as on a ball, a level pinch comes first.
    for index in sorted(stable, key=lambda index: own[index] * (1 + abs(axes[index, 2]) / 4)):
        if all(abs(axes[index] @ other) < math.cos(_APART_RAD) for other in chosen):
            chosen.append(axes[index])
    return chosen[:_MAX_AXES]
