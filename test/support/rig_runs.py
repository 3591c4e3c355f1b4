"""A run of several rig scenes, measured in this process."""

import csv

from openral_census.census.trials import plan_trials
from openral_census.report.document import write_report
from openral_census.runs.extras import Extras
from openral_census.runs.job import work_on
from openral_census.runs.plan import make_plan
from openral_census.runs.store import open_store
from openral_census.scenes.sources.catalogue import Selection
from support.august import load_setup
from support.rig import manifest, mjcf, write_yaml


def run_rigs(folder, *worlds, name="rig", profile=None, trials=None, vary=None, **options):
    """Layout n is the nth world, from 1. Returns the run's folder."""
    folder.mkdir(exist_ok=True)
    with (folder / "index.csv").open("w", newline="") as file:
        rows = [(name, n, f"{n}.xml") for n in range(1, len(worlds) + 1)]
        csv.writer(file).writerows([("scene", "layout", "file"), *rows])
    for number, world in enumerate(worlds, 1):
        (folder / f"{number}.xml").write_text(mjcf(world, **options))
    setup = load_setup(write_yaml(folder / "rig.yaml", manifest()), profile)
    plan = make_plan(Selection([folder]), setup, Extras(plan_trials(trials, vary, None)))
    with open_store(folder / "out", plan) as store:
        for state in store.pending:
            store.add(state, work_on(state, setup, plan.extras))
        write_report(store.finish())
    return folder / "out"
