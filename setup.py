from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "openral_census"
EXECUTABLES = ("sim_bridge", "mapper", "kernel_mirror", "stop_record", "monitor", "plan_launch")

here = Path(__file__).resolve().parent
package = ElementTree.parse(here / "package.xml").getroot()

setup(
    name=NAME,
    version=package.findtext("version"),
    description=package.findtext("description"),
    long_description=(here / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "report/html/assets/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/bin", ["resource/colcon/openral-census"]),
        (f"share/{NAME}/hook", ["resource/colcon/path.dsv"]),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/kernels", glob("config/kernels/*")),
        (f"share/{NAME}/launch", glob("launch/*.py")),
    ],
    # No ROS here: wheels of it would shadow the libraries of a real installation.
    install_requires=[
        "h5py>=3.10",
        "jinja2>=3.1",
        "mujoco>=3.3.1",
        "numba>=0.59",
        "numpy>=1.26",
        "octomap-python>=1.10",
        "pillow>=10",
        "platformdirs>=4",
        "plotly>=5.18",
        "pydantic>=2.7",
        "pyyaml>=6",
        "rich>=13",
        "scipy>=1.11",
        "transforms3d>=0.4.2",
        "typer>=0.16",
    ],
    extras_require={
        "bags": ["mcap>=1.2", "rosbags>=0.11"],
        "cluster": ["distributed>=2024.1"],
        "cuda": ["numba-cuda[cu12]>=0.30"],
        "datasets": ["pyarrow>=14"],
        "fit": ["lxml", "pycollada", "trimesh>=4.6", "xacro>=2.0"],
        "gym": ["gymnasium>=1.0"],
        "test": ["coal", "example-robot-data", "filelock", "hypothesis", "pytest", "yourdfpy"],
    },
    entry_points={
        "console_scripts": [
            f"openral-census = {NAME}.cli.main:main",
            *(f"{name} = {NAME}.ros.executables:{name}" for name in EXECUTABLES),
        ]
    },
    zip_safe=False,
)
