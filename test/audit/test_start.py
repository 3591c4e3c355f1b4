"""`start`, `--write`, and the spread of the pose at which the policy takes over."""

import json
import math

import mujoco
import numpy as np
import pytest

from openral_census.audit.runner import audit_state
from openral_census.audit.settings import AuditSettings
from openral_census.records.audit import amount
from openral_census.scenes.sources.catalogue import Selection
from support.commands import census
from support.planted import FLOOR, arm, found, kinds, loose, scene

FALLING = scene(FLOOR + loose("cube", "0 0 0.09"))


def start_of(file, **selection):
    state = Selection([file], **selection).one
    return audit_state(state, None, AuditSettings(checks=("start",)))["start"]


@pytest.mark.parametrize("filters", ["", 'contype="2" conaffinity="2"'])
def test_an_object_inside_another_whatever_mujoco_filters(audit, filters):
    def pair(x):
        post = f'<geom name="post" type="box" size="0.02 0.1 0.1" pos="{x} 0 0.1" {filters}/>'
        return scene(FLOOR + post + loose("cube", "0 0 0.02"))

    result = audit("start", pair(0.033))
    inside = found(result, "inside")
    assert (inside.value, kinds(result)) == (pytest.approx(0.007), {"inside"})
    assert inside.message.startswith("cube begins inside post")
    assert ("makes no contact" in inside.message) == bool(filters)
    assert audit("start", pair(0.04)).passed is True


def test_a_robot_inside_its_table(audit):
    def tilted(angle):
        return arm(FLOOR, axis="0 1 0", start=angle)

    depth_m = 0.4 * math.sin(0.1) + 0.01 - 0.03
    assert found(audit("start", tilted(0.1)), "inside").value == pytest.approx(depth_m)
    assert audit("start", tilted(-0.1)).passed is True


def test_an_object_in_mid_air_or_on_a_slope(audit):
    assert found(audit("start", FALLING), "falls").value == pytest.approx(0.07, abs=5e-4)
    assert audit("start", scene(FLOOR + loose("cube", "0 0 0.02"))).passed is True
    ball = loose("ball", "0 0 0.02", '<geom size="0.02"/>')
    slope = FLOOR.replace("/>", ' euler="0 0.02 0"/>')
    assert kinds(audit("start", scene(slope + ball))) == {"shifts"}


@pytest.mark.parametrize("actuator", ['<position joint="j" kp="50"/>', '<motor joint="j"/>'])
def test_a_robot_with_a_free_base_in_mid_air(audit, actuator):
    def at_height(z):
        parts = """<geom type="box" size="0.15 0.15 0.05"/>
          <body pos="0 0 0.1"><joint name="j" damping="1"/><geom size="0.04"/></body>"""
        rest = f"<actuator>{actuator}</actuator>"
        return audit("start", scene(FLOOR + loose("base", f"0 0 {z}", parts), rest))

    assert found(at_height(0.35), "falls").value == pytest.approx(0.3, abs=0.001)
    assert at_height(0.05).passed is True


def jointed(joint, place="0 0 0"):
    body = f'<body pos="0 0 0.3"><joint {joint}/><geom size="0.02" pos="{place}" mass="1"/></body>'
    return scene(FLOOR + body)


def test_a_turn_on_the_spot(audit):
    dial = 'stiffness="0.5" damping="0.05" springref="{}"'
    assert found(audit("start", jointed(dial.format(1))), "turns").value == pytest.approx(
        1, abs=0.01
    )
    assert audit("start", jointed(dial.format(0))).passed is True


def test_a_swing_that_is_back_when_the_wait_ends(audit):
    """This pendulum's period is 1 s."""
    swinging = audit("start", jointed('axis="0 1 0"', "0.0812 0 -0.2307"))
    assert found(swinging, "shifts").value == pytest.approx(2 * 0.0812, abs=0.002)
    assert audit("start", jointed('axis="0 1 0"', "0 0 -0.2307")).passed is True


def test_a_fall_along_a_slide(audit):
    result = audit("start", jointed('type="slide"'))
    assert (
        found(result, "falls").value == result.figures["fall_m"] == pytest.approx(0.28, abs=0.001)
    )
    assert audit("start", jointed('type="slide"', "0 0 -0.28")).passed is True


@pytest.mark.parametrize(
    ("size", "place", "depth_m"),
    [
        ("0.08 0.2 0.04", "-0.1 0 -0.03", 0.06),
        ("0.08 0.2 0.04", "-0.16 0 -0.03", 0),
        ("0.5 0.5 0.05", "0 0 -0.09", 0),
        ("0.03 0.03 0.2", "0 0 -0.2", 0),
        ("0.2 0.2 0.05", "-0.22 0 -0.12", 0),
    ],
    ids=["in a cabinet", "beside it", "sunk in a table", "on a post", "bolted to an edge"],
)
def test_a_fixed_base_may_be_inside_its_mount_and_nothing_else(audit, size, place, depth_m):
    base = '<geom type="box" size="0.08 0.08 0.045" pos="0 0 -0.06"/>'
    result = audit("start", arm(f'<geom type="box" size="{size}" pos="{place}"/>', base=base))
    assert result.figures["penetration_m"] == pytest.approx(depth_m, abs=1e-6)
    assert result.passed is (not depth_m)


def test_an_audit_with_no_verdict_at_all_exits_2(tmp_path):
    for world, code in ((FLOOR, 2), (FLOOR + loose("cube", "0 0 0.02"), 0)):
        (tmp_path / "scene.xml").write_text(scene(world))
        done = census("audit", tmp_path / "scene.xml", "--only", "start,reach")
        assert done.returncode == code
        assert ("no verdict" in done.stderr) == bool(code), done.stderr


def test_rounding_noise_reads_as_zero():
    assert [amount(m, "m") for m in (3.12e-17, -3e-17, 3.12e-6)] == ["0 mm", "0 mm", "0.00312 mm"]


def test_a_row_that_no_keyframe_can_hold_is_pointed_to_an_npz(tmp_path):
    (tmp_path / "scene.xml").write_text(scene(FLOOR + loose("cube", "0 0 0.02") + "<body/>"))
    places = [[[0, 0, 0], [0, 0, 0.02], [1, 0, 0]]]
    np.savez(tmp_path / "rows.npz", qpos=[[0, 0, 0.02, 1, 0, 0, 0]], body_pos=places)
    flags = ("audit", "scene.xml", "--states", "rows.npz", "--only", "start", "--write")
    assert "name an .npz" in census(*flags, "new.xml", cwd=tmp_path).stderr
    assert census(*flags, "new.npz", cwd=tmp_path).returncode == 0


def test_a_start_with_velocity(audit):
    assert found(audit("start", arm(key='qvel="0.4"')), "velocity").value == 0.4
    assert audit("start", arm(key='qvel="0.01"')).passed is True
    key = '<keyframe><key name="reset" qvel="0.03 0.04 0 0 0 0"/></keyframe>'
    sliding = found(audit("start", scene(FLOOR + loose("cube", "0 0 0.02"), key)), "velocity")
    assert (sliding.value, sliding.unit, sliding.at_fault) == (0.05, "m/s", ("cube",))


def test_a_joint_beyond_its_range(audit):
    beyond = found(audit("start", arm(joint='range="-0.8 0.8"')), "joint_limit")
    assert (beyond.value, beyond.at_fault) == (pytest.approx(0.2), ("swing",))
    assert audit("start", arm(joint='range="-1 1"')).passed is True


def test_the_buried_case(shared):
    result = start_of(shared / "cases/scenes/buried.xml")
    measured = [(f.at_fault[0], round(f.value, 3)) for f in result.findings]
    assert measured == [("buried", 0.038), ("airborne", 0.4)]


def test_the_unnamed_keyframe_case(shared):
    file = shared / "cases/scenes/unnamed_key.xml"
    assert "the start state is keyframe 0" in start_of(file).notes[0]
    assert found(start_of(file), "falls").value == pytest.approx(1.96, abs=0.001)


def test_real_starts(shared):
    scenes = shared / "scenes"
    folded = start_of(scenes / "so101_menagerie/scene.xml")
    assert folded.findings[0].message == "gripper begins inside table_top"
    assert folded.findings[0].value == pytest.approx(0.022, abs=5e-4)
    assert start_of(scenes / "so101/scene.xml").passed is True

    model = scenes / "libero/libero_spatial_0/model.xml"
    libero = start_of(model, states_file="init_qpos.npy", layouts="1")
    falls_mm = sorted(round(1e3 * f.value) for f in libero.findings if f.kind == "falls")
    assert (len(falls_mm), falls_mm[0], falls_mm[-1]) == (5, 61, 72)

    model = scenes / "metaworld/door-open-v3/model.xml"
    moving = found(start_of(model, states_file="states.npz", layouts="1"), "velocity")
    assert (moving.at_fault[0], len(moving.at_fault)) == ("right_j6", 6)


@pytest.mark.parametrize("name", ["settled.xml", "settled.npz", "settled.npy"])
def test_a_written_state_passes(tmp_path, name):
    file, written = tmp_path / "scene.xml", tmp_path / "out" / name
    file.write_text(arm(FLOOR + loose("cube", "0 -0.3 0.09"), start="1 0 -0.3 0.09 1 0 0 0"))
    done = census("audit", file, "--only", "start", "--write", written)
    *warnings, last = done.stderr.splitlines()
    assert (done.returncode, last) == (1, f"saved 1 settled state in {written}")
    assert ["no place for ctrl" in each for each in warnings] == [True] * name.endswith("npy")
    again = start_of(written) if name.endswith("xml") else start_of(file, states_file=written)
    assert again.passed is True
    assert again.tables["joints"][0]["start"] == pytest.approx(1)


def test_written_rows_keep_what_was_not_chosen_and_one_row_can_be_a_keyframe(tmp_path):
    (tmp_path / "scene.xml").write_text(FALLING)
    qpos = np.array([[x, 0, 0.09, 1, 0, 0, 0] for x in (0.1, 0.2, 0.3)])
    np.savez(tmp_path / "rows.npz", qpos=qpos, qvel=np.full((3, 6), 1e-3), goal=[4, 5, 6])
    flags = ("audit", "scene.xml", "--states", "rows.npz", "--only", "start")
    census(*flags, "--layouts", "1,3", "--write", "new.npz", cwd=tmp_path)
    new = np.load(tmp_path / "new.npz")
    assert new["qpos"][:, 2] == pytest.approx([0.02, 0.09, 0.02], abs=2e-4)
    assert (list(new["qvel"][:, 0]), list(new["goal"])) == ([0, 1e-3, 0], [4, 5, 6])

    assert "takes one row" in census(*flags, "--write", "new.xml", cwd=tmp_path).stderr
    census(*flags, "--layouts", "2", "--write", "new.xml", cwd=tmp_path)
    key = mujoco.MjModel.from_xml_path(str(tmp_path / "new.xml")).key("reset")
    assert key.qpos[:3] == pytest.approx([0.2, 0, 0.02], abs=5e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scene.xml", "--write", "scene.xml"], "exists"),
        (["scene.xml", "--write", "new.json"], ".npy or .npz"),
        (["scene.xml", "void.xml", "--write", "new.npz"], "one model only"),
        (["void.xml", "--write", "new.xml"], "does not settle: cube falls"),
        (["scene.xml", "--overwrite"], "needs --write"),
    ],
)
def test_a_refused_write_changes_nothing(tmp_path, arguments, message):
    files = {"scene.xml": FALLING, "void.xml": FALLING.replace(FLOOR, "")}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = census("audit", *arguments, "--only", "start", cwd=tmp_path)
    assert done.returncode == 2, done.stderr
    assert message in done.stderr, done.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files


def test_a_written_state_that_settling_does_not_mend_is_owned_up_to(tmp_path):
    rigid = {"axis": "0 1 0", "actuator": '<motor joint="swing"/>'}
    (tmp_path / "scene.xml").write_text(arm(FLOOR, start="0.06", **rigid))
    done = census("audit", "scene.xml", "--only", "start", "--write", "new.xml", cwd=tmp_path)
    assert "still fails start once settled: rod begins inside floor" in done.stderr
    assert list(mujoco.MjModel.from_xml_path(str(tmp_path / "new.xml")).key_qpos[0]) == [0.06]


def test_a_joint_that_is_still_moving_when_the_drive_ends(audit):
    """A lag of 1 s trails a ramp of 1 s by 1 - 1/e, which then decays for 1 s."""
    result = audit("reach", arm(actuator='<position joint="swing" kp="200" kv="200"/>'))
    behind = (1 - 1 / math.e) / math.e
    assert found(result, "still_moving").value == pytest.approx(behind * (1 - math.e**-3), abs=0.01)
    assert kinds(result) == {"still_moving"}
    assert audit("reach", arm()).passed is True


def test_the_folded_so101s_wrist_is_still_rolling(shared):
    state = Selection([shared / "scenes/so101_menagerie/scene.xml"]).one
    result = audit_state(state, None, AuditSettings(checks=("reach",)))["reach"]
    (moving,) = (f for f in result.findings if f.at_fault == ("wrist_roll",))
    assert (moving.kind, round(math.degrees(moving.value))) == ("still_moving", 15)


def spread_of(folder, asked_and_given):
    for layout, (start, ctrl) in enumerate(asked_and_given, 1):
        (folder / f"arm_L{layout}.xml").write_text(arm(start=start, key=f'ctrl="{ctrl}"'))
    done = census("audit", folder, "--only", "reach", "--json")
    document = json.loads(done.stdout)
    assert document["checks"]["reach"]["passed"] is True
    return done.returncode, document["spread"][0]


def test_a_joint_that_ends_in_two_places_though_each_is_near_enough(tmp_path):
    code, spread = spread_of(tmp_path, [(1, 0.97), (1, 1.03), (1, 0.97)])
    (finding,) = spread["findings"]
    assert (code, finding["kind"]) == (1, "two_places")
    assert finding["value"] == pytest.approx(0.06, abs=1e-4)
    shown = census("audit", tmp_path, "--only", "reach").stdout
    assert "swing ends in two places (2 at 55.6 deg and 1 at 59 deg)" in shown

    code, spread = spread_of(tmp_path, [(0.8, 0.8), (1.2, 1.2), (0.8, 0.8)])
    (row,) = spread["joints"]
    assert (code, spread["findings"], row["states"], row["driven"]) == (0, [], 3, 3)
    figures = [row[key] for key in ("least", "median", "greatest", "deviation")]
    assert figures == pytest.approx([0.8, 0.8, 1.2, 0.4 / 3**0.5], abs=1e-4)
