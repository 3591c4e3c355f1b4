"""The stops in the bags of OpenRAL's real kernel node, and how to check a monitor's records."""

_START, _DURING = "initial_configuration", "during_episode"
# By bag: each stop's episode, violation and blame.
STOPS = {
    "world_stop": [(1, _START, "measured_pose"), (2, _DURING, "measured_pose")],
    "boxes_world_stop": [(1, _START, "measured_pose"), (2, _DURING, "measured_pose")],
    "same_stop_after_reset": [(episode, _START, "measured_pose") for episode in (1, 2, 3)],
    "other_stops": [
        (1, "other_failure", None),
        # The robot has acted by now, and each latch is cleared with its pose unchanged.
        (2, "other_failure", None),
        *[(2, "external_estop", None)] * 2,
    ],
    "self_collision": [
        (1, "self_collision", "measured_pose"),
        (2, "self_collision", "command"),
        (2, _DURING, "measured_pose"),
    ],
    "stale_input": [(1, "stale_input", None)] * 3,
    "new_start_state": [(1, "external_estop", None), (2, _START, "measured_pose")],
    "boxes_first_action_collides": [(1, _DURING, "command")],
}


def robot_and_profile(shared, name):
    folder = shared / "openral/traffic"
    if name.startswith("boxes"):
        return folder / "robot_boxes.yaml", folder / "profile_boxes.yaml"
    return shared / "openral/fleet/july/panda_mobile.yaml", folder / "profile.yaml"


def assert_are_the_stops_of(name, records, episodes_before=0):
    found = [(r["episode"] - episodes_before, r["violation"], r["blame"]) for r in records]
    assert found == STOPS[name], name
    assert {record["source"] for record in records} == {"kernel"}
    for record in filter(lambda each: each["blame"], records):
        # July's kernel takes a cell as a ball.
        agrees = name.startswith("boxes") or record["violation"] == "self_collision"
        assert (record["verdict"], record["agrees"]) == ("stop", agrees), record["detail"]
