"""Poured bins as a folder of snapshots."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from openral_census.audit.earlier import current_versions
from openral_census.audit.pour.container import Container
from openral_census.audit.pour.document import bin_snapshot
from openral_census.audit.pour.heap import fits, pour_heap
from openral_census.audit.pour.items import Item, read_objects
from openral_census.audit.settings import Limits
from openral_census.base.errors import CensusError, InputError
from openral_census.geometry.pose import Pose
from openral_census.scenes.export.folder import SnapshotFolder
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.state import State

SCENE = "bin"


@dataclass(frozen=True)
class Bin:
    """The outcome of pouring one bin.

    A bin that the folder already had has only its file, and one that failed only its error.
    """

    seed: int
    file: str | None = None
    objects: int | None = None
    drops: int | None = None
    median_height_m: float | None = None
    full: bool | None = None
    at_rest: bool | None = None
    error: str | None = None


def objects_for(
    folder: Path, container: Container, limits: Limits, warnings: list[str]
) -> list[Item]:
    items = []
    for item in read_objects(folder, limits, warnings):
        if fits(item, container):
            items.append(item)
        else:
            warnings.append(f"{item.name}: left out, being too large for the container")
    if not items:
        raise InputError(f"{folder}: every object is too large for the container; is it in metres?")
    return items


def pour_bins(
    items: Sequence[Item], container: Container, seeds: Sequence[int], out: Path, limits: Limits
) -> Iterator[Bin]:
    """Pour a bin for each seed into the folder `out`, and yield each outcome.

    A bin's layout number is its seed. Bins that `out` already has from the same inputs are kept.
    """
    everything = bin_snapshot(SCENE, container.item, [(item, Pose()) for item in items]).mjcf
    inputs = (everything, limits.pour, limits.settle, current_versions())
    folder = SnapshotFolder(out)
    with folder.locked():
        for seed in seeds:
            recipe = hashlib.sha256(repr((*inputs, seed)).encode()).hexdigest()
            if known := folder.find(recipe):
                yield Bin(seed, str(known.file))
                continue
            try:
                with collecting_warnings():
                    heap = pour_heap(items, container, seed, limits)
            except CensusError as error:
                yield Bin(seed, error=str(error))
                continue
            snapshot = bin_snapshot(f"{SCENE}_L{seed:02d}", container.item, heap.placed)
            state = folder.add(State(SCENE, seed, seed=seed), "pour", recipe, snapshot)
            height_m = heap.median_height_m
            figures = (len(heap.placed), heap.drops, height_m, height_m >= container.rim_m)
            yield Bin(seed, str(state.file), *figures, heap.at_rest)
