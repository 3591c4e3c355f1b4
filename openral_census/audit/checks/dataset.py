"""`dataset`: whether the scene gives a policy what it was trained on."""

from collections.abc import Iterator
from dataclasses import replace

from openral_census.audit.dataset.comparison import Comparison
from openral_census.audit.dataset.lerobot import Dataset
from openral_census.audit.dataset.pairing import Control, compare_joints, controls_of, pair_by_name
from openral_census.audit.dataset.ranges import compare_positions
from openral_census.audit.dataset.sensing import compare_cameras, compare_rates
from openral_census.audit.dataset.units import compare_units, possible_units
from openral_census.audit.drive import unit_of
from openral_census.audit.hands import find_hands
from openral_census.audit.result import judged
from openral_census.audit.settings import AuditSettings, DatasetSettings
from openral_census.audit.subject import Subject
from openral_census.records.audit import CheckResult

_SCALED = (
    "normalised values are scaled to the model's joint ranges, as if those were the calibration"
)


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    dataset, own, controls = settings.dataset, settings.limits.dataset, controls_of(subject)
    assert dataset is not None
    notes: list[str] = []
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
    result = judged(findings, counts, notes, comparisons=rows)
    if findings or not counts["untold"]:
        return result
    reasons = "; ".join(dict.fromkeys(each.untold for each in comparisons if each.untold))
    return replace(result, passed=None, reason=f"nothing differs, but some is untold: {reasons}")


def _compare_values(
    subject: Subject,
    dataset: Dataset,
    controls: list[Control],
    settings: DatasetSettings,
    notes: list[str],
) -> Iterator[Comparison]:
    """Only entries that are paired by name, since a vector may hold anything, such as a pose."""
    model, state = subject.model, dataset.state
    pairs = pair_by_name(state, controls, settings) if state else {}
    fingers = {joint for hand in find_hands(subject) for joint in model.dof_jntid[hand.dofs]}
    is_finger = {
        entry: control.joint in fingers or "gripper" in control.joint_name.lower()
        for entry, control in pairs.items()
    }
    hinges = [e for e, c in pairs.items() if unit_of(model, c.joint) == "rad" and not is_finger[e]]
    units = possible_units(dataset, hinges, settings)
    yield compare_units(units, settings)
    unit = None if units[1:] else units[0]
    if unit == "normalised":
        notes.append(_SCALED)
    for entry, control in pairs.items():
        yield from compare_positions(
            subject, dataset, entry, control.joint, unit, is_finger[entry], settings
        )
    if state is None or len(pairs) < state.size:
        yield Comparison("ranges and starts", None, None, untold="some joints are not paired")
