"""The libraries that only `fit` needs."""

from importlib.util import find_spec

from openral_census.base.errors import CensusError


def require_extra(needed_by: str) -> None:
    """Call this before importing any other module of this folder."""
    if not all(find_spec(name) for name in ("trimesh", "yourdfpy")):
        raise CensusError(
            f'{needed_by} needs the "fit" extra: pip install ".[fit]" in the source folder, '
            "or pip install trimesh yourdfpy"
        )
