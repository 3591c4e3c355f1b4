"""The nodes' parameters. `config/` has their defaults and their descriptions."""

import math

import yaml

from openral_census.base.errors import InputError
from openral_census.base.files.packaged import config_folder

Value = str | float | bool | list[str]

_DESCRIBED = yaml.safe_load((config_folder() / "descriptions.yaml").read_bytes())
DESCRIPTIONS: dict[str, str] = _DESCRIBED["parameters"]
CHOICES: dict[str, list[str]] = _DESCRIBED["choices"]
MONITOR_ONLY: list[str] = _DESCRIBED["monitor_only"]


def defaults_of(*nodes: str) -> dict[str, Value]:
    """Return the parameters that any of these nodes has, with their packaged values."""
    sections = yaml.safe_load((config_folder() / "nodes.yaml").read_bytes())
    values: dict[str, Value] = sections["/**"]["ros__parameters"]
    for node in nodes:
        if node in sections:
            values |= sections[node]["ros__parameters"]
    return values


def coerce(name: str, value: object, default: Value) -> Value:
    """Give `value` the default's type: ROS reads `30` as an integer whatever was meant."""
    if isinstance(default, bool):
        if str(value).lower() not in ("true", "false"):
            raise InputError(f"{name}: {value!r} is not valid; valid: true, false")
        return str(value).lower() == "true"
    if isinstance(default, float):
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not 0 < number < math.inf:
            raise InputError(f"{name}: {value!r} is not a positive number")
        return number
    if isinstance(default, list):
        return [str(item) for item in value] if isinstance(value, list) else [str(value)]
    if isinstance(value, list | dict):
        raise InputError(f"{name}: {value!r} is not valid; give one string")
    return str(value)
