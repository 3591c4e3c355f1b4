"""`check --save-mjcf`, read back by MuJoCo."""

import mujoco
import numpy as np
import pytest

from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.in_process import command, refusal  # noqa: F401
from support.rig import BACKDROP, manifest, wall, write_rig

# ruff: noqa: F811


def geoms_in(file):
    """Each geom's place and size, by its name without the number."""
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(str(file)))
    mujoco.mj_forward(model, data)
    return {
        model.geom(n).name.rpartition(" #")[0]: (data.geom_xpos[n], model.geom_size[n])
        for n in range(model.ngeom)
    }


def vertices_of(data, name):
    model = data.model
    geom = next(n for n in range(model.ngeom) if model.geom(n).name.split(" #")[0] == name)
    mesh = model.mesh(model.geom_dataid[geom])
    own = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
    return own @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]


@pytest.mark.parametrize(
    ("world", "map_name"),
    [(wall(0.01), "live"), (wall(0.01, 'rgba="0 0 0 0"') + BACKDROP, "ideal")],
)
def test_the_tripping_cells_are_those_that_meet_the_shape(command, tmp_path, world, map_name):
    scene, robot = write_rig(tmp_path, world)
    done = command("check", scene, "--robot", robot, "--save-mjcf", tmp_path / "view.xml", "--json")
    geoms = geoms_in(tmp_path / "view.xml")
    centre, half = geoms["shape of head"]
    np.testing.assert_allclose([*centre, *half], [0, 0, 0.5, 0.051, 0.051, 0.051])
    (trip,) = done.json["trips"] or done.json["marginal_trips"]
    assert f"tripping {map_name} {trip['other']}" in geoms

    def meets(name):
        return (np.abs(geoms[name][0] - centre) <= half + geoms[name][1]).all()

    tripping = {name.split()[-1] for name in geoms if name.startswith("tripping")}
    assert all(meets(f"tripping {map_name} {name}") for name in tripping)
    assert {name for name in geoms if name.startswith("voxel") and meets(name)} <= tripping


def test_a_real_kitchen_is_drawn_where_mujoco_has_it(command, shared, tmp_path):
    file = shared / "robocasa/states/fridge_L21.xml.gz"
    done = command("check", file, "--save-mjcf", tmp_path / "view.xml", "--json")
    geoms, data = (
        geoms_in(tmp_path / "view.xml"),
        load_world(State("fridge", 21, file=file)).rig().data,
    )
    backing = done.json["live"]["backing"]["geom"]
    np.testing.assert_allclose(geoms[backing][0], data.geom(backing).xpos, atol=1e-6)
    drawn = mujoco.MjData(mujoco.MjModel.from_xml_path(str(tmp_path / "view.xml")))
    mujoco.mj_forward(drawn.model, drawn)
    np.testing.assert_allclose(
        *(vertices_of(each, "robot0_link7_collision") for each in (drawn, data)), atol=1e-5
    )
    cell, _ = geoms[f"tripping live {done.json['trips'][0]['other']}"]
    assert np.linalg.norm(cell - geoms["robot0_link7_collision"][0]) < 0.15


def test_only_our_own_file_is_replaced_and_only_when_asked(command, refusal, tmp_path):
    scene, robot = write_rig(tmp_path, wall(0.2).replace('"plate"', '"a&lt;b&quot;--"'))
    check, view, before = ("check", scene, "--robot", robot), tmp_path / "v.xml", scene.read_text()
    assert "check did not write it" in refusal(*check, "--save-mjcf", scene, "--overwrite")
    assert scene.read_text() == before
    assert command(*check, "--save-mjcf", view).code == 0
    assert 'a<b"--' in geoms_in(view)
    assert "--overwrite" in refusal(*check, "--save-mjcf", view)
    assert command(*check, "--save-mjcf", view, "--overwrite").code == 0


def test_a_sphere_and_a_cloth_are_drawn(command, tmp_path):
    ball = manifest() | {
        "collision_geometry": [
            {"link_name": "head", "shape": {"shape": "sphere", "radius_m": 0.09}}
        ]
    }
    cloth = '<flexcomp name="cloth" type="grid" count="3 3 1" spacing=".05 .05 .05" pos="0 0 0.6" dim="2" radius=".005"><edge equality="true"/></flexcomp>'
    scene, robot = write_rig(tmp_path, BACKDROP + cloth, robot=ball)
    command("check", scene, "--robot", robot, "--save-mjcf", tmp_path / "view.xml")
    geoms = geoms_in(tmp_path / "view.xml")
    assert geoms["shape of head"][1][0] == pytest.approx(0.09)
    assert geoms["cloth"][0][2] == pytest.approx(0.6)
