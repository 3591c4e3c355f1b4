import gzip
import shutil

import mujoco
import numpy as np
import pytest

from openral_census import InputError
from openral_census.base.state_id import StateId
from openral_census.scenes.export.folder import SnapshotFolder
from openral_census.scenes.export.portable import LiveSimulation, export_simulation
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.sources.snapshot import load_model
from openral_census.scenes.state import State

MJCF = """<mujoco><compiler meshdir="{folder}"/>
  <asset>
    <texture name="wood" type="2d" builtin="checker" width="8" height="8"/>
    <material name="glass" texture="wood" rgba="1 1 1 0"/>
    <mesh file="a/part.obj"/>
    <mesh name="larger" file="{folder}/b/part.obj"/>
    <mesh name="twin" file="c/other.obj" scale="1 2 3"/>
  </asset>
  <worldbody>
    <body name="shelf" pos="1 0 0" euler="0 0 30">
      <body name="door"><joint name="hinge"/><geom name="rod" type="capsule" size="0.1" fromto="0 0 0 0 1 1"/></body>
      <geom name="pane" type="box" size="0.1 0.2 0.3" material="glass"/>
      <geom name="part" type="mesh" mesh="part" euler="10 0 0"/>
      <camera name="eye" xyaxes="0 -1 0 0 0 1"/>
    </body>
    <body name="target" mocap="true"><geom type="mesh" mesh="larger"/></body>
    <geom type="mesh" mesh="twin"/>
  </worldbody>
  <keyframe><key name="reset" qpos="9"/></keyframe>
</mujoco>"""
TURN = [0.5, 0.5, -0.5, 0.5]


def tetrahedron(size):
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]]) * size + 0.5
    return (
        "".join(f"v {x} {y} {z}\n" for x, y, z in corners) + "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    )


@pytest.fixture
def live(tmp_path):
    for name, size in {"a/part.obj": 0.1, "b/part.obj": 0.2, "c/other.obj": 0.1}.items():
        (tmp_path / "assets" / name).parent.mkdir(parents=True)
        (tmp_path / "assets" / name).write_text(tetrahedron(size))
    mjcf = MJCF.format(folder=tmp_path / "assets")
    model = mujoco.MjModel.from_xml_string(mjcf)
    data = mujoco.MjData(model)
    data.qpos[0], data.mocap_pos[0] = 1 / 3, (0, 0, 2)
    return LiveSimulation(mjcf, model, data)


def save(live, out, layout=1, recipe="first"):
    snapshot = export_simulation(live, f"shop_L{layout:02d}")
    return SnapshotFolder(out).add(State("tester", layout, 2, 3), "Open", recipe, snapshot)


def assert_same(folder, live):
    model = load_model(Selection([folder]).one)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("reset").id)
    mujoco.mj_fwdPosition(model, data)
    mujoco.mj_fwdPosition(live.model, live.data)
    for name in ("geom_xpos", "geom_xmat", "cam_xpos", "cam_xmat"):
        assert getattr(data, name) == pytest.approx(getattr(live.data, name), abs=1e-9)
    for name in ("geom_size", "geom_rgba", "geom_contype", "mat_rgba", "cam_fovy", "mesh_vert"):
        assert getattr(model, name) == pytest.approx(getattr(live.model, name), abs=1e-9)


def test_a_snapshot_needs_nothing_outside_its_folder(live, tmp_path):
    state = save(live, tmp_path / "out")
    text = gzip.decompress(state.file.read_bytes()).decode()
    assert str(tmp_path) not in text + (tmp_path / "out" / "index.csv").read_text()
    assert "texture" not in text
    shutil.rmtree(tmp_path / "assets")
    moved = shutil.move(tmp_path / "out", tmp_path / "elsewhere")
    assert len(list((moved / "meshes").iterdir())) == 2
    assert Selection([moved]).one.key == StateId("tester", 1, 2, 3)
    assert_same(moved, live)


@pytest.mark.parametrize(
    ("kind", "name", "attribute", "value"),
    [
        ("body", "shelf", "pos", [0.1, 0.2, 1 / 3]),
        ("body", "shelf", "quat", TURN),
        ("geom", "pane", "size", [0.3, 0.2, 0.1]),
        ("geom", "pane", "rgba", [1, 0, 0, 0]),
        ("geom", "pane", "contype", 0),
        ("geom", "rod", "size", [0.05, 0.2, 0]),
        ("geom", "part", "pos", [0.4, 0.5, 0.6]),
        ("geom", "part", "quat", TURN),
        ("material", "glass", "rgba", [1, 1, 1, 1]),
        ("camera", "eye", "quat", TURN),
        ("camera", "eye", "fovy", 70),
    ],
)
def test_an_edit_to_the_compiled_model_is_kept(live, tmp_path, kind, name, attribute, value):
    getattr(getattr(live.model, kind)(name), attribute)[:] = value
    save(live, tmp_path / "out")
    assert_same(tmp_path / "out", live)


@pytest.mark.parametrize(
    ("array", "message"), [("jnt_pos", "xpos of body door"), ("mesh_vert", "mesh_vert of row 0")]
)
def test_an_edit_that_cannot_be_kept_is_refused(live, tmp_path, array, message):
    getattr(live.model, array)[0] += 0.001
    with pytest.raises(InputError, match=f"would differ from the simulation: {message}"):
        save(live, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_folder_gains_states_and_finds_them_by_recipe(live, tmp_path):
    states = [save(live, tmp_path / "out"), save(live, tmp_path / "out", 2, "second")]
    assert Selection([tmp_path / "out"]).states == states
    assert SnapshotFolder(tmp_path / "out").find("second") == states[1]
    states[1].file.unlink()
    assert SnapshotFolder(tmp_path / "out").find("second") is None
    with pytest.raises(InputError, match="has tester layout 1 from other options or versions"):
        save(live, tmp_path / "out", 1, "third")


def test_a_state_that_was_saved_but_not_indexed_is_taken_up(live, tmp_path):
    state = save(live, tmp_path / "out")
    (tmp_path / "out" / "index.csv").unlink()
    assert save(live, tmp_path / "out") == state


@pytest.mark.parametrize("name", ["index.csv", "states/shop_L01.xml.gz"])
def test_other_peoples_files_are_never_replaced(live, tmp_path, name):
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("scene,layout,file\nmine,1,mine.xml\n")
    with pytest.raises(InputError, match=f"{name}: .*choose another output folder"):
        save(live, tmp_path / "out")
    assert theirs.read_text() == "scene,layout,file\nmine,1,mine.xml\n"


def test_a_folder_has_one_writer(tmp_path):
    first, second = SnapshotFolder(tmp_path), SnapshotFolder(tmp_path)
    with (
        first.locked(),
        pytest.raises(InputError, match="another census is writing here"),
        second.locked(),
    ):
        pass
