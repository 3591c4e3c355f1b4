"""The furniture of the four kitchens, in a frame on the floor under the arm mount, x forward.

Each function puts the surface nearest the arm at a given clearance from it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from xml.etree.ElementTree import Element

from openral_census.geometry.arrays import Floats
from openral_census.scenes.sources.kitchens.mjcf import Span, add, add_geom, add_slab

_PANEL_M = 0.018
_COUNTER_M = 0.92
_WALL_X_M = 1.15


@dataclass(frozen=True, eq=False)
class KitchenSite:
    room: Element
    arm_vertices: Floats
    clearance_m: float
    random: Random

    def body(self, name: str) -> Element:
        return add(self.room, "body", name=name)

    def front_for(self, heights: Span) -> float:
        """Return the x at which a wide face over these heights leaves the clearance to the arm."""
        z = self.arm_vertices[:, 2]
        level = self.arm_vertices[(z >= heights[0]) & (z <= heights[1])]
        return float(level[:, 0].max()) + self.clearance_m


def add_room(site: KitchenSite) -> None:
    add_slab(site.body("floor"), (-2.5, _WALL_X_M), (-2.5, 2.5), (-0.04, 0.0))
    add_slab(site.body("wall"), (_WALL_X_M, _WALL_X_M + 0.04), (-2.5, 2.5), (0.0, 2.6))


def _add_handle(body: Element, face_x: float, start: Span, end: Span) -> None:
    """Add a bar from `start` to `end`, each (y, z), on two posts."""
    bar_x = face_x - 0.03
    add_geom(body, "cylinder", size=0.006, fromto=(bar_x, *start, bar_x, *end))
    for post in (start, end):
        add_geom(body, "capsule", size=0.004, fromto=(bar_x, *post, face_x, *post))


def _add_drawer(body: Element, front_x: float, y: Span, z: Span) -> None:
    back_x = front_x + 0.4
    add_slab(body, (front_x, front_x + _PANEL_M), y, z)
    add_slab(body, (front_x, back_x), y, (z[0], z[0] + _PANEL_M))
    for side in ((y[0], y[0] + _PANEL_M), (y[1] - _PANEL_M, y[1])):
        add_slab(body, (front_x, back_x), side, (z[0], z[1] - 0.02))


def _add_carcass(body: Element, front_x: float, half_width: float, z: Span) -> None:
    depth = (front_x, _WALL_X_M)
    for edge in (-half_width - _PANEL_M, half_width):
        add_slab(body, depth, (edge, edge + _PANEL_M), z)
    for level in (z[0], (z[0] + z[1]) / 2, z[1] - _PANEL_M):
        add_slab(body, depth, (-half_width, half_width), (level, level + _PANEL_M))


def _add_counter(
    site: KitchenSite, name: str, front_x: float, y: Span, top: float = _COUNTER_M
) -> None:
    counter = site.body(name)
    add_slab(counter, (front_x, _WALL_X_M), y, (top - 0.03, top))
    add_slab(counter, (front_x + 0.03, _WALL_X_M), y, (0.0, top - 0.03))
    for door_y in (y[0] + 0.15, y[1] - 0.15):
        _add_handle(counter, front_x + 0.03, (door_y, 0.55), (door_y, 0.7))
    plant = (_WALL_X_M - 0.15, site.random.uniform(*y), top + 0.12)
    add_geom(counter, "ellipsoid", solid=False, pos=plant, size=(0.07, 0.07, 0.12))


def _add_task_object(site: KitchenSite, x: float, y: float, support_z: float) -> None:
    add_geom(site.body("obj_main"), "sphere", pos=(x, y, support_z + 0.035), size=0.035)


def add_fridge(site: KitchenSite) -> None:
    """Add a fridge with a drawer pulled out at the height of the arm's shoulder."""
    half_width = site.random.uniform(0.3, 0.42)
    heights = (0.93, 1.1)
    front_x = site.front_for(heights)
    _add_drawer(site.body("fridge_drawer"), front_x, (-half_width, half_width), heights)
    _add_carcass(site.body("fridge_housing"), 0.55, half_width, (0.0, 1.8))
    door = site.body("fridge_door")
    door_y = (-half_width - 0.09, -half_width - 0.04)
    add_slab(door, (0.1, 0.55), door_y, (0.1, 1.8))
    _add_handle(door, 0.1, (sum(door_y) / 2, 0.9), (sum(door_y) / 2, 1.4))
    add_slab(door, (0.2, 0.35), (door_y[1], door_y[1] + 0.002), (1.5, 1.7), solid=False)
    _add_task_object(site, 0.7, 0.0, 0.9 + _PANEL_M)


def add_drawers(site: KitchenSite) -> None:
    """Add a stack of drawers whose top one stands open against the arm's first link."""
    half_width = site.random.uniform(0.25, 0.38)
    heights = (0.72, 0.88)
    width = (-half_width, half_width)
    front_x = site.front_for(heights)
    top_drawer = site.body("drawer_top")
    _add_drawer(top_drawer, front_x, width, heights)
    _add_handle(top_drawer, front_x, (0.16, 0.8), (0.24, 0.8))
    for number, bottom in enumerate((0.1, 0.4)):
        drawer = site.body(f"drawer_{number}")
        _add_drawer(drawer, 0.5, width, (bottom, bottom + 0.28))
        _add_handle(drawer, 0.5, (-0.1, bottom + 0.2), (0.1, bottom + 0.2))
    _add_counter(site, "counter", 0.52, (-1.2, 1.2))
    _add_task_object(site, 0.65, site.random.uniform(-0.3, 0.3), _COUNTER_M)


def add_cabinet(site: KitchenSite) -> None:
    """Add a wall cabinet in front of the wrist. In some layouts a non-solid towel hangs nearer."""
    half_width = site.random.uniform(0.3, 0.45)
    heights = (1.25, 2.05)
    face_x = site.front_for(heights)
    door = site.body("cabinet_door")
    if site.clearance_m > 0.1:
        towel_x = face_x - site.clearance_m
        add_slab(door, (towel_x, face_x), (-0.15, 0.15), (1.3, 1.62), solid=False)
    add_slab(door, (face_x, face_x + _PANEL_M), (-half_width, half_width), heights)
    _add_handle(door, face_x, (0.04 - half_width, 1.3), (0.04 - half_width, 1.45))
    _add_carcass(site.body("cabinet_housing"), face_x + _PANEL_M, half_width, heights)
    _add_counter(site, "counter", 0.3, (-1.2, 1.2))
    _add_task_object(site, 0.45, site.random.uniform(-0.3, 0.3), _COUNTER_M)


def add_sink(site: KitchenSite) -> None:
    """Add a sink between two counters, well clear of the arm."""
    half_width = site.random.uniform(0.25, 0.35)
    front_x = site.front_for((0.7, _COUNTER_M)) + 0.12
    _add_counter(site, "counter_left", front_x, (half_width, 1.3))
    _add_counter(site, "counter_right", front_x, (-1.3, -half_width))
    sink = site.body("sink")
    _add_drawer(sink, front_x, (-half_width, half_width), (0.72, _COUNTER_M))
    add_slab(sink, (front_x + 0.4, _WALL_X_M), (-half_width, half_width), (0.72, _COUNTER_M))
    tap_x = front_x + 0.48
    add_geom(sink, "cylinder", size=0.014, fromto=(tap_x, 0, _COUNTER_M, tap_x, 0, 1.15))
    add_geom(sink, "capsule", size=0.011, fromto=(tap_x, 0, 1.15, tap_x - 0.16, 0, 1.12))
    _add_task_object(site, front_x + 0.15, half_width + 0.15, _COUNTER_M)


Furnisher = Callable[[KitchenSite], None]
