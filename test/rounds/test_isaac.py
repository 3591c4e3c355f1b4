"""Stops in Isaac Sim, whose HAL gives PhysX's contacts and no distances."""

import pytest

from support.logs import BUDGET, collision, contact, isaac_truth

CUP = "/World/objects/cup/mesh"
HOLDING = {"attached_object_ids": ["sim:cup"]}
GRIP = contact(-0.002, "finger", CUP)
PAYLOAD = {"a": "attached:sim:cup"}
PAYLOAD_ON_HEAD = PAYLOAD | {"b": "head", "kind": "self"}
TWO_LINKS = {"b": "stand", "kind": "self"}


@pytest.mark.parametrize(
    ("kernel", "contacts", "changes", "expected"),
    [
        ({}, [contact(0.004), contact(-0.011)], {}, "real_contact"),
        ({"step": 3, "mode": 0}, [contact(-0.011), contact(None)], {}, "real_contact"),
        ({}, [contact(0.0005)], {}, "contact_unresolved"),
        ({}, [contact(0.02)], {}, "within_envelope"),
        ({}, [GRIP, contact(-0.001)], HOLDING, "real_contact"),
        ({}, [contact(-0.003, other=CUP), contact(0.01)], HOLDING, "within_envelope"),
        (PAYLOAD_ON_HEAD, [GRIP, contact(-0.003, other=CUP)], HOLDING, "real_contact"),
        (PAYLOAD_ON_HEAD, [GRIP, contact(0.0004, other=CUP)], HOLDING, "contact_unresolved"),
    ],
)
def test_a_contact_of_the_named_pair_gives_a_class(replay, kernel, contacts, changes, expected):
    (stop,) = replay(collision(**kernel), isaac_truth(*contacts, **changes))
    found = stop["adjudication"]
    assert (found["classification"], found["basis"], found["gap_m"]) == (expected, "log", None)
    assert "in PhysX's last step" in stop["detail"]


@pytest.mark.parametrize(
    ("kernel", "contacts", "changes", "missing"),
    [
        ({}, [], {}, "gives no distance"),
        ({}, [contact(-0.01, "stand")], {}, "no contact of head with the world"),
        ({}, [], {"robot_world_contacts": None}, "no list of contacts"),
        ({}, [contact(0.01), contact(float("nan"))], {}, "has no separation"),
        ({}, [contact(0.03)], {}, "the corner slop of head"),
        ({}, [contact(0.09)], {"adjudication_budget": BUDGET}, "no certified distance"),
        ({}, [contact(0.01)], {"evidence_voxel": None}, "the size of a cell"),
        ({}, [contact(-0.003, other=CUP)], HOLDING, "no contact of head with the world"),
        (
            {},
            [contact(-0.003, other=CUP)],
            {"attached_object_ids": ["trk3"]},
            "may be that payload",
        ),
        ({"b": "peer_voxel_4"}, [contact(-0.01)], {}, "which body is the other robot"),
        (PAYLOAD, [GRIP], HOLDING, "not a payload's with the world"),
        (PAYLOAD | {"b": "place:sim:shelf#0"}, [GRIP], HOLDING, "not a payload's with the world"),
        (PAYLOAD_ON_HEAD, [GRIP, contact(-0.01)], HOLDING, "no contact of head with a prim"),
        (PAYLOAD_ON_HEAD | {"step": 2}, [contact(0.0004, other=CUP)], HOLDING, "where the robot"),
        (TWO_LINKS, [contact(-0.01)], {}, "no contact between links"),
        (TWO_LINKS, [], {"self_contact_points": 2}, "whose they are"),
    ],
)
def test_what_the_contacts_cannot_settle_says_why(replay, kernel, contacts, changes, missing):
    (stop,) = replay(collision(**kernel), isaac_truth(*contacts, **changes))
    assert stop["adjudication"]["classification"] == "unadjudicated"
    assert missing in " ".join(stop["adjudication"]["missing"])
    assert stop["verdict"] == "stop"


def test_a_snapshot_gives_its_time_joints_and_other_contacts(replay):
    (stop,) = replay(collision(**PAYLOAD), isaac_truth(GRIP, contact(-0.004), **HOLDING))
    assert (stop["time_s"], stop["joint_positions"]) == (2.5, {"swivel": 0.1})
    assert (stop["violation"], stop["log"]["resolution_m"]) == ("during_episode", 0.025)
    assert any("head: touches /World/objects/box/geom" in each for each in stop["warnings"])
