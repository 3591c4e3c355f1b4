"""Watch a deployment, from within its launch file or beside it. Restart after a crash."""

from pathlib import Path
from runpy import run_path

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    common = run_path(str(Path(__file__).with_name("common.py")))
    return common["describe"](monitor=True)
