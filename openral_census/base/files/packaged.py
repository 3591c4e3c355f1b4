"""The `config/` folder, in a checkout or wherever the package was installed."""

from functools import cache
from pathlib import Path

from openral_census.base.errors import CensusError


@cache
def config_folder() -> Path:
    """Find `config/`. pip and colcon both put it under `share/` above the modules."""
    above_package = Path(__file__).resolve().parents[3:]
    if (above_package[0] / "resource" / "openral_census").is_file():
        return above_package[0] / "config"
    for prefix in above_package:
        if (folder := prefix / "share" / "openral_census" / "config").is_dir():
            return folder
    raise CensusError(f"no share/openral_census/config above {above_package[0]}; reinstall")
