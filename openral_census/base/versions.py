"""The versions that a result depends on."""

import platform
from functools import cache
from importlib import metadata

from openral_census import __version__

# The packages whose version can move a figure by more than rounding.
DECISIVE_VERSIONS = ("openral_census", "mujoco", "octomap-python")
_LIBRARIES = ("octomap-python", "mujoco", "numpy", "numba", "scipy")


@cache
def installed_versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"openral_census": __version__, "python": platform.python_version(), **libraries}
