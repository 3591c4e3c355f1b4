"""The robot and the rules that a dump of a real kernel's parameters gives."""

import numpy as np
import pytest
import yaml

from openral_census import InputError
from openral_census.census.setup import load_setup
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.minima import check_grid
from openral_census.parameters.dump import read_parameters
from openral_census.robot.shapes import DOP_AXES
from support.rig import write_yaml

KERNEL = "/openral_safety_kernel"


def setup_of(file, *given):
    return load_setup(*given, kernel_params=file, needs_a_sensor=False)


@pytest.fixture
def dump(shared):
    return shared / "openral/deployment/params/kernel_so101_follower.yaml"


@pytest.mark.parametrize("robot", ["panda_mobile", "so101_follower"])
def test_a_dump_gives_the_model_of_the_manifest_that_it_was_made_from(shared, robot):
    ours = setup_of(shared / f"openral/deployment/params/kernel_{robot}.yaml")
    theirs = load_setup(shared / f"openral/fleet/july/{robot}.yaml", "july", needs_a_sensor=False)
    assert (ours.robot.name, ours.profile.kernel.version) == (robot, "july-2026")
    assert ours.model.allowed_pairs == theirs.model.allowed_pairs
    random = np.random.default_rng(0)
    joints = {joint.name: random.uniform(-1, 0) for joint in theirs.model.joints}
    for found, expected in zip(
        ours.model.placements(joints), theirs.model.placements(joints), strict=True
    ):
        assert found == pytest.approx(expected, abs=1e-9)


def test_todays_hulls_and_mimics_are_read(tmp_path):
    """One reading turns a link and, doubled and offset, slides a finger whose hull is 10 mm."""
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * 0.01
    reaches = (corners @ DOP_AXES.T).max(axis=0)
    model = {
        **{"n_links": 2, "link_names": ["palm", "finger"], "joint_names": ["j"]},
        **{"parent": [-1, 0], "joint_kind": [1, 4], "dof_index": [0, 0]},
        **{"origin_xyzrpy": [0.0] * 12, "axis": [0.0, 0.0, 1.0] * 2},
        **{"mimic_multiplier": [1.0, 2.0], "mimic_offset": [0.0, 0.1]},
        **{"box_link": [1], "box_half_extents": [0.02] * 3, "box_origin_xyzrpy": [0.0] * 6},
        **{"box_hull": [0], "hull_dop_lo": (-reaches).tolist(), "hull_dop_hi": reaches.tolist()},
        **{"hull_vertex_first": [0], "hull_vertex_count": [8]},
        "hull_vertices": corners.ravel().tolist(),
    }
    values = {f"collision_{name}": value for name, value in model.items()}
    values |= {
        "n_dof": 1,
        "world_voxel_enabled": True,
        "joint_position_min": [0.0],
        "joint_position_max": [1.0],
    }
    setup = setup_of(write_yaml(tmp_path / "dump.yaml", {KERNEL: {"ros__parameters": values}}))
    # The cell's underside is at z = 0.55, and the finger's centre at 2 * 0.2 + 0.1.
    grid = Grid(Lattice(Pose(translation=(-0.05, -0.05, 0.45)), 0.1, (1, 1, 2)), np.array([1]))
    minima = check_grid(
        setup.model, {"j": 0.2}, grid, setup.profile.kernel.model_copy(update={"margin_m": 0.035})
    )
    assert minima.dominant.gap_m == pytest.approx(0.04, abs=1e-6)


def test_a_namespace_and_other_nodes_change_nothing(dump, tmp_path):
    section = yaml.safe_load(dump.read_text())[KERNEL]
    nested = {"cell": {"kernel_2": section}, "/amcl": {"ros__parameters": {"resolution": 1.0}}}
    assert (
        read_parameters(write_yaml(tmp_path / "a.yaml", nested)).digest
        == read_parameters(dump).digest
    )


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"collision_axis": [0.0, 1.0]}, "collision_axis has 2 values"),
        ({"collision_allowed_pairs": [0, 99]}, "collision_allowed_pairs holds 99"),
        ({"collision_capsule_radius": "wide"}, "collision_capsule_radius"),
        ({"self_collision_margin_m": float("nan")}, "self_collision_margin_m"),
        ({"self_collision_enabled": False, "world_voxel_enabled": False}, "checks no link"),
    ],
)
def test_a_bad_parameter_is_named(dump, tmp_path, changes, said):
    document = yaml.safe_load(dump.read_text())
    document[KERNEL]["ros__parameters"] |= changes
    with pytest.raises(InputError, match=said):
        setup_of(write_yaml(tmp_path / "dump.yaml", document))


def test_a_file_with_no_kernel_says_how_to_make_one(shared):
    with pytest.raises(InputError, match="ros2 param dump /openral_safety_kernel"):
        setup_of(shared / "cases/rig.yaml")
