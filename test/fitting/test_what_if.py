"""Runs checked again: the 240 real states, and a rig whose answers can be worked out."""

import shutil

import numpy as np
import pytest

from openral_census.census.assessment import assess_scene
from openral_census.comparisons.finished_run import open_finished_run
from openral_census.comparisons.trials import ideal_trial, live_trial, shape_checkers
from openral_census.comparisons.what_if import what_if
from openral_census.geometry.pose import Pose
from openral_census.scenes.sources.catalogue import Selection
from openral_census.shapes.fitting.model import fit_model
from openral_census.shapes.fitting.source import scene_source
from openral_census.sim.world import load_world
from support.august import run_census
from support.rig import BACKDROP, manifest, mjcf, wall, write_yaml

SHAPES = ["as_run", "box", "hull", "spheres", "mesh"]


@pytest.fixture(scope="module")
def fridge(shared):
    return Selection([shared / "robocasa/states/fridge_L30.xml.gz"]).one


@pytest.fixture(scope="module")
def panda(fridge, setup, once):
    """The fitted model, and the solids."""

    def fit():
        source = scene_source(fridge, setup.robot, 0.01)
        return fit_model(source), source.solids

    return once("fitted_panda", fit)


@pytest.fixture(scope="module")
def grids(real_run, panda, once):
    outcome = once("what_if", lambda: what_if(open_finished_run(real_run, None), *panda))
    assert outcome.warnings == ()
    return outcome.grids


def test_the_published_10_mm_and_full_slop_table(grids):
    links = grids["ideal"].links
    first, second = links["panda_link1"], links["panda_link2"]
    assert (first.cleared["plus_10_mm"], first.stops) == (14, 14)
    assert (second.cleared["plus_10_mm"], second.stops) == (0, 46)
    assert sum(link.cleared["full_slop"] for link in links.values()) == 72


def test_exact_shapes_clear_as_many_as_published(grids):
    assert grids["ideal"].shapes["as_run"].stops == 72
    assert 27 <= grids["ideal"].shapes["mesh"].cleared <= 42
    assert list(grids["ideal"].links)[:2] == ["panda_link2", "panda_link1"]


def test_no_shape_beats_the_mesh_or_misses_a_contact(grids):
    assert (grids["live"].states, grids["live"].shapes["as_run"].stops) == (240, 85)
    for grid in grids.values():
        assert (grid.contacts, list(grid.shapes)) == (1, SHAPES)
        assert [shape.contacts_missed for shape in grid.shapes.values()] == [()] * 5
        for link in grid.links.values():
            assert max(link.cleared[shape] for shape in SHAPES[1:]) == link.cleared["mesh"]


def test_every_shape_stops_on_the_links_within_a_millimetre(real_run, panda, setup):
    run, checkers = open_finished_run(real_run, None), shape_checkers(*panda, setup)
    near = [
        (record, name)
        for record in run.judged
        for name, link in record.links.items()
        if link.sampled_gap_m <= 0.001
    ]
    assert len({record.key for record, _ in near}) == 6
    for record, link in near:
        for trial in (ideal_trial(run, record, checkers), live_trial(run, record, checkers)):
            assert [s for s in SHAPES if link in trial.tripping[s]] == SHAPES, record.label


def test_link_5_deep_in_the_fridge_is_refused_under_every_shape(fridge, panda, setup):
    world = load_world(fridge, setup.robot)
    scene = world.at()
    gaps = assess_scene(scene, setup).survey.links["panda_link5"].gaps
    towards = np.diff(gaps.certified_witnesses_m, axis=0)[0] / gaps.certified_gap_m
    base = Pose(translation=towards * (gaps.certified_gap_m + 0.1)) @ scene.odom_from_base
    checkers = shape_checkers(*panda, setup)

    def refusing(scene):
        verdict = assess_scene(scene, setup).verdict
        return [
            shape
            for grid in map(verdict.grid_on, ("ideal", "live"))
            for shape, tripping in checkers.items()
            if "panda_link5" in tripping(scene.joint_positions, grid)
        ]

    assert refusing(scene) == []
    scene = world.at({}, base)
    assert "fridge" in assess_scene(scene, setup).survey.links["panda_link5"].gaps.contact_bodies[0]
    assert refusing(scene) == SHAPES * 2


@pytest.fixture(scope="module")
def rig_run(tmp_path_factory):
    """A box 30 mm too wide, with a plate that touches the cube, is 30 mm away, and is far away."""
    folder, robot = tmp_path_factory.mktemp("rig"), manifest()
    robot["collision_geometry"][0]["shape"]["half_extents_m"] = [0.08] * 3
    for layout, gap_m in enumerate((-0.002, 0.03, 0.2), 1):
        (folder / f"rig_L{layout}.xml").write_text(mjcf(BACKDROP + wall(gap_m)))
    run_census(folder, folder / "run", robot=write_yaml(folder / "rig.yaml", robot), jobs=1)
    return folder / "run"


@pytest.fixture
def moved(rig_run, tmp_path):
    """A copy of the run, which no longer finds its scenes or its manifest."""
    shutil.copytree(rig_run, tmp_path / "run")
    inputs = tmp_path / "run/run.json"
    inputs.write_text(inputs.read_text().replace(str(rig_run.parent), str(tmp_path / "gone")))
    return tmp_path / "run"


def test_the_rigs_loose_stop_clears_and_its_contact_does_not(command, rig_run):
    done = command("fit", "--what-if", rig_run, "--reaches", 8, "--json")
    live, ideal = done.json["what_if"].values()
    assert (done.code, live["states"], ideal["states"], live["contacts"]) == (0, 3, 2, 1)
    assert [shape["stops"] for shape in live["shapes"].values()] == [2, 1, 1, 1, 1]
    assert (live["shapes"]["box"]["new_stops"], ideal["shapes"]["box"]["new_stops"]) == (0, None)
    assert [live["links"]["head"]["cleared_alone"][shape] for shape in SHAPES[1:]] == [1] * 4
    as_run, box, hull = done.json["settings"]
    assert as_run["false_stop"] > hull["false_stop"] + hull["missed"] + box["missed"]
    assert "collisions missed" in command("fit", "--what-if", rig_run, "--reaches", 2).out


@pytest.mark.parametrize(("half_m", "key", "value"), [(0.02, "cleared", 2), (0.3, "new_stops", 1)])
def test_a_supplied_box_that_is_too_small_or_too_large(
    command, rig_run, tmp_path, half_m, key, value
):
    robot = manifest()
    robot["collision_geometry"][0]["shape"]["half_extents_m"] = [half_m] * 3
    robot["joints"][0]["name"] = "named otherwise"
    model = write_yaml(tmp_path / "model.yaml", robot)
    done = command("fit", "--what-if", rig_run, "--reaches", 1, "--judge", model, "--json")
    assert done.json["what_if"]["live"]["shapes"]["box"][key] == value
    missed = "shape 'box' misses a real contact: rig layout 1: head" in done.err
    assert (done.code, missed) == ((1, True) if half_m < 0.05 else (0, False))


def test_a_run_that_has_moved_needs_its_manifest_and_meshes(command, refusal, rig_run, moved):
    assert "give --robot" in refusal("fit", "--what-if", moved)
    again = ("fit", "--what-if", moved, "--robot", rig_run.parent / "rig.yaml")
    assert "name a scene or a URDF" in refusal(*again)
    (moved / "thin.xml").write_text(mjcf(link='<geom type="box" size="0.05 0.02 0.05"/>'))
    result = command(*again, moved / "thin.xml", "--json").json
    assert (result["what_if"]["live"]["states"], result["what_if"]["ideal"]) == (3, None)
    assert "another mesh than the one fitted" in result["warnings"][0]
    assert "no ideal grid for 2 states" in result["warnings"][1]


def test_a_swapped_or_lost_capture_is_refused(refusal, rig_run, moved):
    again = ("fit", rig_run.parent, "--what-if", moved, "--robot", rig_run.parent / "rig.yaml")
    (moved / "captures/rig/3.bt").replace(moved / "captures/rig/1.bt")
    assert "1.bt: does not give the minimum recorded" in refusal(*again)
    (moved / "captures/rig/1.bt").unlink()
    assert "1.bt: No such file" in refusal(*again)
