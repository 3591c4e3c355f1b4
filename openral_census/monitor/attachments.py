"""What the robot carries, according to the latest attachment message."""

import math
from dataclasses import replace
from typing import Any

from openral_census.base.errors import InputError
from openral_census.kernel.tracker import Tracker
from openral_census.monitor.clock import Heard, KernelClock
from openral_census.monitor.history import History
from openral_census.openral.messages.attachment import decode_attachments
from openral_census.openral.messages.fields import seconds
from openral_census.robot.payload import Payload, PlaceRegion

# A map and joints that arrive later than this after an attachment are not those the kernel had.
_SAME_MOMENT_S = 1.0


class AttachmentFeed:
    """Tracks attachments. The topic is latched, so its last message holds through any reset."""

    def __init__(self, tracker: Tracker, base_frame: str, clock: KernelClock) -> None:
        self._tracker = tracker
        self._base_frame = base_frame
        self._clock = clock
        self.problem: str | None = None
        """Why the kernel's payloads are not known, or None if they are."""
        self.history = History[tuple[Payload, ...]](clock, math.inf)
        self._declared: tuple[Payload, ...] = ()
        self._sent: tuple[float, Heard] | None = None
        """The last message's stamp and arrival, if it could be used."""
        self._current: tuple[Payload, ...] = ()
        self._attached_s: dict[str, float] = {}
        """When each object was seen to be attached; minus infinity if it was already held."""
        self._is_followed: dict[str, bool] = {}
        """Whether each object's every move since attachment was seen, as its exemptions need."""

    def receive(self, message: Any, now_s: float) -> None:
        attached_s = now_s if self._sent else -math.inf
        stamp_s = seconds(message.header.stamp)
        try:
            self._declared = decode_attachments(message, self._base_frame)
            self._tracker.declare(self._declared)
            self._sent = (stamp_s, self._clock.hear(stamp_s, now_s))
            self.problem = None
        except InputError as error:
            self._declared = ()
            self._sent = None
            self.problem = f"the kernel drops every action, as {error}"
        names = [each.name for each in self._declared]
        self._attached_s = {name: self._attached_s.get(name, attached_s) for name in names}
        self._is_followed = {n: known for n, known in self._is_followed.items() if n in names}

    def declared(self, now_s: float) -> tuple[Payload, ...]:
        """Return the declared payloads, without any place declaration that has timed out."""
        return tuple(
            replace(each, place=None)
            if each.place and self._has_timed_out(each.place, now_s)
            else each
            for each in self._declared
        )

    def follow(self, payloads: tuple[Payload, ...], now_s: float) -> None:
        """Note the payloads of the tracker's newest situation."""
        if self._tracker.has_followed:
            for name, attached_s in self._attached_s.items():
                self._is_followed.setdefault(name, now_s - attached_s <= _SAME_MOMENT_S)
        else:
            self._is_followed = dict.fromkeys(self._is_followed, False)
        if payloads != self._current:
            self._current = payloads
            self.history.add(Heard(now_s), payloads)

    @property
    def doubt(self) -> str | None:
        """Why the payloads last followed may differ from what the kernel checks, or None."""
        guessed = (
            f"{each.name} was not followed since its attachment, so its exemptions may have ended"
            for each in self._current
            if (each.residue or each.support or each.place) and not self._is_followed.get(each.name)
        )
        return self.problem or next(guessed, None)

    def _has_timed_out(self, place: PlaceRegion, now_s: float) -> bool:
        assert self._sent is not None
        sent_s, heard = self._sent
        declared_s = place.stamp_ns / 1e9
        by_arrival_s = sent_s - declared_s + self._clock.age_s(heard, now_s)
        return 0 < place.timeout_s < (self._clock.lag_s(declared_s, now_s) or by_arrival_s)
