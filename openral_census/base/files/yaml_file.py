"""YAML checked against a pydantic model, with one-line errors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from yaml.composer import Composer

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.files.reading import read_bytes


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


Number = Annotated[float, BeforeValidator(_refuse_boolean), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Triple = tuple[Number, Number, Number]
Count = Annotated[int, BeforeValidator(_refuse_boolean), Field(gt=0)]


class OwnSection(BaseModel):
    """A mapping whose keys we define, so any other key is a mistake."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: object) -> object:
        for key in value if isinstance(value, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown_name("key", str(key), cls.model_fields))
        return value


class _UniqueKeyLoader(Composer, yaml.CSafeLoader):
    """A PyYAML loader that refuses duplicate keys.

    OpenRAL reads these files with PyYAML, and YAML 1.2 reads some values differently. The parser is
    libyaml's, for speed, but the composer is not, since libyaml's crashes on deep nesting.
    """

    def __init__(self, content: bytes) -> None:
        yaml.CSafeLoader.__init__(self, content)
        Composer.__init__(self)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML would silently keep the last of two equal keys.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"key {key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


Model = TypeVar("Model", bound=BaseModel)


def read_document(path: Path) -> object:
    return parse_document(read_bytes(path), str(path))


def parse_document(content: bytes, source: str) -> object:
    try:
        return yaml.load(content, _UniqueKeyLoader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}: broken YAML{line}: {error.problem}") from error
    except yaml.reader.ReaderError as error:
        raise InputError(
            f"{source}: byte {error.position} is not text; save it as UTF-8"
        ) from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: broken YAML: {error}") from error


def read_yaml(path: Path, model: type[Model], context: object = None) -> Model:
    """Read `path` as a `model`, or raise an InputError that names the field."""
    return validated(read_document(path), model, str(path), context)


def validated(document: object, model: type[Model], source: str, context: object = None) -> Model:
    if not isinstance(document, dict):
        raise InputError(f"{source}: expected a mapping with keys {', '.join(model.model_fields)}")
    try:
        return model.model_validate(document, context=context)
    except ValidationError as error:
        raise InputError(f"{source}: {first_problem(error)}") from error


def first_problem(error: ValidationError) -> str:
    """Return pydantic's first validation error, as `field.path: cause`."""
    problem = error.errors()[0]
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if field and isinstance(problem["input"], str | int | float):
        cause += f", not {problem['input']!r}"
    return f"{field.lstrip('.')}: {cause}" if field else cause
