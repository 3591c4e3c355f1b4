"""A fix's Python moves its own state, and no other."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import mujoco
import pytest

from openral_census.base.files.json_file import adapter_for
from openral_census.records.repair import Repair
from openral_census.records.run_folder import load_lean_run
from openral_census.repair.snippet import snippet, stored_fingerprint
from openral_census.report.html.old_fixes import with_fingerprint
from openral_census.report.html.panels import panel_of
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.rig import mjcf, wall

RELEASED = Path(__file__).parents[1] / "runs" / "format_1_full"


def apply(code, model, data):
    exec(code, {"model": model, "data": data})


def assert_refused(code, model, data):
    before = copy.copy(data)
    with pytest.raises(ValueError, match="another state"):
        apply(code, model, data)
    for name in ("qpos", "qvel", "xpos"):
        assert (getattr(data, name) == getattr(before, name)).all()


def fix_of(world, name, position):
    """The released record, as if it were a move of one joint of this world."""
    plain = json.loads((RELEASED / "census.jsonl").read_text())["fix"]
    plain["before"]["joint_positions"] = {name: float(world.start.joint(name).qpos[0])}
    for answer in filter(lambda answer: answer["after"], plain["answers"]):
        answer["after"]["joint_positions"] = {name: position}
    repair = adapter_for(Repair).validate_json(json.dumps(plain))
    return replace(repair, fingerprint=stored_fingerprint(world))


def test_fridge_21s_is_refused_in_layout_47(shared):
    own, other = (
        load_world(State("fridge", n, file=shared / f"robocasa/states/fridge_L{n}.xml.gz"))
        for n in (21, 47)
    )
    repair = fix_of(own, "mobilebase0_joint_mobile_forward", 8.86)
    assert_refused(snippet(repair), other.model, other.start)
    assert_refused(snippet(replace(repair, fingerprint=None)), other.model, other.start)
    apply(snippet(repair), own.model, own.start)
    assert own.start.joint("mobilebase0_joint_mobile_forward").qpos == 8.86


def test_the_same_joints_in_another_scene_are_refused_and_any_name_is_taken(tmp_path):
    name, text = "a'\"\\ é", mjcf(wall(0.1)).replace('"swivel"', '"a\'&quot;\\ é"')
    (tmp_path / "a.xml").write_text(text)
    world = load_world(State("rig", 1, file=tmp_path / "a.xml"))
    code = snippet(fix_of(world, name, 0.5))
    for other in (
        text.replace(wall(0.1), wall(0.103)),
        text.replace("0.01 0.21 0.21", "0.013 0.21 0.21"),
        text.replace('name="wall"', 'name="wall" euler="0 0 1"'),
        mjcf(wall(0.1)),
    ):
        model = mujoco.MjModel.from_xml_string(other)
        assert_refused(code, model, mujoco.MjData(model))

    data = mujoco.MjData(world.model)
    data.qvel[:] = 1
    apply(code, world.model, data)
    assert (data.qpos[0], data.qvel[0]) == (0.5, 0)
    assert data.body("block").xquat[0] < 1
    assert_refused(code, world.model, data)


PAIRED = '<geom name="x" size=".1" pos="2 0 0" contype="0" conaffinity="0"/><geom name="y" size=".1" pos="3 0 0"/>'
TERRAIN = '<hfield name="h" nrow="2" ncol="2" size="1 1 .2 .1" elevation="0 1 0 0"/>'


@pytest.mark.parametrize(
    ("geoms", "section", "change"),
    [
        (PAIRED, '<contact><pair geom1="x" geom2="y"/></contact>', ('"2 0 0"', '"2 .1 0"')),
        ('<geom type="ellipsoid" size=".1 .1 .1" pos="2 0 0"/>', "", ("ellipsoid", "box")),
        (
            '<geom type="hfield" hfield="h" pos="3 0 0"/>',
            f"<asset>{TERRAIN}</asset>",
            ("0 1 0 0", "1 0 0 0"),
        ),
    ],
)
def test_whatever_makes_a_solid_differ_makes_another_state(tmp_path, geoms, section, change):
    text = mjcf(geoms).replace("</worldbody>", f"</worldbody>{section}")
    (tmp_path / "a.xml").write_text(text)
    repair = fix_of(load_world(State("rig", 1, file=tmp_path / "a.xml")), "swivel", 0.5)
    stored_earlier = replace(repair, fingerprint=repair.fingerprint[:4])
    for fix, other, check in (
        (repair, text, apply),
        (stored_earlier, text, apply),
        (repair, text.replace(*change), assert_refused),
    ):
        check(snippet(fix), model := mujoco.MjModel.from_xml_string(other), mujoco.MjData(model))


def test_the_report_of_a_released_record_is_guarded_too():
    run = load_lean_run(RELEASED)
    (record,) = run.records
    code = panel_of(with_fingerprint(run, record))["fix"]["snippet"]
    world = load_world(State("demo_cabinet", 14))
    elsewhere = copy.copy(world.model)
    elsewhere.geom_size[(elsewhere.geom_contype != 0).nonzero()[0][-1]] += 0.01
    assert_refused(code, elsewhere, world.start)
    apply(code, world.model, world.start)
    for name, position in record.fix.accepted.joint_positions.items():
        assert world.start.joint(name).qpos == position


@pytest.mark.parametrize("change", [('euler="0 0 0"', 'euler="0 0 90"'), ('"1 1 1"', '"2 2 2"')])
def test_a_geom_that_is_turned_or_a_mesh_that_is_scaled_is_another_state(tmp_path, change):
    corners = "1 1 1 1 -1 -1 -1 1 -1 -1 -1 1".replace("1", "0.1")
    text = mjcf(
        '<geom type="box" pos="2 0 0" size=".1 .3 .1" euler="0 0 0"/><geom type="mesh" mesh="m" pos="3 0 0"/>'
    )
    text = text.replace(
        "<worldbody>",
        f'<asset><mesh name="m" scale="1 1 1" vertex="{corners}"/></asset><worldbody>',
    )
    (tmp_path / "a.xml").write_text(text)
    code = snippet(fix_of(load_world(State("rig", 1, file=tmp_path / "a.xml")), "swivel", 0.5))
    for other, check in ((text, apply), (text.replace(*change), assert_refused)):
        check(code, model := mujoco.MjModel.from_xml_string(other), mujoco.MjData(model))
