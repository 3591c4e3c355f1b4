import gzip

import mujoco
import numpy as np
import pytest

from openral_census import InputError
from openral_census.scenes.export.portable import LiveSimulation, export_simulation
from openral_census.scenes.sources.snapshot import ContentHasher
from openral_census.scenes.state import State
from support.august import check_scene
from support.rig import BACKDROP, check_rig, manifest, mjcf, wall, write_yaml

WEDGE = "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nv 0 0 0.1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture
def snapshot(tmp_path):
    """A scene whose mesh and included file are relative to it."""
    for folder in ("states", "meshes"):
        (tmp_path / folder).mkdir()
    (tmp_path / "meshes" / "wedge.obj").write_text(WEDGE)
    assets = '<mujoco><asset><mesh file="wedge.obj"/></asset></mujoco>'
    (tmp_path / "states" / "assets.mjcf").write_text(assets)
    world = BACKDROP + '<geom type="mesh" mesh="wedge" pos="0.07 0 0.5"/>'
    extra = '<compiler meshdir="../meshes"/><include file="assets.mjcf"/>'
    (tmp_path / "states" / "s.xml").write_text(mjcf(world, extra=extra))
    return tmp_path / "states" / "s.xml"


def test_every_kind_of_file_gives_the_same_record(tmp_path, snapshot):
    robot = write_yaml(tmp_path / "rig.yaml", manifest())
    packed, compiled = snapshot.with_suffix(".xml.gz"), tmp_path / "s.mjb"
    packed.write_bytes(gzip.compress(snapshot.read_text().encode("utf-8-sig")))
    mujoco.mj_saveModel(mujoco.MjModel.from_xml_path(str(snapshot)), str(compiled))
    plain, *others = (check_scene(file, robot=robot) for file in (snapshot, packed, compiled))
    assert plain["links"]["head"]["certified_gap_m"] == pytest.approx(0.02, abs=1e-7)
    assert others == [plain, plain]


@pytest.mark.parametrize("edited", ["states/s.xml", "states/assets.mjcf", "meshes/wedge.obj"])
def test_the_hash_follows_every_file_that_the_scene_uses(tmp_path, snapshot, edited):
    state = State("s", 1, file=snapshot)
    before = ContentHasher().sha256(state)
    assert ContentHasher().sha256(state) == before
    (tmp_path / edited).write_text((tmp_path / edited).read_text() + "\n")
    assert ContentHasher().sha256(state) != before


def test_a_mesh_that_cannot_be_read_is_not_covered_by_the_hash(tmp_path, snapshot):
    state, mesh = State("s", 1, file=snapshot), tmp_path / "meshes" / "wedge.obj"
    (tmp_path / "states" / "wedge.obj").write_text(WEDGE)
    before, covered_before = ContentHasher().fingerprint(state)
    mesh.unlink()
    mesh.symlink_to("/proc/self/mem")  # A regular file whose start even root cannot read.
    after, covered_after = ContentHasher().fingerprint(state)
    assert (covered_before, covered_after) == (True, False)
    assert after not in (None, before)


def write_wedge_that_begins_as_gzip(file, x):
    """A `.msh` begins with its number of vertices."""
    vertices = np.full((0x8B1F, 3), 0.02)
    vertices[:4] = np.vstack([np.zeros(3), 0.1 * np.eye(3)])
    vertices[:, 0] += x
    header = np.int32([len(vertices), 0, 0, 4])
    faces = np.int32([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    file.write_bytes(header.tobytes() + np.float32(vertices).tobytes() + faces.tobytes())


def test_the_hash_follows_a_mesh_that_begins_as_gzip(tmp_path):
    mesh, scene = tmp_path / "wedge.msh", tmp_path / "s.xml"
    scene.write_text(mjcf(BACKDROP, extra='<asset><mesh file="wedge.msh"/></asset>'))
    found = {}
    for x in (0.4, -0.04):
        write_wedge_that_begins_as_gzip(mesh, x)
        sha256, covers_all = ContentHasher().fingerprint(State("s", 1, file=scene))
        found[sha256] = covers_all
    assert list(found.values()) == [True, True]


def test_a_mesh_that_begins_as_gzip_is_exported_as_it_is(tmp_path):
    mesh = tmp_path / "wedge.msh"
    write_wedge_that_begins_as_gzip(mesh, 0.4)
    text = mjcf('<geom type="mesh" mesh="wedge"/>', extra=f'<asset><mesh file="{mesh}"/></asset>')
    model = mujoco.MjModel.from_xml_string(text)
    exported = export_simulation(LiveSimulation(text, model, mujoco.MjData(model)), "s")
    assert list(exported.meshes.values()) == [mesh.read_bytes()]


def test_the_reset_keyframe_is_the_state(tmp_path):
    keys = '<keyframe><key name="home" qpos="0.1"/><key name="reset" qpos="0.7"/></keyframe>'
    assert check_rig(tmp_path, extra=keys)["joint_positions"] == {"swivel": 0.7}
    record = check_rig(tmp_path, extra=keys.replace("reset", "other"))
    assert record["joint_positions"] == {"swivel": 0.1}
    assert "no keyframe is named 'reset'" in record["warnings"][0]


def test_a_link_that_cannot_collide_is_measured_by_its_visual_geoms(tmp_path):
    ghost = '<geom type="box" size="0.05 0.05 0.05" contype="0" conaffinity="0" mass="1"/>'
    assert check_rig(tmp_path, wall(0.01), link=ghost)["links"]["head"][
        "certified_gap_m"
    ] == pytest.approx(0.01)
    assert check_rig(tmp_path, wall(-0.01), link=ghost)["live"]["classification"] == "real_contact"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('size="0.02 2 2"', 'size="0.02 inf 2"', "backdrop has no finite size"),
        ('name="pedestal"', 'name="pedestal" pos="900 0 0"', "ends 819 m from its origin"),
    ],
)
def test_a_scene_beyond_what_can_be_mapped_is_refused(tmp_path, old, new, message):
    (tmp_path / "s.xml").write_text(mjcf().replace(old, new))
    with pytest.raises(InputError, match=message):
        check_scene(tmp_path / "s.xml", robot=write_yaml(tmp_path / "rig.yaml", manifest()))


def test_furniture_that_carries_the_robot_is_world_unless_it_moves(tmp_path):
    table = '<body name="table"><geom type="box" size="0.3 0.3 0.2" pos="0 0 0.2"/>'
    text = mjcf().replace('<body name="pedestal">', table + '<body name="pedestal">')
    (tmp_path / "s.xml").write_text(text.replace(BACKDROP, "</body>" + BACKDROP))

    def check(document):
        return check_scene(tmp_path / "s.xml", robot=write_yaml(tmp_path / "rig.yaml", document))

    assert check(manifest())["links"]["head"]["nearest_body"] == "table"
    on_wheels = (
        (tmp_path / "s.xml").read_text().replace('"table">', '"table"><joint type="slide"/>')
    )
    (tmp_path / "s.xml").write_text(on_wheels)
    assert "table: counted as the robot" in check(manifest())["warnings"][0]
    told = check(manifest() | {"simulation": {"body_prefixes": ["pedestal"]}})
    assert (told["warnings"], told["links"]["head"]["nearest_body"]) == ([], "table")
