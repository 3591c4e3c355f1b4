"""Describes a logged stop in one sentence."""

from collections.abc import Iterator

from openral_census.base.tables import millimetres
from openral_census.openral.logs.fields import Evidence
from openral_census.openral.logs.launch import PAYLOADS_REFUSED, LoggedStop
from openral_census.records.logged import Adjudication, ComparedGap, LogFacts
from openral_census.records.stop_record import StopRecord
from openral_census.stops.wording import AGREEMENT, blame_of, opening_of

_WORKSPACE_FLAGS = (
    "workspace_contact_active",
    "workspace_gate_active",
    "workspace_declaration_live",
)


def detail_of(record: StopRecord, stop: LoggedStop) -> str:
    assert record.log is not None
    said = [_opening(record, stop), *blame_of(record), *_figures(record, record.log, stop)]
    said += _disclosures(stop.evidence)
    if record.adjudication:
        said += _class(record.adjudication, record.log)
    if record.live and record.live.cause and record.agrees:
        said.append(f"cause {record.live.cause}")
    if stop.repeats > 1:
        said.append(f"it did so {stop.repeats} times")
    if record.openral and (outcome := record.openral.outcome):
        recorded = record.openral.recorded_outcome
        differing = f" (its round recorded {recorded})" if recorded not in (None, outcome) else ""
        said.append(f"OpenRAL's outcome is {outcome}{differing}")
    return "; ".join(said)


def difference_text(link: str, gap: ComparedGap) -> str:
    ours = "has no certified gap"
    if gap.scene_m is not None:
        ours = f"is {millimetres(gap.scene_m)} mm from {gap.scene_body}"
    return f"{link} {ours} in the scene, but the log has {gap.logged.text}"


def _opening(record: StopRecord, stop: LoggedStop) -> str:
    if record.violation == "unheard":
        when = " on the start state" if stop.before_first_action else ""
        return f"the HAL reported an E-stop{when}, and the log has lost its cause"
    if stop.evidence.get("kind") == "force" and stop.evidence.get("unit") == "Nm":
        return "the kernel latched with no action to blame: a joint's external torque was too high"
    if stop.evidence.get("state") == PAYLOADS_REFUSED:
        return "the kernel refused the list of payloads, and drops actions until a good one comes"
    if record.violation == "self_collision" and stop.before_first_action:
        return "the kernel stopped on a self-collision, before any action"
    return opening_of(record, None)


def _figures(record: StopRecord, log: LogFacts, stop: LoggedStop) -> Iterator[str]:
    if record.kernel and not stop.is_collision:
        yield "its evidence: " + ", ".join(f"{key} {value}" for key, value in stop.evidence.items())
    if not stop.parties:
        return
    if stop.force_target is not None:
        force_n, limit_n = stop.evidence.get("magnitude_n"), stop.evidence.get("threshold_n")
        forces = f", {force_n} N against {limit_n} N" if force_n and limit_n else ""
        yield f"the kernel has {stop.parties[0]} pressing too hard on {stop.force_target}{forces}"
        return
    comparison = log.comparison or ""
    if not comparison.startswith("the kernel has"):
        figure = "the log has lost the kernel's figure"
        if stop.figure_m is not None:
            figure = f"{millimetres(stop.figure_m, signed=True)} mm"
        joiner = " against " if stop.is_self_collision else " at "
        yield f"the kernel has {joiner.join(stop.parties)}, {figure}"
        if log.snapshot or stop.is_self_collision:
            yield f"{AGREEMENT[None]}: {comparison}"
    else:
        yield f"{comparison}: {AGREEMENT[record.agrees]}"
    if record.ideal and (pair := record.ideal.kernel_pair) and record.stops_on_cells(record.ideal):
        yield (
            f"the scene's ideal grid has {pair.link} at voxel_{pair.cell.index}, "
            f"{millimetres(pair.gap_m, signed=True)} mm"
        )


def _disclosures(evidence: Evidence) -> Iterator[str]:
    """Yield what the kernel says of the cell, of its exemptions and of the payload's source."""
    centre = evidence.get("world_cell_center_m")
    if isinstance(centre, list) and all(isinstance(each, int | float) for each in centre):
        place = ", ".join(f"{each:.3f}" for each in centre if abs(each) < 1e9)
        yield f"the cell is centred at ({place}) m in the base frame"
    if (source := evidence.get("grasp_exemption_source", "none")) != "none":
        provider = evidence.get("grasp_exemption_provider")
        yield f"a grasp exemption was on, from {provider or source}"
    if any(evidence.get(key) is True for key in _WORKSPACE_FLAGS):
        reason = evidence.get("workspace_denial_reason")
        yield "a workspace was declared, and did not excuse it" + (f" ({reason})" if reason else "")
    if kind := evidence.get("payload_evidence_kind"):
        yield f"the payload is known by {kind} ({evidence.get('payload_evidence_ref')})"


def _class(found: Adjudication, log: LogFacts) -> Iterator[str]:
    if found.basis is None:
        if log.gap and log.gap.has_a_figure:
            yield f"the log has {log.gap.text}"
        if found.gap_m is not None:
            yield f"the scene has {millimetres(found.gap_m)} mm to {found.body}"
        yield f"{found.classification}, because {', and '.join(found.missing)}"
        return
    if found.basis == "log" and log.gap:
        gap = log.gap.text
    else:
        gap = f"{millimetres(found.gap_m)} mm to {found.body}"
    budget = f", with a budget of {millimetres(found.budget_m)} mm" if found.budget_m else ""
    yield f"class {found.classification}, by the {found.basis}: {gap}{budget}"
