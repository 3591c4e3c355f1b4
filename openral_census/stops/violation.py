"""What kind of violation a real kernel's stop is."""

from openral_census.kernel.stop import KernelStop
from openral_census.records.stop_record import Blame, Violation


def violation_of(stop: KernelStop, blame: Blame | None) -> Violation:
    if not stop.is_heard:
        return "unheard"
    if stop.failure is None:
        return "external_estop"
    if not stop.is_collision:
        is_dropped = stop.failure.is_stale_input and not stop.latches
        return "stale_input" if is_dropped else "other_failure"
    if stop.is_advisory:
        return "advisory"
    if stop.is_self_collision:
        return "self_collision"
    if stop.before_first_action is None and blame != "command":
        return "collision"
    return "initial_configuration" if refuses_the_start(stop, blame) else "during_episode"


def refuses_the_start(stop: KernelStop, blame: Blame | None) -> bool:
    """Return whether the stop is the start state's, and not that of a first command."""
    is_first = bool(stop.before_first_action) and not stop.is_advisory
    return is_first and stop.is_collision and blame != "command"
