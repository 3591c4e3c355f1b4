"""Generate the message packages that have no wheel, in an environment of ROS wheels.

Usage: build_messages.py SET PREFIX, where SET is a folder of scripts/messages.
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy

DEFINITIONS = Path(__file__).parent / "messages"
DEPENDENCIES = ("builtin_interfaces", "geometry_msgs", "std_msgs")
ENVIRONMENT = Path(sys.prefix)


def repair_include_paths() -> None:
    """The wheels' CMake files name folders of the machine that built them."""

    def local(match: re.Match[str]) -> str:
        return numpy.get_include() if "numpy" in match[0] else sysconfig.get_path("include")

    for file in ENVIRONMENT.glob("share/*/cmake/*.cmake"):
        text = file.read_text()
        repaired = re.sub(r'/opt/python/[^;"\s]*/include[^;"\s]*', local, text)
        if repaired != text:
            file.write_text(repaired)


def write_package(definitions: Path, source: Path) -> None:
    name, messages = definitions.name, sorted(definitions.glob("*.msg"))
    (source / "msg").mkdir(parents=True)
    for message in messages:
        (source / "msg" / message.name).write_text(message.read_text())
    found = "\n".join(
        f"find_package({package} REQUIRED)"
        for package in ("ament_cmake", "rosidl_default_generators", *DEPENDENCIES)
    )
    files = " ".join(f"msg/{message.name}" for message in messages)
    (source / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.20)\nproject({name})\n{found}\n"
        # Only Python uses these messages, and their C++ libraries would double the time.
        'list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")\n'
        f"rosidl_generate_interfaces({name} {files} DEPENDENCIES {' '.join(DEPENDENCIES)})\n"
        "ament_package()\n"
    )
    (source / "package.xml").write_text(
        f'<package format="3"><name>{name}</name><version>0.0.0</version>'
        "<description>Generated for openral_census</description><license>Apache-2.0</license>"
        '<maintainer email="none@openral-census.invalid">openral_census</maintainer>'
        "<member_of_group>rosidl_interface_packages</member_of_group></package>"
    )


def build(definitions: Path, prefix: Path) -> None:
    variables = {
        **os.environ,
        "AMENT_PREFIX_PATH": str(ENVIRONMENT),
        "CMAKE_PREFIX_PATH": str(ENVIRONMENT),
        "PATH": f"{ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    with tempfile.TemporaryDirectory() as scratch:
        source, tree = Path(scratch, "source"), Path(scratch, "build")
        write_package(definitions, source)
        settings = [
            f"-DCMAKE_INSTALL_PREFIX={prefix}",
            f"-DPython3_EXECUTABLE={sys.executable}",
            "-DBUILD_TESTING=OFF",
        ]
        for step in (
            ["-S", str(source), "-B", str(tree), *settings],
            ["--build", str(tree), "--target", "install", "--parallel", str(os.cpu_count() or 1)],
        ):
            done = subprocess.run(["cmake", *step], env=variables, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{done.stdout}{done.stderr}could not generate {definitions.name}")


if __name__ == "__main__":
    repair_include_paths()
    for package in sorted((DEFINITIONS / sys.argv[1]).iterdir()):
        build(package, Path(sys.argv[2]).resolve())
