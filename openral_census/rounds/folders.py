"""The launches in a log, in a scene's folder, in a round, or in a folder of rounds."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from openral_census.base.errors import InputError
from openral_census.base.files.json_file import parse_json
from openral_census.base.files.reading import read_bytes
from openral_census.monitor.recovery import storage_files
from openral_census.openral.logs.deploy_log import read_deploy_log
from openral_census.openral.logs.launch import Launch
from openral_census.openral.logs.lines import json_lines, start_of
from openral_census.openral.logs.monitor_file import add_monitor_file

# The whole log is preferred to its excerpt.
_DEPLOY_LOGS = ("deploy.log", "deploy_excerpt.log")
_MONITOR = "monitor.jsonl"
_LAUNCH_FAILED = "launch_failed.txt"
_OF_A_RUN = re.compile(
    rf"([^.].*)_({'|'.join(map(re.escape, (*_DEPLOY_LOGS, _MONITOR, _LAUNCH_FAILED)))})(\.gz)?"
)
_BAG_SUFFIXES = (".mcap", ".db3", ".zstd", ".bag")
_BAG_METADATA = "metadata.yaml"
_SNAPSHOT_NUMBER = re.compile(r"_(\d+)\.npz$")


class _RecordedScene(BaseModel):
    scene: str
    outcome: str
    artifacts: dict[str, str] = {}


class _RecordedRound(BaseModel):
    scenes: list[_RecordedScene]


def is_bag(path: Path) -> bool:
    """Return whether the path is a bag. A missing path counts, so the bag reader reports it."""
    if path.is_dir():
        return (path / _BAG_METADATA).is_file() or bool(storage_files(path))
    return path.suffix in _BAG_SUFFIXES or path.name == _BAG_METADATA or not path.exists()


def read_launches(path: Path) -> list[Launch]:
    launches = _in_folder(path) if path.is_dir() else _in_log(path)
    if not any(launch.is_openrals or launch.harness_error for launch in launches):
        lacks = "line of OpenRAL's kernel or HAL" if launches else "run_deploy.log of a round"
        problem = f"{path}: cannot be read as a rosbag2, and holds no {lacks}"
        raise InputError("; ".join([problem, *(w for each in launches for w in each.warnings)]))
    return launches


def _in_log(file: Path) -> list[Launch]:
    named = _OF_A_RUN.fullmatch(file.name)
    if named is None:
        return read_deploy_log(file, file.name)
    log = file if named[2] in _DEPLOY_LOGS else None
    return _read_run(file.parent, named[1], file.resolve().parent.name, log)


def _in_folder(top: Path) -> list[Launch]:
    launches = []
    for folder in _folders(top, depth=2):
        found = (_OF_A_RUN.fullmatch(file.name) for file in folder.iterdir())
        stems = sorted({named[1] for named in found if named})
        name = folder.resolve().name if folder == top else folder.relative_to(top).as_posix()
        for stem in stems:
            launches += _read_run(folder, stem, f"{name}/{stem}" if stems[1:] else name, None)
    return launches


def _folders(folder: Path, depth: int) -> Iterator[Path]:
    yield folder
    for below in sorted(folder.iterdir()) if depth else ():
        if below.is_dir() and not below.name.startswith("."):
            yield from _folders(below, depth - 1)


def _read_run(folder: Path, stem: str, name: str, log: Path | None) -> list[Launch]:
    """Return a run's launches. The files beside the log belong to the last, which rewrote them."""

    def file_of(*endings: str) -> Path | None:
        files = (folder / f"{stem}_{end}{packed}" for end in endings for packed in ("", ".gz"))
        return next(filter(Path.is_file, files), None)

    if log := log or file_of(*_DEPLOY_LOGS):
        launches = read_deploy_log(log, name)
    else:
        launches = [Launch(name=name, file=folder, harness_error="there is no deploy log")]
    last = launches[-1]
    snapshots = folder / f"{stem}_snapshots"
    if monitor := file_of(_MONITOR):
        add_monitor_file(last, monitor, snapshots)
    if not any(stop.snapshots for stop in last.stops):
        _pair_snapshots_by_order(last, snapshots)
    if marker := file_of(_LAUNCH_FAILED):
        last.harness_error = start_of(marker) or "the launch failed"
    if (goal := file_of("goal.log")) and _lacks_a_status(goal, last.warnings):
        last.harness_error = last.harness_error or f"{goal.name} has no status"
    last.recorded_outcome = _recorded_outcome(folder.resolve(), last.warnings)
    return launches


def _pair_snapshots_by_order(launch: Launch, folder: Path) -> None:
    """Pair snapshots with collisions in order, if their counts match. `carry` ones are ignored."""
    collisions = [stop for stop in launch.stops if stop.is_collision and stop.latches]
    found = False
    for tag in ("collision", "estop"):
        numbered = (_SNAPSHOT_NUMBER.search(str(file)) for file in folder.glob(f"{tag}_*.npz"))
        files = [Path(n.string) for n in sorted(filter(None, numbered), key=lambda n: int(n[1]))]
        found |= bool(files)
        if len(files) == len(collisions):
            for stop, file in zip(collisions, files, strict=True):
                stop.snapshots.append(file)
    if found and collisions and not collisions[0].snapshots:
        launch.warnings.append(
            f"{folder}: nothing says which snapshot goes with which stop, so none is used"
        )


def _lacks_a_status(goal: Path, warnings: list[str]) -> bool:
    """Return whether the goal log has text but no status, which means the dispatcher crashed."""
    has_status = any("status" in each for _, each in json_lines(goal, warnings) if each)
    return not has_status and bool(start_of(goal))


def _recorded_outcome(folder: Path, warnings: list[str]) -> str | None:
    if not (file := folder.parent / "verdicts.json").is_file():
        return None
    try:
        recorded = parse_json(read_bytes(file), _RecordedRound.model_validate, str(file), 1)
    except InputError as error:
        warnings.append(str(error))
        return None
    for scene in recorded.scenes:
        if folder.name in (scene.scene, Path(scene.artifacts.get("deploy_log", "")).parent.name):
            return scene.outcome
    return None
