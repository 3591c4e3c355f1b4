"""Validation of the options of `fix`, before anything is loaded."""

from openral_census.base.errors import InputError, unknown_name
from openral_census.census.setup import Setup
from openral_census.records.repair import MOVES, FixOptions

_MAX_CLEARANCE_M = 0.3


def wanted_clearance_m(options: FixOptions, setup: Setup) -> float:
    """Return the clearance to seek, half a cell by default. Raise InputError for bad options."""
    if options.move is not None and options.move not in MOVES:
        raise InputError(unknown_name("move", options.move, MOVES))
    if options.clearance_m is None:
        return setup.profile.map.resolution_m / 2
    if not 0 <= options.clearance_m <= _MAX_CLEARANCE_M:
        raise InputError(
            f"clearance {options.clearance_m:g}: expected metres, from 0 to {_MAX_CLEARANCE_M:g}"
        )
    return options.clearance_m
