"""Small helpers for writing MJCF."""

from xml.etree.ElementTree import Element, SubElement

import numpy as np

Span = tuple[float, float]


def add(parent: Element, tag: str, **attributes: object) -> Element:
    """Add an element. Numbers are rounded to 9 places, so the text is the same on any platform."""

    def text(value: object) -> str:
        if isinstance(value, str):
            return value
        numbers = np.asarray(value, float).ravel().round(9) + 0.0
        return " ".join(f"{x:.12g}" for x in numbers.tolist())

    return SubElement(parent, tag, {key: text(value) for key, value in attributes.items()})


def add_slab(body: Element, x: Span, y: Span, z: Span, *, solid: bool = True) -> Element:
    """Add a box, given by where it starts and ends on each axis."""
    spans = np.array([x, y, z])
    half = np.abs(spans[:, 1] - spans[:, 0]) / 2
    return add_geom(body, "box", solid=solid, pos=spans.mean(axis=1), size=half)


def add_geom(body: Element, kind: str, *, solid: bool = True, **attributes: object) -> Element:
    name = f"{body.get('name')}_g{len(body.findall('geom'))}"
    if not solid:
        attributes |= {"contype": 0, "conaffinity": 0, "mass": 0, "rgba": (0.3, 0.6, 0.4, 1)}
    return add(body, "geom", name=name, type=kind, **attributes)
