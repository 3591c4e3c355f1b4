"""What the robot carries and has declared, according to the latest message."""

import math
from dataclasses import dataclass
from typing import Any

from openral_census.base.errors import InputError
from openral_census.kernel.exemptions import Exemption
from openral_census.kernel.rules import Rules
from openral_census.kernel.situation import Situation
from openral_census.kernel.tracker import Tracker
from openral_census.monitor.clock import ArrivalTime, KernelClock
from openral_census.monitor.history import SETTLE_S, History
from openral_census.monitor.settings import ATTACHMENTS, WORLD_STATE
from openral_census.openral.messages.attachment import carries_attachments, decode_attachments
from openral_census.robot.payload import Payload

# A map and joints that arrive later than this after an attachment are not those the kernel had.
_SAME_MOMENT_S = 1.0
_DROPS = "the kernel drops every action, as"


@dataclass(frozen=True)
class _MessageTimes:
    stamp_s: float
    heard: ArrivalTime


class AttachmentFeed:
    """Follows the payloads on the topic that the kernel reads.

    While that is silent, it follows the topic that is relayed there. That one is latched, so its
    last message holds through any reset.
    """

    def __init__(self, tracker: Tracker, rules: Rules, clock: KernelClock) -> None:
        self._tracker, self._rules, self._clock = tracker, rules, clock
        self._is_required = "payloads" in rules.required_inputs
        self.topic = WORLD_STATE if self._is_required else ATTACHMENTS
        self.problem: str | None = None
        """Why the kernel's payloads are not known, or None if they are."""
        self.payloads = History[tuple[Payload, ...]](clock, math.inf)
        self.exemptions = History[tuple[Exemption, ...]](clock, math.inf)
        self._is_relayed = False
        self._sent: _MessageTimes | None = None
        self._current: tuple[tuple[Payload, ...], tuple[Exemption, ...]] = ((), ())
        self._attached_s: dict[str, float] = {}
        """When each object was seen to be attached; minus infinity if it was already held."""
        self._is_followed: dict[str, bool] = {}
        """Whether each object's every move since attachment was seen, as its exemptions need."""

    @property
    def may_exempt(self) -> bool:
        """Whether these messages can exempt a link. If so, no trip is certain without them."""
        return bool(self._rules.grasp_links or self._rules.workspace)

    @property
    def is_needed(self) -> bool:
        return self._rules.checks_payloads or self.may_exempt

    def receive(self, topic: str, message: Any, grid_frame: str, now_s: float) -> None:
        is_relayed = topic == WORLD_STATE
        if not self.is_needed or (
            not carries_attachments(message) if is_relayed else self._is_relayed
        ):
            return
        self.topic, self._is_relayed = topic, is_relayed
        attached_s = now_s if self._sent else -math.inf
        try:
            payloads, grasp, stamp_s = decode_attachments(message, grid_frame)
            self._tracker.declare(payloads, grasp)
            self._sent = _MessageTimes(stamp_s, self._clock.hear(stamp_s, now_s))
            self.problem = None
        except InputError as error:
            self._tracker.declare(())
            self._sent = None
            self.problem = f"{_DROPS} {error}"
        names = [each.name for each in self._tracker.declared]
        self._attached_s = {name: self._attached_s.get(name, attached_s) for name in names}
        self._is_followed = {n: known for n, known in self._is_followed.items() if n in names}

    def time_s(self, now_s: float) -> float | None:
        """Return the kernel's time on the clock of the declarations, if any depends on it."""
        if not (self._sent and self._tracker.depends_on_time):
            return None
        return self._sent.stamp_s + max(self._age_s(self._sent, now_s), 0.0)

    def follow(self, situation: Situation, now_s: float) -> None:
        """Note the payloads and exemptions of the tracker's newest situation."""
        if self._tracker.has_followed:
            for name, attached_s in self._attached_s.items():
                self._is_followed.setdefault(name, now_s - attached_s <= _SAME_MOMENT_S)
        else:
            self._is_followed = dict.fromkeys(self._is_followed, False)
        if situation.payloads != self._current[0]:
            self.payloads.add(ArrivalTime(now_s), situation.payloads)
        if situation.exemptions != self._current[1]:
            self.exemptions.add(ArrivalTime(now_s), situation.exemptions)
        self._current = situation.payloads, situation.exemptions

    def why_dropped(self, now_s: float) -> str | None:
        """Return why the kernel may have no usable set of payloads, or None."""
        if not self._rules.checks_payloads:
            return None
        # Without the kernel's parameters, only objects on its own topic show that it needs them.
        if self.problem or not (self._is_required or (self._is_relayed and self._tracker.declared)):
            return self.problem
        if self._sent is None:
            return "nothing has arrived, and the kernel drops every action without it"
        deadline_s, age_s = self._rules.payload_deadline_s, self._age_s(self._sent, now_s)
        if not self._sent.stamp_s:
            return f"{_DROPS} the attachments have no stamp"
        if age_s < -SETTLE_S:
            return f"{_DROPS} the attachments' stamp is in the future"
        return (
            f"{_DROPS} the attachments are over {deadline_s:g} s old"
            if age_s > deadline_s
            else None
        )

    @property
    def guess(self) -> str | None:
        """Why the payloads last followed may differ from what the kernel checks, or None."""
        guessed = (
            f"{each.name} was not followed since its attachment, so its exemptions may have ended"
            for each in self._current[0]
            if (each.residue or each.support or each.place) and not self._is_followed.get(each.name)
        )
        return next(guessed, None)

    def _age_s(self, sent: _MessageTimes, now_s: float) -> float:
        return self._clock.kernels_lag_s(sent.stamp_s, now_s) or self._clock.age_s(
            sent.heard, now_s
        )
