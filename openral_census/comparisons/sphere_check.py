"""One state checked with a sphere model, on the grids where the kernel has a verdict."""

from dataclasses import dataclass

from openral_census.census.assessment import Assessment
from openral_census.kernel.map import IDEAL, LIVE
from openral_census.kernel.minima import check_grid
from openral_census.shapes.fitting.model import FittedModel


@dataclass(frozen=True)
class SphereVerdict:
    stops: bool
    min_m: dict[str, float | None]
    """Each link's minimum, or None on a grid with no occupied cell."""


# The sphere model's verdict, by grid name.
Verdicts = dict[str, SphereVerdict | None]


def check_with_spheres(model: FittedModel, assessment: Assessment) -> Verdicts:
    verdict = assessment.verdict
    verdicts = Verdicts()
    for name in (LIVE, IDEAL):
        verdicts[name] = None
        if verdict.minima_on(name) and (grid := verdict.grid_on(name)):
            minima = check_grid(
                model.spheres, verdict.situation.joints, grid, assessment.setup.profile.kernel
            )
            gaps = {link: pair.gap_m if pair else None for link, pair in minima.links.items()}
            verdicts[name] = SphereVerdict(minima.stops, gaps)
    return verdicts
