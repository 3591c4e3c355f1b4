"""The part of OpenRAL's scene YAML that decides the reset state."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from openral_census.base.files.yaml_file import (
    Count,
    OwnSection,
    Positive,
    read_document,
    read_yaml,
)

_ID_PREFIX = "robocasa/"
_NAMED_PAIRS = ("5x5", "5x1")
_POSE_KEYS = ("base_pose", "initial_joint_positions")
NO_POSE = "RoboCasa places the robot itself and takes no pose"


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a whole number")
    return value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _refuse_misplaced(value: object, keys: Container[str], place: str) -> None:
    """Raise if one of `keys` is here. Wrong indentation would silently build another state."""
    for key in value if isinstance(value, Mapping) else ():
        if key in keys:
            raise ValueError(f"key {key!r} belongs {place}")


_Whole = Annotated[int, BeforeValidator(_refuse_boolean)]
# A negative id names one of RoboCasa's groups.
_Ids = Annotated[list[_Whole], BeforeValidator(_listed), Field(min_length=1)]


class RobocasaOptions(OwnSection):
    """A scene's `backend_options`. An unknown key is refused, as it might change the state."""

    mode: Literal["prebuilt"] = "prebuilt"
    prebuilt_task: str | None = None
    robots: Annotated[tuple[str], BeforeValidator(_listed)] = ("PandaMobile",)
    controller: str = "OSC_POSE"
    control_freq_hz: Positive | None = None
    obj_groups: str | None = None
    obj_instance_split: str | None = None
    layout_ids: _Ids | None = None
    style_ids: _Ids | None = None
    layout_and_style_ids: Annotated[list[tuple[_Whole, _Whole]], Field(min_length=1)] | None = None
    # These three have no effect on the reset.
    horizon: Count = 500
    ignore_done: bool = True
    state_layout: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_a_pose(cls, value: object) -> object:
        for key in _POSE_KEYS:
            if isinstance(value, Mapping) and key in value:
                raise ValueError(f"{key} cannot be applied: {NO_POSE}")
        return value

    @field_validator("layout_and_style_ids", mode="before")
    @classmethod
    def _refuse_named_pairs(cls, value: object) -> object:
        if value in _NAMED_PAIRS:
            raise ValueError("should list its [layout, style] pairs, so that they can be checked")
        return value

    @model_validator(mode="after")
    def _one_kind_of_pin(self) -> Self:
        if self.layout_and_style_ids and (self.layout_ids or self.style_ids):
            raise ValueError("layout_and_style_ids cannot go with layout_ids or style_ids")
        return self


class SceneSection(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    backend: Literal["mujoco"] = "mujoco"
    observation_height: Count = 512
    observation_width: Count = 512
    backend_options: RobocasaOptions

    @property
    def task(self) -> str:
        return self.id.removeprefix(_ID_PREFIX)

    @model_validator(mode="before")
    @classmethod
    def _keys_in_place(cls, value: object) -> object:
        _refuse_misplaced(value, RobocasaOptions.model_fields, "under scene.backend_options")
        _refuse_misplaced(value, ["seed"], "at the top level")
        return value

    @field_validator("id")
    @classmethod
    def _names_a_kitchen_task(cls, value: str) -> str:
        if not (value.startswith(_ID_PREFIX) and value.removeprefix(_ID_PREFIX).isidentifier()):
            raise ValueError(f"should be {_ID_PREFIX}<task>")
        return value

    @model_validator(mode="after")
    def _one_task(self) -> Self:
        if (task := self.backend_options.prebuilt_task) not in (None, self.task):
            raise ValueError(f"id {self.id!r} and backend_options.prebuilt_task {task!r} disagree")
        return self


class SceneFile(BaseModel):
    """A scene YAML. Keys other than these matter only to OpenRAL, and are ignored."""

    model_config = ConfigDict(frozen=True)

    scene: SceneSection
    seed: Annotated[_Whole, Field(ge=0)] = 0

    @model_validator(mode="before")
    @classmethod
    def _keys_in_place(cls, value: object) -> object:
        _refuse_misplaced(value, RobocasaOptions.model_fields, "under scene.backend_options")
        return value


def read_scene_file(path: Path) -> SceneFile:
    return read_yaml(path, SceneFile)


def ignored_pose_keys(path: Path) -> list[str]:
    """Return the keys of a valid scene file that give a pose, which RoboCasa does not apply."""
    document = read_document(path)
    assert isinstance(document, dict)
    given = {**document, **document["scene"]}
    return [key for key in _POSE_KEYS if given.get(key) is not None]
