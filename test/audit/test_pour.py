import json

import numpy as np
import pytest

from openral_census.audit.pour.container import load_container
from openral_census.audit.pour.heap import _aim, pour_heap
from openral_census.audit.pour.items import read_objects
from openral_census.audit.runner import audit_state
from openral_census.audit.settings import AuditSettings, Limits
from openral_census.base.errors import InputError
from openral_census.geometry.hulls import hull_of_points
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.sources.snapshot import load_model
from support.commands import census
from support.planted import VISUAL, box_mesh, kinds, scene

SMALL_BIN = "0.13,0.11,0.05"


@pytest.fixture
def objects(tmp_path):
    folder = tmp_path / "objects"
    (folder / "brick").mkdir(parents=True)
    flat = '<mesh name="flat" vertex="0 0 0 .01 0 0 0 .01 0 .01 .01 0" face="0 1 2 1 3 2"/>'
    brick = f"""<body pos="1 2 3"><geom type="mesh" mesh="m" friction="0.8"/><geom type="mesh" mesh="flat"/>
      <geom type="mesh" mesh="m" {VISUAL}/></body>"""
    (folder / "brick" / "model.xml").write_text(
        scene(brick, f"<asset>{box_mesh('m', 0.03, 0.025, 0.02)}{flat}</asset>")
    )
    for name, size in (
        ("die", "0.015 0.015 0.015"),
        ("crate", "0.2 0.2 0.2"),
        ("foil", "0.02 0.02 0.001"),
    ):
        (folder / f"{name}.xml").write_text(scene(f'<geom type="box" size="{size}"/>'))
    return folder


def test_masses_and_degenerate_parts(objects):
    warnings = []
    items = {item.name: item for item in read_objects(objects, Limits(), warnings)}
    masses = {name: item.mass_kg for name, item in items.items()}
    assert masses == pytest.approx({"brick": 0.06 * 0.05 * 0.04 * 300, "die": 0.02, "crate": 2})
    assert (len(items["brick"].parts), len(items["brick"].solids)) == (2, 1)
    assert [text.split(": ")[1][:14] for text in warnings] == ["1 degenerate p", "left out, havi"]


def test_a_folder_of_meshes(tmp_path):
    mesh = hull_of_points(CORNER_SIGNS * 0.025 + 5).mesh
    lines = [f"v {x} {y} {z}" for x, y, z in mesh.vertices] + [
        f"f {a} {b} {c}" for a, b, c in mesh.faces + 1
    ]
    (tmp_path / "block.OBJ").write_text("\n".join(lines))
    (item,) = read_objects(tmp_path, Limits(), [])
    assert item.mass_kg == pytest.approx(0.05**3 * 300, rel=1e-3)
    assert np.abs(item.corners) == pytest.approx(0.025, abs=1e-5)


def test_an_object_starts_6_cm_above_the_lowest_place(objects):
    brick, _, die = read_objects(objects, Limits(), [])
    container = load_container("0.12,0.06,0.1")
    heights = container.heights([(brick, Pose.from_xyz_rpy((-0.03, 0, 0.04)))])
    assert (container.rim_m, heights[container.interior].max()) == pytest.approx(
        (0.12, 0.06), abs=1e-6
    )
    corners = _aim(die, container, heights, np.random.default_rng(0), 0.06).apply(die.corners)
    assert corners[:, 2].min() == pytest.approx(0.02 + 0.06, abs=1e-6)
    assert corners[:, 0].min() > -container.cell_m


def test_a_container_with_thin_walls_and_one_with_no_hollow(tmp_path):
    walls = "".join(
        f'<geom type="box" size="0.0005 0.1 {height}" pos="{x} {y} {height}" euler="0 0 {turn}"/>'
        for x, y, turn, height in (
            (0.1, 0, 0, 0.04),
            (-0.1, 0, 0, 0.05),
            (0, 0.1, 1.5708, 0.05),
            (0, -0.1, 1.5708, 0.05),
        )
    )
    (tmp_path / "tray.xml").write_text(scene(f'<body euler="0 0 0.5">{walls}</body>'))
    tray = load_container(str(tmp_path / "tray.xml"))
    assert tray.rim_m == pytest.approx(0.08, abs=1e-6)
    assert tray.interior.sum() * tray.cell_m**2 == pytest.approx(0.04, rel=0.06)
    (tmp_path / "block.xml").write_text(scene('<geom type="box" size="0.1 0.1 0.1"/>'))
    with pytest.raises(InputError, match="no hollow"):
        load_container(str(tmp_path / "block.xml"))


def test_pouring_stops_at_the_most_drops(objects):
    die = read_objects(objects, Limits(), [])[-1]
    heap = pour_heap([die], load_container(None), 1, Limits(pour={"most_drops": 3}))
    assert (heap.drops, len(heap.placed), heap.at_rest) == (3, 3, True)
    assert heap.median_height_m == pytest.approx(0.02, abs=1e-6)


def test_bins_are_full_seeded_sound_and_never_overwritten(objects, tmp_path):
    def pour(out, seeds, container=SMALL_BIN):
        return census(
            "pour",
            objects,
            "--out",
            tmp_path / out,
            "--seeds",
            seeds,
            "--container",
            container,
            "--json",
        )

    done = pour("a", "1-2")
    assert done.returncode == 0, done.stderr
    assert "crate: left out, being too large" in done.stderr
    document = json.loads(done.stdout)
    assert all(poured["median_height_m"] >= document["rim_m"] for poured in document["bins"])
    states = Selection([tmp_path / "a"]).states
    first, second = (load_model(state) for state in states)
    assert first.nq == 7 * document["bins"][0]["objects"]
    assert not np.array_equal(first.qpos0[:7], second.qpos0[:7])
    assert set(first.body_mass[2:].round(6)) == {0.02, 0.036}
    assert 0.8 in first.geom_friction[:, 0]
    results = audit_state(states[0], None, AuditSettings(checks=("settle", "skin", "parts")))
    assert (results["skin"].passed, results["parts"].passed) == (True, True)
    # Whether one heap stops rocking differs between versions of MuJoCo.
    assert results["settle"].figures["peak_penetration_m"] < 0.005
    assert "ejected" not in kinds(results["settle"])

    assert pour("b", "2").returncode == 0
    saved = states[1].file.read_bytes()
    assert (tmp_path / "b" / "states" / states[1].file.name).read_bytes() == saved
    assert json.loads(pour("a", "2").stdout)["bins"][0]["drops"] is None
    refused = pour("a", "2", "0.1,0.1,0.03")
    assert (refused.returncode, states[1].file.read_bytes()) == (2, saved)


@pytest.mark.parametrize("size", ["1,2", "0.3,0.2,nan", "300,200,100", "absent.xml"])
def test_a_bad_container(size):
    with pytest.raises(InputError, match="length,width,height"):
        load_container(size)
