"""`kernel_mirror`: each link's minimum on each grid and joint state."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from openral_census.kernel.map import LIVE
from openral_census.kernel.situation import Situation
from openral_census.ros import protocol
from openral_census.ros.graph import MONITOR
from openral_census.ros.nodes import displays, messages
from openral_census.ros.nodes.inbox import as_string, follow_resets
from openral_census.ros.nodes.mirror_monitor import watch_deployment
from openral_census.ros.nodes.process import NodeProcess, run_node


def _serve(process: NodeProcess) -> int:
    if process.parameters["mode"] == MONITOR:
        return watch_deployment(process)
    setup = process.setup
    process.advertise(String, protocol.MINIMA)
    process.advertise(DiagnosticArray, protocol.DIAGNOSTICS)
    process.advertise(MarkerArray, protocol.MARKERS)

    def check(reset: protocol.Reset, inputs: dict[str, Any]) -> None:
        info = inputs[protocol.GRID_INFO]
        state = inputs[protocol.JOINT_STATES]
        grid = messages.read_grid(inputs[protocol.GRID], info.lattice.restore())
        joints = dict(zip(state.name, state.position, strict=True))
        verdict = setup.judge(Situation(joints, {LIVE: info.map_of(grid)}))
        base = messages.header(reset.stamp, setup.robot.base_frame)
        process.publish(protocol.DIAGNOSTICS, displays.diagnostics(base, setup, verdict))
        process.publish(protocol.MARKERS, displays.markers(base, verdict))
        report = protocol.MinimaReport.of(reset.stamp, verdict)
        process.publish(protocol.MINIMA, as_string(report))

    inputs = {
        protocol.GRID: PointCloud2,
        protocol.GRID_INFO: protocol.GridInfo,
        protocol.JOINT_STATES: JointState,
    }
    return follow_resets(process, inputs, check)


def main() -> None:
    run_node("kernel_mirror", _serve)


if __name__ == "__main__":
    main()
