"""Decoding `sensor_msgs/PointCloud2`, with any arrangement of fields."""

from typing import Any

import numpy as np

from openral_census.base.errors import InputError, unknown_name
from openral_census.geometry.arrays import Floats
from openral_census.openral.messages.fields import raw_bytes

_FLOAT_TYPES = {7: "f4", 8: "f8"}


def decode_cloud(message: Any) -> Floats:
    """Return every point, valid or not, as an (n, 3) array in the message's frame."""
    data = raw_bytes(message.data)
    shape = (int(message.height), int(message.width))
    point_step, row_step = int(message.point_step), int(message.row_step)
    if 0 in shape:
        return np.empty((0, 3))
    # Filters often drop points and leave `row_step` as it was.
    if shape[0] == 1 or len(data) == shape[0] * shape[1] * point_step:
        row_step = shape[1] * point_step
    if row_step < shape[1] * point_step or len(data) < shape[0] * row_step:
        raise InputError(
            f"data has {len(data)} bytes, for {shape[0]} rows of {row_step} bytes "
            f"that each hold {shape[1]} points of {point_step}"
        )
    fields = {field.name: field for field in message.fields}
    columns = []
    for name in "xyz":
        if name not in fields:
            raise InputError(f"fields: {unknown_name('field', name, fields)}")
        if fields[name].datatype not in _FLOAT_TYPES:
            raise InputError(f"fields: {name} is neither FLOAT32 nor FLOAT64")
        kind = np.dtype("<>"[bool(message.is_bigendian)] + _FLOAT_TYPES[fields[name].datatype])
        if fields[name].offset + kind.itemsize > point_step:
            raise InputError(f"fields: {name} ends past point_step ({point_step})")
        columns.append(np.ndarray(shape, kind, data, fields[name].offset, (row_step, point_step)))
    with np.errstate(invalid="ignore"):
        return np.stack(columns, axis=-1).reshape(-1, 3).astype(np.float64)
