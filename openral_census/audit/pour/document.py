"""A container and what lies in it, as MJCF."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, tostring

from openral_census.audit.pour.items import Item
from openral_census.base.errors import printable
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind
from openral_census.scenes.export.portable import MESH_FOLDER, Snapshot
from openral_census.scenes.loading import RESET_KEYFRAME
from openral_census.scenes.sources.kitchens.mjcf import add

Placed = tuple[Item, Pose]


def bin_snapshot(
    name: str, container: Item, placed: Sequence[Placed], *, visuals: bool = True
) -> Snapshot:
    root, meshes = Element("mujoco", model=name), dict[str, bytes]()
    add(root, "compiler", meshdir=f"../{MESH_FOLDER}")
    # With one contact a pair, which older versions default to, a mesh rocks for ever.
    add(add(root, "option", cone="elliptic", integrator="implicitfast"), "flag", multiccd="enable")
    assets, world = add(root, "asset"), add(root, "worldbody")
    add(world, "light", pos=(0, 0, 2))
    add(world, "geom", name="floor", type="plane", size=(1, 1, 0.1))
    _add_parts(add(world, "body", name=container.name), container, meshes, visuals)
    for number, (item, pose) in enumerate(placed, 1):
        label = f"{printable(item.name)}_{number}"
        body = add(world, "body", name=label, pos=pose.translation, quat=pose.quaternion_wxyz)
        add(body, "freejoint", name=label)
        _add_parts(body, item, meshes, visuals)
    collided = {geom.get("mesh") for geom in world.iter("geom") if "contype" not in geom.attrib}
    for file in meshes:
        # A visual mesh may be flat, and then has an inertia only as a shell.
        add(assets, "mesh", name=file, file=file, inertia="convex" if file in collided else "shell")
    add(add(root, "keyframe"), "key", name=RESET_KEYFRAME)
    return Snapshot(name, tostring(root, encoding="unicode"), meshes)


def _add_parts(body: Element, item: Item, meshes: dict[str, bytes], visuals: bool) -> None:
    """Add the item's geoms to `body`.

    The mass is shared among the solid parts by volume, so no overlap adds to it.
    """
    volume_m3 = sum(part.hull.volume_m3 for part in item.solids)
    for index, part in enumerate(item.parts if visuals else item.solids):
        shape, pose = part.shape, part.shape.frame_from_shape
        attributes = part.attributes | {"pos": pose.translation, "quat": pose.quaternion_wxyz}
        if shape.kind == Kind.MESH:
            attributes["mesh"], meshes[part.mesh_file[0]] = part.mesh_file
        else:
            attributes["size"] = shape.size
        if not part.solid:
            attributes |= {"mass": 0, "contype": 0, "conaffinity": 0}
        elif item.mass_kg:
            attributes["mass"] = item.mass_kg * part.hull.volume_m3 / volume_m3
        name = f"{body.get('name')}_g{index}"
        add(body, "geom", name=name, type=shape.kind.name.lower(), **attributes)
