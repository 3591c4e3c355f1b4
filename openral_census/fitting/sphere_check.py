"""One state checked with a sphere model, on the grids where the kernel has a verdict."""

from dataclasses import dataclass
from pathlib import Path

from openral_census.census.measure import Measurement
from openral_census.census.record import Record
from openral_census.census.setup import Setup
from openral_census.fitting.grids import map_grid_of
from openral_census.fitting.model import Model, read_spheres
from openral_census.geometry.grid import Grid
from openral_census.kernel.spheres import check_spheres


@dataclass(frozen=True)
class SphereVerdict:
    stops: bool
    min_m: dict[str, float | None]
    """By link; None on a grid with no occupied cell."""


# By grid.
Verdicts = dict[str, SphereVerdict | None]


@dataclass(frozen=True, eq=False)
class SphereCheck:
    model: Model
    setup: Setup

    @staticmethod
    def read(file: Path, setup: Setup) -> "SphereCheck":
        links = [box.link for box in setup.robot.boxes]
        return SphereCheck(read_spheres(file, setup.robot, links), setup)

    def of_state(self, measured: Measurement) -> Verdicts:
        record, ideal = measured.record, measured.baseline.ideal_grid
        return {
            "live": self._verdict(record, measured.live.grid) if record.live else None,
            "ideal": self._verdict(record, ideal) if record.ideal else None,
        }

    def of_map(self, file: Path, record: Record) -> Verdicts:
        grid = map_grid_of(record, file, self.setup.profile) if record.live else None
        return {"live": self._verdict(record, grid) if grid else None, "ideal": None}

    def _verdict(self, record: Record, grid: Grid) -> SphereVerdict:
        robot, positions = self.setup.robot, record.joint_positions or {}
        minima = check_spheres(robot, self.model.spheres, positions, grid, record.margin_m)
        gaps = {link: pair.gap_m if pair else None for link, pair in minima.links.items()}
        return SphereVerdict(minima.stops, gaps)
