"""The JSON files that we write, each of which states its format."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from openral_census.base.errors import InputError
from openral_census.base.files.yaml_file import first_problem

Parsed = TypeVar("Parsed")

# Returns the pydantic adapter that turns a dataclass into plain values and back.
adapter_for: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def parse_json(
    text: bytes, validate: Callable[[object], Parsed], where: str, newest_format: int
) -> Parsed:
    try:
        plain = json.loads(text)
        version = plain.get("format") if isinstance(plain, dict) else None
        if isinstance(version, int) and version > newest_format:
            raise InputError(
                f"{where}: format {version} is newer than {newest_format}; upgrade to read it"
            )
        return validate(plain)
    except ValidationError as error:
        raise InputError(f"{where}: {first_problem(error)}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: broken JSON: {error}") from error
