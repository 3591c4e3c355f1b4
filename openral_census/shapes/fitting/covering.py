"""Spheres that cover a link and bulge from it by no more than a bound.

Each voxel of the link is put wholly inside one sphere, which proves the cover. No radius exceeds
its centre's depth by more than the bulge, which proves the bound.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.distance import cdist

from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.pose import Pose
from openral_census.robot.shapes import LinkShape
from openral_census.shapes.fitting.solid import LinkSolid

# With this many, a sphere centred on any voxel covers that voxel, so the search always advances.
VOXELS_PER_BULGE = 4

_DECIMAL_PLACES = 6
_ROUNDING_M = 2e-6
_SEARCH_ROUNDS = 14
_TRIALS_PER_ROUND = 24
_MAX_SCORED_VOXELS = 1500

_Window = tuple[slice, ...]


class _Voxels:
    """The voxels of all of a link's parts, in one array."""

    def __init__(self, solid: LinkSolid) -> None:
        self.voxel_m = solid.voxel_m
        self.corner: Ints = np.min([part.corner for part in solid.parts], axis=0)
        end = np.max([part.corner + part.filled.shape for part in solid.parts], axis=0)
        self.filled: Mask = np.zeros(end - self.corner, np.bool_)
        for part in solid.parts:
            first = part.corner - self.corner
            self.filled[tuple(map(slice, first, first + part.filled.shape))] |= part.filled

    def centres(self, indices: Ints) -> Floats:
        return (indices + self.corner + 0.5) * self.voxel_m

    def window(self, centre: Floats, radius_m: float) -> _Window:
        first, last = (
            np.clip((centre + side) // self.voxel_m - self.corner, 0, self.filled.shape).astype(int)
            for side in (-radius_m, radius_m + self.voxel_m)
        )
        return tuple(map(slice, first, last))

    def reaches(self, centre: Floats, radius_m: float) -> tuple[_Window, Floats]:
        """Return the voxels round a sphere, and the distance from its centre to each far corner."""
        window = self.window(centre, radius_m)
        x, y, z = (
            np.abs((np.arange(span.start, span.stop) + corner + 0.5) * self.voxel_m - at)
            + self.voxel_m / 2
            for span, corner, at in zip(window, self.corner, centre, strict=True)
        )
        return window, np.sqrt(x[:, None, None] ** 2 + y[:, None] ** 2 + z**2)


def fit_spheres(link: str, solid: LinkSolid) -> list[LinkShape]:
    """Return spheres that cover the solid and bulge by at most `VOXELS_PER_BULGE` voxels.

    The result is repeatable.
    """
    voxels = _Voxels(solid)
    random = np.random.default_rng(0)
    covers = np.zeros(voxels.filled.shape, np.int16)
    middle = solid.whole.bounds.mean(axis=0)
    spheres = []
    # Cover the surface voxels first, then the few interior ones that those spheres miss.
    for wanted in (voxels.filled & ~ndimage.binary_erosion(voxels.filled), voxels.filled.copy()):
        wanted &= covers == 0
        indices = np.argwhere(wanted)
        furthest_first = np.argsort(-cdist([middle], voxels.centres(indices))[0], kind="stable")
        for index in indices[furthest_first].tolist():
            if wanted[tuple(index)]:
                voxel = voxels.centres(np.array(index))
                spheres.append(sphere := _best_sphere_over(voxel, wanted, voxels, solid, random))
                window, reaches = voxels.reaches(*sphere)
                covers[window] += reaches <= sphere[1]
                wanted[window] &= reaches > sphere[1]
    kept = _shrunk(spheres, voxels, covers)
    return [LinkShape.capsule(link, radius_m, 0.0, Pose(translation=at)) for at, radius_m in kept]


def _best_sphere_over(
    voxel: Floats, wanted: Mask, voxels: _Voxels, solid: LinkSolid, random: np.random.Generator
) -> tuple[Floats, float]:
    """Hill-climb to the sphere that holds this voxel and the most other wanted voxels."""
    half_m = solid.voxel_m / 2
    bulge_m = solid.voxel_m * VOXELS_PER_BULGE
    centre = voxel
    radius_m = bulge_m
    scored_m = 0.0
    for turn in range(_SEARCH_ROUNDS):
        step_m = radius_m * 0.5 * 0.85**turn
        steps = np.vstack([np.zeros(3), random.normal(0, step_m, (_TRIALS_PER_ROUND, 3))])
        centres = np.round(centre + steps, _DECIMAL_PLACES)
        radii = solid.depths_m(centres) + bulge_m - _ROUNDING_M
        holds = np.linalg.norm(np.abs(centres - voxel) + half_m, axis=1) < radii - _ROUNDING_M
        centres, radii = centres[holds], radii[holds]
        if radii.max() * 1.5 > scored_m:
            window = voxels.window(voxel, scored_m := radii.max() * 2)
            near = np.argwhere(wanted[window]) + [span.start for span in window]
            near = voxels.centres(near[random.permutation(len(near))[:_MAX_SCORED_VOXELS]])
        # For scoring only, treat a voxel as a ball between its inscribed and circumscribed ones.
        gains = (cdist(centres, near) + 1.5 * half_m <= radii[:, None]).sum(axis=1)
        best = np.lexsort((radii, gains))[-1]
        centre = centres[best]
        radius_m = float(radii[best])
    return centre, radius_m


def _shrunk(
    spheres: list[tuple[Floats, float]], voxels: _Voxels, covers: NDArray[np.int16]
) -> list[tuple[Floats, float]]:
    """Shrink each sphere, smallest first, to the voxels that no other holds, or drop it."""
    kept = []
    for centre, radius_m in sorted(spheres, key=lambda sphere: sphere[1]):
        window, reaches = voxels.reaches(centre, radius_m)
        held = reaches <= radius_m
        needed_m = reaches[held & voxels.filled[window] & (covers[window] == 1)].max(initial=0.0)
        covers[window] -= held & (reaches > needed_m)
        if needed_m:
            kept.append((centre + 0.0, round(needed_m + _ROUNDING_M / 2, _DECIMAL_PLACES)))
    return kept[::-1]
