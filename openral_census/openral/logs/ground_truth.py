"""`sim.estop_ground_truth_snapshot`: what the simulator's HAL measured after an E-stop."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

from openral_census.geometry.arrays import Vector
from openral_census.kernel.actions import Action
from openral_census.records.record import BasePose

_Length = Annotated[float, Field(ge=0, lt=1000)]


class LoggedModel(BaseModel):
    """Base of the logged models. Keys vary by release: most are optional, unknown ones ignored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class ProbedPair(LoggedModel):
    body_a: str
    body_b: str
    geom_a: str | None = None
    geom_b: str | None = None
    distance_m: float | None = None
    distance_certified: bool = False


class ProbeCoverage(LoggedModel):
    distmax_m: _Length | None = None
    probed_pairs: int | None = None
    truncated: bool = True
    uncertified_pairs: int | None = None
    noncollidable_side_geoms_excluded: int | None = None

    @property
    def only_solids(self) -> bool:
        """Whether only solid geoms were probed. Earlier HALs also probed visual geoms."""
        return self.noncollidable_side_geoms_excluded is not None


class _LoggedSlop(LoggedModel):
    corner_slop_m: _Length | None = None
    hull_overhang_m: float | None = None


class _Slops(LoggedModel):
    links: dict[str, _LoggedSlop] = {}


class _PayloadBudget(LoggedModel):
    admissible_gap_m: _Length | None = None
    max_payload_corner_slop_m: _Length | None = None


class _LinkPairBudget(LoggedModel):
    admissible_gap_box_m: _Length | None = None


class Budget(LoggedModel):
    admissible_gap_m: _Length | None = None
    voxel_half_diagonal_m: _Length | None = None
    """Half a cell's diagonal, or zero if the HAL had seen no grid."""
    collision_model_slop: _Slops | None = None
    self_collision: _PayloadBudget | None = None
    link_link: _LinkPairBudget | None = None

    def slop_of(self, link: str) -> _LoggedSlop:
        return (self.collision_model_slop or _Slops()).links.get(link, _LoggedSlop())


class _JointState(LoggedModel):
    name: list[str] = []
    position: list[float | None] = []
    velocity: list[float | None] = []


class _BaseFrame(LoggedModel):
    world_xyz: Vector
    world_quat_wxyz: tuple[float, float, float, float]

    @field_validator("world_quat_wxyz")
    @classmethod
    def _is_a_rotation(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if abs(math.hypot(*quaternion) - 1) > 1e-3:
            raise ValueError("is not of unit length")
        return quaternion


class _Body(LoggedModel):
    name: str
    world_xyz: tuple[float | None, ...] | None = None


class _Chunk(LoggedModel):
    control_mode_uint8: int | None = None
    ticks: list[list[float | None]] = []
    cartesian_delta_scale: tuple[float, ...] = ()
    tick_index: int = 0


class CellBacking(LoggedModel):
    verdict: str | None = None
    resolution_m: _Length | None = None


class GroundTruth(LoggedModel):
    sim_time_s: float | None = None
    robot_joint_state: _JointState | None = None
    base_frame_tf: _BaseFrame | None = None
    attached_bodies: list[_Body] = []
    candidate_action_chunks: list[_Chunk] = []
    adjudication_budget: Budget | None = None
    evidence_voxel_backing: CellBacking | None = None
    nearest_robot_world_pairs: list[ProbedPair] = []
    nearest_probe_coverage: ProbeCoverage | None = None
    nearest_payload_world_pairs: list[ProbedPair] = []
    nearest_payload_world_coverage: ProbeCoverage | None = None
    nearest_payload_robot_pairs: list[ProbedPair] = []
    nearest_payload_robot_coverage: ProbeCoverage | None = None
    nearest_link_link_pairs: list[ProbedPair] = []
    nearest_link_link_coverage: ProbeCoverage | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _empty_means_absent(cls, value: Any) -> Any:
        return None if value == {} else value

    @property
    def joint_positions(self) -> dict[str, float]:
        state = self.robot_joint_state or _JointState()
        return _by_name(state.name, state.position)

    @property
    def joint_velocities(self) -> dict[str, float]:
        state = self.robot_joint_state or _JointState()
        return _by_name(state.name, state.velocity)

    @property
    def base(self) -> BasePose | None:
        frame = self.base_frame_tf
        return BasePose(frame.world_xyz, frame.world_quat_wxyz) if frame else None

    @property
    def resolution_m(self) -> float | None:
        """The size of a cell, if the HAL had seen a grid."""
        half_diagonal_m = (
            self.adjudication_budget and self.adjudication_budget.voxel_half_diagonal_m
        )
        return round(half_diagonal_m * 2 / math.sqrt(3), 5) if half_diagonal_m else None

    @property
    def outside_pairs(self) -> list[ProbedPair]:
        """Every probed pair except those of two links, since neighbouring links always overlap."""
        return [
            *self.nearest_robot_world_pairs,
            *self.nearest_payload_world_pairs,
            *self.nearest_payload_robot_pairs,
        ]

    @property
    def shows_earlier_actions(self) -> bool:
        ticks = (chunk.tick_index for chunk in self.candidate_action_chunks)
        return bool(self.attached_bodies) or max(ticks, default=0) > 1

    def bodies_held_beside(self, body: str) -> set[str]:
        """Return the attached bodies that may be other objects than `body`.

        The HAL lists objects and their parts alike, so a body elsewhere may be either.
        """
        places = {each.name: each.world_xyz for each in self.attached_bodies}
        if len(places) < 2:
            return set()
        own = places.get(body)
        return {name for name, at in places.items() if name != body and (at is None or at != own)}

    def actions_of_mode(self, mode: int) -> list[Action]:
        """Return the logged candidate actions of this control mode, newest first."""
        return [
            Action(
                mode=mode,
                rows=np.array(chunk.ticks, np.float64),
                delta_scale=chunk.cartesian_delta_scale,
                tick=chunk.tick_index,
            )
            for chunk in reversed(self.candidate_action_chunks)
            if chunk.control_mode_uint8 == mode
            if len(set(map(len, chunk.ticks))) == 1
            if not any(None in row for row in chunk.ticks)
        ]


def _by_name(names: list[str], values: list[float | None]) -> dict[str, float]:
    if len(names) != len(values):
        return {}
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}
