"""The fields that identify a start state."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class StateId:
    """A start state's identity. States, records and other per-state classes inherit it."""

    scene: str
    layout: int | None
    style: int | None = None
    seed: int | None = None
    keyframe: str | None = field(default=None, kw_only=True)
    """The keyframe's name or number, if the user chose one."""
    episode: int | None = field(default=None, kw_only=True, repr=False)
    """The episode's number, if this is the start of an episode that the monitor watched."""

    @property
    def key(self) -> "StateId":
        """A plain `StateId` with only the identifying fields, to compare or to look up by."""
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
    """Name each state by its layout, adding style, seed and keyframe if the layout repeats."""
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
    """Return a name from `layout_names` in the form that stands alone, such as "layout 3"."""
    return name if state.layout is None else f"layout {name}"
