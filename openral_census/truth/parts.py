"""The whole robot as named parts: its links, the parts with no shape, and what it carries."""

from dataclasses import dataclass

import numpy as np

from openral_census.robot.model import Robot
from openral_census.scenes.scene import Scene


@dataclass(frozen=True)
class Part:
    geoms: list[int]
    stands_on_floor: bool = False


def parts_of(scene: Scene, robot: Robot) -> dict[str, Part]:
    """Return every part that has a geom. No solid geom of the robot is left out."""
    checked = [*scene.binding.link_geoms, *scene.carried]
    parts = {name: Part(scene.geoms_of(name)) for name in checked}
    return parts | {
        name: part for name, part in unchecked_parts(scene, robot).items() if part.geoms
    }


def named_parts(scene: Scene, robot: Robot) -> dict[str, Part]:
    """Return the unchecked parts that the manifest names."""
    if not robot.simulation.unchecked_parts:
        return {}
    ids = {scene.body_name(body): body for body in range(len(scene.bodies.names))}
    return {
        name: Part(
            scene.solid_geoms_of([ids[called] for called in part.bodies if called in ids]).tolist(),
            part.stands_on_floor,
        )
        for name, part in robot.simulation.unchecked_parts.items()
    }


def unchecked_parts(scene: Scene, robot: Robot) -> dict[str, Part]:
    """Return each unchecked part that the manifest names, then each other solid robot body."""
    links = scene.binding.link_geoms
    is_left = scene.robot_geoms & ~scene.carried_geoms & scene.geoms.solid
    is_left[[geom for own in links.values() for geom in own]] = False
    parts = named_parts(scene, robot)
    is_left[[geom for part in parts.values() for geom in part.geoms]] = False
    for body in sorted(set(scene.geoms.bodies[is_left].tolist())):
        parts[scene.body_name(body)] = Part(
            np.flatnonzero(is_left & (scene.geoms.bodies == body)).tolist()
        )
    # A part that shared a link's name would hide that link's contacts.
    return {f"{name} (no shape)" if name in links else name: part for name, part in parts.items()}
