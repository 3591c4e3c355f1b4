"""All that a folder holds is measured or named, and a broken file costs only its own states."""

import h5py
import numpy as np
import pytest

from openral_census import InputError
from openral_census.base.errors import CensusWarning
from openral_census.scenes.sources.catalogue import Selection
from support.arm import arm_mjcf, write_arm
from support.august import run_census


def write(folder, files):
    for name, text in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if file.suffix != ".hdf5":
            file.write_text(text)
            continue
        with h5py.File(file, "w") as content:
            for demo in ("data/demo_0", "data/demo_1"):
                content[f"{demo}/states"] = [[0, 0, -1.5, 0, 0, 0, 0]]
                content[demo].attrs["model_file"] = text


def labels(*scenes, **options):
    return [(s.scene, s.layout, bool(s.problem)) for s in Selection(scenes, **options).states]


def test_models_demonstrations_and_indexes_are_found_at_any_depth(tmp_path):
    scenes = ("lobby.xml", "lobby.hdf5", "task1/model.xml", "suite/task2/model.xml")
    write(tmp_path, dict.fromkeys((*scenes, "listed/a.xml"), arm_mjcf()))
    write(tmp_path, {"listed/index.csv": "scene,layout,file\nsink,7,a.xml"})
    (tmp_path / "task1/loop").symlink_to(tmp_path)
    assert [label[:2] for label in labels(tmp_path)] == [
        *[("lobby", 1), ("lobby.hdf5", 1), ("lobby.hdf5", 2)],
        *[("sink", 7), ("task2", 1), ("task1", 1)],
    ]


def test_what_is_no_scene_is_not_taken_for_one(tmp_path):
    files = {
        "scene.xml": '<mujoco><include file="robot/arm.xml"/></mujoco>',
        "robot/arm.xml": arm_mjcf(),
        "robot/package.xml": '<?xml version="1.0"?>\n<!-- <mujoco> -->\n<package/>',
        "junit.xml": "<testsuites/>",
        "old.hdf5": "model_1.xml",
        "models/model_1.xml": arm_mjcf(),
        "census-runs/snapshots/kitchen.xml": arm_mjcf(),
        "assets/mug/model.xml": "<mujoco/>",
    }
    write(tmp_path, files)
    with pytest.warns(CensusWarning, match="assets: taken for assets, so not measured"):
        assert {label[0] for label in labels(tmp_path)} == {"scene", "old"}


def test_a_cut_file_is_named_and_the_rest_is_measured(tmp_path):
    _, robot = write_arm(tmp_path)
    write(data := tmp_path / "data", dict.fromkeys(("a.hdf5", "b.hdf5", "c.hdf5"), arm_mjcf()))
    (cut := data / "a.hdf5").write_bytes(cut.read_bytes()[:3000])
    records = run_census(data, tmp_path / "out", robot=robot, layouts="2", jobs=1)
    assert [record["verdict"] for record in records] == ["unknown", "clear", "clear"]
    assert "a.hdf5: a: cannot be read as HDF5" in records[0]["message"]
    assert labels(cut, data / "b.hdf5") == [("a", 1, True), ("b", 1, False), ("b", 2, False)]
    with pytest.raises(InputError, match="cannot be read as HDF5"):
        labels(cut)


def test_a_bad_states_file_or_index_costs_only_its_own_folder(tmp_path):
    write(tmp_path, {f"{name}/model.xml": arm_mjcf() for name in ("good", "lacking", "wide")})
    write(tmp_path, {"listed/index.csv": "scene;file", "good/demo.hdf5": arm_mjcf()})
    np.save(tmp_path / "good/rows.npy", np.zeros((2, 3)))
    np.save(tmp_path / "wide/rows.npy", np.zeros((2, 5)))
    with pytest.warns(CensusWarning, match=r"demo\.hdf5: not measured"):
        assert labels(tmp_path, states_file="rows.npy") == [
            *[("good", 1, False), ("good", 2, False)],
            *[("lacking", 1, True), ("listed", 1, True), ("wide", 1, True)],
        ]
    with pytest.raises(InputError, match="has its own states"):
        labels(tmp_path / "good/model.xml", tmp_path / "good/demo.hdf5", states_file="rows.npy")
