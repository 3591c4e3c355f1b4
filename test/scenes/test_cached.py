import os
from dataclasses import replace
from unittest import mock

import pytest

from openral_census import InputError
from openral_census.base.files.cache import Cache
from openral_census.runs.extras import Extras
from openral_census.runs.job import work_on
from openral_census.scenes.sources.snapshot import ContentHasher
from openral_census.scenes.state import State
from openral_census.sim import cached
from support.august import check_scene, load_setup
from support.rig import BACKDROP, TORUS, manifest, wall, write_rig, write_yaml

WEDGE = "v {0} -.2 .3\nv {0} .2 .3\nv {0} 0 .7\nv .3 0 .5\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "openral_census"


@pytest.fixture
def wedge(tmp_path):
    """A scene with a mesh file, a contact and a warning."""
    (tmp_path / "wedge.obj").write_text(WEDGE.format(0.049))
    extra = '<asset><mesh file="wedge.obj"/></asset><keyframe><key name="home"/></keyframe>'
    scene, robot = write_rig(tmp_path, BACKDROP + '<geom type="mesh" mesh="wedge"/>', extra=extra)
    return State("rig", 1, file=scene), load_setup(robot)


def is_cached(state, setup):
    cached._mesh_keys.clear()
    with mock.patch.object(cached, "load_world", wraps=cached.load_world) as loading:
        cached.open_scene(state, setup.robot)
    return not loading.called


def test_a_scene_seen_before_gives_the_same_result_without_mujoco(folder, wedge):
    first = work_on(*wedge, Extras())
    assert (first.record.live.cause, len(first.record.warnings)) == ("contact", 1)
    assert is_cached(*wedge)
    assert work_on(*wedge, Extras()) == first


def test_so_does_a_real_kitchen(folder, shared, setup):
    state = State("fridge", 2, file=shared / "robocasa/states/fridge_L02.xml.gz")
    first = work_on(state, setup, Extras())
    assert is_cached(state, setup)
    assert work_on(state, setup, Extras()) == first


def test_a_changed_mesh_or_robot_is_a_miss(tmp_path, folder, wedge):
    state, setup = wedge
    assert not is_cached(state, setup)
    other = manifest() | {"name": "other"}
    assert not is_cached(state, load_setup(write_yaml(tmp_path / "other.yaml", other)))
    (tmp_path / "wedge.obj").write_text(WEDGE.format(0.149))
    os.utime(tmp_path / "wedge.obj", (1, 1))
    assert work_on(state, setup, Extras()).record.links["head"].certified_gap_m == pytest.approx(
        0.099
    )


def test_only_an_equal_mesh_is_taken_from_the_last_scene(tmp_path, folder, wedge):
    state, setup = wedge

    def wedge_of(text):
        state.file.write_text(text)
        return cached.open_scene(state, setup.robot).geoms.shapes.meshes[index]

    text, meshes = state.file.read_text(), cached.open_scene(state, setup.robot).geoms.shapes.meshes
    (index,) = (number for number, mesh in enumerate(meshes) if mesh)
    assert wedge_of(text + "<!-- new -->") is meshes[index]
    cached.keep_meshes([replace(meshes[index], faces=meshes[index].faces[1:])])
    assert len(wedge_of(text + "<!-- newer -->").faces) == 4


def test_a_mesh_changed_within_a_second_is_not_kept(tmp_path, folder, wedge):
    for front in (0.2, 0.21):
        (tmp_path / "wedge.obj").write_text(WEDGE.format(front))
        os.utime(tmp_path / "wedge.obj", (5 + front, 5 + front))
        assert not is_cached(*wedge)
    assert not is_cached(*wedge)


def flip_a_bit(content):
    return content[:-9] + bytes([content[-9] ^ 1]) + content[-8:]


@pytest.mark.parametrize("damage", [flip_a_bit, lambda content: content[:100], lambda _: b"", None])
@pytest.mark.parametrize("which", [0, 1])
def test_a_damaged_or_deleted_entry_is_never_trusted_and_is_mended(folder, wedge, damage, which):
    first = work_on(*wedge, Extras())
    file = sorted(folder.iterdir())[which]
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert not is_cached(*wedge)
    assert is_cached(*wedge)
    assert work_on(*wedge, Extras()) == first


def test_a_distance_field_always_goes_through_mujoco(tmp_path, folder):
    ring = '<geom type="sdf" mesh="torus" pos=".4 0 .5"><plugin instance="torus"/></geom>'
    scene, robot = write_rig(tmp_path, ring, extra=TORUS)
    state, setup = State("rig", 1, file=scene), load_setup(robot)
    assert [is_cached(state, setup) for _ in range(2)] == [False, False]


def test_it_can_be_off_or_unwritable(tmp_path, folder, monkeypatch):
    scene, robot = write_rig(tmp_path, wall(0.01))
    monkeypatch.setenv("CENSUS_CACHE_MB", "0")
    record = check_scene(scene, robot=robot)
    assert not folder.exists()
    monkeypatch.setenv("CENSUS_CACHE_MB", "lots")
    with pytest.raises(InputError, match="CENSUS_CACHE_MB=lots"):
        check_scene(scene, robot=robot)
    monkeypatch.delenv("CENSUS_CACHE_MB")
    folder.parent.write_text("a file where the folder should be")
    assert check_scene(scene, robot=robot) == record


def test_it_drops_what_was_used_longest_ago_and_only_its_own(tmp_path):
    (tmp_path / "mine.txt").write_bytes(bytes(5000))
    cache = Cache(tmp_path, 3500)
    for age, key in enumerate("abc"):
        cache.put(key, bytes(1000))
        os.utime(next(tmp_path.glob(f"{key}.*")), (age, age))
    cache.get("a")
    cache.put("d", bytes(1000))
    assert sorted(file.stem for file in tmp_path.iterdir()) == ["a", "c", "d", "mine"]


def test_files_that_changed_after_the_run_began_give_an_error(wedge):
    record = work_on(*wedge, Extras(), sha256="0" * 64).record
    assert "not those that the run began with" in record.message


def test_a_mesh_beside_a_linked_include_is_in_the_key(tmp_path, folder):
    for name in ("parts", "store"):
        (tmp_path / name).mkdir()
    (tmp_path / "store/abc.xml").write_text(
        '<mujocoinclude><asset><mesh file="wedge.obj"/></asset></mujocoinclude>'
    )
    (tmp_path / "parts/a.xml").symlink_to("../store/abc.xml")
    scene, _ = write_rig(
        tmp_path, '<geom type="mesh" mesh="wedge"/>', extra='<include file="parts/a.xml"/>'
    )
    state, hasher, found = State("rig", 1, file=scene), ContentHasher(), []
    assert hasher.fingerprint(state)[1] is False
    for front in (0.149, 0.04):
        (tmp_path / "parts/wedge.obj").write_text(WEDGE.format(front))
        found.append(hasher.fingerprint(state))
    assert found[0][1]
    assert found[0] != found[1]
