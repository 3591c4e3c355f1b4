"""A batch gives `judge`'s verdicts and figures, and the kernel's own."""

import json
from dataclasses import replace

import numpy as np
import pytest

from openral_census.geometry.balanced_tree import balanced_tree
from openral_census.geometry.cell_tree import AFTER, CELL
from openral_census.geometry.extremes import direction_bin, sort_by_direction
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.segments import segment_to_box, segment_to_box_directly
from openral_census.kernel.engine.batch import checker_of
from openral_census.kernel.judge import judge
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.minima import tripping_cells
from openral_census.kernel.rules import Rules
from openral_census.kernel.situation import Situation
from openral_census.robot.sources.manifest import load_robot
from support.arm import arm_manifest
from support.rig import write_yaml


def random_poses(model, count, share=1.0):
    lower, upper = np.transpose([joint.limits or (-3, 3) for joint in model.joints])
    spread = np.random.default_rng(0).uniform(-share, share, (count, len(lower)))
    return (lower + upper) / 2 + spread * (upper - lower) / 2


def clutter(model, rows, count, half_m=2.0):
    """A turned grid with a slab, and loose cells where the robot goes, but not at its first pose."""
    random, turn = np.random.default_rng(1), Pose.from_xyz_rpy((0, 0, 0), (0.1, -0.2, 0.7))
    corner = turn @ Pose(translation=np.full(3, -half_m))
    lattice = Lattice(corner, 0.025, (round(half_m * 80),) * 3)
    names = [joint.name for joint in model.joints]
    centres = np.concatenate(
        [model.placements(dict(zip(names, row, strict=True)))[1] for row in rows]
    )
    loose = random.permutation(centres)[:count] + random.normal(0, 0.15, (count, 3))
    slab = random.uniform((-1, -1, 0), (1, 1, 0.01), (3000, 3)) + [0, 0, centres[:, 2].max()]
    grid = Grid.holding(lattice, np.concatenate([loose, slab]))
    first = dict(zip(names, rows[0], strict=True))
    near = tripping_cells(model, first, grid, Rules(margin_m=0.03)).values()
    return Map(Grid(lattice, np.setdiff1d(grid.occupied, np.concatenate(list(near)))))


def assert_as_judged(model, rows, given, settings):
    """Returns each pose's verdict."""
    checker = checker_of(model, model.joints, Situation({}, {LIVE: given}), settings)
    names = [joint.name for joint in model.joints]
    verdicts = [
        judge(model, Situation(dict(zip(names, row, strict=True)), {LIVE: given}), settings)
        for row in rows
    ]
    assert checker.stops(rows).tolist() == [each.outcome != "clear" for each in verdicts]
    for minima, verdict in zip(checker.minima(rows), verdicts, strict=True):
        if (expected := verdict.minima_on(LIVE)) is None:
            assert np.isnan(minima).any()
            continue
        assert expected.stops or np.isfinite(minima).all()
        known, gaps_m = ~np.isnan(minima), np.array([p.gap_m for p in expected.links.values()])
        np.testing.assert_allclose(minima[known], gaps_m[known], rtol=0, atol=1e-7)
    return [each.outcome for each in verdicts]


@pytest.mark.parametrize(
    "name",
    [
        *(f"july/{name}" for name in ("h1", "panda_mobile", "rizon4", "so101_follower", "ur5e")),
        *(f"newer/{name}" for name in ("franka_panda", "openarm", "rizon_dual", "so101_follower")),
    ],
)
@pytest.mark.parametrize("margin_m", [0.0, 0.02])
def test_openrals_robots(shared, name, margin_m):
    model = load_robot(shared / f"openral/fleet/{name}.yaml").model
    rows, settings = (
        random_poses(model, 40, 0.6),
        Rules(margin_m=margin_m, tight_geometry=True),
    )
    given = clutter(model, rows, 12)
    outcomes = assert_as_judged(model, rows, given, settings)
    outcomes += assert_as_judged(
        model, rows, given, settings.model_copy(update={"checks": ("world",)})
    )
    assert {"clear", "stop"} <= set(outcomes)


def test_the_budget_of_hull_tests_runs_out_as_the_kernels_does(setup):
    model, stops = setup.model, []
    rows = random_poses(model, 300)
    given = clutter(model, rows, 80)
    for calls in (0, 1, 32):
        settings = Rules(margin_m=0.005, tight_geometry=True, hull_calls=calls, checks=["world"])
        stops.append(assert_as_judged(model, rows, given, settings).count("stop"))
    assert stops[0] > stops[1] > stops[2]


@pytest.mark.parametrize("self_margin_m", [-0.01, 0.0, 0.002])
def test_every_pair_of_kinds_against_itself(tmp_path, setup, self_margin_m):
    kinds = [(a, "spheres", b) for a in ("box", "capsule") for b in ("box", "capsule")]
    models = [load_robot(write_yaml(tmp_path / "arm.yaml", arm_manifest(k))).model for k in kinds]
    for model in (*models, setup.model):
        model, rows = replace(model, self_margin_m=self_margin_m), random_poses(model, 150)
        given = Map(Grid(clutter(model, rows[:1], 1).grid.lattice, np.array([0])))
        outcomes = assert_as_judged(model, rows, given, Rules(margin_m=0))
        assert {"clear", "stop"} == set(outcomes)


def test_a_link_that_leaves_the_grid_is_never_clear(setup):
    rows = random_poses(setup.model, 150)
    lattice = clutter(setup.model, rows, 1, half_m=0.8).grid.lattice
    given = Map(Grid(lattice, np.array([0])))
    assert {"clear", "unknown"} <= set(
        assert_as_judged(setup.model, rows, given, setup.profile.kernel)
    )


@pytest.mark.parametrize("tight", [False, True])
def test_the_kernels_recorded_answers(shared, tight):
    model = load_robot(shared / "openral/robot.yaml").model
    for case in json.loads((shared / "openral/vectors/panda_mobile_boxes.json").read_text())[
        "cases"
    ]:
        grid, row = case["grid"], np.array([[case["joints"][joint.name] for joint in model.joints]])
        pose = Pose(np.array(grid.get("rotation", np.eye(3))), np.array(grid["origin"]))
        lattice = Lattice(pose, grid["resolution"], tuple(grid["size"]))
        given = Map(Grid(lattice, np.array(sorted(grid["occupied"]), np.int64)))
        for margin, theirs in case["today"]["tight" if tight else "boxes"]["voxel"].items():
            settings = Rules(margin_m=float(margin), tight_geometry=tight)
            minima = checker_of(model, model.joints, Situation({}, {LIVE: given}), settings).minima(
                row
            )
            assert (minima <= settings.margin_m).any() == theirs["hit"]
            assert not theirs["hit"] or np.nanmin(minima) == pytest.approx(
                theirs["distance_m"], abs=1e-8
            )


@pytest.mark.parametrize("tree_of", [balanced_tree, lambda grid: grid.tree])
def test_each_box_of_the_tree_is_the_least_round_its_cells(tree_of):
    lattice = Lattice(Pose(), 1.0, (19, 7, 5))
    grid = Grid.from_occupancy(lattice, np.random.default_rng(0).random((5, 7, 19)) < 0.3)
    nodes = tree_of(grid).nodes
    assert sorted(nodes[nodes[:, CELL] >= 0, CELL]) == grid.occupied.tolist()
    for number, node in enumerate(nodes):
        cells = nodes[number : node[AFTER], CELL]
        at = lattice.coordinates(cells[cells >= 0])
        assert node[:6].tolist() == [*(at.min(axis=0) + at.max(axis=0) + 1), *np.ptp(at, axis=0)]


def test_a_directions_bin_holds_its_furthest_vertex():
    random = np.random.default_rng(0)
    vertices = random.normal(size=(200, 3))
    vertices *= [1, 0.3, 0.05] / np.linalg.norm(vertices, axis=1, keepdims=True)
    binned, starts = sort_by_direction(vertices)
    for direction in (*random.normal(size=(2000, 3)), *random.integers(-2, 3, (200, 3)) * 1.0):
        if direction.any():
            own = direction_bin(tuple(direction))
            furthest = (binned[starts[own] : starts[own + 1]] @ direction).max()
            assert furthest == pytest.approx((vertices @ direction).max(), abs=1e-12)


def test_the_direct_distance_from_a_segment_is_the_one_that_the_kernel_closes_in_on():
    random = np.random.default_rng(0)
    for start, end, half in (
        *random.normal(size=(2000, 3, 3)),
        *random.integers(-2, 3, (2000, 3, 3)) * 1.0,
    ):
        arguments = tuple(start), tuple(end), tuple(abs(half))
        assert segment_to_box_directly(*arguments) == pytest.approx(
            segment_to_box(*arguments), abs=1e-7
        )
