"""Fixes whose right answers can be worked out by hand."""

import math
import pickle
from dataclasses import replace

import pytest
from pydantic import TypeAdapter
from robot.test_another_arm import write_arm

from openral_census.census.posing import assess_state
from openral_census.records.conversion import record_of
from openral_census.records.repair import FixOptions, Repair
from openral_census.repair import answers
from openral_census.repair.estimate import Estimate
from openral_census.repair.fix import fix_state
from openral_census.repair.saving import save_states
from openral_census.repair.search import FoundPose
from openral_census.scenes.state import State
from support.august import load_setup
from support.cart import block, write_cart
from support.rig import manifest, wall, write_profile, write_rig

WALL = block("wall", (0.26, 0.74))
GHOST = 'contype="0" conaffinity="0"'


def fix(case, **options):
    repair = fix_state(*case, FixOptions(**options))
    return repair, {answer.move: answer for answer in repair.answers}


def recheck(case, start, folder):
    state, setup = case
    save_states({state: start}, folder / "fixed.xml")
    return record_of(assess_state(fixed := replace(state, file=folder / "fixed.xml"), setup), fixed)


def rig(folder, *arguments, **options):
    scene, robot = write_rig(folder, *arguments, **options)
    return State("rig", 1, file=scene), load_setup(robot)


@pytest.mark.parametrize(
    ("margin_m", "clearance_m", "back_m"),
    # The first free cell must start at 0.275, 0.3 or 0.325, and a leaf reaches a cell from the wall.
    [(0.0, None, 0.04), (0.0, 0.03, 0.065), (0.03, 0.03, 0.09)],
)
def test_the_base_backs_off_just_enough(tmp_path, margin_m, clearance_m, back_m):
    profile = write_profile(tmp_path, kernel={"margin_m": margin_m})
    case = write_cart(tmp_path, WALL, profile=profile)
    repair, by_move = fix(case, move="base", clearance_m=clearance_m)
    assert (repair.status, list(by_move)) == ("fixed", ["base"])
    moved, after = by_move["base"].displacement, repair.accepted
    # With the millimetre of slack that a parked base is given.
    assert moved.joints == {"cart_x": pytest.approx(-back_m - 0.001, abs=3e-4)}
    assert moved.base_m == pytest.approx(moved.hand_m) == pytest.approx(-after.base_xyz_yaw[0])
    record = recheck(case, after, tmp_path)
    assert record.live.kernel_min_m - margin_m == after.clearance.live_m
    assert record.ideal.kernel_min_m - margin_m == after.clearance.ideal_m
    assert after.clearance.offsets_m == pytest.approx(back_m - 0.016 - margin_m)


def test_all_three_are_offered_and_the_combined_is_never_the_worse(tmp_path):
    case = write_cart(tmp_path, WALL)
    repair, by_move = fix(case)
    assert [answer.fixed for answer in by_move.values()] == [True] * 3
    assert list(by_move["arm"].displacement.joints) == ["swivel"]
    assert by_move["arm"].displacement.base_m == 0
    # The box's corner must come back to the cell that starts at 0.225, less the clearance.
    turn = math.atan2(0.051, 0.251) + math.acos(0.2125 / math.hypot(0.251, 0.051))
    assert by_move["arm"].displacement.hand_rad == pytest.approx(turn, rel=0.01)
    changes = {move: answer.displacement.change_m for move, answer in by_move.items()}
    assert changes["both"] <= changes["base"] < changes["arm"]
    assert repair.chosen.displacement.change_m == changes["both"]

    assert fix(pickle.loads(pickle.dumps(case)))[0] == repair
    adapter = TypeAdapter(Repair)
    assert adapter.validate_json(adapter.dump_json(repair)) == repair

    recheck(case, repair.accepted, tmp_path)
    again = fix((replace(case[0], file=tmp_path / "fixed.xml"), case[1]))[0]
    assert (again.status, again.answers, again.accepted) == ("clear", (), repair.accepted)


def test_a_state_that_is_clear_only_by_the_luck_of_the_lattice_is_fixed(tmp_path):
    repair, _ = fix(write_cart(tmp_path, block("wall", (0.276, 0.3))), move="base")
    before = repair.before.clearance
    assert (before.live_m, before.offsets_m) == pytest.approx((0.024, -0.001))
    assert repair.status == "fixed"


def test_the_base_does_not_back_into_what_the_kernel_cannot_see(tmp_path):
    case = write_cart(tmp_path, WALL + block("kerb", (-0.3, -0.21), z=(0, 0.1)))
    answer = fix(case, move="base")[1]["base"]
    assert answer.fixed
    assert abs(answer.displacement.joints["cart_yaw"]) > 0.1
    assert recheck(case, answer.after, tmp_path).unchecked_parts["stand"].certified_gap_m > 0


def test_wheels_sunk_in_the_floor_do_not_excuse_a_kerb_of_the_same_body(tmp_path):
    floor = '<geom type="plane" size="2 2 0.1" pos="0 0 0.005"/>'
    kerb = '<geom type="box" pos="-0.28 0 0.1" size="0.05 1 0.05"/>'
    after = fix(write_cart(tmp_path, WALL + floor + kerb), move="base")[0].accepted
    x, _, _, yaw = after.base_xyz_yaw
    assert x - 0.2 * math.cos(yaw) - 0.15 * abs(math.sin(yaw)) > -0.23


def test_the_arm_keeps_its_limits_and_does_not_hit_the_robot(tmp_path):
    def turn(**options):
        answer = fix(write_cart(tmp_path, WALL, **options), move="arm")[1]["arm"]
        return answer.after.joint_positions["swivel"] if answer.fixed else None

    assert turn(limits=(-0.5, 3)) > 0.7
    assert turn(limits=(-3, 0.5)) < -0.7
    assert turn(limits=(-0.5, 0.5)) is None
    mast = block("mast", (0.1, 0.14), (0.12, 0.16), (0.45, 0.55))
    assert turn(limits=(-0.5, 1), on_cart=mast) is None


def test_no_arm_only_fix_clears_a_base_that_touches(tmp_path):
    _, by_move = fix(write_cart(tmp_path, WALL + block("kerb", (0.099, 0.2), z=(0, 0.1))))
    assert not by_move["arm"].fixed
    assert "the base already touches" in by_move["arm"].notes[0]
    assert (by_move["base"].notes, by_move["base"].after.contacts) == ((), ())


def test_a_fix_says_which_servo_would_undo_it(tmp_path):
    case = write_cart(tmp_path, WALL)
    actuators = '<actuator><position joint="swivel"/><velocity joint="cart_x"/></actuator></mujoco>'
    case[0].file.write_text(case[0].file.read_text().replace("</mujoco>", actuators))
    _, by_move = fix(case)
    assert "will pull swivel back" in by_move["arm"].notes[0]
    assert by_move["base"].notes == ()


def test_what_only_the_new_viewpoint_shows_is_avoided(tmp_path, monkeypatch):
    """A towel hangs behind the cube, too near the camera to be seen until the cart backs up."""
    case = write_cart(tmp_path, WALL + block("towel", (0.09, 0.1), (0.02, 0.06), (0.5, 0.6), GHOST))
    case[0].file.write_text(
        case[0].file.read_text().replace('pos="-0.4 0 0.6"', 'pos="-0.18 0 0.55"')
    )
    repair, _ = fix(case, move="base")
    assert repair.status == "fixed"
    assert not recheck(case, repair.accepted, tmp_path).stops

    # Denied the new captures, the search offers a pose that the proof then refuses.
    monkeypatch.setattr(answers, "_MAX_CAPTURES", 0)
    blind, by_move = fix(case, move="base")
    assert (blind.status, blind.accepted) == ("no_fix", None)
    assert by_move["base"].after.clearance.least_m < 0.0125


def test_a_longer_fix_that_keeps_the_object_in_view_is_preferred(tmp_path):
    """Turned just enough to one side, the cube would hide the cup; the other side is further."""
    scenery = block("wall", (0.26, 0.3), (-0.2, 0.1), (0.3, 0.51))
    cup = block("cup", (0.6, 0.64), (0.24, 0.28), (0.45, 0.49))
    case = write_cart(tmp_path, scenery + cup)
    heedless = fix(case, move="arm")[0].chosen
    assert (heedless.keeps_view, heedless.after.visible_share) == (None, None)
    repair, _ = fix(case, move="arm", target="cup")
    assert repair.chosen.keeps_view
    assert repair.chosen.displacement.change_m > 1.03 * heedless.displacement.change_m

    cramped = fix(write_cart(tmp_path, scenery + cup, limits=(0, 0.8)), move="arm", target="cup")[0]
    assert (cramped.status, cramped.chosen.keeps_view) == ("fixed", False)
    assert cramped.chosen.after.visible_share < 0.5 * cramped.before.visible_share


def test_a_longer_fix_that_keeps_the_object_in_reach_is_preferred(tmp_path):
    """The cube's centre can only go round a circle of 0.2 m, and the bead starts on it."""
    bead = block(
        "obj_main", (0.135, 0.145), (0.138, 0.148), (0.495, 0.505), 'rgba="1 1 1 0" ' + GHOST
    )
    repair, _ = fix(write_cart(tmp_path, WALL + bead), move="base")
    assert (repair.before.in_reach, repair.chosen.keeps_reach) == (True, True)
    x, y, _, _ = repair.accepted.base_xyz_yaw
    assert math.hypot(0.14 - x, 0.143 - y) == pytest.approx(0.2, abs=0.0101)

    far = block("obj_main", (-0.61, -0.6), (0, 0.01), (0.495, 0.505))
    repair, _ = fix(write_cart(tmp_path, WALL + far), move="base")
    assert (repair.before.in_reach, repair.chosen.keeps_reach) == (False, None)


def test_a_fixed_base_has_only_its_arm(tmp_path):
    """The cube starts with a corner to the wall, and turns a face to it."""
    keyframe = '<keyframe><key name="reset" qpos="0.7"/></keyframe>'
    case = rig(tmp_path, wall(0.045), extra=keyframe)
    repair, by_move = fix(case, clearance_m=0.0)
    assert repair.before.clearance.least_m < 0
    assert (by_move["base"].fixed, by_move["base"].reason) == (
        False,
        "the robot has no base joints",
    )
    assert repair.status == "no_fix"
    assert "no arm pose can help: head is moved by swivel alone" in repair.reason

    case = rig(tmp_path, wall(0.06), extra=keyframe)
    repair, by_move = fix(case)
    assert (repair.best, by_move["both"].after) == ("arm", by_move["arm"].after)
    assert recheck(case, repair.accepted, tmp_path).live.kernel_min_m >= 0.0125


def test_an_arm_with_a_slide_and_no_limits_seen_by_a_fixed_camera(tmp_path):
    setup = load_setup(write_arm(tmp_path))
    case = (State("bench", 1, file=tmp_path / "bench_L1.xml"), setup)
    repair, _ = fix(case)
    assert repair.best == "arm"
    # The probe's box is 4 mm above the table, and a cell or two of map lie on that.
    assert repair.chosen.displacement.joints == {"j_ram": pytest.approx(-0.046, abs=0.013)}
    assert not recheck(case, repair.accepted, tmp_path).stops


def test_an_enclosed_robot_has_no_fix_but_a_best_found(tmp_path):
    pen = "".join(
        block(f"side{at}", x, y, (0, 0.8))
        for at, (x, y) in enumerate(
            [
                ((0.255, 2), (-2, 2)),
                ((-2, -0.201), (-2, 2)),
                ((-2, 2), (0.151, 2)),
                ((-2, 2), (-2, -0.151)),
            ]
        )
    )
    case = write_cart(tmp_path, pen)
    case[0].file.write_text(
        case[0].file.read_text().replace('pos="-0.4 0 0.6"', 'pos="-0.15 0 0.6"')
    )
    repair, by_move = fix(case)
    assert (repair.status, repair.best, repair.accepted) == ("no_fix", None, None)
    for answer in by_move.values():
        assert not answer.fixed
        assert answer.reason
        assert answer.after.clearance.least_m < 0
        assert answer.after.contacts == ()


def test_a_link_buried_in_a_solid_is_not_clear(tmp_path):
    """No surface is near it, so neither grid objects."""
    repair, _ = fix(rig(tmp_path, '<geom type="box" pos="0 0 0.5" size="0.25 0.25 0.25"/>'))
    assert repair.before.clearance.least_m > 0.1
    assert repair.status == "no_fix"


def test_no_data_is_never_a_fix(tmp_path):
    repair, _ = fix(rig(tmp_path, ""))
    assert (repair.status, repair.accepted, repair.before.clearance.live_m) == (
        "unknown",
        None,
        None,
    )


def test_a_link_does_not_escape_by_leaving_the_grid(tmp_path):
    robot = manifest()
    robot["joints"][0] |= {"joint_type": "prismatic", "position_limits": [0, 2]}
    case = rig(tmp_path, block("wall", (0.06, 0.1), z=(0, 3)), robot=robot)
    file = case[0].file
    file.write_text(file.read_text().replace('name="swivel"', 'name="swivel" type="slide"'))
    assert fix(case)[0].status == "no_fix"


def test_a_wrong_forecast_cannot_pass_the_proof(tmp_path, monkeypatch):
    def passing(_, rows, most_m):
        return (FoundPose(row, positions, 0.0) for row, positions in enumerate(rows))

    monkeypatch.setattr(Estimate, "passing", passing)
    assert fix(write_cart(tmp_path, WALL), move="base")[0].status == "no_fix"
