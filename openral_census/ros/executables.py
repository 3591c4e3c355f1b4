"""The entry points in `lib/openral_census`. Each reports missing libraries in one line.

colcon installs no dependencies, so this module imports only the standard library.
"""

import re
import shlex
import sys
from functools import partial
from importlib import import_module, metadata
from pathlib import Path

from openral_census.ros.graph import GAVE_UP

# Does not match an extra's requirement, or one with an upper bound.
_REQUIREMENT = re.compile(r"([\w.-]+)>=([\d.]+)")


def _run(module: str) -> None:
    sys.path.sort(key=_is_of_another_environment)
    try:
        main = import_module(f"openral_census.ros.{module}").main
    except ImportError as error:
        print(_advice(error), file=sys.stderr)
        sys.exit(GAVE_UP)
    main()


def _is_of_another_environment(entry: str) -> bool:
    """Return whether a folder is another venv's libraries, which must not shadow ours.

    OpenRAL's `deploy` puts its own first on PYTHONPATH, for every node that it launches.
    """
    environment = Path(entry, "..", "..", "..").resolve()
    is_libraries = Path(entry).name == "site-packages" and (environment / "pyvenv.cfg").is_file()
    return is_libraries and environment != Path(sys.prefix).resolve()


def _advice(error: ImportError) -> str:
    if unmet := [each for each in metadata.requires("openral_census") or () if _is_unmet(each)]:
        return (
            f"{sys.executable} lacks libraries that openral_census needs. In a venv made with "
            f"--system-site-packages, run: pip install {shlex.join(unmet)}; then build with its "
            "Python: python -m colcon build"
        )
    return (
        f"{sys.executable} cannot import {error.name} ({str(error).splitlines()[0]}). Source "
        "Jazzy's setup.bash, and run: rosdep install --from-paths src --ignore-src"
    )


def _is_unmet(requirement: str) -> bool:
    if not (match := _REQUIREMENT.fullmatch(requirement)):
        return False
    try:
        return _numbers(metadata.version(match[1])) < _numbers(match[2])
    except metadata.PackageNotFoundError:
        return True


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


sim_bridge = partial(_run, "nodes.sim_bridge")
mapper = partial(_run, "nodes.mapper")
kernel_mirror = partial(_run, "nodes.kernel_mirror")
stop_record = partial(_run, "nodes.stop_record")
monitor = partial(_run, "nodes.monitor")
plan_launch = partial(_run, "plan_launch")
