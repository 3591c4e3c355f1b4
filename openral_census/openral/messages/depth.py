"""A depth `sensor_msgs/Image`, or a `CompressedImage` of one, with its `CameraInfo`."""

import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError, describe, unknown_name
from openral_census.geometry.arrays import Floats
from openral_census.openral.messages.fields import raw_bytes

# The pixel's type, and how many of its units make a metre.
_ENCODINGS = {"16UC1": ("u2", 1000), "mono16": ("u2", 1000), "32FC1": ("f4", 1), "64FC1": ("f8", 1)}
# What image_transport's compressedDepth puts before the PNG: a format, and two quantising terms.
_COMPRESSED_HEADER = struct.Struct("<iff")


def holds_depth(image: Any) -> bool:
    """Return whether an image, compressed or not, is one of depth and not of colour."""
    return _encoding_of(image) in _ENCODINGS


def decode_depth(image: Any, info: Any, most_points: int) -> Floats:
    """Return points in the optical frame, NaN for invalid pixels.

    A large image is thinned evenly.
    """
    if (encoding := _encoding_of(image)) not in _ENCODINGS:
        raise InputError(unknown_name("encoding", encoding, _ENCODINGS))
    pixels = _unpacked(image) if hasattr(image, "format") else _pixels(image)
    height, width = pixels.shape
    fx, fy, cx, cy = _intrinsics(info, width, height)
    if not height * width:
        return np.empty((0, 3))

    stride = max(1, int(np.sqrt(height * width / most_points)))
    units_per_m = _ENCODINGS[encoding][1]
    with np.errstate(invalid="ignore", over="ignore"):
        # Through float32, so that 543 mm and 0.543 m are the same number.
        depth = (pixels[::stride, ::stride] / units_per_m).astype(np.float32).astype(np.float64)
    depth[~((depth > 0) & np.isfinite(depth))] = np.nan
    v, u = np.mgrid[0:height:stride, 0:width:stride]
    return np.stack([(u - cx) / fx * depth, (v - cy) / fy * depth, depth], axis=-1).reshape(-1, 3)


def _encoding_of(image: Any) -> str:
    return str(image.format.partition(";")[0] if hasattr(image, "format") else image.encoding)


def _pixels(image: Any) -> NDArray[Any]:
    kind = np.dtype("<>"[bool(image.is_bigendian)] + _ENCODINGS[image.encoding][0])
    data = raw_bytes(image.data)
    height, width = int(image.height), int(image.width)
    if image.step < width * kind.itemsize or len(data) < height * image.step:
        raise InputError(
            f"data has {len(data)} bytes, for {height} rows of {image.step} bytes "
            f"that each hold {width} pixels of {kind.itemsize}"
        )
    return np.ndarray((height, width), kind, data, 0, (image.step, kind.itemsize))


def _unpacked(image: Any) -> NDArray[Any]:
    """Return a compressed image's pixels, in the units of its encoding."""
    from PIL import Image

    if "rvl" in image.format:
        raise InputError(f"format {image.format!r} is not read; have image_transport write png")
    data = raw_bytes(image.data).tobytes()
    has_header = "compressedDepth" in image.format
    try:
        picture = io.BytesIO(data[_COMPRESSED_HEADER.size * has_header :])
        with Image.open(picture, formats=["PNG"]) as opened:
            mode, pixels = opened.mode, np.asarray(opened)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"data is no whole PNG: {describe(error)}") from error
    is_in_metres = _ENCODINGS[_encoding_of(image)][1] == 1
    if not mode.startswith("I") or (is_in_metres and not has_header):
        raise InputError(f"format {image.format!r} has lost the depth; record compressedDepth")
    if not is_in_metres:
        return pixels
    _, scale, offset = _COMPRESSED_HEADER.unpack_from(data)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(pixels > 0, scale / (pixels - offset), np.nan)


def _intrinsics(info: Any, width: int, height: int) -> tuple[float, float, float, float]:
    """Return the focal lengths and centre in this image's pixels, as image_geometry does."""
    # ROS 1 spells the matrices in capitals.
    raw, rectified = (info.k, info.p) if hasattr(info, "k") else (info.K, info.P)
    matrix = np.reshape(rectified if np.any(rectified) else raw, (3, -1))
    bins_x = info.binning_x or 1
    bins_y = info.binning_y or 1
    region = info.roi
    size = ((region.width or info.width) // bins_x, (region.height or info.height) // bins_y)
    if size != (width, height):
        raise InputError(
            f"it is {width}x{height}, but its CameraInfo's size, roi and binning "
            f"give {size[0]}x{size[1]}"
        )
    fx, fy = matrix[0, 0] / bins_x, matrix[1, 1] / bins_y
    cx, cy = (matrix[0, 2] - region.x_offset) / bins_x, (matrix[1, 2] - region.y_offset) / bins_y
    if not (fx > 0 and fy > 0 and np.isfinite([fx, fy, cx, cy]).all()):
        raise InputError("its CameraInfo has no focal length in p or k")
    return fx, fy, cx, cy
