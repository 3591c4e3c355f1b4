"""Where two things that overlap meet."""

from collections.abc import Sequence

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import separate, tight_bounds
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_surface
from openral_census.geometry.shapes import Kind, Shape
from openral_census.scenes.scene import Scene
from openral_census.truth.certified import as_collided, separate_as_collided

_SPACING_M = 0.004
_MOST_SAMPLES = 400


def meeting_points(scene: Scene, part: Sequence[int], others: Sequence[int]) -> Floats:
    """Return points of the others' surfaces that are in the part, or else points that both hold."""
    on_surfaces, in_both = [], []
    for geom in part:
        own = as_collided(scene.geoms.shapes[geom])
        for other in scene.shapes_of(o for o in others if scene.geoms_near(geom)[o]):
            if (meeting := separate_as_collided(own, other)).lower_m > 0:
                continue
            in_both.append(meeting.on_first)
            samples = sample_surface(other, _SPACING_M, *tight_bounds(own))
            nearest = np.argsort(np.linalg.norm(samples - meeting.on_first, axis=1))[:_MOST_SAMPLES]
            on_surfaces += [point for point in samples[nearest] if _holds(own, point)]
    return np.reshape(on_surfaces or in_both, (-1, 3))


def _holds(shape: Shape, point: Floats) -> bool:
    return separate(Shape(Kind.SPHERE, np.zeros(3), Pose(translation=point)), shape).lower_m == 0
