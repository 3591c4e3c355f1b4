"""`skin` and `parts`."""

import math

import numpy as np
import pytest

from openral_census.geometry.convex import separate
from openral_census.geometry.hulls import hull_of, hull_of_points
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.geometry.surface import Surface
from support.planted import FLOOR, VISUAL, box_mesh, found, kinds, loose, scene


def boat(collision, seen='size="0.026"'):
    return scene(loose("boat", "0.3 0.2 1", f'<geom name="paint" {seen} {VISUAL}/>{collision}'))


@pytest.mark.parametrize("hidden", ['group="3"', 'rgba="0 0 0 0"', 'group="2"'])
def test_a_collision_shape_too_large(audit, hidden):
    result = audit("skin", boat(f'<geom name="hull" size="0.0314" {hidden}/>'))
    assert found(result, "phantom").value == pytest.approx(0.0054, abs=1e-4)
    assert found(result, "phantom").at_fault == ("hull",)
    assert found(result, "volume").value == pytest.approx((31.4 / 26) ** 3, rel=0.03)
    (row,) = result.tables["bodies"]
    assert (row["outside_share"], row["uncovered_share"]) == (1, 0)
    assert audit("skin", boat(f'<geom size="0.0263" {hidden}/>')).passed is True


def test_percentiles_are_by_area(audit):
    result = audit("skin", boat('<geom type="box" size="0.026 0.026 0.026" group="3"/>'))
    face = np.random.default_rng(0).uniform(-1, 1, (100_000, 2))
    margins = 0.026 * (np.sqrt(1 + (face**2).sum(axis=1)) - 1)
    (row,) = result.tables["bodies"]
    measured = [row[f"phantom_{name}_m"] for name in ("median", "p90", "p99", "max")]
    assert measured == pytest.approx(
        [*np.percentile(margins, (50, 90, 99)), 0.026 * (3**0.5 - 1)], rel=0.04
    )
    assert row["volume_ratio"] == pytest.approx(6 / math.pi, rel=0.03)


def test_faces_between_parts_and_overlaps_do_not_count(audit):
    halves = "".join(
        f'<geom type="box" size="0.02 0.03 0.03" pos="{x} 0 0" group="3"/>' for x in (-0.01, 0.01)
    )
    result = audit("skin", boat(halves, 'type="box" size="0.03 0.03 0.03"'))
    assert result.passed is True
    assert result.tables["bodies"][0]["volume_ratio"] == pytest.approx(1)


def test_a_concave_mesh_is_collided_as_its_hull(audit):
    """A 40 mm cube whose top is dented 30 mm deep, to a point."""
    corners = "-2 -2 -2  2 -2 -2  2 2 -2  -2 2 -2  -2 -2 2  2 -2 2  2 2 2  -2 2 2  0 0 -1"
    faces = "0 2 1 0 3 2 " + " ".join(
        f"{a} {b} {b + 4} {a} {b + 4} {a + 4} {a + 4} {b + 4} 8"
        for a, b in ((0, 1), (1, 2), (2, 3), (3, 0))
    )
    asset = (
        f'<asset><mesh name="cup" vertex="{corners}" face="{faces}" scale=".01 .01 .01"/></asset>'
    )
    result = audit("skin", scene(loose("cup", "0 0 0", '<geom type="mesh" mesh="cup"/>'), asset))
    (row,) = result.tables["bodies"]
    assert row["volume_ratio"] == pytest.approx(4 / 3, rel=0.03)
    assert row["phantom_max_m"] == pytest.approx(0.02 * 3 / math.hypot(2, 3), rel=0.08)
    assert row["outside_share"] == pytest.approx(1 / 6, abs=0.02)


def test_visible_surface_with_nothing_behind_it(audit):
    bar = boat(
        '<geom type="box" size="0.05 0.01 0.01" pos="-0.05 0 0" group="3"/>',
        'type="box" size="0.1 0.01 0.01"',
    )
    result = audit("skin", bar)
    assert found(result, "uncovered").value == pytest.approx(
        (0.095 * 0.08 + 0.0004) / 0.0168, abs=0.02
    )
    assert result.tables["bodies"][0]["uncovered_max_m"] == pytest.approx(0.1)
    beside = bar.replace("</worldbody>", loose("cube", "1 0 0") + "</worldbody>")
    assert audit("skin", beside, limits={"skin": {"ignore": ["bo*"]}}).passed


def test_what_no_policy_handles_is_a_note_unless_the_settings_name_it(audit):
    wall = '<body name="wall"><geom name="unseen" size="0.1" group="3"/></body>'
    room = scene(wall + loose("cube", "1 0 0"))
    result = audit("skin", room)
    assert result.passed is True
    assert "wall (invisible)" in result.notes[0]
    named = audit("skin", room, limits={"skin": {"touched": ["wall"]}})
    assert found(named, "invisible").at_fault == ("unseen",)
    assert "no jaw, free object or handle" in audit("skin", scene(wall + '<geom size="1"/>')).reason


def padded(size, margin_m, attributes=""):
    """A box that collides this far outside what is seen."""
    seen, solid = (" ".join(str(half + more) for half in size) for more in (0, margin_m))
    return f"""<geom type="box" size="{seen}" {attributes} {VISUAL}/>
      <geom type="box" size="{solid}" {attributes} group="3"/>"""


def test_a_jaw_fails_and_a_forearm_does_not(audit):
    def robot(jaw_m, forearm_m):
        fingers = "".join(
            f"""<body name="{name}" pos="0.3 {y} 0"><joint name="{name}" type="slide" axis="0 1 0"/>
              {padded((0.03, 0.01, 0.01), margin_m)}</body>"""
            for name, y, margin_m in (("left", 0.05, jaw_m), ("right", -0.05, 0))
        )
        link = (
            f'<body name="forearm"><joint/>{padded((0.2, 0.03, 0.03), forearm_m)}{fingers}</body>'
        )
        return scene(link, '<actuator><position joint="left"/></actuator>')

    assert found(audit("skin", robot(0.006, 0)), "phantom").at_fault == ("left's box",)
    twin = audit("skin", robot(0, 0.006))
    assert twin.passed is True
    assert "forearm (phantom" in twin.notes[0]


def test_a_handle_fails_and_its_door_and_hinge_do_not(audit):
    def door(handle_m, others_m):
        parts = padded((0.2, 0.01, 0.3), others_m, 'pos="0.2 0 0"')
        parts += padded((0.008, 0.008, 0.05), others_m, 'pos="0 -0.025 0"')
        parts += padded((0.008, 0.008, 0.05), handle_m, 'pos="0.35 -0.05 0"')
        return scene(f'<body name="door"><joint/>{parts}</body>')

    assert found(audit("skin", door(0.006, 0)), "phantom").at_fault == ("door's box (3 of 3)",)
    assert audit("skin", door(0, 0.006)).passed is True


def test_markers_decals_rugs_and_split_bodies_are_no_defect(audit):
    world = f"""{FLOOR}<geom type="box" size="0.2 0.2 0.001" {VISUAL}/>
      <body mocap="true" pos="1 0 1"><geom size="0.05" {VISUAL}/></body>
      <body pos="2 0 1"><geom size="0.05" rgba="1 0 0 0.3" {VISUAL}/></body>
      <body name="goal" pos="3 0 1"><geom size="0.05" {VISUAL}/></body>
      <body pos="4 0 1"><geom size="0.05" group="2"/><geom size="0.003" pos="0.05 0 0" {VISUAL}/></body>
      <body pos="5 0 1"><joint/><geom size="0.05" {VISUAL}/><body><geom size="0.05" group="3"/></body></body>
      <body pos="6 0 1"><joint/><geom size="0.05"/><body><joint/><geom size="0.04" group="3"/></body></body>"""
    result = audit("skin", scene(world), limits={"skin": {"touched": ["*"]}})
    assert result.passed is True


@pytest.mark.parametrize("seed", range(4))
def test_the_tree_agrees_with_every_triangle_tried(seed):
    random = np.random.default_rng(seed)
    cloud = random.normal(size=(3 * 4**seed + 1, 3))
    hull = hull_of_points(cloud / np.linalg.norm(cloud, axis=1, keepdims=True) * (1, 2, 0.5))
    surface = Surface(hull.mesh.vertices[hull.mesh.faces])
    points = random.normal(size=(200, 3)) / 1.5
    assert (surface.encloses(points) == hull.holds(points)).all()
    solid = Shape(Kind.MESH, np.zeros(3), Pose(), Mesh.hull_of(hull.mesh.vertices))
    outside = [
        separate(Shape(Kind.SPHERE, np.zeros(3), Pose(translation=p)), solid).upper_m
        for p in points
    ]
    inside = -(points @ hull.planes[:, :3].T + hull.planes[:, 3]).max(axis=1)
    assert surface.distances(points) == pytest.approx(
        np.where(inside > 0, inside, outside), abs=1e-8
    )


@pytest.mark.parametrize(
    ("kind", "volume"),
    [(Kind.SPHERE, 4 / 3), (Kind.CAPSULE, 4 + 4 / 3), (Kind.CYLINDER, 4), (Kind.ELLIPSOID, 8)],
)
def test_round_shapes_keep_their_volume(kind, volume):
    hull = hull_of(Shape(kind, np.array([1.0, 2, 3]), Pose()))
    assert hull.volume_m3 == pytest.approx(volume * math.pi, rel=0.01)


def meshed(mesh, geoms='<geom name="part" type="mesh" mesh="m"/>', extra=""):
    return scene(loose("toy", "0 0 0", geoms), f"<asset>{mesh}</asset>{extra}")


def test_slight_parts(audit):
    assert audit("parts", meshed(box_mesh("m", 0.02, 0.02, 0.002))).passed is True
    thin = found(audit("parts", meshed(box_mesh("m", 0.02, 0.02, 0.001))), "thin")
    assert (thin.value, thin.threshold, thin.at_fault) == (pytest.approx(0.002), 0.004, ("part",))
    tiny = audit("parts", meshed(box_mesh("m", 0.0025, 0.0025, 0.0025)))
    assert (kinds(tiny), found(tiny, "tiny").value) == ({"tiny"}, pytest.approx(1.25e-7))


def test_slight_parts_of_one_body_are_one_finding_that_names_each(audit):
    parts = "".join(f'<geom type="mesh" mesh="{m}" pos="0 0 0.{i}"/>' for i, m in enumerate("mmn"))
    meshes = box_mesh("m", 0.02, 0.02, 0.001) + box_mesh("n", 0.02, 0.02, 0.0005)
    thin = found(audit("parts", meshed(meshes, parts)), "thin")
    assert thin.message == "toy's mesh n is too thin, the worst of 3 such parts of toy"
    assert set(thin.at_fault[1:]) == {"toy's mesh m (1 of 2)", "toy's mesh m (2 of 2)"}
    assert thin.value == pytest.approx(0.001)


def test_a_sliver_is_thinnest_between_two_edges(audit):
    sliver = '<mesh name="m" vertex="-.03 0 0  .03 0 0  0 -.03 .003  0 .03 .003"/>'
    result = audit("parts", meshed(sliver))
    assert found(result, "thin").value == pytest.approx(0.003, rel=1e-3)
    assert found(result, "few_vertices").value == 4


def test_a_thin_box_is_a_defect_only_in_a_loose_object(audit):
    sheet = '<geom type="box" size="0.1 0.1 0.001"/>'
    assert audit("parts", scene(f"{sheet}<body><joint/>{sheet}</body>")).passed is True
    assert kinds(audit("parts", scene(loose("card", "0 0 0", sheet)))) == {"thin"}


CUBE = box_mesh("m", 0.02, 0.02, 0.02)
SOLID = '<geom name="solid" type="mesh" mesh="m"/>'


def test_overlapping_parts_weigh_too_much(audit):
    def toy(step):
        return meshed(
            CUBE, "".join(f'<geom type="mesh" mesh="m" pos="{i * step} 0 0"/>' for i in range(4))
        )

    result = audit("parts", toy(0.004))
    assert found(result, "mass_counted_twice").value == pytest.approx(4 * 40 / 52, rel=0.02)
    assert result.tables["masses"][0]["once_kg"] == pytest.approx(0.064 * 52 / 40, rel=0.02)
    assert audit("parts", toy(0.04)).passed is True


def test_a_visual_mesh_with_mass(audit):
    paint = f'<geom name="paint" type="mesh" mesh="m" density="2000" {VISUAL}/>'
    heavy = found(audit("parts", meshed(CUBE, SOLID + paint)), "mass_counted_twice")
    assert (heavy.value, heavy.at_fault) == (pytest.approx(3), ("paint",))
    for twin in (
        meshed(CUBE, SOLID + paint.replace('density="2000"', 'mass="0"')),
        meshed(CUBE, SOLID + paint.replace("<geom", '<geom pos="0.04 0 0"')),
        meshed(CUBE, SOLID + paint + '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'),
        meshed(CUBE, SOLID + paint, '<compiler inertiagrouprange="0 0"/>'),
    ):
        assert audit("parts", twin).passed is True


def test_a_body_drawn_by_its_child_has_a_volume_ratio(audit):
    solid = '<geom type="box" size="0.0125 0.0125 0.0125" group="3"/>'
    drawn = f'<body><geom type="box" size="0.01 0.01 0.01" {VISUAL}/></body>'
    result = audit("skin", scene(loose("die", "0 0 0", solid + drawn)))
    assert found(result, "volume").value == pytest.approx(1.25**3, rel=0.03)
