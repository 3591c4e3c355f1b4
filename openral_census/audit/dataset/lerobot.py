"""What a LeRobot dataset, v2 or v3, tells of its robot and cameras."""

from collections import Counter
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from openral_census.base.errors import CensusError, InputError, describe
from openral_census.base.files.json_file import adapter_for, parse_json
from openral_census.base.files.reading import read_text
from openral_census.base.files.yaml_file import Count, Number, Positive
from openral_census.geometry.arrays import Floats, Mask

STATE, ACTION = "observation.state", "action"
_CHANNELS = (1, 3, 4)
_Parsed = TypeVar("_Parsed")


class _Feature(BaseModel):
    dtype: str
    shape: tuple[Count, ...]
    names: list[str] | list[list[str]] | dict[str, list[str]] | dict[str, int] | None = None


class _DatasetInfo(BaseModel):
    codebase_version: Annotated[str, Field(pattern=r"^v[23]\.")]
    fps: Positive
    features: dict[str, _Feature]
    total_frames: int | None = None


class _Extremes(BaseModel):
    min: list[Number]
    max: list[Number]


class _Statistics(BaseModel):
    state: _Extremes | None = Field(None, alias="observation.state")
    action: _Extremes | None = None


class _EpisodeStatistics(BaseModel):
    stats: _Statistics


@dataclass(frozen=True, eq=False)
class Channel:
    """The dataset's state vector or action vector.

    A field is None if the dataset does not give it.
    """

    size: int
    names: tuple[str, ...] | None
    ranges: Floats | None
    """The least and greatest value of each entry, as [entry, 2]."""
    has_stale_statistics: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    rate_hz: float
    cameras: dict[str, tuple[int, int] | None]
    """Each camera's width and height [pixels]."""
    state: Channel | None
    action: Channel | None
    first_states: Floats | None
    """The first state of each episode whose frames are in the folder, as [episode, entry]."""


def read_dataset(folder: Path) -> Dataset:
    file = folder / "meta" / "info.json"
    if not file.is_file():
        raise InputError(f"{folder}: has no meta/info.json; name a LeRobot dataset's top folder")
    info, statistics = (
        _parsed(read_text(file), _DatasetInfo, str(file)),
        _statistics(folder / "meta"),
    )
    state = _channel(info, STATE, [each.state for each in statistics], folder)
    action = _channel(info, ACTION, [each.action for each in statistics], folder)
    cameras = {
        key.removeprefix("observation.").removeprefix("images."): _picture_size(feature)
        for key, feature in info.features.items()
        if feature.dtype in ("video", "image") or key.startswith("observation.image")
    }
    channels = {key: each for key, each in ((STATE, state), (ACTION, action)) if each}
    frames = _read_frames(folder, channels)
    for key, ends in frames.ends.items():
        is_whole = frames.counts[key] == info.total_frames
        channels[key] = _by_its_frames(channels[key], np.concatenate(ends), is_whole=is_whole)
    firsts = np.concatenate(frames.firsts) if any(map(len, frames.firsts)) else None
    return Dataset(info.fps, cameras, channels.get(STATE), channels.get(ACTION), firsts)


def _parsed(text: str, kind: type[_Parsed], where: str) -> _Parsed:
    parsed: _Parsed = parse_json(text.encode(), adapter_for(kind).validate_python, where, 0)
    return parsed


def _statistics(meta: Path) -> list[_Statistics]:
    """Return the dataset's statistics: one for each episode in v2.1, and one in all otherwise."""
    if (file := meta / "episodes_stats.jsonl").is_file():
        lines = enumerate(read_text(file).split("\n"), 1)
        return [
            _parsed(line, _EpisodeStatistics, f"{file}, line {number}").stats
            for number, line in lines
            if line.strip()
        ]
    if (file := meta / "stats.json").is_file():
        return [_parsed(read_text(file), _Statistics, str(file))]
    return []


def _channel(
    info: _DatasetInfo, key: str, extremes: list[_Extremes | None], folder: Path
) -> Channel | None:
    if (feature := info.features.get(key)) is None:
        return None
    size, names = int(np.prod(feature.shape)), _flat(feature.names)
    known = [each for each in extremes if each]
    if any(len(each.min) != size or len(each.max) != size for each in known):
        raise InputError(f"{folder}: the statistics of {key} do not have its {size} entries")
    ranges = None
    if known:
        least, greatest = np.min([e.min for e in known], 0), np.max([e.max for e in known], 0)
        ranges = np.column_stack([least, greatest])
    # Some datasets name the whole vector, and not its entries.
    return Channel(size, tuple(names) if len(names) == size else None, ranges)


def _flat(names: Any) -> list[str]:
    if isinstance(names, dict):
        are_places = all(isinstance(place, int) for place in names.values())
        return sorted(names, key=names.__getitem__) if are_places else _flat([*names.values()])
    return [names] if isinstance(names, str) else [n for each in names or () for n in _flat(each)]


def _picture_size(feature: _Feature) -> tuple[int, int] | None:
    """Return a picture's width and height, or None if the feature is no picture.

    Axis names and shapes disagree in many datasets, so the colour axis is found by its size.
    """
    if len(feature.shape) != 3:
        return None
    height, width = feature.shape[:2] if feature.shape[2] in _CHANNELS else feature.shape[1:]
    return width, height


def _by_its_frames(channel: Channel, ends: Floats, *, is_whole: bool) -> Channel:
    """Return the channel with the ranges of its frames, which are what a policy learns from.

    If some frames are missing from the folder, the stated statistics widen those ranges.
    """
    ranges = np.column_stack([ends.min(axis=0), ends.max(axis=0)])
    if (stated := channel.ranges) is None:
        return replace(channel, ranges=ranges)
    if not is_whole:
        both = np.hstack([ranges, stated])
        ranges = np.column_stack([both.min(axis=1), both.max(axis=1)])
    is_stale = not np.allclose(ranges, stated, rtol=1e-3, atol=1e-3)
    return replace(channel, ranges=ranges, has_stale_statistics=is_stale)


@dataclass
class _Frames:
    """A summary of the frames in a folder, by channel."""

    ends: dict[str, list[Floats]] = field(default_factory=dict)
    """Each file's least and greatest values."""
    counts: Counter[str] = field(default_factory=Counter)
    firsts: list[Floats] = field(default_factory=list)


def _read_frames(folder: Path, channels: dict[str, Channel]) -> _Frames:
    frames = _Frames()
    for file in sorted(folder.glob("data/*/[!.]*.parquet")) if channels else ():
        columns, is_first = _read_columns(file, channels, folder)
        for key, rows in columns.items():
            if not np.isfinite(rows).all():
                raise InputError(f"{file}: a frame's {key} is not finite")
            if len(rows):
                frames.ends.setdefault(key, []).append(np.array([rows.min(0), rows.max(0)]))
                frames.counts[key] += len(rows)
        if STATE in columns:
            frames.firsts.append(columns[STATE][is_first])
    return frames


def _read_columns(
    file: Path, channels: dict[str, Channel], folder: Path
) -> tuple[dict[str, Floats], Mask]:
    """Return a file's frames by channel, and which of them begin an episode."""
    if not find_spec("pyarrow"):
        raise CensusError(
            f'{folder}: its frames need the "datasets" extra: pip install ".[datasets]" in the '
            "source folder, or pip install pyarrow"
        )
    from pyarrow import ArrowException, parquet

    try:
        keys = [key for key in channels if key == STATE or key in parquet.read_schema(file).names]
        table, columns = parquet.read_table(file, columns=[*keys, "frame_index"]), {}
        for key in keys:
            values = table[key].combine_chunks()
            while hasattr(values, "flatten"):
                values = values.flatten()
            flat = values.to_numpy(zero_copy_only=False).astype(np.float64)
            columns[key] = flat.reshape(len(table), channels[key].size)
        return columns, table["frame_index"].to_numpy() == 0
    except (ArrowException, OSError, ValueError) as error:
        cause = describe(error).splitlines()[0]
        raise InputError(f"{file}: holds no frames of {', '.join(channels)}: {cause}") from error
