"""The mirror's minima for people: diagnostics and RViz markers."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from openral_census.base.tables import millimetres
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import extreme_points
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.map import LIVE
from openral_census.kernel.minima import Pair, tripping_cells
from openral_census.kernel.verdict import Verdict
from openral_census.ros.nodes import messages
from openral_census.stops.events import MonitorStatus

# Okabe and Ito's vermilion, yellow and blue, which colour-blind readers can tell apart.
_COLOURS = {
    DiagnosticStatus.ERROR: (0.84, 0.37, 0.0),
    DiagnosticStatus.WARN: (0.94, 0.89, 0.26),
    DiagnosticStatus.OK: (0.0, 0.45, 0.70),
}
_UNMEASURED = (0.6, 0.6, 0.6)


def diagnostics(base: Header, setup: Setup, verdict: Verdict) -> DiagnosticArray:
    """Return a status for the verdict and one for each link. One with no minimum is stale."""
    minima = verdict.answer.minima
    links = minima.links if minima else dict.fromkeys(verdict.model.links)
    statuses: list[DiagnosticStatus] = []
    for name, pair in [("verdict", minima.dominant if minima else None), *links.items()]:
        status = DiagnosticStatus(name=f"kernel_mirror: {name}", hardware_id=setup.robot.name)
        own = (trip for trip in verdict.trips if not statuses or name in (trip.link, trip.other))
        if trip := next(own, None):
            status.level = DiagnosticStatus.ERROR
            named = trip.link if trip.map == LIVE else f"{trip.link} against {trip.other}"
            status.message = f"stop: {named} {millimetres(trip.gap_m, signed=True)} mm"
        elif pair is None:
            status.level = DiagnosticStatus.STALE
            status.message = f"unknown: {verdict.reason or verdict.answer.problem}"
        else:
            is_marginal = any(not statuses or name == each.link for each in verdict.marginal_trips)
            status.level = DiagnosticStatus.WARN if is_marginal else _level(pair, verdict)
            word = "marginal" if is_marginal else "clear"
            status.message = f"{word}: {pair.link} {millimetres(pair.gap_m, signed=True)} mm"
        if pair:
            values = {"link": pair.link, "min_m": pair.gap_m, "cell": pair.cell.index}
            status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        statuses.append(status)
    return DiagnosticArray(header=base, status=statuses)


def monitor_diagnostics(
    base: Header, setup: Setup, verdict: Verdict, status: MonitorStatus
) -> DiagnosticArray:
    """Return the diagnostics, plus the inputs' state and each link's minimum in this episode."""
    array = diagnostics(base, setup, verdict)
    overall, *links = array.status
    if status.verdict == "unknown":
        overall.level = DiagnosticStatus.STALE
        overall.message = f"unknown: {status.reason}"
    if status.verdict == "stop" and status.before_first_action:
        overall.message += "; the kernel will refuse this start state"
    for key in ("episode", "frames_used", "map_age_s", "invalid_points"):
        overall.values.append(KeyValue(key=key, value=str(getattr(status, key))))
    for name, link in zip(verdict.model.links, links, strict=True):
        if name in status.least_m:
            link.values.append(KeyValue(key="least_m", value=str(status.least_m[name])))
    return array


def markers(base: Header, verdict: Verdict) -> MarkerArray:
    """Return markers for each link's shapes, coloured by clearance, and for the tripping cells."""
    shown = [Marker(header=base, action=Marker.DELETEALL)]
    now, minima = verdict.situation, verdict.answer.minima
    if verdict.answer.unusable or not (now.live.grid or verdict.trips):
        return MarkerArray(markers=shown)
    meeting = {name for trip in verdict.trips for name in (trip.link, trip.other)}
    for each, pose in verdict.model.placed(now.joints):
        pair = minima.links[each.link] if minima else None
        colour = _COLOURS[_level(pair, verdict)] if pair else _UNMEASURED
        colour = _COLOURS[DiagnosticStatus.ERROR] if each.link in meeting else colour
        for kind, at, scale in _pieces(each.at(pose)):
            piece = _marker(base, "link_boxes", at, (*colour, 0.6))
            piece.id = len(shown) - 1
            piece.type = kind
            piece.scale = messages.vector(scale)
            shown.append(piece)
    if minima and minima.stops and (grid := now.live.grid):
        lattice = grid.lattice
        by_link = tripping_cells(
            verdict.model, now.joints, grid, verdict.rules, exemptions=now.exemptions
        )
        indices = np.unique(np.concatenate(list(by_link.values())))
        centres = (lattice.coordinates(indices) + 0.5) * lattice.resolution_m
        cells = _marker(base, "tripping_cells", lattice.base_from_grid, (1.0, 1.0, 1.0, 1.0))
        cells.type = Marker.CUBE_LIST
        cells.points = [messages.point(xyz) for xyz in centres]
        cells.scale = messages.vector(np.full(3, lattice.resolution_m))
        shown.append(cells)
    return MarkerArray(markers=shown)


def _pieces(shape: Shape) -> list[tuple[int, Pose, Floats]]:
    """Return the type, pose and scale of each marker that draws a shape. RViz has no capsule."""
    pose = shape.frame_from_shape
    if shape.kind == Kind.BOX:
        return [(Marker.CUBE, pose, 2 * shape.size)]
    ends, radius_m = extreme_points(shape)
    balls = [(Marker.SPHERE, Pose(pose.rotation, end), np.full(3, 2 * radius_m)) for end in ends]
    return (
        [(Marker.CYLINDER, pose, 2 * shape.size[[0, 0, 1]]), *balls] if shape.size[1] else balls[:1]
    )


def _level(pair: Pair, verdict: Verdict) -> bytes:
    """Return a passing pair's level, warning within a cell, which a grid's shift can use up."""
    grid = verdict.situation.live.grid
    assert grid is not None
    is_near = pair.gap_m <= verdict.margin_m(pair.link) + grid.lattice.resolution_m
    level: bytes = DiagnosticStatus.WARN if is_near else DiagnosticStatus.OK
    return level


def _marker(base: Header, namespace: str, pose: Pose, rgba: tuple[float, ...]) -> Marker:
    colour = ColorRGBA(**dict(zip("rgba", rgba, strict=True)))
    return Marker(header=base, ns=namespace, pose=messages.pose_message(pose), color=colour)
