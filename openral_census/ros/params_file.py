"""ROS parameter files: reading a user's, and writing the one that our nodes are started with."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.files.yaml_file import read_document
from openral_census.ros.graph import NODE_NAMES
from openral_census.ros.parameters import DESCRIPTIONS, Value

_PARAMETERS = "ros__parameters"
_WILDCARDS = {"*": "/[^/]+", "**": "(/[^/]+)*"}


def read_params_file(path: Path, namespace: str) -> dict[str, object]:
    """Return what the file sets for our nodes in `namespace`. A named section beats a wildcard.

    The nodes must agree on the robot, the folder and the rest, so one node's value applies to all.
    """
    for_any: dict[str, object] = {}
    for_named: dict[str, object] = {}
    for pattern, values in _sections(path, read_document(path), ""):
        if not any(_matches(pattern, namespace, node) for node in NODE_NAMES):
            continue
        if pattern.endswith("*"):
            # Such a section may hold other packages' parameters too.
            for_any |= {name: value for name, value in values.items() if name in DESCRIPTIONS}
            continue
        for name, value in values.items():
            if name not in DESCRIPTIONS:
                problem = unknown_name("parameter", str(name), DESCRIPTIONS)
                raise InputError(f"{path}: {pattern}: {problem}")
            if for_named.setdefault(name, value) != value:
                raise InputError(f"{path}: {name} differs between nodes, which must agree on it")
    return for_any | for_named


def _sections(path: Path, tree: object, pattern: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each node pattern with its parameters. Namespaces may be written as nested keys."""
    if not isinstance(tree, dict):
        where = f"{path}: {pattern}" if pattern else path
        raise InputError(f"{where}: expected a node's name, then {_PARAMETERS}")
    for key, branch in tree.items():
        if key == _PARAMETERS and pattern and isinstance(branch, dict):
            yield pattern, branch
        else:
            yield from _sections(path, branch, f"{pattern}/{key}" if pattern else str(key))


def _matches(pattern: str, namespace: str, node: str) -> bool:
    """Return whether a pattern matches a node as in ROS, or is its bare name (`nodes.yaml`)."""
    parts = [_WILDCARDS.get(part, f"/{re.escape(part)}") for part in pattern.split("/") if part]
    return pattern == node or bool(re.fullmatch("".join(parts), f"{namespace.rstrip('/')}/{node}"))


def write_params_file(path: Path, parameters: Mapping[str, Value]) -> None:
    """Write the parameters with every string quoted, so that ROS takes a path as it is."""
    document = {"/**": {_PARAMETERS: dict(parameters)}}
    path.write_text(yaml.dump(document, Dumper=_QuotingDumper), encoding="utf-8")


class _QuotingDumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')


_QuotingDumper.add_representer(str, _QuotingDumper.represent_str)
