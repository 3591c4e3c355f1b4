"""A real kernel's stop, which is the same whether it came over DDS, from a bag or from a log."""

import json
import re
from dataclasses import dataclass
from typing import Any

from openral_census.kernel.actions import MEASURED
from openral_census.kernel.checks import CHECKS
from openral_census.kernel.checks.check import Check
from openral_census.kernel.checks.world import CELL
from openral_census.robot.payload import PREFIX

ABORT = 3
# Controller failures that are about the action itself, and not about missing input.
_BAD_ACTION = re.compile(
    "nan_in_action|dim_mismatch|ndof_mismatch|envelope_unconfigured|invalid_scale|gripper_unresolved"
)
_NUMBER = re.compile(r"(?<![\w.])-?\d[\d.e+-]*")
# Watchdogs and people report on the same topic, with other kinds.
_KINDS_OF_THE_KERNEL = ("collision", "force", "workspace", "perception", "controller")


@dataclass(frozen=True)
class KernelFailure:
    kind: str
    severity: int
    evidence: dict[str, Any]
    """The evidence as the kernel sent it, or `{"unparsed": text}` if it was not a JSON object."""

    @property
    def is_self_collision(self) -> bool:
        return self.kind == "collision" and self.evidence.get("collision_kind") == "self"

    @property
    def is_stale_input(self) -> bool:
        """Whether an input was missing or stale. The kernel drops the action without latching."""
        about_the_action = _BAD_ACTION.search(json.dumps(self.evidence))
        return self.kind in ("perception", "controller") and not about_the_action

    @property
    def is_the_kernels(self) -> bool:
        return self.kind in _KINDS_OF_THE_KERNEL

    @property
    def surely_latches(self) -> bool:
        """Whether the failure always latches. A payload's collision may be only advisory."""
        is_held = str(self.evidence.get("link_a")).startswith(PREFIX)
        return self.is_the_kernels and not (self.is_stale_input or is_held)

    @property
    def may_latch(self) -> bool:
        """Whether only an E-stop or the kernel's status can tell if the failure latched."""
        return not (self.surely_latches or self.is_stale_input)

    @property
    def reason(self) -> str:
        """A key shared by failures that differ only in a number, such as an input's age."""
        text = json.dumps([self.kind, self.evidence])
        return text if self.kind == "collision" else _NUMBER.sub("", text)


def figure_of(evidence: dict[str, Any]) -> float | None:
    figure = evidence.get("min_distance_m")
    return float(figure) if isinstance(figure, int | float) and abs(figure) < 1e9 else None


@dataclass(kw_only=True)
class KernelStop:
    """A stop by a real kernel. Its parts arrive separately, so a reader fills it in."""

    failure: KernelFailure | None = None
    """The kernel's failure, or None for an E-stop that no failure explains."""
    latches: bool | None = True
    """Whether it latched the kernel, or None if nothing has shown that yet."""
    before_first_action: bool | None = None
    is_heard: bool = True
    """False if only the latch shows that there was a stop."""
    pose_is_known: bool = True
    """Whether the joints that it is assessed at are those of the step that was refused."""

    @property
    def evidence(self) -> dict[str, Any]:
        return self.failure.evidence if self.failure else {}

    @property
    def is_collision(self) -> bool:
        return self.failure is not None and self.failure.kind == "collision"

    @property
    def is_self_collision(self) -> bool:
        return self.failure is not None and self.failure.is_self_collision

    @property
    def is_advisory(self) -> bool:
        return self.is_collision and self.latches is False

    @property
    def parties(self) -> tuple[str, str] | None:
        """The two things that the kernel names as colliding, with any held object first."""
        first, second = self.evidence.get("link_a"), self.evidence.get("link_b_or_object")
        if not (self.is_collision and isinstance(first, str) and isinstance(second, str)):
            return None
        return (second, first) if second.startswith(PREFIX) else (first, second)

    @property
    def is_of_a_held_object(self) -> bool:
        return self.parties is not None and self.parties[0].startswith(PREFIX)

    @property
    def check(self) -> Check | None:
        """The check that tripped, or None if it is none that is mirrored."""
        if (parties := self.parties) is None:
            return None
        return next((c for c in CHECKS.values() if c.names(*parties, self.is_self_collision)), None)

    @property
    def cell(self) -> int | None:
        """The index of the live map's cell that the kernel names, if it names one."""
        named = self.parties and not self.is_self_collision and CELL.fullmatch(self.parties[1])
        return int(named[1]) if named else None

    @property
    def figure_m(self) -> float | None:
        return figure_of(self.evidence)

    @property
    def step(self) -> int | None:
        step = self.evidence.get("horizon_step")
        return step if isinstance(step, int) and MEASURED <= step < 2**16 else None

    @property
    def mode(self) -> int | None:
        """The action's control mode, which only a log's line gives."""
        mode = self.evidence.get("mode")
        return mode if isinstance(mode, int) else None
