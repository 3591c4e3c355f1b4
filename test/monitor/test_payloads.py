"""The rig holds a cup that reaches x = 0.13, and cell 5 begins at 0.125."""

import pytest

from openral_census.monitor.settings import ATTACHMENTS, ESTOP, FAILURES, JOINT_STATES, WORLD_VOXELS
from openral_census.scenes.state import State
from support.august import check_map, load_setup
from support.cart import write_cart
from support.rig import wall, write_rig
from support.traffic import (
    Bench,
    attachments,
    collision,
    joint_state,
    region,
    replayed,
    voxels,
    write_bag,
)

NAME, CUP = "attached:sim:cup", ("sim:cup", 0.11, (0.02, 0.02, 0.02))
STILL, NEAR = joint_state(swivel=0.0), voxels([5])
STOP = collision(5, -0.005, link_a=NAME)


def test_a_payload_counts_while_it_is_attached(tmp_path):
    bench = Bench(tmp_path)
    assert bench.send(STILL, NEAR).verdict == "clear"
    status = bench.send(attachments(CUP))
    assert (status.verdict, status.min_m[NAME]) == ("stop", pytest.approx(-0.005))
    assert bench.send(attachments()).verdict == "clear"


def test_its_stop_is_mirrored_saved_and_classified_by_the_objects_own_mesh(tmp_path):
    far_away = '<body name="cup" pos="0 3 0"><freejoint/><geom size="0.02"/></body>'
    scene, robot = write_rig(tmp_path, wall(0.09) + far_away)
    bench = Bench(tmp_path, setup=load_setup(robot), state=State("rig", 1, file=scene))
    bench.send(STILL, attachments(CUP), NEAR, STOP, ESTOP)
    (stop,) = bench.stops
    assert (stop["agrees"], stop["live"]["classification"]) == (True, "within_envelope")
    assert stop["links"][NAME]["certified_gap_m"] == pytest.approx(0.01)
    assert (
        check_map(bench.folder / stop["capture"], robot=robot)["live"]["kernel_pair"]
        == stop["live"]["kernel_pair"]
    )


def test_an_object_that_the_scene_lacks_gets_no_class(tmp_path):
    scene, robot = write_rig(tmp_path, wall(0.09))
    bench = Bench(tmp_path, setup=load_setup(robot), state=State("rig", 1, file=scene))
    bench.send(STILL, attachments(CUP), NEAR, STOP, ESTOP)
    (stop,) = bench.stops
    assert stop["live"]["classification"] is None
    assert any("has no object 'cup'" in warning for warning in stop["warnings"])


@pytest.mark.parametrize(
    ("messages", "agrees", "said"),
    [
        ([STOP], None, "shapes of attached:sim:cup were not received"),
        ([attachments(CUP), collision(5, -0.02, link_a=NAME)], False, "-5.00 mm"),
        (
            [attachments(CUP), collision(5, -0.005, link_a=NAME, grasp_exemption_active=True)],
            None,
            "grasp exemption",
        ),
        ([collision(5, workspace_contact_active=True)], None, "workspace exemption"),
    ],
)
def test_agreement_is_null_where_the_kernel_knew_more(tmp_path, messages, agrees, said):
    bench = Bench(tmp_path)
    bench.send(STILL, NEAR, *messages, ESTOP)
    assert bench.stops[-1]["agrees"] is agrees
    assert said in bench.stops[-1]["detail"]


@pytest.mark.parametrize(
    "objects",
    [
        [("cup", 0.3, (0.1,))],
        [("cup", float("nan"), (1, 1, 1))],
        [CUP, CUP],
        [(str(n), *CUP[1:]) for n in range(9)],
    ],
)
def test_a_set_that_the_kernel_refuses_is_never_clear(tmp_path, objects):
    status = Bench(tmp_path).send(STILL, voxels([15]), attachments(*objects))
    assert status.verdict == "unknown"
    assert "drops every action" in status.reason


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"place": {}}, "clear"),
        ({"place": {"active": False}}, "stop"),
        ({"place": {"object_id": "other"}}, "stop"),
        ({"place": {"stamp_ns": 1}, "time_s": 11.0}, "stop"),
        ({"place": {"stamp_ns": 0}, "time_s": 1.0}, "stop"),
        ({"place": {"timeout_s": 601.0}, "time_s": 1.0}, "stop"),
        ({"place": {"region": region(stamp_ns=10**9)}, "time_s": 2.9}, "clear"),
        ({"place": {"region": region(stamp_ns=10**9)}, "time_s": 3.1}, "stop"),
    ],
)
def test_only_a_live_declaration_gives_the_allowance(tmp_path, options, verdict):
    assert (
        Bench(tmp_path).send(STILL, NEAR, attachments(), attachments(CUP, **options)).verdict
        == verdict
    )


def test_moving_the_base_ends_a_declaration(tmp_path):
    bench = Bench(tmp_path, setup=write_cart(tmp_path, "")[1])
    bench.send(attachments())
    far_cup = ("sim:cup", 0.31, CUP[2])

    def verdict_at(x):
        joints = joint_state(swivel=0.0, cart_x=x, cart_y=0.0, cart_yaw=0.0)
        return bench.send(joints, voxels([13]), attachments(far_cup, place={})).verdict

    assert [verdict_at(x) for x in (0, 0.01, 0.03, 0)] == ["clear", "clear", "stop", "stop"]


def test_a_bag_gives_the_same(tmp_path):
    messages = (
        (JOINT_STATES, STILL),
        (ATTACHMENTS, attachments(CUP)),
        (WORLD_VOXELS, NEAR),
        (FAILURES, STOP),
    )
    bag = write_bag(tmp_path / "bag", [(1 + n / 100, *each) for n, each in enumerate(messages)])
    _, stops, _ = replayed(bag, tmp_path / "out", write_rig(tmp_path)[1])
    assert (stops[-1]["agrees"], stops[-1]["payloads"][NAME]["cells"]["cell"]) == (True, 5)


def test_a_declaration_times_out_with_no_new_message(tmp_path):
    bench = Bench(tmp_path)
    assert bench.send(STILL, NEAR, attachments(), attachments(CUP, place={})).verdict == "clear"
    bench.wait(11)
    assert bench.send(STILL, NEAR).verdict == "stop"


@pytest.mark.parametrize(
    ("before", "wait_s", "verdict"),
    [
        ([attachments()], 0, "clear"),
        ([], 0, "unknown"),
        ([attachments()], 30, "unknown"),
        ([attachments(), attachments(CUP, CUP)], 0, "unknown"),
    ],
)
def test_cells_are_residue_only_if_the_attachment_was_seen(tmp_path, before, wait_s, verdict):
    bench = Bench(tmp_path)
    bench.send(*before, attachments(CUP))
    bench.wait(wait_s)
    assert bench.send(STILL, voxels([4, 15])).verdict == verdict
    assert bench.send(STILL, voxels([15])).verdict == "clear"


@pytest.mark.parametrize(
    ("before", "unwatched_s", "verdict"),
    [([attachments()], 0, "clear"), ([], 0, "unknown"), ([attachments()], 30, "unknown")],
)
def test_a_support_counts_only_if_the_object_cannot_have_left_it_unseen(
    tmp_path, before, unwatched_s, verdict
):
    resting, bench = attachments(CUP), Bench(tmp_path)
    (cup,) = resting.objects
    cup.support_contact_valid, cup.support_contact.patch_radius_m = True, 0.05
    cup.support_contact.contact_point_in_object.x = 0.02
    cup.support_contact.contact_normal_in_object.x = -1.0
    bench.send(STILL, NEAR, *before, resting)
    bench.wait(unwatched_s)
    assert bench.send(STILL, NEAR).verdict == verdict
