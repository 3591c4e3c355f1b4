"""`repeat`: whether a second reset gives the same bits, and an earlier run had the same files."""

from collections.abc import Iterator
from contextlib import suppress

import mujoco
import numpy as np

from openral_census.audit.earlier import EarlierRun, current_versions
from openral_census.audit.result import judged
from openral_census.audit.settings import AuditSettings
from openral_census.audit.subject import Subject, load_subject
from openral_census.base.errors import InputError, NotApplicableError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole, cast_rays
from openral_census.mapping.camera import depth_camera
from openral_census.records.audit import CheckResult, Finding
from openral_census.scenes.sources.snapshot import ContentHasher
from openral_census.sim.stepping import DivergedError, held_at_start

_STEPPED_S = 0.25
_PIXELS = 128
_LOOKING_DOWN = np.diag([1.0, -1.0, -1.0])
_SEED_IT = "seed or remove what varies: a plugin, a callback, or a file that is being rewritten"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    again, camera = load_subject(subject.state, subject.setup, settings), _camera(subject)
    findings = []
    for kind, what, unit, read in (
        ("state", "the state at reset", "", lambda one: _state(one.model, one.start)),
        ("depth", "the depth image", "m", lambda one: _depth(one, camera)),
        ("motion", f"the state after {_STEPPED_S} s", "", _stepped),
    ):
        first, second = read(subject), read(again)
        if first.tobytes() != second.tobytes():
            message = f"{what} differs between two resets"
            figure = (_greatest_difference(first, second), 0.0, unit)
            findings.append(Finding(kind, message, *figure, _moved(subject, again), _SEED_IT))
    sha256 = ContentHasher().sha256(subject.state)
    if settings.earlier is None:
        return judged(findings, {"sha256": sha256}, ["no earlier run was given to compare with"])
    changes = list(_changes(subject, sha256, settings.earlier))
    known = any(settings.earlier.hashes_of(subject.state))
    if not known and not findings + changes:
        raise NotApplicableError(f"it repeats, but the earlier run has no {subject.state.label}")
    return judged(findings + changes, {"sha256": sha256})


def _state(model: mujoco.MjModel, data: mujoco.MjData) -> Floats:
    parts = int(mujoco.mjtState.mjSTATE_INTEGRATION)
    state = np.empty(mujoco.mj_stateSize(model, parts))
    mujoco.mj_getState(model, data, state, parts)
    return np.concatenate([state, data.geom_xpos.ravel(), data.geom_xmat.ravel()])


def _stepped(subject: Subject) -> Floats:
    simulation = held_at_start(subject.world)
    with suppress(DivergedError):  # `settle` reports it; here both runs need only be alike.
        simulation.run(_STEPPED_S)
    return _state(simulation.model, simulation.data)


def _camera(subject: Subject) -> Pinhole:
    """Return the manifest's depth camera, or else a camera that looks down on the scene."""
    if (setup := subject.setup) and setup.sensor:
        with suppress(InputError):
            if camera := depth_camera(subject.world.at(), setup.robot, setup.profile.sensor):
                return camera.pinhole
    statistic, half = subject.model.stat, _PIXELS / 2
    above = Pose(_LOOKING_DOWN, statistic.center + (0, 0, 1.5 * statistic.extent))
    return Pinhole(above, _PIXELS, _PIXELS, _PIXELS, _PIXELS, half, half, 1)


def _depth(subject: Subject, camera: Pinhole) -> Floats:
    ranges = np.full(camera.directions.shape[:2], np.inf)
    cast_rays(camera, subject.geoms.shapes.select(np.flatnonzero(subject.geoms.opaque)), ranges)
    return ranges


def _greatest_difference(first: Floats, second: Floats) -> float | None:
    if first.shape != second.shape:
        return None
    finite = np.isfinite(first) & np.isfinite(second)
    return float(np.abs(first[finite] - second[finite]).max(initial=0.0)) or None


def _moved(subject: Subject, again: Subject) -> tuple[str, ...]:
    """Return the names of the geoms that moved between two resets, or else the scene's file."""
    first, second = subject.start.geom_xpos, again.start.geom_xpos
    moved = np.flatnonzero((first != second).any(axis=1)) if first.shape == second.shape else ()
    return subject.geom_names(moved) or (subject.state.origin,)


def _changes(subject: Subject, sha256: str | None, earlier: EarlierRun) -> Iterator[Finding]:
    state = subject.state
    for before in earlier.hashes_of(state):
        if before and before != sha256:
            message = (
                f"the scene or an asset changed: its hash was {before[:12]}, not {sha256!s:.12}"
            )
            advice = "restore the earlier files, or measure again"
            yield Finding("assets", message, None, None, "", (state.origin,), advice)
    for name, version in current_versions().items():
        if (before := earlier.versions.get(name, version)) != version:
            message, advice = f"{name} is {version}, and was {before}", f"install {name} {before}"
            yield Finding("version", message, None, None, "", (name,), advice)
