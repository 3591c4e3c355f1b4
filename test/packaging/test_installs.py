"""What an install must do. `scripts/test-installs` makes real ones."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from xml.etree import ElementTree

import pytest

import openral_census
from openral_census.base.workers import import_lean_libraries
from support.data import ROOT


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_read_only_install_keeps_its_compiled_code_in_the_users_cache(tmp_path):
    """A file in place of `__pycache__` stops even root from writing there."""
    package = tmp_path / "openral_census"
    shutil.copytree(ROOT / "openral_census", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "geometry/__pycache__").touch()
    script = "from openral_census.geometry.extremes import direction_bin as f; f((1., 0., 0.)); print(len(f.stats.cache_hits))"
    places = {"PYTHONPATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    elsewhere = {"cwd": tmp_path, "env": os.environ | places}
    assert [run(sys.executable, "-c", script, **elsewhere) for _ in range(2)] == ["0\n", "1\n"]


def test_help_imports_nothing_heavy():
    script = "import sys, openral_census.cli.main; print(*sys.modules)"
    assert not {"numpy", "mujoco", "numba", "pydantic"} & set(
        run(sys.executable, "-c", script).split()
    )


@pytest.mark.parametrize("command", [["check"], ["run", "--overwrite", "--out", "run"]])
def test_a_repeated_command_and_its_worker_import_no_renderer_or_mesh_library(tmp_path, command):
    words = [sys.executable, "-X", "importtime", "-m", "openral_census", *command]
    words += ["demo_sink", "--layouts", "1"]
    environment = {name: value for name, value in os.environ.items() if name != "MUJOCO_GL"}
    for _ in range(2):
        done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, env=environment)
    imported = Counter(line.rpartition("|")[2].strip() for line in done.stderr.splitlines())
    assert imported["mujoco._structs"] == (1 if command == ["check"] else 2)
    assert not imported.keys() & {"glfw", "scipy.spatial", "asyncio"}


def test_lean_libraries_leave_the_environment_as_it_was(monkeypatch):
    monkeypatch.delenv("MUJOCO_GL")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "3")
    before = dict(os.environ)
    import_lean_libraries()
    assert dict(os.environ) == before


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
