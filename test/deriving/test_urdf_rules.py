"""URDF as urdfdom reads it, and what is derived from its mimics, its base and a lone gripper."""

import numpy as np
import pytest

from openral_census import InputError
from openral_census.geometry.convex import tight_bounds
from openral_census.robot.sources.manifest import load_robot
from openral_census.robot.sources.urdf import read_urdf
from openral_census.shapes.deriving.manifest import derive_from_urdf
from support.august import check_map

CUBE = '<box size=".04 .04 .04"/>'
LIMIT = '<limit lower="0" upper="1" effort="1" velocity="1"/>'


def link(name, shape=CUBE, origin=""):
    inside = f"<origin {origin}/><geometry>{shape}</geometry>"
    return f'<link name="{name}"><collision>{inside}</collision></link>'


def joint(child, parent="base", kind="prismatic", origin='xyz="0 0 .1"', more=LIMIT):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{child}" type="{kind}">{ends}<origin {origin}/>{more}</joint>'


def mimic(child, leader, gains="", kind="prismatic"):
    return link(child) + joint(child, kind=kind, more=f'{LIMIT}<mimic joint="{leader}" {gains}/>')


@pytest.fixture
def urdf(tmp_path):
    def write(*parts, version="1.1", base='<link name="base"/>'):
        text = f'<robot name="r" version="{version}">{base}{"".join(parts)}</robot>'
        (file := tmp_path / "r.urdf").write_bytes(text.encode("latin-1"))
        return file

    return write


@pytest.fixture
def verdict(shared):
    def of(name, tree, joints):
        folder = shared / "faults/inputs"
        return check_map(folder / tree, joints, robot=derive_from_urdf(folder / name).file)

    return of


@pytest.mark.parametrize(
    ("name", "tree", "joints"),
    [
        ("urdf11/rpy.urdf", "urdf11/post.bt", [0]),
        ("urdf11/quaternion.urdf", "urdf11/post.bt", [0]),
        ("mimic_chain/robot.urdf", "mimic_chain/wall.bt", {"s1": 0.15}),
    ],
)
def test_a_link_is_where_the_urdf_puts_it(verdict, name, tree, joints):
    (trip,) = verdict(name, tree, joints)["trips"]
    assert trip["gap_m"] == pytest.approx(-0.02, abs=1e-6)


def test_an_arm_in_its_own_base_stops(verdict):
    files = "own_base/robot.urdf", "own_base/far.bt"
    (trip,) = verdict(*files, [0, 1.2])["trips"]
    assert (trip["check"], {trip["link"], trip["other"]}) == ("self", {"base", "b"})
    assert verdict(*files, [0, 0])["verdict"] == "clear"


def test_a_telescope_and_an_arm_in_a_hollow_base_do_not_stop_themselves(verdict, urdf):
    assert verdict("mimic_chain/robot.urdf", "mimic_chain/wall.bt", [0])["verdict"] == "clear"
    parts = link("a"), joint("a"), link("b"), joint("b", "a", origin='xyz=".2 0 0"')
    file = urdf(*parts, base=link("base", '<box size=".5 .5 .5"/>'))
    assert "[base, b]  # the base's convex shape holds it" in derive_from_urdf(file).text


def test_a_base_ends_above_its_floor_and_furniture_gets_no_shape(urdf):
    file = urdf(
        link("work_table", '<box size=".8 .8 .7"/>', 'xyz="0 0 .35"'),
        joint("work_table", kind="fixed", origin=""),
        link("plinth", '<cylinder radius=".1" length=".2"/>', 'xyz="0 0 -.1"'),
        joint("plinth", "work_table", "fixed", 'xyz="0 0 .7" rpy="3.141592653589793 0 0"'),
        link("arm"),
        joint("arm", "plinth", origin='xyz="0 0 -.3"'),
    )
    model = load_robot(derive_from_urdf(file).file).model
    assert model.links == ("plinth", "arm")
    placed = {each.link: each.at(pose) for each, pose in model.placed({"arm": 0})}
    heights_m = [corner[2] for corner in tight_bounds(placed["plinth"])]
    assert heights_m == pytest.approx([0.76, 0.9], abs=1e-3)


def test_a_capsule_and_a_quaternion_at_the_pole_are_exact(urdf):
    pole = 'quat_xyzw="1 1 -1 1"'
    parts = link("a", '<capsule radius=".02" length=".3"/>', pole), joint("a", origin=pole)
    ((shape, pose),) = load_robot(derive_from_urdf(urdf(*parts)).file).model.placed({"a": 0})
    assert shape.shape.size[:2] == pytest.approx([0.02, 0.15])
    turn = np.array([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])
    assert pose.rotation == pytest.approx(turn @ turn, abs=1e-8)


@pytest.mark.parametrize(
    "extra",
    [
        '<gazebo><sensor:camera name="c" ignition:type="x"/></gazebo>',
        "<!-- run with --verbose --->",
        "<!-- 90° in Latin-1 -->",
        "<gazebo>R&D <![CDATA[ a & b <!-- ]]></gazebo>",
    ],
)
def test_xml_that_urdfdom_accepts_is_read(urdf, extra):
    assert list(read_urdf(urdf(extra, link("a"), joint("a"))).collisions) == ["a"]


def test_urdf_1_2_needs_no_rates(urdf):
    limit = '<limit lower="-1" upper="2" acceleration="3" jerk="4"/>'
    (entry,) = read_urdf(urdf(link("a"), joint("a", more=limit), version="1.2")).joints
    assert entry["position_limits"] == [-1, 2]
    assert "velocity_limit" not in entry


@pytest.mark.parametrize(
    ("parts", "version", "cause"),
    [
        (link("a") + joint("a"), "2.0", "version '2.0' is not read"),
        (link("a") + joint("a", origin='quat_xyzw="0 0 1 0"'), "1.0", "ignores quat_xyzw"),
        (link("a", '<capsule radius="1" length="1"/>') + joint("a"), "1.0", "ignores a <capsule>"),
        (link("a", origin='rpy="0 0 0" quat_xyzw="0 0 0 1"') + joint("a"), "1.1", "link a: .*both"),
        (link("a") + joint("a", origin='quat_xyzw="0 0 0 0"'), "1.1", "quat_xyzw is zero"),
        (link("a") + joint("a", origin='xyz="0 1"'), "1.1", "joint a: .*not 3 finite numbers"),
        (link("a", '<drake:ellipsoid a="1"/>') + joint("a"), "1.1", "<drake:ellipsoid> is no"),
        (link("a") + joint("a", more='<limit upper="1"/>'), "1.2", "<limit> has no lower"),
        (link("a") + joint("a", more="<axis/>"), "1.1", "<axis> has no xyz"),
        (mimic("a", "b") + mimic("b", "a"), "1.1", "in a circle: a, b, a"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(urdf, parts, version, cause):
    with pytest.raises(InputError, match=cause):
        derive_from_urdf(urdf(parts, version=version))


def test_mimics_compose_and_one_that_cannot_move_is_held(urdf):
    derived = derive_from_urdf(
        urdf(
            mimic("third", "second", 'multiplier="3" offset=".01"'),
            mimic("second", "first", 'multiplier="-2" offset=".1"'),
            link("first") + joint("first"),
            mimic("held", "first", 'multiplier="0" offset=".5"', "revolute"),
            mimic("stray", "misspelt"),
        )
    )
    robot = load_robot(derived.file)
    assert [each.name for each in robot.posed_joints] == ["first", "stray"]
    assert "count as ordinary joints: stray" in "\n".join(derived.choices)
    poses = robot.kinematics.base_from_links({"first": 0.2, "stray": 0})
    assert poses["third"].translation[0] == pytest.approx(3 * (-2 * 0.2 + 0.1) + 0.01)
    assert poses["held"].rotation[2, 1] == pytest.approx(np.sin(0.5))


@pytest.mark.parametrize(("word", "role"), [("finger", "gripper"), ("leg", "arm")])
def test_a_gripper_alone_is_one_gripper(urdf, word, role):
    left, right = f"left_{word}", f"right_{word}"
    parts = link(left), joint(left, origin='xyz=".1 0 .1"'), mimic(right, left, 'multiplier="-1"')
    robot = load_robot(derive_from_urdf(urdf(*parts)).file)
    assert [each.role for each in robot.posed_joints] == [role]
    assert robot.model.allows(left, right) == (role == "gripper")
