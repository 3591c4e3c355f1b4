"""Adds a fingerprint to fixes that were stored without a whole one."""

from dataclasses import replace

from openral_census.base.errors import InputError
from openral_census.records.run_folder import Run
from openral_census.records.run_record import RunRecord
from openral_census.repair.snippet import FINGERPRINT_SUMS, stored_fingerprint
from openral_census.scenes.sources.snapshot import ContentHasher
from openral_census.sim.world import load_world


def with_fingerprint(run: Run, record: RunRecord) -> RunRecord:
    """Add a missing fingerprint to the record's fix, if its state still exists unchanged."""
    fix = record.fix
    if fix is None or fix.chosen is None or len(fix.fingerprint or ()) == FINGERPRINT_SUMS:
        return record
    stored = next((each for each in run.inputs.states if each.key == record.key), None)
    if (state := stored.restore(ContentHasher()) if stored else None) is None:
        return record
    try:
        world = load_world(state)
    except InputError:
        return record
    return replace(record, fix=replace(fix, fingerprint=stored_fingerprint(world)))
