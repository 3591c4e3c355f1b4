"""Finding and importing RoboCasa, which is not a dependency."""

import os
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import Any

import mujoco
import numpy

from openral_census.base.errors import InputError, describe

_WAY_OUT = (
    "install RoboCasa, robosuite's master branch and the kitchen assets as "
    "https://github.com/robocasa/robocasa says, or name snapshots (an index.csv or its folder), "
    "which work without it"
)
# RoboCasa 1.0.1 asserts these on import. OpenRAL edits them out to run it on MuJoCo 3.8.0,
# and the MuJoCo version moves the reset state, so the same must work here.
_ASSERTED_MUJOCO, _ASSERTED_NUMPY = "3.3.1", "2.2.5"


@cache
def installed_versions() -> dict[str, str | None]:
    """Return the versions of the packages that decide a reset state, without importing them."""
    versions: dict[str, str | None] = {"mujoco": mujoco.__version__, "numpy": numpy.__version__}
    for package in ("robocasa", "robosuite"):
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            versions[package] = None
    return versions


def import_robosuite_with_kitchens() -> Any:
    """Import and return robosuite, with RoboCasa's tasks registered in it."""
    from unittest.mock import patch  # It imports asyncio, which would slow every command.

    for package in ("robocasa", "robosuite"):
        if find_spec(package) is None:
            raise InputError(f"a scene YAML needs {package}, which is not installed; {_WAY_OUT}")
    try:
        # robosuite sets MUJOCO_GL=egl, with which our workers could not import MuJoCo without EGL.
        with patch.dict(os.environ):
            robosuite = import_module("robosuite")
            with (
                patch.object(mujoco, "__version__", _ASSERTED_MUJOCO),
                patch.object(numpy, "__version__", _ASSERTED_NUMPY),
            ):
                import_module("robocasa")
    except Exception as error:
        raise InputError(f"RoboCasa cannot be imported ({describe(error)}); {_WAY_OUT}") from error
    return robosuite


def explain(error: Exception) -> str:
    """Describe a failure inside RoboCasa, with advice if the installation is the likely cause."""
    text = describe(error)
    if "load_model_on_init" in text:
        return f"{text}; RoboCasa needs robosuite's master branch, not its release"
    if isinstance(error, FileNotFoundError) or "Error opening file" in text:
        return f"{text}; get the assets with python -m robocasa.scripts.download_kitchen_assets"
    return text
