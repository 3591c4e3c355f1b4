"""Describes one state's repair in words and tables."""

import math
from collections.abc import Mapping

from openral_census.base.tables import NOT_MEASURED, Table, millimetres
from openral_census.records.repair import DEFAULT_TARGET, Move, MoveResult, Repair, Start
from openral_census.report import joint_names

_KINDS: dict[Move, str] = {"arm": "arm-only", "base": "base-only", "both": "combined"}
_OUTCOMES = {"fixed": "fixed", "clear": "nothing to fix", "no_fix": "NO FIX", "unknown": "UNKNOWN"}
_YES_NO = {True: "yes", False: "no", None: NOT_MEASURED}


def heading(label: str, profile: str, *, demonstration: bool) -> str:
    kind = " (a built-in demonstration scene)" if demonstration else ""
    return f"{label}{kind}, profile {profile}"


def verdict_line(repair: Repair) -> str:
    wanted = f"at least {millimetres(repair.clearance_m)} mm of clearance"
    if repair.status == "unknown":
        return "UNKNOWN: with no evidence at the start, no fix is looked for"
    if repair.status == "clear":
        return f"nothing to fix: every link has {wanted} already"
    if repair.best is None:
        return f"NO FIX: no pose was found with {wanted}"
    return f"fixed: the {_KINDS[repair.best]} answer leaves every link {wanted} from the cells"


def tables(repair: Repair) -> list[Table]:
    return [clearance_table(repair), displacement_table(repair), _joints_table(repair)]


def _joints_table(repair: Repair) -> Table:
    """Return the best fix's joint positions, or an empty table for an old record without them."""
    after = repair.accepted.readings if repair.chosen and repair.accepted else None
    if not after or not repair.before.readings:
        return Table((), [])
    return joint_names.table(repair.joint_names, repair.before.readings, after, "fixed")


def clearance_table(repair: Repair) -> Table:
    def row(label: str, verdict: str, start: Start) -> tuple[str, ...]:
        clearance = start.clearance
        figures = (clearance.ideal_m, clearance.live_m, clearance.offsets_m)
        texts = (millimetres(each, signed=True) for each in figures)
        return label, verdict, *texts, clearance.link or NOT_MEASURED

    rows = [
        row(
            "none",
            f"the start ({repair.before.verdict})" if repair.before.verdict else "the start",
            repair.before,
        )
    ]
    rows += [row(a.move, _verdict(repair, a), a.after) for a in repair.answers if a.after]
    return Table(("move", "is", "ideal (mm)", "live (mm)", "offsets (mm)", "least on"), rows)


def displacement_table(repair: Repair) -> Table:
    rows = [
        (
            answer.move,
            *(millimetres(each, places=1) for each in (moved.change_m, moved.base_m, moved.hand_m)),
            f"{math.degrees(moved.base_rad):.1f}, {math.degrees(moved.hand_rad):.1f}",
            f"{_share(repair.before)} to {_share(after)}" if repair.target else NOT_MEASURED,
            _YES_NO[after.in_reach],
        )
        for answer in repair.answers
        if (moved := answer.displacement) and (after := answer.after)
    ]
    lengths = ("change (mm)", "base (mm)", "hand (mm)")
    return Table(("move", *lengths, "base, hand turn (deg)", "target visible", "in reach"), rows)


def remarks(repair: Repair) -> list[str]:
    """Return the notes on a repair, and last the option with which `check` poses the fix."""
    readings = repair.chosen.after.readings if repair.chosen and repair.chosen.after else None
    return notes(repair) + ([f"To check it: {joint_names.as_option(readings)}"] if readings else [])


def notes(repair: Repair) -> list[str]:
    lines = ["Clearance is the least kernel minimum less the margin: a lower bound when positive."]
    for answer in repair.answers:
        lines += [f"{answer.move}: {remark}" for remark in _answer_remarks(repair, answer)]
    if repair.answers and repair.target is None:
        lines.append(
            f"view and reach are not checked: no body is named {DEFAULT_TARGET} (--target)"
        )
    elif repair.answers and repair.before.visible_share == 0:
        lines.append(f"{repair.target} is out of view at the start")
    if repair.answers and repair.before.in_reach is False:
        lines.append(f"{repair.target} is out of reach at the start")
    if repair.chosen and repair.chosen.after:
        after = repair.chosen.after
        base = ", ".join(f"{value:.4f}" for value in after.base_xyz_yaw)
        lines.append(f"base frame after the fix, in the world (x, y, z in m, yaw in rad): {base}")
        if after.readings:
            lines.append(joint_names.LEGEND)
    return lines


def _answer_remarks(repair: Repair, answer: MoveResult) -> list[str]:
    lines = [answer.reason] if answer.reason else []
    if moves := ", ".join(_moves(repair, answer)):
        lines.append(f"{'moves' if answer.fixed else 'the best found moves'} {moves}")
    if answer.fixed and answer.keeps_view is False:
        lines.append(f"{repair.target} is less visible than before")
    if answer.fixed and answer.keeps_reach is False:
        lines.append(f"{repair.target} is no longer in reach")
    return [*lines, *answer.notes]


def _moves(repair: Repair, answer: MoveResult) -> list[str]:
    before, after = repair.before.readings, answer.after.readings if answer.after else None
    if before and after:
        return [
            f"{joint.name} {by:+.4f} {joint.unit}"
            for joint in repair.joint_names
            if (by := after[joint.name] - before[joint.name])
        ]
    in_the_scene = answer.displacement.joints if answer.displacement else {}
    return [f"{name} {by:+.4f}" for name, by in in_the_scene.items()]


def _verdict(repair: Repair, answer: MoveResult) -> str:
    if not answer.fixed:
        return "NO FIX"
    return "the best fix" if answer.move == repair.best else "a fix"


def _share(start: Start) -> str:
    return NOT_MEASURED if start.visible_share is None else f"{start.visible_share:.0%}"


def overview(repairs: Mapping[str, Repair]) -> Table:
    """Return a table with a row for each state's repair. `repairs` is keyed by state label."""

    def row(label: str, repair: Repair) -> tuple[str, ...]:
        moved = repair.chosen.displacement if repair.chosen else None
        return (
            label,
            repair.before.verdict or NOT_MEASURED,
            _OUTCOMES[repair.status] + f" ({repair.best})" * bool(repair.best),
            millimetres(moved.change_m if moved else None, places=1),
            millimetres(
                repair.accepted.clearance.least_m if repair.accepted else None, signed=True
            ),
        )

    columns = ("state", "at the start", "result", "change (mm)", "clearance, at least (mm)")
    return Table(columns, [row(*each) for each in repairs.items()])
