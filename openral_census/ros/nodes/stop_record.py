"""`stop_record`: leads the graph through the layouts, classifies each, and keeps the store."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String

from openral_census.base.errors import CensusError, describe, printable
from openral_census.base.files.reading import read_bytes
from openral_census.census.assessment import Assessment, assess
from openral_census.kernel.map import LIVE
from openral_census.kernel.situation import Situation
from openral_census.mapping.cloud import Sight
from openral_census.monitor.settings import SAFETY_STATUS
from openral_census.records.conversion import failed_record
from openral_census.records.record import Record
from openral_census.report.document import write_report
from openral_census.report.outcome import headline
from openral_census.report.problems import why_no_verdict
from openral_census.report.wording import verdict_text
from openral_census.ros import names, protocol
from openral_census.ros.graph import COMPLETE, COMPLETE_WITH_FAILURES
from openral_census.ros.nodes import messages
from openral_census.ros.nodes.inbox import Inbox, as_string
from openral_census.ros.nodes.process import Interrupted, NodeProcess, run_node
from openral_census.ros.planning import selection_of
from openral_census.ros.protocol import Reset, Stamp
from openral_census.ros.stop_report import census_stop, stop_message
from openral_census.runs.job import Result
from openral_census.runs.plan import make_plan
from openral_census.runs.store import Store, open_store
from openral_census.scenes.scene import Scene
from openral_census.scenes.state import State
from openral_census.sim.cached import open_scene

_RECORDS_LATCHED = 256


def _stages(cloud_topic: str) -> dict[str, tuple[Any, str]]:
    """Return a layout's topics in the order that they are sent, with their types and senders."""
    return {
        names.BASE_POSE: (PoseStamped, "sim_bridge"),
        names.JOINT_STATES: (JointState, "sim_bridge"),
        names.CAMERAS: (protocol.Cameras, "sim_bridge"),
        names.CAMERA_POSE: (PoseStamped, "sim_bridge"),
        cloud_topic: (PointCloud2, "sim_bridge"),
        names.SOLID_CLOUD: (PointCloud2, "sim_bridge"),
        names.GRID: (PointCloud2, "mapper"),
        names.GRID_INFO: (protocol.GridInfo, "mapper"),
        names.MINIMA: (protocol.MinimaReport, "kernel_mirror"),
    }


class _Leader:
    def __init__(self, process: NodeProcess, store: Store) -> None:
        self._process = process
        self._store = store
        self._setup = process.setup
        self._inbox = Inbox(process)
        self._resets = self._stops = 0
        self._cloud_topic = process.parameters["cloud_topic"]
        self._stages = _stages(self._cloud_topic)
        self._inbox.watch(protocol.Fault, names.FAULT)
        for topic, (kind, _) in self._stages.items():
            self._inbox.watch(kind, topic)
        process.advertise(String, names.RESET)
        process.advertise(String, names.RECORD, _RECORDS_LATCHED)
        process.advertise(String, names.STOP, _RECORDS_LATCHED)

    def take_census(self) -> None:
        total = len(self._store.plan.states)
        pending = self._store.pending
        for number, state in enumerate(pending, total - len(pending) + 1):
            stamp = self._reset(state)
            record = self._store.add(state, self._measure(state, stamp))
            self._announce(record, stamp)
            outcome = (
                why_no_verdict(record)
                or f"{record.label}: {record.verdict}; live map: {verdict_text(record.live)}"
            )
            self._process.log.info(printable(f"[{number}/{total}] {outcome}"))
        self._reset(None)

    def _reset(self, state: State | None) -> Stamp:
        if self._process.node.count_publishers(SAFETY_STATUS):
            raise CensusError(
                f"an OpenRAL kernel publishes {SAFETY_STATUS} here, and would take the "
                "census's joints and maps for its robot's; use another ROS_DOMAIN_ID"
            )
        self._resets += 1
        # Random nanoseconds, so that no latched message of another run can match.
        stamp = self._inbox.awaited = (self._resets, secrets.randbelow(10**9))
        folder = self._store.folder.resolve()
        plan = self._store.plan
        capture = folder / plan.capture_path(state) if state else None
        reset = Reset(stamp, self._process.parameters["run_id"], state, capture)
        self._process.publish(names.RESET, as_string(reset))
        return stamp

    def _measure(self, state: State, stamp: Stamp) -> Result:
        """Return the state's result, loading its scene while the other nodes work."""
        try:
            scene = open_scene(state, self._setup.robot)
        except Exception as error:
            self._wait_for_answers(state, stamp)
            return Result(failed_record(state, self._setup, describe(error)))
        self._wait_for_answers(state, stamp)
        if fault := self._inbox.get(names.FAULT, stamp):
            return Result(failed_record(state, self._setup, fault.message))
        try:
            return Result.of(self._classify(scene, stamp), state)
        except Exception as error:
            return Result(failed_record(state, self._setup, describe(error)))

    def _classify(self, scene: Scene, stamp: Stamp) -> Assessment:
        """Assess the joints, cloud, grid and minima that the other nodes sent."""
        sent = {topic: self._inbox.get(topic, stamp) for topic in self._stages}
        info, joints = sent[names.GRID_INFO], sent[names.JOINT_STATES]
        grid = messages.read_grid(sent[names.GRID], info.lattice.restore())
        capture = read_bytes(self._store.folder / self._store.plan.capture_path(scene.state))
        positions = dict(zip(joints.name, joints.position, strict=True))
        cloud, on_solids = (
            messages.read_cloud(sent[topic], sent[names.CAMERA_POSE], sent[names.CAMERAS])
            for topic in (self._cloud_topic, names.SOLID_CLOUD)
        )
        return assess(
            Situation(positions, {LIVE: info.map_of(grid, capture)}),
            self._setup,
            scene,
            sight=Sight(cloud, on_solids) if cloud and on_solids else None,
            answer=sent[names.MINIMA].answer,
        )

    def _wait_for_answers(self, state: State, stamp: Stamp) -> None:
        def missing() -> list[str]:
            if self._inbox.get(names.FAULT, stamp):
                return []
            return [topic for topic in self._stages if self._inbox.get(topic, stamp) is None]

        timeout_s = self._process.parameters["timeout_s"]
        if not self._process.spin_until(lambda: not missing(), timeout_s):
            topic = missing()[0]
            sender = self._stages[topic][1]
            full_name = self._process.node.resolve_topic_name(topic)
            raise CensusError(
                f"{state.label}: waited {timeout_s:g} s for {full_name} from {sender}"
            )

    def _announce(self, record: Record, stamp: Stamp) -> None:
        if record.stops:
            self._stops += 1
            stop = census_stop(record, self._stops, time_s=stamp[0] + stamp[1] / 1e9)
            self._process.publish(names.STOP, String(data=stop_message(stop, self._setup.cell_m)))
        self._process.publish(names.RECORD, String(data=record.as_json()))


def _lead(process: NodeProcess) -> int:
    parameters = process.parameters
    plan = make_plan(selection_of(parameters), process.setup)
    folder = Path(parameters["out"] or plan.default_folder)
    with open_store(folder, plan, overwrite=parameters["overwrite"]) as store:
        _Leader(process, store).take_census()
        run = store.finish()
        process.log.info(f"{headline(run)} Report: {write_report(run)}")
    if parameters["keep_alive"]:
        with suppress(Interrupted):
            process.spin_until(lambda: False)
    process.flush()
    complete = all(record.verdict != "unknown" for record in run.records)
    return COMPLETE if complete else COMPLETE_WITH_FAILURES


def main() -> None:
    run_node("stop_record", _lead)


if __name__ == "__main__":
    main()
