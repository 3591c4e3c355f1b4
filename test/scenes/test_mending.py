"""A model loads if its geometry does."""

from dataclasses import replace

import numpy as np
import pytest

from openral_census import InputError
from openral_census.audit.runner import audit_state
from openral_census.audit.settings import AuditSettings
from openral_census.scenes.recent import hasher
from openral_census.scenes.state import State
from openral_census.sim.world import load_world

SHEET = "v 0 0 0\nv .1 0 0\nv .1 0 .06\nv 0 0 .06\nf 1 2 3\nf 1 3 4\n"
DRAWN = 'type="mesh" contype="0" conaffinity="0"'
SENSOR = (
    '<extension><plugin plugin="lab.skin"><instance name="pad"/></plugin></extension>'
    '<sensor><plugin instance="pad"/></sensor>'
)


def state_of(folder, assets="", inside="", sections=""):
    (folder / "sheet.obj").write_text(SHEET)
    (folder / "junk.png").write_text("junk")
    (folder / "assets.xml").write_text(f"<mujocoinclude><asset>{assets}</asset></mujocoinclude>")
    (folder / "scene.xml").write_text(
        f'<mujoco>{sections}<include file="assets.xml"/><worldbody><geom type="plane" size="1 1 1"/>'
        f'<body pos="0 0 .01"><freejoint/><geom type="box" size=".01 .01 .01"/>{inside}</body>'
        "</worldbody></mujoco>"
    )
    return State("scene", 1, file=folder / "scene.xml")


def audit(state, *checks):
    return audit_state(state, None, replace(AuditSettings(), checks=checks))


@pytest.mark.parametrize(
    "assets",
    [
        '<texture type="2d" file="gone.png"/><material name="m" texture="gone"/>',
        '<texture name="t" type="2d" file="junk.png"/>',
        '<texture name="t" type="cube" fileup="gone.png"/>',
        '<texture type="skybox" file="gone.jpg" gridsize="3 4" gridlayout=".U..LFRB.D.."/>',
        '<skin file="gone.skn"/>',
    ],
)
def test_looks_never_refuse_a_model(tmp_path, assets):
    world = load_world(state_of(tmp_path, assets))
    assert world.model.body_mass[1] == pytest.approx(0.008)
    assert world.warnings == ()


def test_a_missing_texture_does_not_cost_a_compilation_for_each_row(tmp_path):
    _, covers_all = hasher.of_model(state_of(tmp_path, '<texture type="2d" file="gone.png"/>'))
    assert covers_all


def test_flat_meshes_that_are_only_drawn_stay_in_place_and_weigh_nothing(tmp_path):
    assets = '<mesh file="sheet.obj"/><mesh name="big" file="sheet.obj" scale="2 2 2"/>'
    state = state_of(tmp_path, assets, f'<geom {DRAWN} mesh="sheet"/><geom {DRAWN} mesh="big"/>')
    world = load_world(state)
    shapes = world.geoms.shapes
    corners = shapes.meshes[3].vertices @ shapes.rotations[3].T + shapes.positions[3]
    assert np.allclose([corners.min(0), corners.max(0)], [[0, 0, 0.01], [0.2, 0, 0.13]], atol=1e-6)
    assert world.model.body_mass[1] == pytest.approx(0.008)
    assert world.warnings == ()
    assert audit(state, "parts")["parts"].passed


@pytest.mark.parametrize(
    ("inside", "sections", "cause"),
    [
        ('<inertial pos="0 0 0" mass="1" diaginertia="1 1 5"/>', "", "A + B >= C"),
        ('<body><joint/><geom size=".01" mass="0"/></body>', "", "mass and inertia"),
        ("", '<option mpr_iterations="50" collision="all"/>', "unrecognized attribute"),
        ("", SENSOR, "lab.skin"),
    ],
)
def test_physics_that_mujoco_refuses_costs_only_the_audits_of_it(tmp_path, inside, sections, cause):
    state = state_of(tmp_path, inside=inside, sections=sections)
    (warning,) = load_world(state).warnings
    assert cause in warning
    results = audit(state, "settle", "skin")
    assert (results["settle"].passed, results["settle"].reason) == (None, warning)
    assert results["skin"].reason != warning


def test_a_mesh_that_depth_needs_is_still_required(tmp_path):
    assets = '<texture type="2d" file="gone.png"/><mesh file="shelf.obj"/>'
    with pytest.raises(InputError, match=r"shelf\.obj"):
        load_world(state_of(tmp_path, assets, f'<geom {DRAWN} mesh="shelf"/>'))
