"""The package as pip and colcon install it, run from another directory."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from xml.etree import ElementTree

import pytest

import openral_census
from support.data import ROOT, require

CHECK = """
import json, sys, openral_census
record = openral_census.check_scene("demo_fridge", layout=3)
from openral_census.files.packaged import config_folder
print(json.dumps([openral_census.__file__, str(config_folder()), record["live"]["stops"]]))
"""


@pytest.fixture
def source(tmp_path):
    skipped = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "census-runs", "build")
    return shutil.copytree(ROOT, tmp_path / "src" / "openral_census", ignore=skipped)


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_works_from(prefix, output):
    module, config, stops = json.loads(output)
    assert module.startswith(str(prefix))
    assert config.startswith(str(prefix))
    assert stops is True


def test_a_wheel_built_from_the_sdist_works(tmp_path, source):
    require(find_spec("build"), "the build package")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", source)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    prefix = tmp_path / "prefix"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--ignore-installed",
        "--prefix",
        prefix,
        wheel,
    )
    (packages,) = prefix.glob("lib/*/site-packages")
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(packages)}}
    assert_works_from(prefix, run(sys.executable, "-c", CHECK, **elsewhere))
    assert openral_census.__version__ in run(
        prefix / "bin/openral-census", "--version", **elsewhere
    )


def test_a_colcon_build_works(tmp_path, source):
    require(find_spec("colcon_ros"), "colcon")
    run(sys.executable, "-m", "colcon", "build", cwd=tmp_path)
    prefix = tmp_path / "install" / "openral_census"
    sourced = ("bash", "-c", 'source install/setup.bash && exec "$@"', "-")
    assert_works_from(prefix, run(*sourced, sys.executable, "-c", CHECK, cwd=tmp_path))
    executables = {file.name for file in (prefix / "lib/openral_census").iterdir()}
    assert executables == {"openral-census", "sim_bridge", "mapper", "kernel_mirror", "stop_record"}
    assert "run" in run(
        *sourced, prefix / "lib/openral_census/openral-census", "--help", cwd=tmp_path
    )
    assert (prefix / "share/openral_census/launch/census.launch.py").is_file()


def test_the_version_is_package_xmls():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == openral_census.__version__


def test_without_ros_only_graph_is_refused(tmp_path):
    script = (
        "import sys; sys.modules['rclpy'] = None; from openral_census.cli.main import main; main()"
    )
    arguments = ("demo_sink", "--layouts", "1")
    run(sys.executable, "-c", script, "check", *arguments)
    command = [sys.executable, "-c", script, "graph", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 2
    assert "graph needs ROS 2" in done.stderr
