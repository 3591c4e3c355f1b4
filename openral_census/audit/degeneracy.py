"""Collision parts that are too slight to collide well."""

from openral_census.audit.settings import PartsLimits
from openral_census.geometry.hulls import Hull
from openral_census.geometry.shapes import Kind, Shape


def degeneracies(
    shape: Shape, hull: Hull, limits: PartsLimits
) -> list[tuple[str, float, float, str]]:
    """Return the kind, value, limit and unit of each measure by which a part is too slight."""
    measures = [
        ("thin", hull.thickness_m, limits.thickness_m, "m"),
        ("tiny", hull.volume_m3, limits.volume_m3, "m3"),
    ]
    if shape.kind == Kind.MESH:
        measures.append(("few_vertices", len(hull.mesh.vertices), limits.vertices, ""))
    # A part that is exactly at a limit must not fail by single-precision rounding.
    return [measure for measure in measures if measure[1] < measure[2] * (1 - 1e-4)]
