"""The monitor's latency, CPU and memory on `current`'s grid at 10 Hz and joints at 30 Hz.

Usage: python benchmarks/monitor.py SCENE MANIFEST [SECONDS], where `openral_msgs` is installed.
Latency runs from publishing a grid to receiving its minima, over DDS on loopback. Latency and CPU
are also given as ratios to those of a node that only receives the grids and answers.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from openral_msgs.msg import OccupancyVoxels
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from openral_census.census.setup import load_setup
from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.mapper import map_cloud
from openral_census.ros.nodes import messages
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world

TESTS = Path(__file__).resolve().parents[1] / "test"
sys.path.insert(0, str(TESTS))
from support.commands import COMMAND  # noqa: E402
from support.peer import Peer  # noqa: E402

GRIDS, MINIMA = "/openral/world_voxels", "/census/clearance"
WARM_UP_S = 5


def echo() -> None:
    with Peer() as peer:
        answers, frames = peer.publisher(String, MINIMA), iter(range(1, 10**9))

        def answer(_: object) -> None:
            answers.publish(String(data=json.dumps({"status": {"frames_used": next(frames)}})))

        peer.node.create_subscription(OccupancyVoxels, GRIDS, answer, 1)
        peer.executor.spin()


def usage(pid: int) -> np.ndarray:
    """CPU seconds and resident megabytes."""
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(stat[11]) + int(stat[12]), int(stat[21])
    return np.array([ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6])


def drive(command: list[str], grid: bytes, joints: dict[str, float], seconds: int) -> np.ndarray:
    """Play the traffic to one subject, print its cost, and return its latency and CPU."""
    subject = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    sent_s, frames, latencies = None, 0, []

    def on_minima(text: String) -> None:
        nonlocal frames, sent_s
        used = json.loads(text.data)["status"]["frames_used"]
        if used > frames and sent_s:
            latencies.append((time.perf_counter() - sent_s) * 1000)
            sent_s = None
        frames = used

    try:
        with Peer() as peer:
            grids = peer.publisher(OccupancyVoxels, GRIDS, 1)
            states = peer.publisher(JointState, "/joint_states", 10)
            peer.node.create_subscription(String, MINIMA, on_minima, 10)
            peer.spin_until(grids.get_subscription_count)
            start_s = time.monotonic()
            for tick in range(30 * (WARM_UP_S + seconds)):
                if tick == 30 * WARM_UP_S:
                    before = usage(subject.pid)
                    latencies.clear()
                # Never the same twice, so that no check can be reused.
                sway = [value + 0.01 * np.sin(tick / 9) for value in joints.values()]
                states.publish(JointState(name=list(joints), position=sway))
                if tick % 3 == 0:
                    sent_s = time.perf_counter()
                    grids.publish(grid)
                while (left_s := start_s + (tick + 1) / 30 - time.monotonic()) > 0:
                    peer.executor.spin_once(timeout_sec=left_s)
            after = usage(subject.pid)
    finally:
        subject.terminate()
        subject.wait()
    middle, worst = np.percentile(latencies, [50, 99])
    print(
        f"  {len(latencies)} of {10 * seconds} grids answered; median {middle:.1f} ms, "
        f"p99 {worst:.1f} ms; {(after - before)[0] / seconds:.0%} of a core; "
        f"{before[1]:.0f} MB, then {after[1]:.0f} MB"
    )
    return np.array([middle, (after - before)[0]])


def main(scene_file: str, manifest: str, seconds: str = "60") -> None:
    setup = load_setup(manifest, "current")
    scene, profile = load_world(Selection([scene_file]).one, setup.robot).at(), setup.profile
    cloud = capture_cloud(scene, setup.robot, profile)
    live = map_cloud(cloud, scene.odom_from_base, profile).grid
    for name, grid in (("the live map", live), ("every surface", ideal_grid(scene, live.lattice))):
        message = messages.voxels_message(
            OccupancyVoxels, messages.header((0, 0), "base_link"), grid
        )
        if hasattr(message, "source_stamp"):
            message.source_stamp = messages.header((1, 0), "").stamp
        traffic = (serialize_message(message), scene.joint_positions, int(seconds))
        if grid is live:
            print("a node that only answers:")
            floor = drive([sys.executable, __file__], *traffic)
        print(f"the monitor, on {name} ({len(grid.occupied)} cells):")
        with tempfile.TemporaryDirectory() as out:
            settings = ["--profile", "current", "--robot", manifest, "--out", out]
            # The same bytes are sent each time, so their stamp cannot be new.
            settings += ["--set", "kernel.source_deadline_s=null"]
            ours = drive([*COMMAND, "graph", "--monitor", *settings], *traffic)
        latency, cpu = ours / floor
        print(f"  {latency:.2f}x the latency of only answering, and {cpu:.2f}x the CPU")


if __name__ == "__main__":
    os.environ.setdefault("ROS_DOMAIN_ID", "97")
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(TESTS / "support" / "loopback.xml")
    main(*sys.argv[1:]) if sys.argv[1:] else echo()
