"""Whether the robot had acted before a stop, by the lines that a scene's HAL prints.

It prints its first action, every fiftieth, and each reset of the scene. It never prints a twist of
the base, nor any action of a BEHAVIOR scene.
"""

from openral_census.openral.logs.launch import LoggedStop
from openral_census.openral.logs.lines import LogEntry

_BUILT = "sim mode: building HAL"
_ACTED = "[sim_attached.send_action] tick="
_RESET = "] episode terminated ("
_HEARD = "openral_hal.estop_received"
_NAVIGATES = "enable_nav2:=true"
_TRIMMED = "[... elided"
ACTING_MARKERS = (_BUILT, _ACTED, _RESET, _HEARD, _NAVIGATES, _TRIMMED)

_BODY_TWIST = 7
_NO_TWIST = (
    "the HAL logged no action before this stop; "
    "it logs no twist of the base, so the base is taken not to have driven"
)
_TWIST = "the HAL logs no twist of the base, so an action may have passed since the reset"
_AFTER_A_RESET = "the HAL logs one action in 50, so one may have passed since the scene's reset"


class FirstActionTracker:
    def __init__(self) -> None:
        self._has_acted = False
        self._has_ever_acted = False
        self._would_print = False
        self._may_hide_actions = False
        self._heard_a_stop = False
        self._after_silence: list[LoggedStop] = []
        self._latched: LoggedStop | None = None

    def read(self, entry: LogEntry) -> None:
        text = entry.text
        if text.startswith(_ACTED):
            self._has_acted = self._has_ever_acted = True
            # A latched kernel passes nothing, so this action came first and was printed late.
            self._after_silence = [s for s in self._after_silence if s is not self._latched]
        elif text.startswith(_RESET) and "[sim_attached." in entry.prefix:
            self._has_acted = False
        elif text.startswith(_BUILT):
            scene = text.partition(" scene=")[2].lower()
            self._would_print = bool(scene) and "behavior" not in scene
        elif text.startswith(_HEARD):
            self._heard_a_stop = True
        elif text.startswith((_NAVIGATES, _TRIMMED)):
            self._may_hide_actions = True

    def note_stop(self, stop: LoggedStop) -> None:
        self._latched = stop
        self._may_hide_actions |= stop.mode == _BODY_TWIST
        if self._has_acted:
            stop.before_first_action = False
        elif stop.mode == _BODY_TWIST:
            stop.start_caveat = _TWIST
        elif self._has_ever_acted:
            stop.start_caveat = _AFTER_A_RESET
        elif self._would_print and not self._may_hide_actions and _is_of_july(stop):
            self._after_silence.append(stop)

    def note_unlatched(self) -> None:
        self._latched = None

    def finish(self, stops: list[LoggedStop]) -> None:
        """Settle each stop. What the HAL's report of it shows outranks the printed lines."""
        # Silence counts only if the log holds the HAL's lines all the way to a stop.
        for stop in self._after_silence if self._heard_a_stop else ():
            if stop.hal is None:
                stop.before_first_action, stop.start_caveat = True, _NO_TWIST
        for stop in stops:
            if (reported := _as_reported(stop)) is not None:
                stop.before_first_action, stop.start_caveat = reported, None


def _is_of_july(stop: LoggedStop) -> bool:
    """Return whether the kernel's line is whole and of July's form.

    Later HALs take actions in groups that they do not print, and report a start state themselves.
    """
    return "rskill_id" in stop.evidence and "sweep_min_distance_m" not in stop.evidence


def _as_reported(stop: LoggedStop) -> bool | None:
    """Return whether the HAL's report shows a stop before the first action, or None.

    Step -1 proves nothing, and nor does a missing report, since logs are often excerpts.
    """
    if stop.hal and stop.hal.on_the_start:
        return True
    if stop.is_of_a_held_object or (stop.truth and stop.truth.shows_earlier_actions):
        return False
    return None
