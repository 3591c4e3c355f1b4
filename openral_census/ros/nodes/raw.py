"""Reads messages that are taken from ROS as bytes, decoding only as much as needed."""

import importlib
from types import SimpleNamespace
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message

from openral_census.base.errors import InputError
from openral_census.openral.messages.occupancy import occupancy_of

_WORDS_SEARCHED = 128
_WIDEST_ALIGNMENT = 8


def installed_type(package: str, name: str) -> Any:
    """Return an optional message type, or None if it is not installed."""
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name, None)
    except ImportError:
        return None


def read_message(raw: bytes, kind: type) -> Any:
    try:
        return deserialize_message(raw, kind)
    except RuntimeError as error:
        raise InputError(f"a message is not the installed form of {kind.__name__}") from error


def read_voxels(raw: bytes, kind: Any) -> Any:
    """Read `OccupancyVoxels` without copying its cells, which rclpy does slowly.

    In every form the cells follow their count, which follows the three sizes. The rest of the
    message is read by its installed type, with the cells cut out.
    """
    words = np.frombuffer(raw, "<u4", min(_WORDS_SEARCHED, len(raw) // 4)).tolist()
    for at in range(3, len(words)):
        count = words[at]
        start = 4 * (at + 1)
        if (
            count == words[at - 3] * words[at - 2] * words[at - 1]
            and _WORDS_SEARCHED < count <= len(raw) - start
        ):
            left = count % _WIDEST_ALIGNMENT
            cut = raw[: start - 4] + left.to_bytes(4, "little") + raw[start + count - left :]
            message = read_message(cut, kind)
            fields = {name: getattr(message, name) for name in kind.get_fields_and_field_types()}
            occupancy = occupancy_of(memoryview(raw)[start : start + count])
            return SimpleNamespace(**fields | {"occupancy": occupancy})
    return read_message(raw, kind)
