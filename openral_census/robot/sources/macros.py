"""Expanding a xacro file, with or without a ROS installation."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

from openral_census.base.errors import InputError
from openral_census.robot.sources.mesh_files import folders_for

_BY_HAND = "xacro FILE > robot.urdf"


def expand_macros(
    text: str, file: Path, packages: Mapping[str, Path], arguments: Mapping[str, str]
) -> str:
    """Expand the macros in `text`, the content of `file`, and return the URDF."""
    if not find_spec("xacro"):
        raise InputError(
            f"{file}: holds macros; pip install xacro, or expand them first: {_BY_HAND}"
        )
    import xacro
    from xacro import substitution_args

    def find(package: str) -> str:
        folders = [packages[package]] if package in packages else folders_for(package, file)
        if (folder := next(filter(Path.is_dir, folders), None)) is None:
            raise InputError(f"no package {package}; name its folder with --package {package}=DIR")
        return os.path.abspath(folder)

    try:
        # xacro has no hook for $(find), and knows only the packages of a sourced ROS.
        with mock.patch.object(substitution_args, "_eval_find", find):
            xacro.init_stacks(os.path.abspath(file))
            xacro.process_doc(document := xacro.parse(text), mappings=dict(arguments))
    except Exception as error:  # xacro evaluates Python, which can raise anything.
        raise InputError(
            f"{file}: {_explain(error)}; you may also expand them first: {_BY_HAND}"
        ) from error
    return str(document.toprettyxml())


def _explain(error: Exception) -> str:
    from xacro.substitution_args import ArgException

    cause = error
    while isinstance(inner := getattr(cause, "exc", None), Exception):
        cause = inner
    if isinstance(cause, ArgException):
        return f"its macros need a value for {cause}; give init --arg {cause}=VALUE"
    return f"its macros fail: {cause if isinstance(cause, InputError) else error}"
