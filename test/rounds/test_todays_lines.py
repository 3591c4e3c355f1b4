"""The lines and evidence of the kernel of November 2026."""

import json

import pytest

from openral_census.openral.logs.deploy_log import read_deploy_log
from openral_census.records.monitor_folder import read_logs
from openral_census.report.logs import headline
from support.logs import collision, evidence, hal_says, kernel_says, pair, task_result, truth

FORCE = "safety.force_limit joint=swivel external_torque_nm=-12.5 limit_nm=10.5 rskill_id=x"
TODAYS_KEYS = (
    " depth_is_box_bound=0 grasp_exemption_active=1 grasp_target=cup"
    " grasp_exemption_source=provider:pro workspace_gate_active=1 hand_speed_mps=inf"
    " hand_lead_m=0.12 hand_speed_source=measured workspace_denied=3 workspace_gate=provider\n"
)


def brake(count, at):
    text = f"hand_speed_mps=0.610 max_mps=0.5 max_lead_m=0.1 brakes={count} reason=speed_lead"
    return kernel_says(f"safety.workspace_brake {text} refused= creep=0.400", at)


def test_a_force_limit_is_a_stop_of_its_own(replay):
    armed = kernel_says("safety.force_observer armed: see safety.force_limit for stops", 1)
    (stop,) = replay(armed, kernel_says(FORCE) * 2, truth(pair(0.02)))
    assert (stop["violation"], stop["kernel"]["kind"]) == ("other_failure", "force")
    assert stop["kernel"]["evidence"] == {
        "kind": "force",
        "joint_or_ee": "swivel",
        "measured_n": -12.5,
        "limit_n": 10.5,
        "unit": "Nm",
    }
    assert "latched with no action" in stop["detail"]
    assert stop["verdict"] != "clear"


def test_a_cut_force_limit_is_still_a_stop_with_no_wrong_field(tmp_path):
    def read(text):
        (tmp_path / "a.log").write_text(kernel_says(text))
        return read_deploy_log(tmp_path / "a.log", "a")[0].stops[0].evidence

    for length in range(FORCE.index(" "), len(FORCE)):
        assert read(FORCE[:length]).items() <= read(FORCE).items()


def test_brakes_are_counted_and_are_no_stops(replay, tmp_path):
    cut = brake(345, 4).partition("5 reason")[0] + "\n"
    lines = (brake(1, 1), brake(30, 2), brake(1, 1), cut, brake(40, 5), brake(2, 6))
    assert replay(*lines, task_result()) == []
    logs = read_logs(tmp_path / "out")
    assert (logs.runs[0].brakes, logs.runs[0].outcome) == (42, "deadline-no-grasp")
    assert "at least 42 actions, which is no stop" in headline(logs)


def test_a_refused_brake_adds_no_stop_to_its_collision(replay, tmp_path):
    refused = "safety.workspace_brake_refused hand_speed_mps=0.1 pair=world head voxel_2"
    (stop,) = replay(kernel_says(refused), collision())
    (run,) = read_logs(tmp_path / "out").runs
    assert (stop["violation"], run.brakes, run.brakes_refused) == ("collision", 0, 1)


def test_a_folder_from_before_brakes_were_counted_opens(replay, tmp_path):
    replay(collision())
    listed = json.loads((file := tmp_path / "out/logs.json").read_text())
    del listed["runs"][0]["brakes"], listed["runs"][0]["brakes_refused"]
    file.write_text(json.dumps(listed))
    assert "brake" not in headline(read_logs(tmp_path / "out"))


def test_refused_payloads_drop_actions_and_do_not_latch(replay):
    line = "safety.attachment_fail_closed reason=too_many_primitives objects={}"
    refusal, stop = replay(*(kernel_says(line.format(n), n) for n in (1, 0)), collision())
    assert (refusal["violation"], refusal["log"]["repeats"]) == ("stale_input", 2)
    assert refusal["kernel"]["evidence"]["reason"] == "too_many_primitives"
    assert "drops actions until" in refusal["detail"]
    assert refusal["episode"] == stop["episode"]


def test_a_line_gives_its_exemptions(replay):
    (stop,) = replay(collision().rstrip("\n") + TODAYS_KEYS)
    assert {
        "grasp_exemption_source": "provider",
        "grasp_exemption_provider": "pro",
        "workspace_gate_active": True,
        "workspace_denied": 3,
        "hand_speed_mps": None,
        "hand_lead_m": 0.12,
    }.items() <= stop["kernel"]["evidence"].items()
    assert "a grasp exemption was on, from pro; a workspace was declared" in stop["detail"]


def test_the_kernels_own_evidence_is_kept_whole(replay, shared):
    file = shared / "openral/fixtures/evidence/kernel_attached_collision_evidence.json"
    sent = json.loads(file.read_text()) | {"world_cell_center_m": [0.1525, 0, 0.5]}
    (stop,) = replay(hal_says("ground_truth_evidence", collision_evidence=sent))
    assert stop["kernel"]["evidence"] == sent
    assert "known by pinch_fallback (ambiguous:trk3,trk4)" in stop["detail"]
    assert "centred at (0.152, 0.000, 0.500) m" in stop["detail"]
    assert "workspace" not in stop["detail"]


@pytest.mark.parametrize(
    ("first", "second"), [("head", "peer_voxel_7"), ("attached:cup", "place:sim:shelf#3")]
)
def test_a_contact_with_the_wall_does_not_classify_another_party(replay, first, second):
    walls = {"nearest_payload_world_pairs": [pair(-0.01, "cup")]}
    named = evidence(first, second)
    (stop,) = replay(
        collision(first, second), truth(pair(-0.01), collision_evidence=named, **walls)
    )
    assert stop["kernel"]["evidence"]["link_b_or_object"] == second
    assert (stop["adjudication"]["classification"], stop["agrees"]) == ("unadjudicated", None)


def test_the_force_gate_gives_newtons_and_no_gap(replay):
    gate = "object=attached:cup target=sim:shelf magnitude_n=31.5 threshold_n=20 step=0"
    (stop,) = replay(
        kernel_says(f"safety.contact_force_gate {gate}"),
        collision("attached:cup", "force:sim:shelf", step=0, figure=float("inf"), mode=0),
        truth(pair(0.02)),
    )
    assert "pressing too hard on sim:shelf, 31.5 N against 20.0 N" in stop["detail"]
    assert (stop["violation"], stop["agrees"]) == ("during_episode", None)
    assert stop["adjudication"]["classification"] == "unadjudicated"
