"""Describes a sweep in words and tables."""

from openral_census.base.tables import NOT_MEASURED, Table, counted, millimetres
from openral_census.records.sweep import ByGrid, PoseCheck, Samples, Sweep
from openral_census.repair.sweep import forbids
from openral_census.report import joint_names

GRIDS = {"ideal": "ideal grid", "live": "live map"}
LEGEND = "Figures are kernel minima on the maps taken at reset: lower bounds when positive."


def findings(sweep: Sweep) -> list[str]:
    lines = [_verdict(sweep)]
    if sweep.dominant_link:
        movers = ", ".join(sweep.dominant_moved_by) or "no joint"
        lines.append(f"The dominant link, {sweep.dominant_link}, is moved by {movers}.")
    if sweep.samples.count:
        lines += _samples_lines(sweep.samples)
    if sweep.best:
        ideal, live = _both(sweep.best.minimum_m)
        lines += [
            f"The best pose tried has {ideal} mm on the ideal grid and {live} mm on the live map "
            f"({_pose_verdict(sweep.best, sweep.margin_m)}).",
            f"To check it: {joint_names.as_option(_named(sweep, sweep.best))}",
        ]
    return lines


def tables(sweep: Sweep) -> dict[str, Table]:
    """Return the sweep's tables, keyed by caption."""
    grids = ("ideal (mm)", "live (mm)")
    ceilings = [
        (ceiling.link, ", ".join(ceiling.joints) or "no joint", *_both(ceiling.minimum_m))
        for ceiling in sweep.ceilings
    ]
    poses = [
        (name, *_both(check.minimum_m), _pose_verdict(check, sweep.margin_m))
        for name, check in sweep.poses.items()
    ]
    spans = [
        (joint.name, link, *_span(ideal), *_span(joint.minima_m.live[link]))
        for joint in sweep.joints
        for link, ideal in joint.minima_m.ideal.items()
    ]
    ends = [f"{grid} {end} (mm)" for grid in GRIDS for end in ("least", "most")]
    best = Table((), [])
    if sweep.best:
        reset = _named(sweep, sweep.poses["reset"])
        moved = _named(sweep, sweep.best)
        best = joint_names.table(sweep.joint_names, reset, moved, "best")
    return {
        f"The best pose. {joint_names.LEGEND}": best,
        "Ceilings, which the base's position sets:": Table(("link", "moved by", *grids), ceilings),
        "Named poses:": Table(("pose", *grids, "verdict"), poses),
        "Each joint across its range, the others as at reset:": Table(
            ("joint", "link", *ends), spans
        ),
    }


def _named(sweep: Sweep, check: PoseCheck) -> dict[str, float]:
    return {joint.name: at for joint, at in zip(sweep.joint_names, check.positions, strict=True)}


def _verdict(sweep: Sweep) -> str:
    if sweep.arm_can_help is False:
        link = next(each.link for each in sweep.ceilings if forbids(each, sweep.margin_m))
        return f"NO ARM POSE CAN HELP: {link} stops wherever the arm is. The base must move."
    if sweep.status == "unknown":
        return "UNKNOWN: the maps support no verdict."
    if sweep.poses["reset"].clear == ByGrid(True, True):
        return "The state is clear on both grids as it is."
    if sweep.arm_can_help:
        return "An arm pose can clear both grids; the fix command looks for one with room to spare."
    return "No arm pose that was tried clears both grids, though no ceiling rules one out."


def _samples_lines(samples: Samples) -> list[str]:
    kept = samples.count - samples.self_colliding
    lines = [
        f"Of {counted(samples.count, 'random pose')} (seed {samples.seed}), {kept} do not "
        f"self-collide; {samples.clear_on_both} of those clear both grids "
        f"({samples.clear_on_both / max(kept, 1):.1%})."
    ]
    for grid, best in zip(GRIDS, _both(samples.best_m), strict=True):
        line = f"On the {GRIDS[grid]}, {getattr(samples.clear, grid)} clear; the best is {best} mm."
        if unknown := getattr(samples.unknown, grid):
            line += f" Another {unknown} put a link where it has no data."
        lines.append(line)
    return lines


def _pose_verdict(check: PoseCheck, margin_m: float) -> str:
    minima = zip(vars(check.minimum_m).values(), vars(check.link).values(), strict=True)
    stopping = dict.fromkeys(link for gap_m, link in minima if link and gap_m <= margin_m)
    words = ["clear" if check.clear == ByGrid(True, True) else "unknown"]
    if stopping:
        words = [f"stops on {' and '.join(stopping)}"]
    elif (
        words == ["unknown"] and None not in vars(check.minimum_m).values() and check.within_limits
    ):
        words = [] if check.self_collides else ["in contact"]
    words += ["self-collides"] * check.self_collides
    return ", ".join(words + ["outside the joint limits"] * (not check.within_limits))


def _both(minimum_m: ByGrid[float | None]) -> tuple[str, str]:
    return millimetres(minimum_m.ideal, signed=True), millimetres(minimum_m.live, signed=True)


def _span(curve: tuple[float | None, ...]) -> tuple[str, str]:
    if not (known := [gap_m for gap_m in curve if gap_m is not None]):
        return NOT_MEASURED, NOT_MEASURED
    return millimetres(min(known), signed=True), millimetres(max(known), signed=True)
