"""The public functions. Each returns records as plain dicts, in the format of `census.jsonl`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from openral_census.census.map_check import check_map_file
from openral_census.census.measure import measure_state
from openral_census.census.setup import load_setup
from openral_census.census.trials import plan_trials
from openral_census.report.document import write_report
from openral_census.runs.census import Request, open_census
from openral_census.runs.extras import plan_extras
from openral_census.runs.folder import load_run
from openral_census.scenes.catalogue import one_state


def check_scene(
    scene: str | Path,
    *,
    layout: int | None = None,
    robot: str | Path | None = None,
    profile: str | Path | None = None,
) -> dict[str, Any]:
    """Measure one start state, as `openral-census check SCENE` does.

    Raises:
        InputError: A file or an argument cannot be used.
    """
    state = one_state(scene, None if layout is None else str(layout))
    return measure_state(state, load_setup(robot, profile)).record.as_dict()


def check_map(
    octree: str | Path,
    joints: Sequence[float] | None = None,
    *,
    base: Sequence[float] | None = None,
    robot: str | Path | None = None,
    profile: str | Path | None = None,
) -> dict[str, Any]:
    """Mirror the kernel on a map file's own cells, as `openral-census check --map` does.

    Args:
        octree: A `.bt` or `.ot` file, or a grid that the monitor saved, which has its own joints.
        joints: The arm's joints in manifest order [rad or m], without base and gripper.
        base: x, y, z [m] and yaw [rad] of the base frame in the map's frame.
        robot: A manifest file.
        profile: A profile's name or file.

    Raises:
        InputError: A file or an argument cannot be used.
    """
    return check_map_file(Path(octree), joints, base, load_setup(robot, profile)).as_dict()


def run_census(
    scenes: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    layouts: str | None = None,
    seeds: str | None = None,
    robot: str | Path | None = None,
    profile: str | Path | None = None,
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
        scenes=[scenes] if isinstance(scenes, str | Path) else scenes,
        layouts=layouts,
        seeds=seeds,
        setup=load_setup(robot, profile),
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
    """The records of a run folder, finished or not.

    Raises:
        InputError: The folder is not a run, is damaged, or has a newer format.
    """
    return [record.as_dict() for record in load_run(Path(folder)).records]
