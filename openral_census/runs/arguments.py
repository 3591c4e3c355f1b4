"""Turns a run's inputs back into command-line words, for the commands that its report offers."""

import math
from collections.abc import Iterator
from pathlib import Path

import yaml

from openral_census.base.files.packaged import config_folder
from openral_census.census.setup import Setup
from openral_census.records.run_folder import RunArguments
from openral_census.scenes.sources.catalogue import Selection


def arguments_of(selection: Selection, setup: Setup) -> RunArguments:
    return RunArguments(tuple(_of_scenes(selection)), tuple(_of_setup(setup)))


def _of_scenes(selection: Selection) -> Iterator[str]:
    for scene in selection.scenes:
        yield str(Path(scene).resolve() if Path(scene).exists() else scene)
    # A states file that is not the same for every model was found beside each.
    rows = {state.rows for state in selection.states if state.rows}
    options = [
        ("--layouts", selection.layouts),
        ("--seeds", selection.seeds),
        ("--keyframe", selection.keyframe),
        ("--states", rows.pop() if len(rows) == 1 else selection.states_file),
        *(("--assets", Path(folder).resolve()) for folder in selection.assets),
    ]
    yield from (word for flag, value in options if value for word in (flag, str(value)))


def _of_setup(setup: Setup) -> Iterator[str]:
    """Yield the options of the robot and the profile, except for files that the run copies."""
    robot, profile = setup.robot, setup.profile
    is_of_parameters = setup.parameters and robot.source == Path(setup.parameters.source)
    if not (robot.is_default or robot.model_source == "derived" or is_of_parameters):
        yield from ("--robot", str(robot.source.resolve()))
    is_packaged = profile.source.parent == config_folder()
    yield from ("--profile", profile.source.stem if is_packaged else str(profile.source.resolve()))
    if profile.sensor.camera:
        yield from ("--camera", profile.sensor.camera)
    for key in profile.overrides:
        section, _, name = key.partition(".")
        value = getattr(profile, section).model_dump(mode="json")[name]
        listed = yaml.safe_dump([value], default_flow_style=True, width=math.inf).strip()
        yield from ("--set", f"{key}={listed[1:-1]}")
