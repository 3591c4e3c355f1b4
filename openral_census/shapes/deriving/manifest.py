"""A whole manifest from a robot's model, as text and as a file."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco

from openral_census.base.errors import InputError
from openral_census.base.files.cache import user_cache
from openral_census.base.files.writing import write_atomically
from openral_census.robot.sources.extra import require_extra
from openral_census.robot.sources.manifest import name_by_content
from openral_census.scenes.loading import blaming
from openral_census.scenes.state import State
from openral_census.shapes.deriving.camera import Camera, camera_in_scene, camera_on_base
from openral_census.shapes.deriving.collision import CollisionSections, collision_sections
from openral_census.shapes.deriving.finding import find_robot
from openral_census.shapes.deriving.from_mjcf import outline_of_model
from openral_census.shapes.deriving.mounting import find_mounting
from openral_census.shapes.deriving.outline import Outline
from openral_census.shapes.deriving.text import comment, section
from openral_census.sim.rig import Rig
from openral_census.sim.world import load_world

_HEADER = (
    "An OpenRAL manifest that openral-census derived from the robot's model.",
    "It is no deployed kernel's model: review it before a robot is driven with it.",
)
_SIMULATION_COMMENT = (
    "Not in OpenRAL's format: how the robot is found in a MuJoCo scene.",
    "Remove `derived` once a kernel is deployed with this file.",
)


@dataclass(frozen=True)
class Derived:
    text: str
    choices: tuple[str, ...]
    """What was chosen, a line each. They hold the model's own names, unescaped."""

    @cached_property
    def file(self) -> Path:
        """The path of a copy named by its content.

        With no cache, it lasts as long as the process.
        """
        content = self.text.encode()
        name = name_by_content(content)
        if stored := user_cache():
            with suppress(OSError):
                return _ensure_written(stored.folder / "robots" / name, content)
        return _ensure_written(Path(_temporary_folder().name, name), content)


def derive_manifest(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    *,
    root: str | None = None,
    camera: str | None = None,
) -> Derived:
    """Derive a manifest from a MuJoCo model, changing neither argument.

    The state in `data` decides only which camera sees the robot.

    Args:
        root: The body that is the robot, with all below it.
        camera: The scene's camera to take as the depth sensor.
    """
    rig = Rig.at_rest_as(model, data)
    rig.place()
    rig.place_the_rest()
    posed = rig.data
    found = find_robot(model, root)
    mounting = find_mounting(model, posed, found.tops)
    outline = outline_of_model(model, posed, found, mounting)
    sections = collision_sections(outline)
    sensor = camera_in_scene(model, posed, mounting, outline, sections.reach_m, camera)
    return _assembled(outline, sections, sensor)


def derive_from_state(
    state: State, *, root: str | None = None, camera: str | None = None
) -> Derived:
    world = load_world(state)
    with blaming(state):
        return derive_manifest(world.model, world.start, root=root, camera=camera)


def derive_from_urdf(
    file: Path,
    *,
    root: str | None = None,
    packages: Mapping[str, Path] | None = None,
    arguments: Mapping[str, str] | None = None,
) -> Derived:
    """Derive a manifest from a URDF or a xacro file.

    `packages` gives folders by package name, and `arguments` are xacro's.
    """
    require_extra("a URDF")
    from openral_census.robot.sources.urdf import read_urdf
    from openral_census.shapes.deriving.from_urdf import outline_of_urdf

    outline = outline_of_urdf(read_urdf(file, packages, arguments), root, packages or {})
    try:
        sections = collision_sections(outline)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    return _assembled(outline, sections, camera_on_base(outline, sections.reach_m))


def _assembled(outline: Outline, sections: CollisionSections, camera: Camera) -> Derived:
    choices = (*outline.choices, *sections.choices, camera.choice)
    is_mobile = any(joint.get("role") == "base" for joint in outline.joints)
    head = {
        "name": outline.name,
        "embodiment_kind": "mobile_manipulator" if is_mobile else "manipulator",
        "base_frame": outline.base_frame,
        "capabilities": {},
        "safety": {"self_collision_margin_m": 0.0},
    }
    parts = (
        comment([*_HEADER, *(f"- {choice}" for choice in choices)]) + section(head),
        sections.chain_text,
        section({"sensors": [camera.entry]}),
        comment(_SIMULATION_COMMENT)
        + section({"simulation": {"derived": True, **outline.simulation}}),
        comment(["Each link's shapes contain its geometry."]) + sections.shapes_text,
    )
    return Derived("\n".join(parts), choices)


def _ensure_written(file: Path, content: bytes) -> Path:
    if not (file.is_file() and file.read_bytes() == content):
        write_atomically(file, content)
    return file


@cache
def _temporary_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="openral-census-")
