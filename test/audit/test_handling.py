"""`friction` and `grasp`."""

import math

import mujoco
import pytest

from openral_census.audit.grasping.trial import shifts
from openral_census.geometry.pose import Pose
from support.planted import FLOOR, found, loose, scene

FIRM = '<option cone="elliptic" impratio="50" noslip_iterations="5"/>'


def hand(pad="", cube="", extra="", name="finger"):
    robot = f"""<body name="{name}" pos="0 0 1"><joint name="close" type="slide"/>
      <geom name="tip" type="box" size="0.01 0.01 0.01" {pad}/></body>"""
    actuator = '<actuator><position joint="close"/></actuator>'
    return scene(robot + loose("cube", "0 0 0", attributes=cube), actuator + extra)


@pytest.mark.parametrize("name", ["finger", "link9"])
def test_the_greater_friction_and_condim_apply(audit, name):
    result = audit("friction", hand('friction="1.5 0.02" condim="4"', 'friction="0.1"', name=name))
    (row,) = result.tables["pairs"]
    assert result.passed is True
    assert [row[key] for key in ("sliding", "torsional", "condim", "rule")] == [
        1.5,
        0.02,
        4,
        "mixed",
    ]


def test_priority_silently_overrides_the_pad(audit):
    result = audit("friction", hand('friction="2" condim="4"', 'friction="0.2" priority="1"'))
    assert found(result, "slippery").value == pytest.approx(0.2)
    lost = [(f.value, f.threshold, f.at_fault) for f in result.findings if f.kind == "overridden"]
    assert lost == [(0.2, 2, ("cube_g", "tip")), (3, 4, ("cube_g", "tip"))]


def test_priority_over_defaults_is_no_defect(audit):
    pad = 'friction="0.7" priority="1" solref="0.004 1"'
    assert audit("friction", hand(pad)).passed is True
    assert found(audit("friction", hand(pad, 'solref="0.01 1"')), "overridden").threshold == 0.01


def test_a_pair_overrides_both(audit):
    result = audit(
        "friction", hand(extra='<contact><pair geom1="tip" geom2="cube_g" condim="1"/></contact>')
    )
    assert found(result, "condim").value == 1
    assert result.tables["pairs"][0]["rule"] == "pair"


def test_a_gripper_that_cannot_touch(audit):
    result = audit("friction", hand('contype="2" conaffinity="2"'))
    assert found(result, "no_contact").at_fault == ("cube",)


def test_friction_needs_a_gripper(audit):
    two = scene(loose("a", "0 0 0") + loose("b", "1 0 0"))
    assert audit("friction", two).passed is None
    assert audit("friction", two, limits={"friction": {"gripper": ["a"]}}).passed is True
    assert (
        "zz" in audit("friction", two, limits={"friction": {"gripper": ["zz"]}}, breaks=True).error
    )


def table(attributes="", others="", extra=""):
    return scene(FLOOR + loose("cube", "0 0 0.02", attributes=attributes) + others, extra)


@pytest.mark.parametrize("mass", [0.03, 0.1, 0.5])
@pytest.mark.parametrize("integrator", ["Euler", "RK4"])
def test_an_ordinary_cube_is_lifted(audit, mass, integrator):
    result = audit(
        "grasp",
        table(f'mass="{mass}" euler="0 0 0.4"', extra=f'<option integrator="{integrator}"/>'),
    )
    assert result.passed is True, result.findings
    assert result.figures["width_m"] == pytest.approx(0.04, abs=5e-4)
    assert result.figures["lifted_m"] == pytest.approx(0.1, abs=0.006)


def test_an_object_is_dropped_when_friction_cannot_carry_it(audit):
    """Two pads at 40 N carry 0.82 kg at a friction of 0.1."""
    firm = '<option cone="elliptic" impratio="10"/>'
    assert audit("grasp", table('friction="0.1" mass="0.7"', extra=firm)).figures["held"] is True
    result = audit("grasp", table('friction="0.1" mass="0.9"', extra=firm))
    assert found(result, "dropped").value == pytest.approx(0, abs=0.001)
    assert result.figures["slip_m"] is None


def test_pads_sink_into_a_soft_object(audit):
    """At impedance 1/2, a contact of stiffness k pushes with 2 k mass depth."""
    mass, depth_m = 0.04, 0.008
    k = 40 / (2 * mass * depth_m)
    soft = f'solref="{-k} -200" solimp="0.5 0.5 0.001" priority="1" condim="3"'
    ball = loose("ball", "0 0 0.03", f'<geom size="0.03" mass="{mass}" {soft}/>')
    result = audit("grasp", scene(FLOOR + ball, '<option cone="elliptic" impratio="50"/>'))
    assert found(result, "penetration").value == pytest.approx(depth_m, rel=0.06)


def test_a_lopsided_object_pivots_without_torsional_friction(audit):
    """Its centre of mass is level with the pinch and to one side, and ends under it."""

    def ball(condim):
        parts = f"""<inertial pos="0 0.005 0" mass="0.2" diaginertia="1e-4 1e-4 1e-4"/>
          <geom type="ellipsoid" size="0.02 0.021 0.021" condim="{condim}" friction="1 0.02"/>"""
        body = loose("ball", "0 0 0.021", parts).replace(
            "<freejoint/>", '<joint type="free" damping="0.002"/>'
        )
        sticky = FLOOR.replace("/>", ' condim="6" friction="1 0.1 0.1"/>')
        return scene(sticky + body, '<option cone="elliptic" impratio="50"/>')

    assert found(audit("grasp", ball(3)), "pivot").value == pytest.approx(math.pi / 2, abs=0.2)
    assert audit("grasp", ball(4)).passed is True


def test_a_slippery_peg_slips_until_its_head_catches(audit):
    """The pinch is at 47 mm, so the pads' top edges are 23 mm under the head."""

    def peg(friction):
        parts = f"""<geom type="box" size="0.01 0.01 0.04" mass="1" friction="{friction}"/>
          <geom type="box" size="0.02 0.02 0.002" pos="0 0 0.042" mass="0.01"/>"""
        return scene(FLOOR + loose("peg", "0 0 0.04", parts), FIRM)

    assert found(audit("grasp", peg(0.05)), "slip").value == pytest.approx(0.023, abs=0.001)
    assert audit("grasp", peg(1)).passed is True


def test_a_ball_on_a_tether_tilts(audit):
    """It swings up about a hinge that is 0.4 m away along the pinch."""
    shape = '<geom type="ellipsoid" size="0.02 0.021 0.021" mass="0.3" friction="0.2"/>'
    ball = loose("ball", "0 0 0.021", shape)
    ends = (f'<connect body1="ball" anchor="0.4 {y} 0" solref="0.005 1"/>' for y in (-0.1, 0.1))
    tether = f"<equality>{''.join(ends)}</equality>"
    result = audit("grasp", scene(FLOOR + ball, FIRM + tether))
    assert (lifted_m := result.figures["lifted_m"]) == pytest.approx(0.1, abs=0.008)
    assert found(result, "tilt").value == pytest.approx(math.asin(lifted_m / 0.4), abs=0.01)
    assert audit("grasp", scene(FLOOR + ball, FIRM)).passed is True


def test_the_gripper_needs_its_springs(audit):
    flag = "spring" if hasattr(mujoco.mjtDisableBit, "mjDSBL_SPRING") else "passive"
    scenery = table(extra=f'<option><flag {flag}="disable"/></option>')
    assert "disables springs" in audit("grasp", scenery).reason


def test_no_object_passes_without_leaving_the_table(audit):
    shelf = '<geom type="box" size="0.2 0.2 0.01" pos="0 0 0.075"/>'
    heavy = audit("grasp", table('mass="7"', shelf, FIRM))
    assert (heavy.passed, heavy.figures["lifted_m"]) == (True, pytest.approx(0.02, abs=0.003))
    weld = '<equality><weld body1="cube" solref="0.005 1"/></equality>'
    assert found(audit("grasp", table('friction="10"', extra=FIRM + weld)), "stuck").value < 0.01


def test_pivot_and_tilt_are_told_apart():
    moved = shifts(Pose.from_xyz_rpy((0, 0.003, 0.004), (0.3, 0.2, 0)))
    assert moved == pytest.approx({"slip_m": 0.005, "pivot_rad": 0.3, "tilt_rad": 0.2})


def test_the_highest_object_that_fits_unless_there_is_a_target(audit):
    others = loose("crate", "0.5 0 0.1", '<geom type="box" size="0.1 0.1 0.1"/>')
    others += loose("can", "-0.5 0 0.05", '<geom type="cylinder" size="0.025 0.05"/>')
    assert audit("grasp", table(others=others)).figures["object"] == "can"
    assert audit("grasp", table(others=others), target="cube").figures["object"] == "cube"
    assert "crate does not fit" in audit("grasp", table(others=others), target="crate").reason
    assert "valid: cube" in audit("grasp", table(others=others), target="cub", breaks=True).error


def test_a_shelf_shortens_the_lift(audit):
    result = audit("grasp", table(others='<geom type="box" size="0.2 0.2 0.01" pos="0 0 0.1"/>'))
    assert result.passed is True
    assert 0.035 < result.figures["lifted_m"] < 0.05


def test_a_neighbour_is_flung(audit):
    """A plunger presses a puck against the cube, and shoots it when the cube is lifted."""

    def loaded(stroke_m):
        puck = '<geom type="box" size="0.01 0.01 0.005" mass="0.05" condim="1" priority="1"/>'
        plunger = f"""<body pos="-0.05 0 0.005"><geom type="box" size="0.01 0.01 0.004" mass="0.05"/>
          <joint type="slide" axis="1 0 0" stiffness="40" springref="{stroke_m}"/></body>"""
        others = loose("puck", "-0.03 0 0.005", puck) + plunger
        return table('mass="1"', others, '<option cone="elliptic" impratio="50"/>')

    result = audit("grasp", loaded(0.05), target="cube")
    assert found(result, "flung").value == pytest.approx(0.05 * math.sqrt(40 / 0.1), rel=0.1)
    assert found(result, "ejected").at_fault == ("puck",)
    assert audit("grasp", loaded(0), target="cube").passed is True


def test_the_pads_do_not_close_on_the_hollow_of_an_arch(audit):
    legs = "".join(
        f'<geom type="box" size="0.01 0.015 0.03" pos="{x} 0 0"/>' for x in (-0.06, 0.06)
    )
    arch = loose(
        "arch", "0 0 0.03", legs + '<geom type="box" size="0.07 0.015 0.004" pos="0 0 0.034"/>'
    )
    assert audit("grasp", scene(FLOOR + arch)).figures["held"] is True


def test_a_leaning_object_is_pinched_by_its_faces(audit):
    ramp = '<geom type="box" size="0.2 0.2 0.01" euler="0 0.4 0"/>'
    slab = '<geom type="box" size="0.015 0.07 0.02" euler="0 0.4 0"/>'
    result = audit(
        "grasp",
        scene(ramp + loose("slab", "0 0 0.033", slab), '<option cone="elliptic" impratio="50"/>'),
    )
    assert result.passed is True
    assert result.figures["width_m"] == pytest.approx(0.03, abs=1e-4)
