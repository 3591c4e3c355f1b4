"""What a states file may hold: each `mjtState` layout, other arrays, and too much."""

import gzip
import io
import zipfile

import h5py
import mujoco
import numpy as np
import pytest

from openral_census import InputError
from openral_census.episodes.motion import motion_of
from openral_census.episodes.options import EpisodeOptions
from openral_census.repair.rows import check_rows_destination, save_changed_rows
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.arm import TABLE, arm_mjcf

STATE = mujoco.mjtState
QPOS_QVEL = int(STATE.mjSTATE_QPOS) | int(STATE.mjSTATE_QVEL)
FLATTENED = QPOS_QVEL | int(STATE.mjSTATE_TIME)
BALL = '<body pos="1 1 1"><freejoint/><geom size=".1"/></body>'
MOCAP = '<body name="marker" mocap="true"><geom size=".1"/><site/></body>'
TIE = '<equality><joint joint1="elbow"/></equality>'


def write_scene(folder, activations, world=TABLE):
    lagging = '<general joint="elbow" dyntype="filter"/>' * activations
    text = arm_mjcf(None, world, extra=f"<actuator>{lagging}</actuator>{TIE}")
    (folder / "scene.xml").write_text(text[: text.index("<keyframe>")] + "</mujoco>")
    return folder / "scene.xml"


def saved_state(scene, signature):
    """Return data in which every value differs, and what `mj_getState` makes of it."""
    model = mujoco.MjModel.from_xml_path(str(scene))
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    for name in ("qpos", "qvel", "act", "ctrl", "mocap_pos", "qacc_warmstart"):
        getattr(data, name)[:] = random.uniform(0.1, 0.4, getattr(data, name).shape)
    data.time, data.eq_active[:] = 0.25, False
    mujoco.mj_normalizeQuat(model, data.qpos)
    mujoco.mj_getState(
        model, data, row := np.empty(mujoco.mj_stateSize(model, int(signature))), int(signature)
    )
    return data, row


def world_of(scene, file):
    return load_world(Selection([scene], states_file=file).one)


@pytest.mark.parametrize(
    ("signature", "parts"),
    [
        (QPOS_QVEL, "qpos qvel"),
        (FLATTENED, "qpos qvel"),
        (STATE.mjSTATE_PHYSICS, "qpos qvel act"),
        (STATE.mjSTATE_FULLPHYSICS, "qpos qvel act"),
        (STATE.mjSTATE_INTEGRATION, "qpos qvel act ctrl mocap_pos eq_active"),
        (int(STATE.mjSTATE_FULLPHYSICS) | int(STATE.mjSTATE_USER), "qpos ctrl mocap_pos eq_active"),
    ],
)
@pytest.mark.parametrize(("activations", "world"), [(0, ""), (2, ""), (1, BALL)])
def test_each_layout_is_read_as_mujoco_saved_it(tmp_path, signature, parts, activations, world):
    scene = write_scene(tmp_path, activations, MOCAP + world)
    data, row = saved_state(scene, signature)
    np.save(tmp_path / "rows.npy", [row])
    start = world_of(scene, tmp_path / "rows.npy").start
    for name in parts.split():
        assert np.array_equal(getattr(start, name), getattr(data, name)), name


@pytest.mark.parametrize(
    ("signature", "name"), [(STATE.mjSTATE_PHYSICS, "physics"), (FLATTENED, "time_qpos_qvel")]
)
def test_a_width_of_two_layouts_is_refused_until_the_array_is_named(tmp_path, signature, name):
    scene = write_scene(tmp_path, 1)
    data, row = saved_state(scene, signature)
    np.save(tmp_path / "rows.npy", [row])
    with pytest.raises(InputError, match=rf"ambiguous.*numpy.savez\(file, {name}=rows\)"):
        world_of(scene, tmp_path / "rows.npy")
    np.savez(named := tmp_path / "rows.npz", **{name: [row]})
    world = world_of(scene, named)
    assert np.array_equal(world.start.qpos, data.qpos)

    with pytest.raises(InputError, match=r"name an \.npz"):
        check_rows_destination(named, tmp_path / "copy.npy")
    save_changed_rows(named, {world.state: {"qpos": np.ones(3)}}, tmp_path / "copy.npz")
    start = world_of(scene, tmp_path / "copy.npz").start
    assert list(start.qpos) == [1, 1, 1]
    assert np.array_equal(start.qvel, data.qvel)


def test_any_parts_can_be_named_but_only_in_mujocos_order(tmp_path):
    scene = write_scene(tmp_path, 1, MOCAP)
    data, row = saved_state(scene, int(STATE.mjSTATE_QPOS) | int(STATE.mjSTATE_MOCAP_POS))
    np.savez(file := tmp_path / "rows.npz", qpos_mocap_pos=[row])
    assert np.array_equal(world_of(scene, file).start.mocap_pos, data.mocap_pos)
    np.savez(file, mocap_pos_qpos=[row])
    with pytest.raises(InputError, match="does not say which array holds the states"):
        world_of(scene, file)


def test_a_demonstration_begins_with_the_time_and_is_never_ambiguous(tmp_path):
    scene = write_scene(tmp_path, 1)
    data, row = saved_state(scene, FLATTENED)
    with h5py.File(tmp_path / "demo.hdf5", "w") as content:
        content["data/demo_0/states"] = [row]
        content["data/demo_0"].attrs["model_file"] = scene.read_text()
    assert np.array_equal(world_of(tmp_path / "demo.hdf5", None).start.qpos, data.qpos)


@pytest.mark.parametrize(
    ("arrays", "times_s"),
    [
        ({"qpos": np.zeros((2, 3)), "time": [1.0, 1.5]}, [0, 0.5]),
        ({"qpos": np.zeros((2, 3)), "time": "noon"}, [0, 0.05]),
        ({"time_qpos": [[1, 0, 0, 0], [3, 0, 0, 0]]}, [0, 2]),
        ({"qpos_qvel": [[1, 0, 0, 0, 0, 0], [3, 0, 0, 0, 0, 0]]}, [0, 0.05]),
    ],
)
def test_a_trajectory_has_its_own_times_only_if_it_holds_some(tmp_path, arrays, times_s):
    np.savez(file := tmp_path / "rows.npz", **arrays)
    motion = motion_of(world_of(write_scene(tmp_path, 0), None), EpisodeOptions(trajectory=file))
    assert [time_s for _, time_s in motion.steps] == times_s


def test_an_array_of_the_model_is_applied_or_refused(tmp_path):
    scene, file = write_scene(tmp_path, 0, MOCAP), tmp_path / "rows.npz"
    model = mujoco.MjModel.from_xml_path(str(scene))
    sizes = model.geom_size.astype(np.float32)
    np.savez(file, qpos=np.zeros((1, 3)), geom_size=[sizes], site_pos=[[[1, 2, 3]]], nq=3)
    assert list(world_of(scene, file).start.site_xpos[0]) == [1, 2, 3]
    np.savez(file, qpos=np.zeros((2, 3)), geom_size=[sizes, sizes + 0.001])
    with pytest.raises(InputError, match="its geom_size is not the model's"):
        world_of(scene, file)


def test_metadata_is_not_read_and_is_copied_as_it_is(tmp_path):
    scene, file, copy = write_scene(tmp_path, 0), tmp_path / "rows.npz", tmp_path / "copy.npz"
    np.savez(file, [[1, 2, 3]], info={"task": "lift"})
    with zipfile.ZipFile(file, "a") as archive, archive.open("file.npy", "w") as member:
        np.save(member, ["demo_0.hdf5"])
    world = world_of(scene, file)
    assert list(world.start.qpos) == [1, 2, 3]
    assert "info, file: not applied" in world.warnings[0]
    save_changed_rows(file, {world.state: {"qpos": np.zeros(3)}}, copy)
    with np.load(copy, allow_pickle=True) as arrays:
        saved = {name: array.tolist() for name, array in arrays.items()}
    assert saved == {"arr_0": [[0, 0, 0]], "info": {"task": "lift"}, "file": ["demo_0.hdf5"]}


def test_two_arrays_without_names_are_not_guessed(tmp_path):
    np.savez(tmp_path / "rows.npz", np.zeros((1, 3)), np.ones((1, 3)))
    with pytest.raises(InputError, match="has arr_0, arr_1, so it does not say"):
        world_of(write_scene(tmp_path, 0), tmp_path / "rows.npz")


@pytest.mark.parametrize("name", ["rows.npy", "rows.npy.gz", "rows.npz"])
@pytest.mark.parametrize(
    ("shape", "said"),
    [((1_000_001, 3), "1,000,001 rows, and the limit is 1,000,000"), ((9, 10**8), "1024 MiB")],
)
def test_too_much_is_refused_from_the_header_alone(tmp_path, name, shape, said):
    header, file = io.BytesIO(), tmp_path / name
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    if file.suffix == ".npz":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("qpos.npy", header.getvalue())
    else:
        file.write_bytes((gzip.compress if file.suffix == ".gz" else bytes)(header.getvalue()))
    with pytest.raises(InputError, match=said):
        world_of(write_scene(tmp_path, 0), file)


def test_an_npz_that_unpacks_to_too_much_is_refused_from_its_directory(tmp_path):
    np.savez(file := tmp_path / "rows.npz", qpos=np.zeros((1, 3)))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("images.npy", b"")
        archive.getinfo("images.npy").file_size = 1 << 30
    with pytest.raises(InputError, match="unpacks to more than 1024 MiB"):
        world_of(write_scene(tmp_path, 0), file)


def test_an_episode_that_is_too_long_is_refused(tmp_path):
    for options in ({"duration_s": 3601}, {"duration_s": 3600, "rate_hz": 500}):
        with pytest.raises(InputError, match="the limits are 3600 s and 1,000,000 steps"):
            EpisodeOptions(**options)
    with h5py.File(tmp_path / "demo.hdf5", "w") as content:
        content.create_dataset("data/demo_0/states", (1_000_001, 7), "f8")
        content["data/demo_0"].attrs["model_file"] = write_scene(tmp_path, 0).read_text()
    with pytest.raises(InputError, match="has 1,000,001 steps"):
        motion_of(world_of(tmp_path / "demo.hdf5", None), EpisodeOptions())
