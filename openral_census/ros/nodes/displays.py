"""The mirror's minima for people: diagnostics and RViz markers."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from openral_census.census.setup import Setup
from openral_census.geometry.pose import Pose
from openral_census.kernel.mirror import Check, Pair, tripping_cells
from openral_census.monitor.events import Status
from openral_census.report.table import millimetres
from openral_census.ros.nodes import messages

# Okabe and Ito's vermilion, yellow and blue, which colour-blind readers can tell apart.
_COLOURS = {
    DiagnosticStatus.ERROR: (0.84, 0.37, 0.0),
    DiagnosticStatus.WARN: (0.94, 0.89, 0.26),
    DiagnosticStatus.OK: (0.0, 0.45, 0.70),
}
_UNMEASURED = (0.6, 0.6, 0.6)


def diagnostics(
    base: Header, setup: Setup, check: Check | None, unknown: str | None
) -> DiagnosticArray:
    """The verdict, then a status a link. With `unknown`, every one is stale and says why."""
    minima = check.minima if check else None
    links = minima.links if minima else dict.fromkeys(box.link for box in setup.robot.boxes)
    statuses = []
    for name, pair in {"verdict": minima.dominant if minima else None, **links}.items():
        status = DiagnosticStatus(name=f"kernel_mirror: {name}", hardware_id=setup.robot.name)
        if unknown or check is None or pair is None:
            status.level, status.message = DiagnosticStatus.STALE, f"unknown: {unknown}"
        else:
            word = "stop" if check.minima.trips(pair) else "clear"
            status.level = _level(pair, check)
            status.message = f"{word}: {pair.link} {millimetres(pair.gap_m, signed=True)} mm"
            values = {"link": pair.link, "min_m": pair.gap_m, "cell": pair.cell.index}
            status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        statuses.append(status)
    return DiagnosticArray(header=base, status=statuses)


def monitor_diagnostics(
    base: Header, setup: Setup, check: Check | None, status: Status
) -> DiagnosticArray:
    """With what the verdict rests on, and each link's least minimum in this episode."""
    array = diagnostics(base, setup, check, status.reason)
    verdict, *links = array.status
    if status.verdict == "stop" and status.before_first_action:
        verdict.message += "; the kernel will refuse this start state"
    for key in ("episode", "frames_used", "map_age_s", "invalid_points"):
        verdict.values.append(KeyValue(key=key, value=str(getattr(status, key))))
    for box, link in zip(setup.robot.boxes, links, strict=True):
        if box.link in status.least_m:
            link.values.append(KeyValue(key="least_m", value=str(status.least_m[box.link])))
    return array


def markers(base: Header, setup: Setup, check: Check | None) -> MarkerArray:
    """Each link's box, coloured by its clearance, and the cells that trip any of them."""
    shown = [Marker(header=base, action=Marker.DELETEALL)]
    if check is None:
        return MarkerArray(markers=shown)
    grid, joints, minima = check.grid, check.joint_positions, check.minima
    lattice, poses = grid.lattice, setup.robot.base_from_boxes(joints)
    for number, box in enumerate(setup.robot.boxes):
        pair = minima.links[box.link]
        colour = _COLOURS[_level(pair, check)] if pair else _UNMEASURED
        cube = _marker(base, "link_boxes", poses[box.link], (*colour, 0.6))
        cube.id, cube.type = number, Marker.CUBE
        cube.scale = messages.vector(2 * box.half_extents_m)
        shown.append(cube)
    if minima.stops:
        by_link = tripping_cells(setup.robot, joints, grid, setup.profile.kernel)
        indices = np.unique(np.concatenate(list(by_link.values())))
        centres = (lattice.coordinates(indices) + 0.5) * lattice.resolution_m
        cells = _marker(base, "tripping_cells", lattice.base_from_grid, (1.0, 1.0, 1.0, 1.0))
        cells.type, cells.points = Marker.CUBE_LIST, [messages.point(xyz) for xyz in centres]
        cells.scale = messages.vector(np.full(3, lattice.resolution_m))
        shown.append(cells)
    return MarkerArray(markers=shown)


def _level(pair: Pair, check: Check) -> bytes:
    """Within a cell of the margin is a warning: moving the lattice can use that much up."""
    level: bytes = DiagnosticStatus.OK
    if check.minima.trips(pair):
        level = DiagnosticStatus.ERROR
    elif pair.gap_m <= check.minima.margin_m + check.grid.lattice.resolution_m:
        level = DiagnosticStatus.WARN
    return level


def _marker(base: Header, namespace: str, pose: Pose, rgba: tuple[float, ...]) -> Marker:
    colour = ColorRGBA(**dict(zip("rgba", rgba, strict=True)))
    return Marker(header=base, ns=namespace, pose=messages.pose_message(pose), color=colour)
