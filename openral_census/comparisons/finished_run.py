"""A finished run and the files that it was made from, each checked to be unchanged."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from openral_census.base.errors import InputError
from openral_census.base.files.yaml_file import first_problem
from openral_census.base.state_id import StateId
from openral_census.census.setup import Setup
from openral_census.parameters.dump import read_parameters
from openral_census.parameters.robot import robot_of
from openral_census.profile import Profile, ProfileSettings
from openral_census.records.record import Record
from openral_census.records.run_folder import DERIVED_ROBOT, INPUTS, Run, StateInput, load_run
from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.sources.snapshot import ContentHasher
from openral_census.scenes.state import State

_FIRST_RELEASE = "0.1.0"
# The hash of the packaged manifest in runs of 0.2 and 0.3.
_PANDA_WITH_FOUR_HULLS = "5d65ea781122c2e923c0250172b008969507939cfba2ec9390b400a67edd9600"


@dataclass(frozen=True, eq=False)
class FinishedRun:
    run: Run
    setup: Setup
    _hasher: ContentHasher = field(default_factory=ContentHasher)

    @property
    def judged(self) -> list[Record]:
        return [record for record in self.run.records if record.live and record.live.dominant_link]

    def state_of(self, record: Record) -> State | None:
        """Return the record's state, or None if its scene has gone or changed since the run."""
        saved = self._inputs.get(record.key)
        return saved.restore(self._hasher) if saved else None

    def any_state(self) -> State:
        if state := next(filter(None, map(self.state_of, self.judged)), None):
            return state
        raise InputError(
            f"{self.run.folder}: its scenes have moved or changed; "
            "name a scene or a URDF that has the robot's meshes"
        )

    @cached_property
    def _inputs(self) -> dict[StateId, StateInput]:
        return {state.key: state for state in self.run.inputs.states}


def open_finished_run(folder: Path, robot_file: Path | None) -> FinishedRun:
    """Load a run with its robot and profile. Give `robot_file` if the manifest has moved."""
    run = load_run(folder)
    inputs = run.inputs
    where = folder / INPUTS
    as_recorded = Path(inputs.robot_file)
    if not as_recorded.is_file() and (folder / DERIVED_ROBOT).is_file():
        as_recorded = folder / DERIVED_ROBOT
    manifest = robot_file or (as_recorded if as_recorded.is_file() else None)
    if inputs.kernel_params:
        parameters = read_parameters(folder / inputs.kernel_params)
        robot = robot_of(parameters, None)
        if robot.sha256 != inputs.robot_sha256:
            robot = robot_of(parameters, load_robot(manifest, needs_shapes=False))
    else:
        robot = load_robot(manifest)
    if inputs.versions.get("openral_census") == _FIRST_RELEASE and robot.name == inputs.robot:
        # Those releases hashed other keys, so each state's minimum is checked against its record.
        tight = {link for record in run.records for link in record.tight_geometry_links}
        robot = replace(robot, model=robot.model.with_tight_geometry_on(tight))
    elif robot.is_default and inputs.robot_sha256 == _PANDA_WITH_FOUR_HULLS:
        tight = {f"panda_link{number}" for number in (1, 2, 5, 7)}
        robot = replace(robot, model=robot.model.with_tight_geometry_on(tight))
    elif robot.sha256 != inputs.robot_sha256:
        raise InputError(
            f"{folder}: was not run with {robot.source} as it is now; "
            f"give --robot the manifest that was at {as_recorded}"
        )
    try:
        settings = ProfileSettings.model_validate(inputs.profile_settings)
    except ValidationError as error:
        raise InputError(f"{where}: profile_settings: {first_problem(error)}") from error
    finished = FinishedRun(run, Setup(robot, Profile(inputs.profile, where, **dict(settings))))
    if not finished.judged:
        raise InputError(f"{folder}: holds no state with a verdict")
    return finished
