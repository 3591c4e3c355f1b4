"""What the fork server in `forks.py` imports: the library, warmed by a state and its report."""

import gc
import tempfile
from importlib import import_module
from pathlib import Path

from openral_census.audit.settings import CHECKS
from openral_census.base.workers import reuse_freed_memory
from openral_census.cli import main  # noqa: F401
from openral_census.records.run_folder import load_run
from openral_census.report.document import write_report
from openral_census.ros import supervisor  # noqa: F401
from openral_census.scenes.sources.kitchens.kitchen import KITCHENS, kitchen_mjcf, kitchen_states
from support.august import check_scene
from support.rig import BACKDROP, wall
from support.rig_runs import run_rigs

reuse_freed_memory()
# The commands import these only when they need them.
for module in ("repair.fix", *(f"audit.checks.{name}" for name in CHECKS)):
    import_module(f"openral_census.{module}")
for name in KITCHENS:
    for state in kitchen_states(name):
        kitchen_mjcf(name, state.layout)
check_scene("demo_fridge", layout=1)
with tempfile.TemporaryDirectory() as scratch:
    write_report(load_run(run_rigs(Path(scratch), BACKDROP + wall(0.01))))
gc.freeze()
