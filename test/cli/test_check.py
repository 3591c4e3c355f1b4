import json
import math

import pytest

from support.august import check_map
from support.commands import as_check_gives, census, read_records
from support.octrees import write_tree
from support.rig import BACKDROP, manifest, wall, write_rig, write_yaml


@pytest.mark.parametrize(
    ("world", "code", "verdict"),
    [
        (wall(0.2), 0, "live map: clear, least minimum +"),
        (wall(0.01), 1, "live map: STOP, least minimum -1.00 mm on head"),
        (wall(0.01, 'rgba="0 0 0 0"') + BACKDROP, 1, "ideal grid: STOP"),
        ("", 2, "live map: UNKNOWN"),
    ],
)
def test_the_exit_code_is_the_verdict(tmp_path, world, code, verdict):
    scene, robot = write_rig(tmp_path, world)
    done = census("check", scene, "--robot", robot, "--details")
    assert done.returncode == code
    assert verdict in done.stdout


def test_json_is_the_runs_record_and_nothing_else(demo_run):
    done = census("check", "demo_fridge", "--layouts", "3", "--json")
    assert json.loads(done.stdout) == as_check_gives(read_records(demo_run)[2])


def test_the_table_has_every_link_and_part_and_says_it_is_a_demonstration():
    output = census("check", "demo_sink", "--layouts", "3", "--details").stdout
    for text in ("demonstration", "column*", *(f"panda_link{n}" for n in range(1, 8))):
        assert text in output


@pytest.fixture
def robot(tmp_path):
    return write_yaml(tmp_path / "rig.yaml", manifest())


def test_a_map_is_checked_on_its_own_cells(tmp_path, robot):
    """The one cell spans x 3.0 to 3.1, y -2.0 to -1.9 and z 0.5 to 0.6."""
    tree = write_tree(tmp_path / "one.bt", [(30, -20, 5)], resolution=0.1)
    arguments = ("check", "--map", tree, "--robot", robot, "--json", "--joints")
    done = census(*arguments, "0", "--base", "2,-1.95,0,0")
    assert done.returncode == 2
    assert "no occupied cell is within" in done.stderr
    done = census(*arguments, "0", "--base", "2.5,-1.95,0,0")
    record = json.loads(done.stdout)
    assert (done.returncode, record["ideal"], record["live"]["classification"]) == (0, None, None)
    assert record["links"]["head"]["live_min_m"] == pytest.approx(0.5 - 0.051)
    assert record["links"]["head"]["sampled_gap_m"] is None

    # Joint and yaw add up to an eighth of a turn, which points an edge at the cell.
    done = census(*arguments, "-0.5", "--base", f"2.94,-1.95,0,{0.5 + math.pi / 4}")
    assert done.returncode == 1
    assert json.loads(done.stdout)["live"]["kernel_min_m"] == pytest.approx(0.06 - 0.051 * 2**0.5)


@pytest.mark.parametrize(
    ("occupied", "free", "reason"),
    [
        ([], [], "no occupied cell"),
        ([], [(1, 1, 1)], "no occupied cell"),
        ([(900, 0, 0)], [], "base"),
    ],
)
def test_a_map_with_no_evidence_is_unknown(tmp_path, robot, occupied, free, reason):
    record = check_map(write_tree(tmp_path / "m.bt", occupied, free), [0.0], robot=robot)
    assert (record["status"], record["live"]) == ("unknown", None)
    assert reason in record["reason"]


def test_degrees_for_radians_draws_a_warning(tmp_path, robot):
    record = check_map(write_tree(tmp_path / "m.bt", [(20, 0, 0)]), [45.0], robot=robot)
    assert "swivel: 45 is outside its limits" in record["warnings"][0]
