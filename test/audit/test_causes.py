"""One finding for each cause, and none from what only seems wrong."""

import json
import shutil

import mujoco
import numpy as np
import pytest

from openral_census.audit.dataset.lerobot import read_dataset
from openral_census.audit.runner import audit_state
from openral_census.audit.settings import AuditSettings
from openral_census.audit.settled import settled_state
from openral_census.audit.subject import load_subject
from openral_census.repair.saving import save_changed_states
from openral_census.scenes.state import State
from support.planted import FLOOR, VISUAL, arm, found, kinds, loose, scene


@pytest.fixture
def inputs(shared):
    return shared / "faults/inputs"


@pytest.fixture
def state_of(tmp_path):
    def write(mjcf):
        (file := tmp_path / "scene.xml").write_text(mjcf)
        return State("scene", 1, file=file)

    return write


def audited(state, *checks):
    results = audit_state(state, None, AuditSettings(checks=checks))
    assert [result.error for result in results.values()] == [None] * len(checks)
    return results, [finding for result in results.values() for finding in result.findings]


def test_a_massless_wrapper_moves_as_what_it_carries(audit, inputs):
    mjcf = (inputs / "massless_wrapper.xml").read_text()
    assert audit("start", mjcf).passed is True
    strict = {"start": {"moved_m": 1e-4}}
    assert 1e-4 < audit("start", mjcf, limits=strict).findings[0].value < 0.003


def test_centring_a_wrapper_changes_no_motion(state_of):
    feet = "".join(f'<geom size=".02" pos="{x} 0 -.1" mass="0"/>' for x in (-0.1, 0.1))
    parts = f'{feet}<body pos=".01 .02 .2"><geom size=".03"/></body>'
    state = state_of(scene(FLOOR + loose("kettle", ".5 .3 .15", parts)))
    ends = []
    for model in (
        mujoco.MjModel.from_xml_path(str(state.file)),
        load_subject(state, None, AuditSettings(checks=("start",))).model,
    ):
        mujoco.mj_step(model, data := mujoco.MjData(model), 300)
        ends.append(data.qpos)
    assert data.xipos[1] == pytest.approx(data.xipos[2])
    assert ends[1] == pytest.approx(ends[0], abs=1e-9)


def test_discarded_visuals_still_weigh_and_still_show(audit, inputs):
    plain, discarding = (
        found(audit("parts", (inputs / "discardvisual" / name).read_text()), "mass_counted_twice")
        for name in ("plain.xml", "scene.xml")
    )
    assert discarding == plain
    fat = loose("cup", "0 0 .1", f'<geom size=".05"/><geom size=".03" {VISUAL}/>')
    assert "phantom" in kinds(audit("skin", scene(fat, '<compiler discardvisual="true"/>')))


def test_a_joint_beyond_its_range_is_one_finding_over_all_checks(state_of):
    servo = '<position name="servo" joint="swing" kp="200" kv="8" ctrlrange="0 .9"/>'
    state = state_of(arm(actuator=servo, joint='range="0 .9"'))
    results, (finding,) = audited(state, "start", "reach")
    assert finding.kind == "joint_limit"
    assert "which the simulation corrects" in finding.message
    assert {each.kind for each in finding.related} >= {"clamped_target", "joint_error"}
    assert results["reach"].passed is False
    assert "reach fails for what start found" in results["reach"].notes[-1]


@pytest.mark.parametrize(
    "weld",
    [
        'body1="leader" body2="hand" relpose="0 0 0 1 0 0 0"',
        'body1="hand" body2="leader" relpose="0 .1 0 1 0 0 1" anchor=".2 0 0"',
        'site1="on_hand" site2="on_leader"',
    ],
)
def test_an_unset_mocap_body_is_one_finding_and_is_taken_to_be_corrected(state_of, weld):
    robot = """<body name="leader" mocap="true"><site name="on_leader" euler="1 0 0"/></body>
      <body pos="1 0 1"><joint damping="1"/><geom size=".05"/><body name="hand" pos=".3 0 0">
        <joint axis="0 1 0" damping="1"/><geom size=".05"/><site name="on_hand"/></body></body>"""
    state = state_of(scene(robot, f"<equality><weld {weld}/></equality>"))
    results, (finding,) = audited(state, "start", "reach", "settle")
    assert (finding.kind, finding.at_fault) == ("mocap_unset", ("leader", "hand"))
    assert results["settle"].passed is True
    assert "at its first step" in results["settle"].notes[0]
    start = load_subject(state, None, AuditSettings(checks=("start",))).start
    assert np.abs(start.efc_pos).max() < 1e-9
    settled = settled_state(state, None, AuditSettings(checks=("start",)))
    save_changed_states({state: settled.row}, state.file)
    assert audited(state, "start")[1] == []


def test_a_swinging_chain_is_one_finding_and_two_are_two(state_of):
    link = '<joint axis="0 1 0"/><geom size=".02" pos=".2 0 0"/>'
    chains = (f'<body pos="0 {y} 1">{link}<body pos=".2 0 0">{link}</body></body>' for y in (0, 1))
    _, findings = audited(state_of(scene("".join(chains))), "settle")
    assert [(each.kind, len(each.related)) for each in findings] == [("speed", 5)] * 2


@pytest.fixture
def compare(audit):
    def run(folder, edit=("", ""), **told):
        mjcf = (folder / "scene.xml").read_text().replace(*edit)
        limits = {"dataset": {"control_hz": 50, **told}}
        return audit("dataset", mjcf, dataset=read_dataset(folder / "data"), limits=limits)

    return run


def test_frames_count_where_the_statistics_are_stale(compare, inputs):
    result = compare(inputs / "stale_stats")
    (finding,) = result.findings
    assert (finding.kind, finding.at_fault) == ("data_range", ("lift",))
    assert np.degrees(finding.value) == pytest.approx(149 - 114.6, abs=0.1)
    assert "do not match the state's frames" in result.notes[0]


def test_a_grippers_unit_is_its_own(compare, inputs, tmp_path):
    assert compare(inputs / "gripper_degrees", unit="degrees").passed is True
    narrow = compare(inputs / "gripper_degrees", ("-1.14 0", "-.5 0"), unit="degrees")
    assert kinds(narrow) == {"data_range", "action_range"}

    folder = shutil.copytree(
        inputs / "gripper_degrees",
        tmp_path / "copy",
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns("*.parquet"),
    )
    stats = {"min": [-1, -0.5, -0.5, 0], "max": [1, 0.5, 0.5, 80]}
    (folder / "data/meta/stats.json").write_text(json.dumps({"observation.state": stats}))
    jaw = ("-1.14 0", "0 1")
    in_doubt = compare(folder, jaw)
    assert in_doubt.passed is None
    assert "give dataset.gripper_unit" in in_doubt.reason
    assert kinds(compare(folder, jaw, gripper_unit="degrees")) == {"data_range"}
    assert kinds(compare(folder, jaw, gripper_unit="normalised")) == set()
