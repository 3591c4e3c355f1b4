"""A deployment's parameters, as `ros2 param dump` writes them."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel

from openral_census.base.errors import InputError
from openral_census.base.files.writing import write_atomically
from openral_census.base.files.yaml_file import read_document, validated
from openral_census.parameters import nodes
from openral_census.parameters.schema import (
    BridgeParameters,
    KernelParameters,
    SelfFilterParameters,
    ServerParameters,
)

FILE_NAME = "kernel_params.yaml"
SAVED = "kernels"
_SECTION = "ros__parameters"

Values = dict[str, Any]
_Schema = TypeVar("_Schema", bound=BaseModel)


@dataclass(frozen=True)
class Parameters:
    by_node: Mapping[str, Values]
    """Each node's parameters by their dotted names. Nodes are named without their namespace."""
    source: str

    @cached_property
    def kernel(self) -> KernelParameters:
        return self._of(nodes.KERNEL, KernelParameters)

    @cached_property
    def bridge(self) -> BridgeParameters:
        return self._of(nodes.BRIDGE, BridgeParameters)

    @cached_property
    def server(self) -> ServerParameters:
        return self._of(nodes.SERVER, ServerParameters)

    @cached_property
    def self_filter(self) -> SelfFilterParameters:
        return self._of(nodes.SELF_FILTER, SelfFilterParameters)

    @property
    def is_of_july(self) -> bool:
        """Whether the kernel is July's, told by its parameters' names, as it has no version."""
        names = self.by_node[nodes.KERNEL]
        has_boxes = any(name.startswith(("collision_box_", "attached_")) for name in names)
        return any(name.startswith("world_collision_") for name in names) and not has_boxes

    @cached_property
    def as_yaml(self) -> bytes:
        document = {f"/{node}": {_SECTION: values} for node, values in self.by_node.items()}
        return yaml.dump(document, Dumper=yaml.CSafeDumper, default_flow_style=None).encode()

    @property
    def digest(self) -> str:
        return _digest_of(self.as_yaml)

    def _of(self, node: str, schema: type[_Schema]) -> _Schema:
        # A parameter that is declared and not set is null.
        values = {k: v for k, v in self.by_node.get(node, {}).items() if v is not None}
        return validated(values, schema, f"{self.source}: {node}")


def read_parameters(path: Path) -> Parameters:
    """Read a dump, or the one that a folder holds."""
    path = path / FILE_NAME if path.is_dir() else path
    by_node: dict[str, Values] = {}
    for name, values in _sections(read_document(path), ""):
        # A kernel may run under another name.
        is_a_kernel = "collision_n_links" in values and "n_dof" in values
        if (node := nodes.KERNEL if is_a_kernel else name) in by_node:
            raise InputError(f"{path}: holds the parameters of more than one {node}")
        if node in nodes.NODES:
            by_node[node] = values
    if nodes.KERNEL not in by_node:
        raise InputError(
            f"{path}: holds no kernel's parameters; make it with: ros2 param dump /{nodes.KERNEL}"
        )
    return Parameters(by_node, str(path))


def saved_name(parameters: Parameters | None) -> str | None:
    """Return where an output folder keeps these parameters. It may hold several kernels'."""
    return f"{SAVED}/{parameters.digest}.yaml" if parameters else None


def save_parameters(folder: Path, parameters: Parameters) -> None:
    """Save the parameters under their digest, and as the folder's newest.

    The file of the newest is left alone if it is a user's.
    """
    earlier = {file.read_bytes() for file in (folder / SAVED).glob("*.yaml")}
    write_atomically(folder / str(saved_name(parameters)), parameters.as_yaml)
    if not (newest := folder / FILE_NAME).exists() or newest.read_bytes() in earlier:
        write_atomically(newest, parameters.as_yaml)


def remove_saved_parameters(folder: Path) -> None:
    for file in (folder / SAVED).glob("*.yaml"):
        if file.stem == _digest_of(content := file.read_bytes()):
            if (newest := folder / FILE_NAME).is_file() and newest.read_bytes() == content:
                newest.unlink()
            file.unlink()


def dump_beside(recording: Path) -> Path | None:
    """Return the dump that is in a bag's or a round's folder, or else beside that folder."""
    recording = recording.absolute()
    folder = recording if recording.is_dir() else recording.parent
    is_the_recordings = recording.is_dir() or (folder / "metadata.yaml").is_file()
    places = (folder, folder.parent) if is_the_recordings else (folder,)
    return next((file for place in places if (file := place / FILE_NAME).is_file()), None)


def _digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _sections(tree: object, name: str) -> Iterator[tuple[str, Values]]:
    """Yield each node's name and parameters. A namespace may be written as an outer key."""
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == _SECTION and isinstance(branch, dict):
            yield name.rpartition("/")[2], dict(_flattened(branch, ""))
        elif name.count("/") < 8:
            yield from _sections(branch, f"{name}/{key}")


def _flattened(values: dict[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and prefix.count(".") < 8:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
