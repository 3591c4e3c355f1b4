"""What tests need from outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def require(present, what):
    """Skip without it, except in CI, where a skip would hide that nothing was checked."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def shared_folder():
    folder = Path(os.environ.get("CENSUS_TEST_DATA") or ROOT.parent / "shared").resolve()
    require((folder / "robocasa").is_dir(), "the real states: set CENSUS_TEST_DATA")
    return folder
