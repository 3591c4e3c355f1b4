"""`kernel_mirror`: each link's minimum on each grid and joint state."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from openral_census.kernel.map import LIVE
from openral_census.kernel.situation import Situation
from openral_census.ros import names, protocol
from openral_census.ros.nodes import displays, messages
from openral_census.ros.nodes.inbox import as_string, follow_resets
from openral_census.ros.nodes.process import NodeProcess, run_node


def _serve(process: NodeProcess) -> int:
    setup = process.setup
    process.advertise(String, names.MINIMA)
    process.advertise(DiagnosticArray, names.DIAGNOSTICS)
    process.advertise(MarkerArray, names.MARKERS)

    def check(reset: protocol.Reset, inputs: dict[str, Any]) -> None:
        info = inputs[names.GRID_INFO]
        state = inputs[names.JOINT_STATES]
        grid = messages.read_grid(inputs[names.GRID], info.lattice.restore())
        joints = dict(zip(state.name, state.position, strict=True))
        verdict = setup.judge(Situation(joints, {LIVE: info.map_of(grid)}))
        base = messages.header(reset.stamp, setup.robot.base_frame)
        process.publish(names.DIAGNOSTICS, displays.diagnostics(base, setup, verdict))
        process.publish(names.MARKERS, displays.markers(base, verdict))
        report = protocol.MinimaReport.of(reset.stamp, verdict)
        process.publish(names.MINIMA, as_string(report))

    inputs = {
        names.GRID: PointCloud2,
        names.GRID_INFO: protocol.GridInfo,
        names.JOINT_STATES: JointState,
    }
    return follow_resets(process, inputs, check)


def main() -> None:
    run_node("kernel_mirror", _serve)


if __name__ == "__main__":
    main()
