"""The launch files under the real `ros2 launch`, wherever there is one."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import PATIENCE_S, read_records, wait_for
from support.data import ROOT
from support.real_stack import assert_holds_what_happened
from support.rig import manifest, write_yaml

CENSUS, MONITOR = (ROOT / "launch" / f"{name}.launch.py" for name in ("census", "monitor"))
RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
# It has arguments of its own, and a process that ends when `finish` exists.
PARENT = """
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace

def generate_launch_description():
    own = dict(use_sim_time="false", **{declared})
    include = IncludeLaunchDescription("{file}", launch_arguments={passed}.items())
    return LaunchDescription([
        *(DeclareLaunchArgument(name, default_value=value) for name, value in own.items()),
        GroupAction([PushRosNamespace("cell"), include]) if {grouped} else include,
        DeclareLaunchArgument("profile", default_value="the parent's"),
        LogInfo(msg=["profile is ", LaunchConfiguration("profile")]),
        ExecuteProcess(
            cmd=["sh", "-c", "until [ -e finish ]; do sleep 0.1; done; echo parent finished"],
            output="screen",
        ),
    ])
"""


class Launch:
    def __init__(self, folder, log, arguments):
        self.folder, self.log = folder, log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                ["ros2", "launch", "--noninteractive", *map(str, arguments)],
                cwd=folder,
                stdout=file,
                stderr=file,
            )

    @property
    def output(self):
        return self.log.read_text()

    def wait(self):
        return self.process.wait(timeout=PATIENCE_S)

    def until(self, text, count=1):
        wait_for(lambda: self.output.count(text) >= count or self.process.poll() is not None)
        assert self.output.count(text) >= count, self.output

    def pids(self, executable):
        found = re.findall(rf"\[{executable}-\d+\]: process started with pid \[(\d+)", self.output)
        return [int(pid) for pid in found]

    def assert_parent_lives_to_finish(self):
        (self.folder / "finish").touch()
        assert self.wait() == 0, self.output
        assert "] parent finished" in self.output


@pytest.fixture
def launch(tmp_path, monkeypatch):
    if not shutil.which("ros2"):
        pytest.skip("needs ros2 launch, which has no wheel")
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    if not any(Path(prefix, "lib/openral_census/plan_launch").exists() for prefix in prefixes):
        pytest.skip("needs the package built by colcon and sourced")
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    launches = []

    def start(*arguments):
        launches.append(Launch(tmp_path, tmp_path / f"launch-{len(launches)}.txt", arguments))
        return launches[-1]

    yield start
    for each in launches:
        each.process.send_signal(signal.SIGINT)
        each.wait()


@pytest.fixture
def parent(launch, tmp_path):
    def start(file, *, declared=None, grouped=False, **passed):
        text = PARENT.format(file=file, declared=declared or {}, grouped=grouped, passed=passed)
        (tmp_path / "parent.launch.py").write_text(text)
        return launch(tmp_path / "parent.launch.py")

    return start


def test_the_census_is_taken_in_its_namespace_and_launch_exits(launch, peer, tmp_path):
    from openral_census import run_census

    settings = {"scene": ["demo_fridge", "demo_sink"], "layouts": 7, "profile": "hardware"}
    file = write_yaml(tmp_path / "params.yaml", {"stop_record": {"ros__parameters": settings}})
    done = launch(CENSUS, f"params_file:={file}", "profile:=census", "namespace:=a", "out:=out")
    topics = set()

    def note_topics():
        names = dict(peer.node.get_topic_names_and_types())
        topics.update(name for name in names if peer.node.count_publishers(name))
        return done.process.poll() is not None

    peer.spin_until(note_topics)
    assert done.wait() == 0, done.output
    assert {"/a/joint_states", "/a/clock", "/a/census/record"} <= topics
    assert {name for name in topics if name[:3] != "/a/"} == {"/rosout", "/parameter_events"}
    expected = run_census(
        settings["scene"], tmp_path / "run", layouts="7", profile="census", jobs=1
    )
    assert read_records(tmp_path / "out") == expected


def test_a_failed_state_fails_the_launch(launch, tmp_path):
    (tmp_path / "broken.xml").write_text("<mujoco")
    done = launch(CENSUS, "scene:=broken.xml")
    assert done.wait() == 1
    assert "some states have no verdict" in done.output


def test_the_gates_verdict_is_the_launchs(launch):
    done = launch(CENSUS, "mode:=monitor", "once:=true", "timeout_s:=0.1")
    assert done.wait() == 1
    assert "there was no verdict in time" in done.output


def test_bad_input_gets_one_line_and_starts_nothing(launch):
    done = launch(CENSUS, "profile:=censu")
    assert done.wait() == 1
    assert done.output.count("did you mean 'census'") == 1
    assert not re.search("Traceback|process started", done.output)


def test_show_args_gives_the_defaults_and_choices(launch):
    census, monitor = launch(CENSUS, "--show-args"), launch(MONITOR, "--show-args")
    assert (census.wait(), monitor.wait()) == (0, 0)
    assert re.search(r"'mode':\n.*\['census', 'monitor'\]\n.*default: 'census'", census.output)
    assert re.search(r"'timeout_s':\n.*\n.*default: '120.0'", monitor.output)
    assert "'mode'" not in monitor.output


@pytest.mark.parametrize(("file", "expected"), [(CENSUS, ["LOCALHOST"] * 4), (MONITOR, ["SUBNET"])])
def test_only_a_censuss_nodes_are_kept_on_this_machine(launch, monkeypatch, file, expected):
    """As a sourced Jazzy has it. The prefix runs in place of each node, so DDS never starts."""
    monkeypatch.setenv("ROS_DISTRO", "jazzy")
    monkeypatch.setenv(RANGE, "SUBNET")
    # The first node to exit ends the launch, so each waits until all have spoken.
    script = f"echo range ${RANGE}; until [ -e finish ]; do sleep 0.1; done"
    done = launch(file, f"launch-prefix:=sh -c '{script}'")
    done.until("] range ", len(expected))
    (done.folder / "finish").touch()
    done.wait()
    assert re.findall(r"\] range (\w+)", done.output) == expected


def test_a_census_inherits_from_its_parent_and_neither_changes_nor_ends_it(parent, tmp_path):
    running = parent(CENSUS, declared={"layouts": "1"}, out="out", seeds="")
    running.until("process has finished cleanly", 4)
    running.assert_parent_lives_to_finish()
    assert "profile is the parent's" in running.output
    assert len(read_records(tmp_path / "out")) == 4


def test_a_wrappers_own_arguments_reach_the_census(launch, tmp_path):
    wrapper = tmp_path / "wrapper.launch.xml"
    wrapper.write_text(f'<launch><include file="{CENSUS}"/></launch>')
    done = launch(wrapper, "scene:=demo_sink", "layouts:=1", "out:=out", "use_sim_time:=false")
    assert (done.wait(), len(read_records(tmp_path / "out"))) == (0, 1), done.output


@pytest.mark.parametrize(
    ("passed", "message"),
    [
        ({"namespace": "my-robot"}, "is not valid"),
        ({"out": "parent.launch.py"}, "gave up"),
        ({"declared": {"robot": "ur5", "mode": "sim"}}, "ur5: No such file"),
    ],
)
def test_a_monitor_with_bad_input_is_not_restarted_and_its_parent_goes_on(parent, passed, message):
    running = parent(MONITOR, **passed)
    running.until(message)
    running.until("[ERROR] [openral_census]")
    running.assert_parent_lives_to_finish()
    assert "starting it again" not in running.output


def test_the_monitor_needs_no_argument_beside_a_real_stack(launch, shared, tmp_path, monkeypatch):
    from support.peer import playing, with_openral_msgs

    bags = shared / "openral/deployment/bags"
    for name, value in with_openral_msgs("census_era").items():
        monkeypatch.setenv(name, value)
    running = launch("openral_census", "monitor.launch.py")
    with playing(bags / "kernel_params.yaml", bags / "start_state_stop") as until_it_ends:
        until_it_ends()
        running.until("they agree")
        running.process.send_signal(signal.SIGINT)
        assert running.wait() == 0, running.output
    (folder,) = tmp_path.glob("census-runs/*")
    assert_holds_what_happened(folder, "start_state_stop")


def test_a_monitor_that_always_crashes_is_given_up(launch):
    done = launch(MONITOR, "launch-prefix:=false")
    assert done.wait() == 1
    assert done.output.count("process started") == 5


def test_a_killed_monitor_comes_back_as_it_was_and_its_parent_survives(parent, tmp_path):
    from rcl_interfaces.srv import GetParameters

    from support.peer import Peer

    rig = str(write_yaml(tmp_path / "rig.yaml", manifest()))
    running = parent(MONITOR, declared={"robot_yaml": rig}, grouped=True, overwrite="true")
    running.until("episode 1")
    os.kill(running.pids("monitor")[0], signal.SIGKILL)
    running.until("episode ", running.output.count("episode ") + 1)

    request = GetParameters.Request(names=["robot", "out", "overwrite"])
    service = "/cell/monitor/get_parameters"
    with Peer() as peer:  # An earlier peer would still take the killed node for the server.
        robot, out, overwrite = peer.call(GetParameters, service, request).values
    assert (robot.string_value, overwrite.bool_value) == (rig, False)
    assert list(tmp_path.glob("census-runs/*")) == [Path(out.string_value)]

    os.kill(running.pids("monitor")[1], signal.SIGTERM)
    running.until("process has finished cleanly")
    running.assert_parent_lives_to_finish()
    assert len(running.pids("monitor")) == 2
