"""What tells one start state from another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class StateId:
    """States, records and whatever else is about one state inherit these fields."""

    scene: str
    layout: int | None
    style: int | None = None
    seed: int | None = None
    keyframe: str | None = field(default=None, kw_only=True)
    """By name or number, where the user chose one."""

    @property
    def key(self) -> "StateId":
        """These fields alone, to compare or to look up by."""
        return StateId(self.scene, self.layout, self.style, self.seed, keyframe=self.keyframe)

    @property
    def label(self) -> str:
        layout = "" if self.layout is None else f" layout {self.layout}"
        keyframe = "" if self.keyframe is None else f" keyframe {self.keyframe}"
        return self.scene + layout + keyframe


def layout_names(states: Sequence[StateId]) -> dict[StateId, str]:
    """By key: the layout, with what else it takes where a scene has that layout twice."""
    uses = Counter((state.scene, state.layout) for state in states)

    def name(state: StateId) -> str:
        if uses[state.scene, state.layout] == 1:
            return str(state.layout)
        details = {"style": state.style, "seed": state.seed, "keyframe": state.keyframe}
        shown = (f"{what} {value}" for what, value in details.items() if value is not None)
        return ", ".join([str(state.layout), *shown])

    return {state.key: name(state) for state in states}
