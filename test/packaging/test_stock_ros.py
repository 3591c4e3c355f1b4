"""What must hold under a Python that has ROS and none of our libraries."""

import ast
import os
import subprocess
import sys

import pytest

from support.data import ROOT

ON_A_STOCK_JAZZY = {"launch", "launch_ros", "ament_index_python", "yaml"}


@pytest.mark.parametrize("name", sorted(file.name for file in ROOT.glob("launch/*.py")))
def test_a_launch_file_imports_only_what_a_stock_jazzy_has(name):
    modules = set()
    for node in ast.walk(ast.parse((ROOT / "launch" / name).read_text())):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules}
    assert "launch" in packages
    assert packages - sys.stdlib_module_names <= ON_A_STOCK_JAZZY


@pytest.mark.parametrize("executable", ["mapper", "monitor", "plan_launch"])
def test_an_executable_says_in_one_line_what_to_install(tmp_path, executable):
    installed = {
        "openral_census": "Version: 1\nRequires-Dist: mujoco>=3.3.1\nRequires-Dist: pydantic>=2.7\n"
        'Requires-Dist: scipy>=1.9\nRequires-Dist: rosbags>=0.11; extra == "bags"\n',
        "pydantic": "Version: 1.10.14\n",
        "scipy": "Version: 1.11.4\n",
    }
    for name, text in installed.items():
        (tmp_path / f"{name}-1.dist-info").mkdir()
        (tmp_path / f"{name}-1.dist-info/METADATA").write_text(f"Name: {name}\n{text}")
    (tmp_path / "openral_census").symlink_to(ROOT / "openral_census")
    script = f"from openral_census.ros.executables import {executable} as main; main()"
    done = subprocess.run(
        [sys.executable, "-S", "-c", script],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 3
    assert "pip install 'mujoco>=3.3.1' 'pydantic>=2.7';" in line
