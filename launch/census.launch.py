"""Take the census through the ROS graph and exit, or with mode:=monitor watch a deployment."""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    common = run_path(str(Path(__file__).with_name("common.py")))
    return common["describe"](monitor=False)
