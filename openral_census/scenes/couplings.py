"""Joints that a scene ties together, such as a gripper's fingers or the bars of a closed loop."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.scenes.binding import is_movable, lineage
from openral_census.scenes.linkage import HINGE, SLIDE, tied_bodies
from openral_census.scenes.loading import awake

_EQUALITY = int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)
_TENDON_LIMIT = int(mujoco.mjtConstraint.mjCNSTR_LIMIT_TENDON)
# A loop closes in more than one way, and short strides keep to the way that it starts in.
_STRIDE, _MOST_STRIDES = 0.1, 64
_MOST_STEPS, _SETTLED = 20, 1e-10
# Where the ties leave a choice, a spring makes it, and else the least motion does.
_SPRING_WEIGHT, _STAY_WEIGHT = 1e-5, 1e-6
# Ties are soft. One that is open by more than this [m or rad] is not met.
_OPEN = 0.005


@dataclass(frozen=True)
class _Tie:
    kind: int
    """The kind of constraint: an equality, or a tendon's limit."""
    index: int
    joints: frozenset[int]


class Couplings:
    """The equalities and limited tendons that are active at a scene's start."""

    def __init__(self, model: mujoco.MjModel, start: mujoco.MjData, base_body: int) -> None:
        self._model, self._start = model, start
        self._ties = list(_ties_of(model, start))
        self._tied = {joint for tie in self._ties for joint in tie.joints}
        self._under_base = _joints_above(model, base_body)

    def tied_to(self, joints: Collection[int]) -> set[int]:
        """Return these joints and all that are tied to them, however indirectly."""
        found = set(joints)
        while more := {j for tie in self._ties if tie.joints & found for j in tie.joints} - found:
            found |= more
        return found

    def pose(self, qpos: Floats, given: Mapping[int, float]) -> bool:
        """Write the given joints to `qpos`, and those that follow. Return whether every tie is met.

        A joint that has its own actuator stays, unless the ties cannot be met without it.
        """
        model, start = self._model, self._start.qpos
        qpos[model.jnt_qposadr[list(given)]] = list(given.values())
        if not (leaders := self._tied & given.keys()):
            return True
        moved = {joint for joint in leaders if given[joint] != start[self._at(joint)]}
        group = self.tied_to(moved | (leaders & self._torn_at_the_start))
        others = sorted(self.tied_to(leaders) - given.keys() - self._under_base)
        written = np.isin(self._joint_by_address, others)
        qpos[written] = start[written]
        if not group:
            return True
        ties = [tie for tie in self._ties if tie.joints & group]
        free = [joint for joint in others if joint in group]
        passive = [joint for joint in free if joint not in self.actuated]
        self._data.qpos = start
        with awake(model):
            allowed = np.abs(self._errors(ties)[1]).max(initial=0.0) + _OPEN
            for followers in dict.fromkeys(map(tuple, (passive, free))):
                if is_met := self._close(ties, qpos, list(followers)) <= allowed:
                    break
        qpos[written] = self._data.qpos[written]
        return bool(is_met)

    def _close(self, ties: list[_Tie], goal: Floats, followers: list[int]) -> float:
        """Walk from the start to the goal while the followers keep up. Return the error left."""
        model, data, start = self._model, self._data, self._start.qpos
        led = np.flatnonzero(goal != start)
        dofs = np.flatnonzero(np.isin(model.dof_jntid, followers))
        strides = min(math.ceil(np.abs(goal - start).max() / _STRIDE) or 1, _MOST_STRIDES)
        data.qpos = start
        for share in np.linspace(0, 1, strides + 1)[1:] if len(dofs) else [1.0]:
            data.qpos[led] = start[led] + share * (goal - start)[led]
            for _ in range(_MOST_STEPS if len(dofs) else 0):
                step = np.zeros(model.nv)
                step[dofs] = self._step(ties, dofs)
                mujoco.mj_integratePos(model, data.qpos, step, 1.0)
                if np.abs(step).max() < (_SETTLED if share == 1 else _OPEN):
                    break
        return float(np.abs(self._errors(ties)[1]).max(initial=0.0))

    def _step(self, ties: list[_Tie], dofs: Ints) -> Floats:
        """Return a Gauss-Newton step that meets the ties, within the followers' limits."""
        # Imported late: it would add a tenth to the time of every command.
        from scipy.optimize import lsq_linear

        model, data = self._model, self._data
        rows, errors = self._errors(ties)
        if not len(rows):
            return np.zeros(len(dofs))
        slopes = np.empty((len(dofs), data.nefc))
        for dof, slope in zip(dofs.tolist(), slopes, strict=True):
            mujoco.mj_mulJacVec(model, data, slope, np.eye(1, model.nv, dof)[0])
        joints = model.dof_jntid[dofs]
        at = self._at(joints)
        is_scalar = np.isin(model.jnt_type[joints], (HINGE, SLIDE))
        is_sprung = is_scalar & (model.jnt_stiffness[joints] > 0)
        weights = np.where(is_sprung, _SPRING_WEIGHT, _STAY_WEIGHT)
        pulls = is_sprung * (model.qpos_spring[at] - data.qpos[at])
        is_limited = is_scalar & (model.jnt_limited[joints] != 0)
        lower, upper = np.where(is_limited, model.jnt_range[joints].T, [[-np.inf], [np.inf]])
        # A joint that starts out of range may stay there.
        lower, upper = np.minimum(lower - data.qpos[at], 0), np.maximum(upper - data.qpos[at], 0)
        matrix = np.vstack([slopes[:, rows].T, np.diag(weights)]) / _STAY_WEIGHT
        wanted = np.concatenate([-errors, weights * pulls]) / _STAY_WEIGHT
        return np.asarray(lsq_linear(matrix, wanted, (lower, upper), "bvls").x)

    def _errors(self, ties: list[_Tie]) -> tuple[Ints, Floats]:
        """Return the ties' rows among MuJoCo's constraints, and how far each is from being met."""
        model, data = self._model, self._data
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_flex, mujoco.mj_tendon):
            stage(model, data)
        mujoco.mj_makeConstraint(model, data)
        wanted = {(tie.kind, tie.index) for tie in ties}
        found = zip(data.efc_type.tolist(), data.efc_id.tolist(), strict=True)
        rows = np.flatnonzero([each in wanted for each in found])
        return rows, (data.efc_pos - data.efc_margin)[rows]

    def _at(self, joints: int | Ints) -> Ints:
        return np.asarray(self._model.jnt_qposadr[joints])

    @cached_property
    def _torn_at_the_start(self) -> set[int]:
        """The joints of the ties that are not met, as under a keyframe that sets only a driver."""
        self._data.qpos = self._start.qpos
        with awake(self._model):
            torn = [t for t in self._ties if np.abs(self._errors([t])[1]).max(initial=0.0) > _OPEN]
        return self.tied_to({joint for tie in torn for joint in tie.joints})

    @cached_property
    def _joint_by_address(self) -> Ints:
        model = self._model
        return np.searchsorted(model.jnt_qposadr, np.arange(model.nq), side="right") - 1

    @cached_property
    def actuated(self) -> set[int]:
        on_a_joint = self._model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
        return set(self._model.actuator_trnid[on_a_joint, 0].tolist())

    @cached_property
    def _data(self) -> mujoco.MjData:
        data, start = mujoco.MjData(self._model), self._start
        data.eq_active, data.mocap_pos = start.eq_active, start.mocap_pos
        data.mocap_quat = start.mocap_quat
        return data


def _ties_of(model: mujoco.MjModel, start: mujoco.MjData) -> Iterator[_Tie]:
    """Yield the ties, except any to a mocap body, which is a target and not a mechanism."""
    on_a_mocap = is_movable(model) & (model.body_mocapid[model.body_rootid] >= 0)
    for equality, bodies in tied_bodies(model, start).items():
        if on_a_mocap[bodies[0]] == on_a_mocap[bodies[1]]:
            yield _Tie(_EQUALITY, equality, _joints_between(model, bodies))
    for equality in np.flatnonzero(start.eq_active).tolist():
        ends = [int(n) for n in (model.eq_obj1id[equality], model.eq_obj2id[equality]) if n >= 0]
        if int(model.eq_type[equality]) == int(mujoco.mjtEq.mjEQ_JOINT):
            yield _Tie(_EQUALITY, equality, frozenset(ends))
        elif int(model.eq_type[equality]) == int(mujoco.mjtEq.mjEQ_TENDON):
            joints = frozenset(joint for end in ends for joint in _joints_along(model, end))
            yield _Tie(_EQUALITY, equality, joints)
    for tendon in np.flatnonzero(model.tendon_limited).tolist():
        yield _Tie(_TENDON_LIMIT, tendon, _joints_along(model, tendon))


def _joints_along(model: mujoco.MjModel, tendon: int) -> frozenset[int]:
    """Return the joints that change a tendon's length."""
    path = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    kinds, objects = model.wrap_type[path], model.wrap_objid[path]
    sites = objects[kinds == int(mujoco.mjtWrap.mjWRAP_SITE)]
    named = objects[kinds == int(mujoco.mjtWrap.mjWRAP_JOINT)]
    return _joints_between(model, model.site_bodyid[sites].tolist()) | frozenset(named.tolist())


def _joints_between(model: mujoco.MjModel, bodies: Collection[int]) -> frozenset[int]:
    """Return the joints that move some of these bodies and not others."""
    above = [_joints_above(model, body) for body in bodies]
    return frozenset(joint for own in above for other in above for joint in own - other)


def _joints_above(model: mujoco.MjModel, body: int) -> set[int]:
    return set(np.flatnonzero(np.isin(model.jnt_bodyid, lineage(model, body))).tolist())
