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
    episode: int | None = field(default=None, kw_only=True, repr=False)
    """For the start of an episode that the monitor watched."""

    @property
    def key(self) -> "StateId":
        """These fields alone, to compare or to look up by."""
        return StateId(
            self.scene,
            self.layout,
            self.style,
            self.seed,
            keyframe=self.keyframe,
            episode=self.episode,
        )

    @property
    def label(self) -> str:
        layout = "" if self.layout is None else f" layout {self.layout}"
        keyframe = "" if self.keyframe is None else f" keyframe {self.keyframe}"
        episode = "" if self.episode is None else f" episode {self.episode}"
        return self.scene + layout + keyframe + episode


def layout_names(states: Sequence[StateId]) -> dict[StateId, str]:
    """By key: the layout, with what else it takes where a scene has that layout twice."""
    uses = Counter((state.scene, state.layout) for state in states)

    def name(state: StateId) -> str:
        if state.episode is not None:
            return (
                "" if state.layout is None else f"{state.layout}, "
            ) + f"episode {state.episode}"
        if uses[state.scene, state.layout] == 1:
            return str(state.layout)
        details = {"style": state.style, "seed": state.seed, "keyframe": state.keyframe}
        shown = (f"{what} {value}" for what, value in details.items() if value is not None)
        return ", ".join([str(state.layout), *shown])

    return {state.key: name(state) for state in states}


def titled(state: StateId, name: str) -> str:
    """A name from `layout_names`, as it is said on its own."""
    return name if state.layout is None else f"layout {name}"
