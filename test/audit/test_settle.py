import math

import pytest

from openral_census.audit.runner import audit_state
from openral_census.audit.settings import AuditSettings
from openral_census.scenes.sources.catalogue import Selection
from support import rig
from support.august import load_setup
from support.planted import FLOOR, arm, found, kinds, loose, scene

BRIEF = {"settle": {"duration_s": 2}}
STILL_DOOR = '<body pos="0 2 1"><joint/><geom size="0.01"/></body>'


def test_a_dropped_cube_comes_to_rest(audit):
    result = audit("settle", scene(FLOOR + loose("cube", "0 0 0.22")))
    assert result.passed is True
    assert result.figures["moved_m"] == pytest.approx(0.2, abs=0.001)
    assert 0 < result.figures["time_to_rest_s"] - math.sqrt(2 * 0.2 / 9.81) < 0.3
    assert result.figures["peak_penetration_m"] > 0.005 > result.figures["penetration_m"]


def test_a_glide_and_a_spin(audit):
    key = (
        '<option gravity="0 0 0"/><keyframe><key name="reset" qvel="0.03 0 0 0 0 0.8"/></keyframe>'
    )
    result = audit("settle", scene(loose("cube", "0 0 0"), key))
    measured = [found(result, kind).value for kind in ("speed", "spin", "drift", "ejected")]
    assert measured == pytest.approx([0.03, 0.8, 0.03, 0.24], rel=0.01)
    assert result.figures["time_to_rest_s"] is None


def test_speed_is_that_of_each_centre_of_mass(audit):
    wheel = """<body><geom size="0.1" pos="-1 0 0"/><body name="bob"><joint/>
      <geom size="0.01" pos="0.1 0 0"/></body></body>"""
    result = audit("settle", scene(wheel, '<keyframe><key name="reset" qvel="0.4"/></keyframe>'))
    assert found(result, "speed").value == pytest.approx(0.04)
    assert "spin" not in kinds(result)


def test_a_drawer_that_stays_inside_its_frame(audit):
    def drawer(depth_m):
        return f"""{FLOOR}<body name="drawer" pos="0 0 {0.05 - depth_m}"><joint type="slide" axis="1 0 0"/>
          <geom name="tray" type="box" size="0.05 0.05 0.05"/></body>"""

    inside = found(audit("settle", scene(drawer(0.008)), limits=BRIEF), "penetration")
    assert (inside.value, set(inside.at_fault)) == (pytest.approx(0.008), {"floor", "tray"})
    assert audit("settle", scene(drawer(0.004)), limits=BRIEF).passed is True


def test_an_object_with_nothing_under_it(audit):
    result = audit("settle", scene(loose("cube", "0 0 0")), limits=BRIEF)
    assert found(result, "ejected").value == pytest.approx(9.81 * 2**2 / 2, rel=0.01)


def test_a_blow_up_is_not_hidden_by_mujocos_reset_and_vary_finds_the_cure(audit):
    # Stable for steps under 2 / sqrt(k / m), which is 1.4 ms.
    spring = """<body><joint name="spring" type="slide" stiffness="2e6" damping="20"/>
      <geom size="0.01" mass="1"/></body>"""
    result = audit("settle", scene(spring), vary=True, limits=BRIEF)
    assert found(result, "not_finite").at_fault == ("spring",)
    rows = result.tables["vary"]
    assert {row["setting"] for row in rows} >= {"timestep", "solref", "integrator", "noslip"}
    by_step = {row["value"]: row["settled"] for row in rows if row["setting"] == "timestep"}
    assert by_step == {0.001: True, 0.004: False}


def test_vary_changes_the_contacts(audit):
    soft = scene(FLOOR + loose("cube", "0 0 0.02", attributes='solref="0.3 1" priority="1"'))
    rows = audit("settle", soft, vary=True, limits=BRIEF).tables["vary"]
    stiffened = [row for row in rows if row["setting"] == "solref"]
    assert all(row["penetration_m"] < rows[0]["penetration_m"] / 10 for row in stiffened)


def test_a_torque_arm_is_held_unless_the_keyframe_drives_it(audit):
    motor = {"start": "0", "axis": "0 1 0", "actuator": '<motor joint="swing"/>'}
    assert "held rigid" in audit("settle", arm(**motor), limits=BRIEF).reason
    held = audit("settle", arm(STILL_DOOR, **motor | {"start": "0 0"}))
    assert held.passed is True
    assert held.figures["moved_m"] < 1e-6
    assert "swing" in held.notes[0]
    assert "spin" in kinds(audit("settle", arm(**motor, key='ctrl="-0.5"'), limits=BRIEF))


def test_a_door_that_closes_on_the_robot_changes_the_verdict(audit, tmp_path):
    setup = load_setup(rig.write_yaml(tmp_path / "rig.yaml", rig.manifest()))

    def room(travel_m):
        joint = f'<joint type="slide" axis="-1 0 0" springref="{travel_m}" stiffness="900" damping="120"/>'
        return rig.mjcf(rig.BACKDROP + rig.wall(0.1).replace("<geom", joint + "<geom"))

    result = audit("settle", room(0.095), setup=setup, limits={"settle": {"duration_s": 3}})
    assert kinds(result) == {"verdict_changes"}
    ideal = result.tables["kernel"][0]
    assert (ideal["stops_before"], ideal["stops_after"]) == (False, True)
    assert ideal["min_before_m"] - ideal["min_after_m"] == pytest.approx(0.095, abs=0.025)
    twin = audit("settle", room(0.01), setup=setup, limits=BRIEF)
    assert (twin.passed, twin.figures["verdict_changes"]) == (True, False)


def test_a_map_with_no_data_does_not_show_an_unchanged_verdict(audit, tmp_path):
    setup = load_setup(rig.write_yaml(tmp_path / "rig.yaml", rig.manifest()))
    result = audit("settle", rig.mjcf(STILL_DOOR), setup=setup, limits=BRIEF)
    assert result.figures["verdict_changes"] is None
    assert "the live grid gives no verdict" in result.notes[-1]


def test_the_saved_torques_of_a_manifests_robot_are_not_kept_up(audit, tmp_path):
    setup = load_setup(rig.write_yaml(tmp_path / "rig.yaml", rig.manifest()))
    motor = '<actuator><motor joint="swivel"/></actuator><keyframe><key name="reset" ctrl="0.01"/></keyframe>'
    assert audit("settle", rig.mjcf(STILL_DOOR, extra=motor), setup=setup, limits=BRIEF).passed
    assert "spin" in kinds(audit("settle", rig.mjcf(extra=motor), limits=BRIEF))


def test_a_torso_that_sinks_30_nanometres_changes_no_verdict(shared, setup):
    """It takes a surface across the face of a cell beside link 1."""
    states = Selection([shared / "robocasa"], "30").states
    (state,) = (each for each in states if each.scene == "robocasa_drawer_utensil")
    result = audit_state(state, setup, AuditSettings(checks=("settle",)))["settle"]
    assert (result.passed, result.figures["verdict_changes"]) == (True, False)
