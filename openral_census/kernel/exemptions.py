"""What the kernel remembers of carried objects from one check to the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from openral_census.geometry.grid import Grid
from openral_census.kernel.checks.payloads import placed_payloads
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload


class Exemptions:
    """The exemptions of carried objects, updated at each measured configuration in turn.

    An exemption that has ended does not come back.
    """

    def __init__(self) -> None:
        self._residues: dict[str, tuple[int, ...]] = {}
        self._dead_supports: dict[str, tuple[str, int]] = {}

    def update(
        self,
        model: CollisionModel,
        declared: Sequence[Payload],
        positions: JointPositions,
        grid: Grid | None,
    ) -> tuple[Payload, ...]:
        """Return the payloads with their residues, and with only the supports that still count."""
        found = []
        laden = model.attach(declared)
        for name, placed in (
            placed_payloads(laden, positions, grid) if declared and grid else {}
        ).items():
            payload = placed.payload
            met = placed.cells_within(0.0)
            if (earlier := self._residues.get(name)) is None:
                residue = placed.cells_within(-placed.grid.lattice.resolution_m / 2)
            else:
                residue = met[np.isin(met, earlier)]
            if support := payload.support:
                if not placed.on_support(met).any():
                    self._dead_supports[name] = support.name, support.stamp_ns
                if self._dead_supports.get(name) == (support.name, support.stamp_ns):
                    support = None
            found.append(replace(payload, support=support, residue=tuple(residue.tolist())))
        self._residues = {each.name: each.residue for each in found}
        self._dead_supports = {
            n: key for n, key in self._dead_supports.items() if n in self._residues
        }
        return tuple(found)
