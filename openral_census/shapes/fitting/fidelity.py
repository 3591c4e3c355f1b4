"""How closely a model's shapes follow the links, and whether they contain them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from openral_census.shapes.fitting.covers import Cover, covers_of, spread_over
from openral_census.shapes.fitting.model import FittedModel
from openral_census.shapes.fitting.solid import LinkSolid

MESH_SAMPLES = 2000
_SHAPE_SAMPLES = 4000


@dataclass(frozen=True)
class Fidelity:
    """How closely one cover fits its link. The fields are JSON keys, defined in docs/fitting.md."""

    count: int
    max_bulge_m: float
    p99_bulge_m: float
    uncovered_share: float
    contains_mesh: bool


def judge_model(
    model: FittedModel, solids: Mapping[str, LinkSolid]
) -> dict[str, dict[str, Fidelity]]:
    """Return the fidelity of each of the model's covers, by link and then by shape name."""
    table = {}
    for link, solid in solids.items():
        covers = covers_of(shapes) if (shapes := model.shapes.shapes_on(link)) else {}
        if spheres := model.spheres.shapes_on(link):
            covers["spheres"] = Cover(capsules=tuple(each.shape for each in spheres))
        table[link] = {name: _judge(cover, solid) for name, cover in covers.items()}
    return table


def _judge(cover: Cover, solid: LinkSolid) -> Fidelity:
    # Corners bulge most but have no area, so they count towards the maximum and not the p99.
    over_faces, at_corners = (
        np.maximum(-solid.depths_m(points), 0.0)
        for points in (cover.boundary_samples(_SHAPE_SAMPLES), cover.corners)
    )
    return Fidelity(
        count=len(cover),
        max_bulge_m=float(at_corners.max(initial=over_faces.max())),
        p99_bulge_m=float(np.quantile(over_faces, 0.99)),
        uncovered_share=float(np.mean(~cover.holds(spread_over(solid.whole, MESH_SAMPLES)))),
        contains_mesh=cover.contains(solid.whole),
    )
