"""Which of the scene's joints each entry of a dataset's vectors stands for."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from openral_census.audit.dataset.comparison import AspectComparison, mismatch
from openral_census.audit.dataset.lerobot import Channel
from openral_census.audit.settings import DatasetSettings
from openral_census.audit.subject import Subject
from openral_census.records.audit import Finding
from openral_census.scenes.loading import look_up

_DECORATION = re.compile(r"^main_|\.pos$")


@dataclass(frozen=True)
class Control:
    """An actuator, and the first joint that it moves."""

    actuator: str
    joint: int
    joint_name: str
    number: int
    """The actuator's index."""


def controls_of(subject: Subject) -> list[Control]:
    """Return the actuators that move a joint, in the order of `ctrl`, as an action is applied."""
    controls = []
    for actuator, moved in enumerate(subject.actuation.moves):
        for joint in subject.model.dof_jntid[np.flatnonzero(moved)[:1]].tolist():
            controls.append(
                Control(subject.actuator_name(actuator), joint, subject.joint_name(joint), actuator)
            )
    return controls


def pair_by_name(
    channel: Channel, controls: list[Control], settings: DatasetSettings
) -> dict[int, Control]:
    """Return the control that each entry names, by the entry's index.

    LeRobot's `main_` and `.pos` are not part of a name.
    """
    places = {n: place for place, c in enumerate(controls) for n in (c.actuator, c.joint_name)}
    for own in settings.joints.values():
        look_up("actuated joint", own, places)
    pairs = {}
    for entry, name in enumerate(channel.names or ()):
        plain = _DECORATION.sub("", name)
        known = (settings.joints.get(name), settings.joints.get(plain), name, plain)
        if match := next((each for each in known if each in places), None):
            pairs[entry] = controls[places[match]]
    return pairs


def compare_joints(
    what: str, channel: Channel | None, controls: list[Control], settings: DatasetSettings
) -> Iterator[AspectComparison]:
    if channel is None:
        yield AspectComparison(f"{what} joints", None, None, untold=f"the dataset has no {what}")
        return
    finding = None
    if channel.size != len(controls):
        message = f"the scene has another number of actuators than the {what} has entries"
        advice = "convert between them in your adapter, or use the robot that was recorded"
        finding = Finding("joint_count", message, len(controls), channel.size, "", (), advice)
    yield AspectComparison(f"{what} joints", str(channel.size), str(len(controls)), finding)
    ours = ", ".join(control.joint_name for control in controls)
    if channel.names is None:
        untold = "the dataset does not name its joints"
        yield AspectComparison(f"{what} names and order", None, ours, untold=untold)
        return
    pairs, finding = pair_by_name(channel, controls, settings), None
    if unknown := tuple(name for entry, name in enumerate(channel.names) if entry not in pairs):
        message = f"the scene has no actuated joint for {', '.join(unknown)}"
        finding = mismatch("joint_name", message, unknown, "pair them in dataset.joints")
    elif repeated := tuple(c.joint_name for c, n in Counter(pairs.values()).items() if n > 1):
        message = f"several entries of the {what} stand for {', '.join(repeated)}"
        advice = "give each entry its own joint, in the dataset's names or in dataset.joints"
        finding = mismatch("joint_name", message, repeated, advice)
    yield AspectComparison(f"{what} names", ", ".join(channel.names), ours, finding)
    order = sorted(pairs.values(), key=controls.index)
    if moved := tuple(a.joint_name for a, b in zip(pairs.values(), order, strict=True) if a != b):
        message = f"the scene's actuators have {', '.join(moved)} in another order"
        finding = mismatch("joint_order", message, moved, "reorder them, or the policy's vectors")
        yield AspectComparison(f"{what} order", None, None, finding)
    else:
        yield AspectComparison(
            f"{what} order", None, None, untold="names differ" if unknown else None
        )
