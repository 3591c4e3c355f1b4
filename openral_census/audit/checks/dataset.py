"""`dataset`: whether the scene gives a policy what it was trained on."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from openral_census.audit.dataset.comparison import AspectComparison
from openral_census.audit.dataset.lerobot import Channel, Dataset
from openral_census.audit.dataset.pairing import Control, compare_joints, controls_of, pair_by_name
from openral_census.audit.dataset.ranges import (
    GRIPPER_UNTOLD,
    RecordedJoint,
    compare_actions,
    compare_positions,
)
from openral_census.audit.dataset.sensing import compare_cameras, compare_rates
from openral_census.audit.dataset.units import (
    compare_units,
    possible_action_units,
    possible_gripper_units,
    possible_units,
)
from openral_census.audit.drive import unit_of
from openral_census.audit.grouping import by_cause
from openral_census.audit.hands import find_hands
from openral_census.audit.result import judged
from openral_census.audit.servos import joint_servos, usable_ranges
from openral_census.audit.settings import AuditSettings, DatasetSettings, JointUnit
from openral_census.audit.subject import Subject
from openral_census.records.audit import CheckResult, Finding

_SCALED = (
    "normalised values are scaled to the model's joint ranges, as if those were the calibration"
)
_OF_A_RANGE = ("data_range", "action_range")
_OF_A_START = ("start_range", "first_frames")


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    dataset, own, controls = settings.dataset, settings.limits.dataset, controls_of(subject)
    assert dataset is not None
    channels = {"state": dataset.state, "action": dataset.action}
    notes = [
        f"the statistics in meta/ do not match the {what}'s frames, which are used instead; "
        "a policy that is normalised by them is affected too"
        for what, channel in channels.items()
        if channel and channel.has_stale_statistics
    ]
    comparisons = [
        *compare_cameras(subject.model, dataset, own),
        *compare_rates(subject.model, dataset, own),
        *compare_joints("state", dataset.state, controls, own),
        *compare_joints("action", dataset.action, controls, own),
        *_compare_values(subject, dataset, controls, own, notes),
    ]
    rows = [each.row for each in comparisons]
    counts = {v: sum(row["verdict"] == v for row in rows) for v in ("agrees", "differs", "untold")}
    findings = dict.fromkeys(each.finding for each in comparisons if each.finding)
    result = judged(_merged(findings), counts, notes, comparisons=rows)
    if findings or not counts["untold"]:
        return result
    reasons = "; ".join(dict.fromkeys(each.untold for each in comparisons if each.untold))
    reason = f"no difference was found, but some aspects cannot be compared: {reasons}"
    return replace(result, passed=None, reason=reason)


def _merged(findings: Collection[Finding]) -> list[Finding]:
    """Return the findings, with one for each joint's range and one for its start."""
    merged = []
    for kinds in (_OF_A_RANGE, _OF_A_START):
        merged += by_cause(((f.at_fault, f) for f in findings if f.kind in kinds), kinds)
    return [f for f in findings if f.kind not in (*_OF_A_RANGE, *_OF_A_START)] + merged


def _whatever_the_unit(by_unit: Iterable[Iterable[AspectComparison]]) -> Iterator[AspectComparison]:
    """Yield each comparison, as untold unless its verdict is the same in every possible unit."""
    for first, *others in zip(*by_unit, strict=True):
        if all(other.row["verdict"] == first.row["verdict"] for other in others):
            yield first
        else:
            yield AspectComparison(first.aspect, None, first.scene, untold=GRIPPER_UNTOLD)


def _compare_values(
    subject: Subject,
    dataset: Dataset,
    controls: list[Control],
    settings: DatasetSettings,
    notes: list[str],
) -> Iterator[AspectComparison]:
    """Yield the comparisons of units, ranges, start positions and actions.

    Only entries that are paired with a joint by name are compared, since a vector may hold
    anything, such as a pose.
    """
    model, state, action = subject.model, dataset.state, dataset.action
    fingers = {joint for hand in find_hands(subject) for joint in model.dof_jntid[hand.dofs]}
    fingers |= {each.joint for each in controls if "gripper" in each.joint_name.lower()}
    usable, servos = usable_ranges(subject), joint_servos(subject)

    def hinges(pairs: dict[int, Control]) -> list[int]:
        arm = {entry: each.joint for entry, each in pairs.items() if each.joint not in fingers}
        return [entry for entry, joint in arm.items() if unit_of(model, joint) == "rad"]

    def recorded(
        joint: int, of_arm: tuple[JointUnit, ...], channel: Channel | None, entry: int
    ) -> list[RecordedJoint]:
        """Return one `RecordedJoint` for each unit that the joint may be recorded in."""
        units = () if of_arm[1:] else of_arm
        if joint in fingers:
            ends = None if channel is None or channel.ranges is None else channel.ranges[entry]
            slides = unit_of(model, joint) == "m"
            units = possible_gripper_units(ends, of_arm, settings, slides=slides)
        return [
            RecordedJoint(subject, joint, usable[joint], unit, joint in fingers, settings)
            for unit in units or (None,)
        ]

    pairs = pair_by_name(state, controls, settings) if state else {}
    units = possible_units(dataset, hinges(pairs), settings)
    yield compare_units(units, settings)
    if units == ("normalised",):
        notes.append(_SCALED)
    for entry, control in pairs.items():
        joints = recorded(control.joint, units, state, entry)
        yield from _whatever_the_unit(compare_positions(each, dataset, entry) for each in joints)
    if state is None or len(pairs) < state.size:
        yield AspectComparison("ranges and starts", None, None, untold="some joints are not paired")
    if action is None:
        return
    pairs = pair_by_name(action, controls, settings)
    own = possible_action_units(action, hinges(pairs), units)
    if not hinges(pairs) and action.ranges is not None and len(pairs) == action.size:
        own = units
    # If the action has the state's unit, the comparison above covers both.
    if own != units:
        yield compare_units(own, settings, "action unit")
    for entry, control in pairs.items():
        joints, servo = recorded(control.joint, own, action, entry), servos.get(control.number)
        yield from _whatever_the_unit(compare_actions(j, action, entry, servo) for j in joints)
    if len(pairs) < action.size:
        yield AspectComparison("actions", None, None, untold="some joints are not paired")
