"""The public functions. Each returns records as plain dicts, in the format of `census.jsonl`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import mujoco

from openral_census.census.assessment import assess_scene
from openral_census.census.given import GivenSettings
from openral_census.census.posing import assess_state
from openral_census.census.setup import load_setup
from openral_census.census.simulation import SIMULATION, world_and_setup
from openral_census.census.trials import plan_trials
from openral_census.records.conversion import record_of
from openral_census.records.map_file import assess_map_file, setup_for_map
from openral_census.records.run_folder import load_run
from openral_census.report.document import write_report
from openral_census.runs.census import Request, open_census
from openral_census.runs.extras import plan_extras
from openral_census.scenes.sources.catalogue import Selection

_Paths = str | Path | Sequence[str | Path]


def check_scene(
    scene: str | Path,
    *,
    layout: int | None = None,
    keyframe: str | int | None = None,
    states: str | Path | None = None,
    assets: _Paths = (),
    joints: Sequence[float] | Mapping[str, float] | None = None,
    base: Sequence[float] | None = None,
    camera: str | None = None,
    robot: str | Path | None = None,
    root: str | None = None,
    profile: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    kernel_params: str | Path | None = None,
) -> dict[str, Any]:
    """Measure one start state, as `openral-census check SCENE` does.

    `joints` and `base` pose the robot in it, and are as for `check_map`.

    Raises:
        InputError: A file or an argument cannot be used.
    """
    selection = Selection(
        [scene], _text(layout), keyframe=_text(keyframe), states_file=states, assets=_listed(assets)
    )
    state = selection.one
    setup = load_setup(
        robot,
        profile,
        camera,
        root=root,
        selection=selection,
        overrides=overrides,
        kernel_params=kernel_params,
    )
    return record_of(assess_state(state, setup, joints, base), state).as_dict()


def check_simulation(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    *,
    robot: str | Path | None = None,
    profile: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    kernel_params: str | Path | None = None,
    camera: str | None = None,
    root: str | None = None,
) -> dict[str, Any]:
    """Measure the state that a simulation is in, and leave the simulation as it is.

    Later calls reuse the robot and the meshes of the last, even for a model compiled anew.

    Args:
        robot: A manifest file, or "auto" to derive one from the model, below the body `root`.

    Raises:
        InputError: A file or an argument cannot be used.
    """
    given = GivenSettings(robot, profile, overrides or {}, kernel_params)
    world, setup = world_and_setup(model, data, given, camera, root)
    return record_of(assess_scene(world.at(), setup), SIMULATION.scene).as_dict()


def check_map(
    octree: str | Path,
    joints: Sequence[float] | Mapping[str, float] | None = None,
    *,
    base: Sequence[float] | None = None,
    robot: str | Path | None = None,
    profile: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    kernel_params: str | Path | None = None,
) -> dict[str, Any]:
    """Mirror the kernel on a map file's own cells, as `openral-census check --map` does.

    Args:
        octree: A `.bt` or `.ot` file, or a grid that the monitor saved, which has its own joints.
        joints: By name [rad or m], or in the manifest's order, as for `--joints`.
        base: x, y, z [m] and yaw [rad] of the base frame in the map's frame.
        robot: A manifest file.
        profile: A profile's name or file.
        overrides: Values for its keys, as in `{"kernel.margin_m": 0.02}`.
        kernel_params: A dump of a deployment's parameters, which decides the shapes and the rules.

    Raises:
        InputError: A file or an argument cannot be used.
    """
    file = Path(octree)
    setup = setup_for_map(file, GivenSettings(robot, profile, overrides or {}, kernel_params))
    return record_of(assess_map_file(file, joints, base, setup), file.name).as_dict()


def run_census(
    scenes: _Paths,
    out: str | Path,
    *,
    layouts: str | None = None,
    seeds: str | None = None,
    keyframe: str | int | None = None,
    states: str | Path | None = None,
    assets: _Paths = (),
    camera: str | None = None,
    robot: str | Path | None = None,
    root: str | None = None,
    profile: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    kernel_params: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout_s: float | None = None,
    overwrite: bool = False,
    trials: int | None = None,
    vary: str | None = None,
    trial_seed: int | None = None,
    fix: bool = False,
    audit: bool = False,
) -> list[dict[str, Any]]:
    """Take or resume a census in the folder `out`, as `openral-census run` does.

    Workers are spawned, so a script must call this under `if __name__ == "__main__":`.
    A state that fails gives a record with `"status": "error"`, not an exception.

    Raises:
        InputError: An input cannot be used, or `out` holds something else.
    """
    extras = plan_extras(plan_trials(trials, vary, trial_seed), fix=fix, audit=audit)
    request = Request(
        selection=Selection(
            _listed(scenes),
            layouts,
            seeds,
            keyframe=_text(keyframe),
            states_file=states,
            assets=_listed(assets),
        ),
        robot=robot,
        profile=profile,
        overrides=overrides,
        kernel_params=kernel_params,
        camera=camera,
        root=root,
        extras=extras,
        out=Path(out),
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        timeout_s=timeout_s,
    )
    with open_census(request) as (store, records):
        for _ in records:
            pass
        write_report(store.finish())
        return read_run(out)


def read_run(folder: str | Path) -> list[dict[str, Any]]:
    """Return the records of a run folder, finished or not.

    Raises:
        InputError: The folder is not a run, is damaged, or has a newer format.
    """
    return [record.as_dict() for record in load_run(Path(folder)).records]


def _text(value: str | int | None) -> str | None:
    return None if value is None else str(value)


def _listed(paths: _Paths) -> Sequence[str | Path]:
    return [paths] if isinstance(paths, str | Path) else paths
