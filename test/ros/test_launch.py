"""The launch file, wherever the real `launch` imports."""

import subprocess
import sys

import pytest

from support.commands import read_records
from support.data import ROOT

RUN_LAUNCH_FILE = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
arguments = [argument.split(":=", 1) for argument in sys.argv[2:]]
file = IncludeLaunchDescription(PythonLaunchDescriptionSource(sys.argv[1]), launch_arguments=arguments)
service = LaunchService()
service.include_launch_description(LaunchDescription([file]))
sys.exit(service.run())
"""


@pytest.fixture
def launch():
    pytest.importorskip("launch_ros", reason="needs ROS 2's launch, which has no wheel")
    from ament_index_python.packages import get_packages_with_prefixes

    if "openral_census" not in get_packages_with_prefixes():
        pytest.skip("needs the package built by colcon and sourced")
    command = [sys.executable, "-c", RUN_LAUNCH_FILE, ROOT / "launch" / "census.launch.py"]
    return lambda *arguments: subprocess.run(
        [*command, *arguments], capture_output=True, text=True, timeout=300
    )


def test_the_launch_file_takes_the_census_and_exits(launch, tmp_path, demo_run):
    done = launch(
        "scene:=demo_fridge,demo_sink", "layouts:=7", "profile:=census", f"out:={tmp_path}"
    )
    assert done.returncode == 0, done.stdout
    assert read_records(tmp_path) == [read_records(demo_run)[index] for index in (6, 51)]


def test_a_failed_state_fails_the_launch(launch, tmp_path):
    (tmp_path / "broken.xml").write_text("<mujoco")
    done = launch(f"scene:={tmp_path / 'broken.xml'}", f"out:={tmp_path / 'out'}")
    assert done.returncode != 0
    assert "some states have no verdict" in done.stdout + done.stderr
