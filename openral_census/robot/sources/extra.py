"""The libraries that only `fit` and URDF files need."""

from importlib.util import find_spec

from openral_census.base.errors import CensusError


def require_extra(needed_by: str) -> None:
    """Raise unless the "fit" extra is installed.

    Call this before importing `urdf`, `mesh_files` or any module of `fitting`.
    """
    if not all(find_spec(name) for name in ("lxml", "trimesh")):
        raise CensusError(
            f'{needed_by} needs the "fit" extra: pip install ".[fit]" in the source folder, '
            "or pip install lxml trimesh"
        )
