"""Carried objects against a plain loop over every cell, written from the kernel's rules."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import PlainPose, Pose
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.minima import check_grid
from openral_census.kernel.self_gaps import self_gaps
from openral_census.kernel.tracker import Tracker
from openral_census.robot.payload import Payload, PlaceRegion, Primitive, Support
from openral_census.robot.shapes import DOP_AXES
from support.arm import arm_manifest
from support.august import load_setup
from support.rig import write_yaml
from support.twins import box_gaps

H, NAME = 0.025, "attached:cup"
STRAIGHT = dict.fromkeys(("shoulder", "elbow", "wrist"), 0.0)
HAND, CUP = np.array([0.6, 0, 0.5]), np.array([1.1, 0, 0.5])
LATTICE = Lattice(Pose(translation=CUP - 6 * H), H, (12, 12, 12))
HERE = PlainPose.of(Pose())


@pytest.fixture
def arm(tmp_path):
    return load_setup(write_yaml(tmp_path / "arm.yaml", arm_manifest()))


def cup(at=CUP, rotation=None, **changes):
    pose = Pose(np.eye(3) if rotation is None else rotation, at - HAND)
    box = Primitive("box", (0.03, 0.04, 0.05), HERE)
    fields = {"link": "hand", "touch_links": (), "primitives": (box,)} | changes
    return Payload(object_id="cup", link_from_object=PlainPose.of(pose), **fields)


def cells_of(setup, payload, cells):
    grid = Grid(LATTICE, np.unique(cells))
    return check_grid(setup.model.attach([payload]), STRAIGHT, grid, setup.profile.kernel)


def tracked(tracker, payload, grid):
    tracker.maps[LIVE] = Map(grid)
    tracker.declare([payload])
    return tracker.situation(STRAIGHT).payloads[0]


def cell_at(*offset):
    return Grid.holding(LATTICE, CUP[None] + offset).occupied


def test_random_objects_with_every_rule_trip_the_cells_that_a_plain_loop_finds(arm):
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(300):
        rotation, at = (
            Rotation.random(random_state=random).as_matrix(),
            CUP + random.normal(0, 0.01, 3),
        )
        cells = np.unique(random.integers(0, 12**3, 60))
        support = Support("table", (0, 0, -0.05), (0, 0, 1), 0.04, 0.002, 0)
        region = Primitive(
            "box",
            (0.2, 0.2, 0.1),
            PlainPose.of(Pose(translation=CUP + (0, 0, random.uniform(0, 0.15)))),
        )
        residue = tuple(cells[::5].tolist())
        payload = cup(
            at, rotation, support=support, residue=residue, place=PlaceRegion("bin", region)
        )
        hard, soft, centres = {}, {}, LATTICE.centres_in_base(cells)
        gaps = box_gaps(rotation, at, np.array([0.03, 0.04, 0.05]), centres, H / 2)
        for cell, centre, gap in zip(cells.tolist(), centres, gaps, strict=True):
            normal, offset = rotation[:, 2], centre - (at - 0.05 * rotation[:, 2])
            height = offset @ normal
            in_patch = np.linalg.norm(offset - height * normal) <= 0.04 + H * math.sqrt(3) / 2
            if cell in residue or (in_patch and height <= H / 2 * np.abs(normal).sum() + 0.003 + H):
                continue
            inside = (np.abs(centre - region.pose.xyz_m) <= region.size_m).all()
            if gap <= -0.0375 * inside:
                (soft if inside and gap > -0.0425 else hard)[cell] = gap
        ours = cells_of(arm, payload, cells).payloads[NAME]
        assert (set(ours.tripping), ours.advisory) == ({*hard, *soft}, bool(soft and not hard))
        if ours.stops:
            assert ours.gap_m == pytest.approx(min((hard or soft).values()))
        else:
            assert ours.gap_m > ours.threshold_m
        outcomes.add((ours.stops, ours.advisory))
    assert len(outcomes) == 3


def test_a_capsule_and_a_hull_clear_the_corner_cell_that_a_box_meets(arm):
    corner, ball = cell_at(0.03, 0.03, 0.03), Primitive("capsule", (0.03, 0, 0), HERE)
    box = Primitive("box", (0.03,) * 3, HERE)
    tips = np.vstack([np.eye(3), -np.eye(3)]) * 0.03
    loose = tuple(np.abs(DOP_AXES).sum(axis=1) * 0.03)
    refined = replace(box, dop_m=(tuple(-np.array(loose)), loose), hull_m=tuple(map(tuple, tips)))
    gaps = [
        cells_of(arm, cup(primitives=(each,)), corner).links[NAME].gap_m
        for each in (box, ball, refined)
    ]
    assert gaps == pytest.approx([-0.005, H * math.sqrt(3) - 0.03, (3 * H - 0.03) / math.sqrt(3)])


def test_its_margin_is_zero_whatever_the_robots_and_grows_with_a_predicted_step(tmp_path):
    setup = load_setup(write_yaml(tmp_path / "arm.yaml", arm_manifest()), "hardware")
    grid = Grid(LATTICE, cell_at(0, 0.06, 0))
    for extra_m, stops in ((0.0, False), (0.011, True)):
        laden = setup.model.attach([cup()])
        assert check_grid(laden, STRAIGHT, grid, setup.profile.kernel, extra_m).stops == stops


def test_it_meets_every_link_but_those_that_may_touch_it(arm):
    on_the_forearm = cup(np.array([0.5, 0.06, 0.5]))
    found = self_gaps(arm.model.attach([on_the_forearm]), STRAIGHT).least
    assert (found.stops, found.pair, found.gap_m) == (True, (NAME, "fore"), pytest.approx(-0.01))
    for spared in (replace(on_the_forearm, touch_links=("fore",)), cup(np.array([0.8, 0, 0.5]))):
        assert not self_gaps(arm.model.attach([spared]), STRAIGHT).least.stops


def test_residue_is_what_was_deep_inside_at_first_and_never_comes_back(arm):
    deep, shallow = cell_at(0.01, 0.01, 0.01), cell_at(0.03, 0, 0)
    both, memory = Grid(LATTICE, np.union1d(deep, shallow)), Tracker(arm.model, arm.profile.kernel)
    grids = (both, both, Grid(LATTICE, shallow), both)
    residues = [tracked(memory, cup(), grid).residue for grid in grids]
    assert residues == [tuple(deep), tuple(deep), (), ()]


def test_only_a_new_stamp_revives_a_support(arm):
    under, none = Grid(LATTICE, cell_at(0, 0, -0.04)), Grid(LATTICE, cell_at(0.14, 0, 0))
    memory, alive = Tracker(arm.model, arm.profile.kernel), []
    for stamp, grid in ((1, under), (1, none), (1, under), (2, under)):
        payload = cup(support=Support("table", (0, 0, -0.05), (0, 0, 1), 0.05, 0.0, stamp))
        alive.append(bool(tracked(memory, payload, grid).support))
    assert alive == [True, False, False, True]
