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
    """The number of a generated reach, or of an episode that the monitor watched."""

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
    def start(self) -> "StateId":
        """The key of the start state, which its episodes share."""
        return StateId(self.scene, self.layout, self.style, self.seed, keyframe=self.keyframe)

    @property
    def label(self) -> str:
        layout = "" if self.layout is None else f" layout {self.layout}"
        keyframe = "" if self.keyframe is None else f" keyframe {self.keyframe}"
        episode = "" if self.episode is None else f" episode {self.episode}"
        return self.scene + layout + keyframe + episode


def layout_names(states: Sequence[StateId]) -> dict[StateId, str]:
    """Name each state by its layout, adding style, seed and keyframe if the layout repeats."""
    uses = Counter((start.scene, start.layout) for start in {state.start for state in states})

    def name(state: StateId) -> str:
        details = {"style": state.style, "seed": state.seed, "keyframe": state.keyframe}
        details = details if uses[state.scene, state.layout] > 1 else {}
        details["episode"] = state.episode
        shown = (f"{what} {value}" for what, value in details.items() if value is not None)
        return ", ".join([str(state.layout)] * (state.layout is not None) + [*shown])

    return {state.key: name(state) for state in states}


def titled(state: StateId, name: str) -> str:
    """Return a name from `layout_names` in the form that stands alone, such as "layout 3"."""
    return name if state.layout is None else f"layout {name}"
