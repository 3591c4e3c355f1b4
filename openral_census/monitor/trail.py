"""An episode's grids, poses and payloads, kept in bounded memory to give any cell's history."""

import math
from array import array
from dataclasses import replace
from itertools import pairwise

import numpy as np

from openral_census.geometry.arrays import Vector
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.rules import Rules
from openral_census.kernel.situation import Situation
from openral_census.monitor.inference import EpisodeHistory, PastGrid, PastPose, PayloadStay, infer
from openral_census.records.cell_history import CellHistory
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.payload import Payload, Primitive

_MAX_CELLS = 2_500_000
_MIN_GRIDS, _MAX_GRIDS = 8, 1000
_MAX_STANCES = 4000
_MAX_CARRIES = 32
_STANCE_PERIOD_S = 0.03


class Trail:
    """One episode's past situations. Add each in order; nothing is computed until it is asked."""

    def __init__(self, model: CollisionModel, rules: Rules) -> None:
        self._past = EpisodeHistory(model.unladen, rules)
        self._joint_names = [joint.name for joint in model.kinematics.joints]
        self._cells = 0
        self._held: Grid | None = None
        self._carried: dict[tuple[str, str], PayloadStay] = {}
        self._base: Pose | None = None

    def add(self, time_s: float, situation: Situation, fixed_from_base: Pose | None) -> None:
        """Note a situation. With no `fixed_from_base`, the base is where it last was."""
        past = self._past
        if fixed_from_base:
            if self._base is None:
                past.first_base = fixed_from_base
            self._base = fixed_from_base
        if self._held:
            past.grids[-1].until_s = time_s
        grid = situation.live.grid
        if grid and grid is not self._held and not self._repeats(grid):
            self._add_grid(time_s, grid)
        self._held = grid
        if not situation.joints:
            return
        carried = {(each.object_id, each.link): each for each in situation.payloads}
        is_changed = carried.keys() != self._carried.keys()
        if is_changed or not past.stances or time_s - past.stances[-1].time_s >= _STANCE_PERIOD_S:
            readings = [situation.joints.get(name, math.nan) for name in self._joint_names]
            self._add_stance(PastPose(time_s, array("d", readings), self._base))
        if is_changed:
            self._change_payloads(carried)

    def history_of(self, centre_m: Vector, time_s: float) -> CellHistory | None:
        """Return the history of the cell of a stop, or None if no grid near that time has it."""
        if self._held:
            newest = self._past.grids[-1]
            newest.until_s = max(newest.until_s, time_s)
        return infer(self._past, np.array(centre_m, np.float64), time_s)

    def _repeats(self, grid: Grid) -> bool:
        if (held := self._held) is None:
            return False
        old, new = held.lattice, grid.lattice
        return (
            (old.size, old.resolution_m) == (new.size, new.resolution_m)
            and np.array_equal(held.occupied, grid.occupied)
            and _is_same(old.base_from_grid, new.base_from_grid)
            and _is_same(self._past.grids[-1].fixed_from_base, self._base)
        )

    def _add_grid(self, time_s: float, grid: Grid) -> None:
        grids = self._past.grids
        cells = grid.occupied.astype(np.uint32)
        grids.append(PastGrid(time_s, time_s, grid.lattice, cells, self._base))
        self._cells += len(cells)
        while len(grids) > (_MIN_GRIDS if self._cells > _MAX_CELLS else _MAX_GRIDS):
            kept = _thinned([each.since_s for each in grids])
            # A grid that stays stands for those that are dropped after it.
            for number, following in pairwise(kept):
                dropped = grids[number + 1 : following]
                grids[number].stands_for_s += sum(each.held_s() for each in dropped)
            grids[:] = [grids[number] for number in kept]
            self._cells = sum(len(each.cells) for each in grids)

    def _add_stance(self, stance: PastPose) -> None:
        stances = self._past.stances
        stances.append(stance)
        if len(stances) > _MAX_STANCES:
            stances[:] = [stances[n] for n in _thinned([each.time_s for each in stances])]

    def _change_payloads(self, carried: dict[tuple[str, str], Payload]) -> None:
        past = self._past
        now = past.stances[-1]
        for key in self._carried.keys() - carried.keys():
            self._carried.pop(key).released = now
        for key, payload in carried.items():
            if key not in self._carried:
                self._carried[key] = PayloadStay(_outline(payload), now, len(past.stances) > 1)
                past.carries.append(self._carried[key])
        del past.carries[:-_MAX_CARRIES]


def _thinned(times_s: list[float]) -> list[int]:
    """Return the indices to keep: the newer half, and up to half of the rest, sparser with age."""
    older = len(times_s) // 2
    ages = np.log1p(np.maximum(times_s[-1] - np.array(times_s[:older]), 0.0))
    bins = np.linspace(ages.min(), ages.max(), older // 2, endpoint=False)
    firsts = np.unique(np.digitize(ages, bins), return_index=True)[1]
    return [*sorted({0, *firsts.tolist()}), *range(older, len(times_s))]


def _is_same(first: Pose | None, second: Pose | None) -> bool:
    if first is None or second is None:
        return first is second
    return (
        first.translation.tobytes() == second.translation.tobytes()
        and first.rotation.tobytes() == second.rotation.tobytes()
    )


def _outline(payload: Payload) -> Payload:
    """Return the payload without its hulls, cells and regions, which may be large."""
    primitives = tuple(Primitive(each.kind, each.size_m, each.pose) for each in payload.primitives)
    return replace(payload, primitives=primitives, place=None, residue=())
