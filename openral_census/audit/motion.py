"""Following bodies through a simulation."""

from collections.abc import Iterator

import numpy as np

from openral_census.audit.settings import SettleLimits
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats, Ints, add, compiled, cross, length, row, subtract
from openral_census.records.audit import Finding
from openral_census.sim.stepping import Simulation


def speeds_and_spins(simulation: Simulation, bodies: Ints) -> tuple[Floats, Floats]:
    """Return the speed of each body's centre of mass [m/s], and its rate of turn [rad/s]."""
    data, roots = simulation.data, simulation.model.body_rootid
    return _speeds_and_spins(bodies, roots, data.cvel, data.xipos, data.subtree_com)


@compiled
def _speeds_and_spins(
    bodies: Ints, roots: Ints, twists: Floats, centres: Floats, tree_centres: Floats
) -> tuple[Floats, Floats]:
    """Return speeds and spins from MuJoCo's twists, which are at each tree's centre of mass."""
    speeds, spins = np.empty(len(bodies)), np.empty(len(bodies))
    for index, body in enumerate(bodies):
        spin = row(twists, body)
        lever = subtract(row(centres, body), row(tree_centres, roots[body]))
        velocity = add((twists[body, 3], twists[body, 4], twists[body, 5]), cross(spin, lever))
        speeds[index], spins[index] = length(velocity), length(spin)
    return speeds, spins


class Drift:
    """Tracks how far free bodies get from where they began. Down is along gravity."""

    def __init__(self, simulation: Simulation, bodies: Ints) -> None:
        self.bodies, self._data = bodies, simulation.data
        self._origins = simulation.data.xipos[bodies]
        self.gravity = float(np.linalg.norm(simulation.model.opt.gravity))
        self._up = -simulation.model.opt.gravity / (self.gravity or 1.0)
        self.heights_m = np.zeros(len(bodies))
        self.thrown_m, self.fallen_m = np.zeros(len(bodies)), np.zeros(len(bodies))

    def update(self) -> None:
        offsets = self._data.xipos[self.bodies] - self._origins
        self.heights_m = offsets @ self._up
        fallen = np.maximum(-self.heights_m, 0.0)
        aside = np.sqrt(np.maximum((offsets * offsets).sum(axis=1) - fallen * fallen, 0.0))
        np.maximum(self.fallen_m, fallen, out=self.fallen_m)
        np.maximum(self.thrown_m, aside, out=self.thrown_m)

    def ejections(self, subject: Subject, limits: SettleLimits, advice: str) -> Iterator[Finding]:
        for body, thrown, fallen in zip(self.bodies, self.thrown_m, self.fallen_m, strict=True):
            name = subject.body_name(body)
            if thrown > limits.ejected_m:
                message = f"{name} is ejected sideways or upwards"
                yield Finding("ejected", message, thrown, limits.ejected_m, "m", (name,), advice)
            elif fallen > limits.fall_m:
                yield Finding(
                    "ejected", f"{name} falls", fallen, limits.fall_m, "m", (name,), advice
                )


class Neighbours:
    """Tracks how much faster free bodies move than a fall from their greatest height explains."""

    def __init__(self, simulation: Simulation, bodies: Ints) -> None:
        self._simulation, self.travel = simulation, Drift(simulation, bodies)
        self._peaks_m, self.excess_m_s = np.zeros(len(bodies)), np.zeros(len(bodies))

    def update(self) -> None:
        travel = self.travel
        travel.update()
        np.maximum(self._peaks_m, travel.heights_m, out=self._peaks_m)
        of_a_fall = np.sqrt(2 * travel.gravity * (self._peaks_m - travel.heights_m))
        speeds, _ = speeds_and_spins(self._simulation, travel.bodies)
        np.maximum(self.excess_m_s, speeds - of_a_fall, out=self.excess_m_s)

    def flung(self, subject: Subject, limit_m_s: float, advice: str) -> Iterator[Finding]:
        for body, speed in zip(self.travel.bodies, self.excess_m_s, strict=True):
            if speed > limit_m_s:
                name = subject.body_name(body)
                message = f"{name} moves faster than a fall allows"
                yield Finding("flung", message, speed, limit_m_s, "m/s", (name,), advice)
