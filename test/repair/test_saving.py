"""Written states load where they are written."""

import gzip
import re
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from openral_census.base.errors import InputError
from openral_census.records.repair import Clearance, Start
from openral_census.repair.saving import check_destination, save_states
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.august import load_setup
from support.commands import contents
from support.rig import manifest, mjcf, write_yaml

TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
ROCK = (
    '<body name="rock" pos="0.5123456789 0 0.5"><freejoint/><geom type="mesh" mesh="rock"/></body>'
)
KEYS = '<keyframe><key name="other"/><key name="reset" qpos="0.1 0.4 0.2 0.6 1 0 0 0"/></keyframe>'
TURNED = Start(
    joint_positions={"swivel": 0.123456789012345},
    base_xyz_yaw=(0, 0, 0, 0),
    clearance=Clearance(ideal_m=None, live_m=None, offsets_m=None, link=None),
    contacts=(),
    visible_share=None,
    in_reach=None,
)


@pytest.fixture
def robot(tmp_path):
    return load_setup(write_yaml(tmp_path / "rig.yaml", manifest())).robot


def write_source(folder, extra, mesh="rock.obj", **others):
    for name, text in {mesh: TETRAHEDRON, "scene.xml": mjcf(ROCK, extra=extra), **others}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return State("rig", 1, file=folder / "scene.xml")


def assets(file="rock.obj"):
    return f'<asset><mesh name="rock" file="{file}"/></asset>'


def assert_only_the_joint_moved(state, robot, file):
    save_states({state: TURNED}, file)
    before, after = load_world(state, robot), load_world(replace(state, file=file), robot)
    assert after.start.qpos.tolist() == [0.123456789012345, *before.start.qpos[1:]]
    assert np.array_equal(after.model.body_pos, before.model.body_pos)
    assert np.array_equal(after.model.mesh_vert, before.model.mesh_vert)
    return after


@pytest.mark.parametrize(
    ("extra", "mesh", "others"),
    [
        (assets(), "rock.obj", {}),
        ('<compiler meshdir="../parts"/>' + assets() + KEYS, "../parts/rock.obj", {}),
        (
            '<compiler assetdir="parts" strippath="true"/>' + assets("x/rock.obj"),
            "parts/rock.obj",
            {},
        ),
        (
            '<include file="sub/more.xml"/>',
            "sub/rock.obj",
            {"sub/more.xml": f"<mujocoinclude>{assets()}{KEYS}</mujocoinclude>"},
        ),
    ],
    ids=["no keyframe", "meshdir", "assetdir", "include"],
)
def test_it_loads_from_another_folder(tmp_path, robot, extra, mesh, others):
    state = write_source(tmp_path / "source", extra, mesh, **others)
    assert_only_the_joint_moved(state, robot, tmp_path / "new" / "deeper" / "fixed.xml")


def test_each_format_and_a_linked_folder(tmp_path, robot):
    state = write_source(tmp_path / "source", "<!-- mine -->" + assets() + KEYS)
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "a" / "b")
    packed = tmp_path / "link" / "fixed.xml.gz"
    assert assert_only_the_joint_moved(state, robot, packed).model.key("other")
    assert b"<!-- mine -->" in gzip.decompress(packed.read_bytes())

    save_states({state: replace(TURNED, joint_positions={})}, tmp_path / "whole.mjb")
    compiled = replace(state, file=tmp_path / "whole.mjb")
    assert_only_the_joint_moved(compiled, robot, tmp_path / "again.mjb")
    with pytest.raises(InputError, match=r"only as \.mjb"):
        check_destination([compiled], tmp_path / "text.xml", overwrite=False)


def test_a_compiled_model_with_no_keyframe_is_refused(tmp_path, robot):
    mujoco.mj_saveModel(mujoco.MjModel.from_xml_string(mjcf()), str(tmp_path / "bare.mjb"), None)
    with pytest.raises(InputError, match="no 'reset' keyframe"):
        save_states({State("rig", 1, file=tmp_path / "bare.mjb"): TURNED}, tmp_path / "x.mjb")
    assert not (tmp_path / "x.mjb").exists()


@pytest.mark.parametrize("keyframe", ["other", "2"])
def test_the_fix_goes_into_the_keyframe_that_it_came_from(tmp_path, robot, keyframe):
    keys = KEYS + '<keyframe><key qvel="1 0 0 0 0 0 0"/></keyframe>'
    state = replace(write_source(tmp_path, assets() + keys), keyframe=keyframe)
    mujoco.mj_saveModel(load_world(state).model, str(tmp_path / "scene.mjb"), None)
    for source, name in ((state, "a.xml"), (replace(state, file=tmp_path / "scene.mjb"), "a.mjb")):
        model = assert_only_the_joint_moved(source, robot, tmp_path / name).model
        assert (model.nkey, model.key("reset").qpos[0], model.key_qvel[2, 0]) == (3, 0.1, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_in_place_only_the_keyframes_number_changes(tmp_path, robot, encoding):
    decoy = '<!-- as run with --seed 1: <key name="reset" qpos="9"/> -->\r\n'
    extra = decoy + '<include file="more.xml"/>' + KEYS.replace("0.1 0.4 ", "0.1\r\n  .40 ")
    state = write_source(tmp_path, extra, **{"more.xml": f"<mujoco>{assets()}</mujoco>"})
    text = "<!-- My licence, © me -->\r\n" + mjcf(ROCK, extra=extra)
    state.file.write_bytes(text.encode(encoding))
    state.file.chmod(0o640)
    (tmp_path / "links").mkdir()
    (link := tmp_path / "links/scene.xml").symlink_to(state.file)
    wanted = text.replace('qpos="0.1\r', 'qpos="0.123456789012345\r').encode(encoding)
    for file in (tmp_path / "beside.xml", link):
        save_states({state: TURNED}, file)
        assert file.read_bytes() == wanted
    assert link.is_symlink()
    assert state.file.stat().st_mode & 0o777 == 0o640


def test_a_new_keyframe_is_added_to_the_text_and_a_far_copy_keeps_its_licence(tmp_path, robot):
    state = write_source(tmp_path, assets())
    state.file.write_text(text := f"<!-- licence -->\n{state.file.read_text()}\n<!-- </mujoco> -->")
    assert_only_the_joint_moved(state, robot, tmp_path / "far/copy.xml")
    assert (tmp_path / "far/copy.xml").read_text().startswith("<!-- licence -->\n")
    save_states({state: TURNED}, state.file)
    assert re.sub(r"  <keyframe>.*</keyframe>\n", "", state.file.read_text()) == text
    assert load_world(state).start.qpos[0] == 0.123456789012345


def test_an_included_file_is_never_replaced_or_inlined_in_place(tmp_path):
    more = f"<mujocoinclude>{assets()}{KEYS}</mujocoinclude>"
    state = write_source(tmp_path, '<include file="more.xml"/>', **{"more.xml": more})
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"more\.xml: is a part of"):
        check_destination([state], tmp_path / "more.xml", overwrite=True)
    with pytest.raises(InputError, match="keyframe reset is in a file that it includes"):
        save_states({state: TURNED}, state.file)
    assert contents(tmp_path) == before
