"""What the fork server in `forks.py` imports: the library, with its compiled loops."""

import gc

from openral_census import check_scene
from openral_census.cli import main  # noqa: F401

check_scene("demo_fridge", layout=1)
gc.freeze()
