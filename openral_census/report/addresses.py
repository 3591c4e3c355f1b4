"""Builds the addresses within `report.html`, and the table cells that link to them."""

from collections.abc import Sequence
from urllib.parse import urlencode

from openral_census.base.state_id import StateId, layout_names, state_heading
from openral_census.report.blocks import PageLink

EVERY_STATE = "every-state"


def _address(names: dict[str, object]) -> str:
    return urlencode(names, errors="backslashreplace")


def state_address(state: StateId, **more: object) -> str:
    """Return a state's URL fragment. It names the state, so links survive adding other states."""
    return _address(state.identity | more)


def stop_address(number: int) -> str:
    return _address({"stop": number})


def filter_address(tag: str) -> str:
    """Return the address of the table of every state, filtered to those with this tag."""
    return _address({"at": EVERY_STATE, "show": tag})


def link_tag(link: str) -> str:
    return f"stops on {link}"


def cause_tag(cause: str) -> str:
    return f"cause {cause}"


def state_link(state: StateId, **more: object) -> PageLink:
    return PageLink(state.label, state_address(state, **more))


def stop_link(number: int) -> PageLink:
    return PageLink(str(number), stop_address(number))


class StateCells:
    """Gives the two columns with which a table names its states and links to them."""

    def __init__(self, states: Sequence[StateId]) -> None:
        self.names = layout_names(states)
        self.columns = ("scene", state_heading(states))

    def of(self, state: StateId) -> tuple[PageLink, str]:
        return PageLink(state.scene, state_address(state)), self.names[state.key]
