"""The fields that identify a start state, and the names that people read for it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Literal

LayoutKind = Literal["layout", "row", "scene"]


@dataclass(frozen=True)
class StateId:
    """A start state's identity. States, records and other per-state classes inherit it.

    The last three fields only choose the words of its name, so they are not compared.
    """

    scene: str
    layout: int | None
    style: int | None = None
    seed: int | None = None
    keyframe: str | None = field(default=None, kw_only=True)
    """The keyframe's name or number, if the user chose one."""
    episode: int | None = field(default=None, kw_only=True, repr=False)
    """The number of a generated reach, or of an episode that the monitor watched."""
    demo: str | None = field(default=None, kw_only=True, repr=False, compare=False)
    """The HDF5 group's name, if the state is that of a recorded demonstration."""
    layout_kind: LayoutKind = field(default="layout", kw_only=True, repr=False, compare=False)
    """What `layout` counts: layouts, the rows of a states file, or nothing, in a plain scene."""
    is_reach: bool = field(default=False, kw_only=True, repr=False, compare=False)

    @property
    def key(self) -> "StateId":
        """A plain `StateId` without a subclass's fields, to compare or to look up by."""
        return StateId(**{name: getattr(self, name) for name in _FIELDS})

    @property
    def start(self) -> "StateId":
        """The key of the start state, which its episodes share."""
        return replace(self.key, episode=None, is_reach=False)

    @property
    def is_layout(self) -> bool:
        """Whether `layout` is a scene's layout, and not just the state's place in its file."""
        return self.layout is not None and self.layout_kind == "layout" and self.demo is None

    @property
    def identity(self) -> dict[str, object]:
        """The fields that tell this state from others, without those that it lacks."""
        given = ((each.name, getattr(self, each.name)) for each in fields(StateId) if each.compare)
        return {name: value for name, value in given if value is not None}

    @property
    def label(self) -> str:
        """The state's name, such as "fridge layout 21", "arm row 0" or "table reach 3"."""
        keyframe = self.keyframe and f"keyframe {self.keyframe}"
        return " ".join([self.scene, *filter(None, [_place(self), keyframe, _episode(self)])])


_FIELDS = tuple(each.name for each in fields(StateId))


def _place(state: StateId) -> str | None:
    """Return the words that say which of its scene's states this is, if the scene has several."""
    if state.demo is not None:
        return f"demonstration {state.demo}"
    if state.layout is None or state.layout_kind == "scene":
        return None
    return f"row {state.layout - 1}" if state.layout_kind == "row" else f"layout {state.layout}"


def _episode(state: StateId) -> str | None:
    if state.episode is None:
        return None
    return f"{'reach' if state.is_reach else 'episode'} {state.episode}"


def state_heading(states: Sequence[StateId]) -> str:
    """Return the heading for a column of `layout_names`."""
    return "layout" if all(state.is_layout for state in states) else "state"


def layout_names(states: Sequence[StateId]) -> dict[StateId, str]:
    """Name each state within its scene, adding style, seed and keyframe if its layout repeats.

    If all are layouts, each name starts with a bare number.
    """
    uses = Counter((start.scene, start.layout) for start in {state.start for state in states})
    are_layouts = state_heading(states) == "layout"

    def name(state: StateId) -> str:
        details = {"style": state.style, "seed": state.seed, "keyframe": state.keyframe}
        details = details if uses[state.scene, state.layout] > 1 else {}
        shown = [f"{what} {value}" for what, value in details.items() if value is not None]
        place = str(state.layout) if are_layouts else _place(state)
        return ", ".join(filter(None, [place, *shown, _episode(state)])) or "start state"

    return {state.key: name(state) for state in states}


def titled(name: str) -> str:
    """Return a name from `layout_names` in the form that stands alone, such as "layout 3"."""
    return f"layout {name}" if name[0] in "-0123456789" else name
