"""The monitor with no settings, beside nodes that serve real parameters and play real bags."""

import signal
from functools import partial
from pathlib import Path

import pytest
import yaml

from openral_census import check_map
from openral_census.records.monitor_folder import read_lines
from support.august import NO_PROFILE
from support.commands import PATIENCE_S
from support.real_stack import EXPECTED, assert_holds_what_happened
from support.rig import write_yaml
from support.time_outs import hold_the_monitors_start

pytestmark = pytest.mark.waits


@pytest.fixture
def bags(shared):
    return shared / "openral/deployment/bags"


@pytest.fixture
def monitor(started, tmp_path):
    from support.peer import with_openral_msgs

    command = ("graph", "--monitor", *NO_PROFILE, "--out", tmp_path / "out")
    return partial(started, *command, env=with_openral_msgs("census_era"), forked=True)


def said_by(process):
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == 0, said
    return said


@pytest.mark.parametrize("name", EXPECTED)
def test_a_real_bag_gives_what_happened(monitor, bags, tmp_path, name):
    from support.peer import playing

    watching = monitor()
    with playing(bags / "kernel_params.yaml", bags / name) as until_it_ends:
        until_it_ends()
        said = said_by(watching)
    assert_holds_what_happened(tmp_path / "out", name)
    assert "mirroring panda_mobile's kernel" in said


def test_nothing_is_lost_while_it_starts_and_the_kernels_joint_topic_is_read(
    monitor, bags, tmp_path
):
    from support.peer import playing

    may_start = tmp_path / "may_start"
    watching = monitor(preexec_fn=partial(hold_the_monitors_start, may_start))
    with playing(bags / "kernel_params.yaml", bags / "start_state_stop", "/arm/joints") as wait:
        wait()
        assert not read_lines(tmp_path / "out/stops.jsonl")
        may_start.touch()
        said = said_by(watching)
    assert_holds_what_happened(tmp_path / "out", "start_state_stop")
    assert "what was heard meanwhile is judged too" in said


@pytest.mark.parametrize("is_ready", [True, False], ids=["ready", "starting"])
def test_a_kernel_that_restarts_is_asked_again_and_each_grid_keeps_its_own(
    monitor, bags, tmp_path, is_ready
):
    from support.peer import playing

    dump = yaml.safe_load((bags / "kernel_params.yaml").read_text())
    dump["/openral_safety_kernel"]["ros__parameters"]["world_voxel_margin_m"] = 0.03
    may_start = tmp_path / "may_start"
    watching = monitor(preexec_fn=None if is_ready else partial(hold_the_monitors_start, may_start))
    for file in (bags / "kernel_params.yaml", write_yaml(tmp_path / "wider.yaml", dump)):
        with playing(file, bags / "start_state_stop") as until_it_ends:
            until_it_ends()
    may_start.touch()
    said_by(watching)
    stops = read_lines(tmp_path / "out/stops.jsonl")
    assert [(stop["episode"], stop["margin_m"]) for stop in stops] == [(1, 0.02), (2, 0.03)]
    assert [check_map(tmp_path / "out" / s["capture"])["margin_m"] for s in stops] == [0.02, 0.03]


def test_it_hears_again_after_its_shared_memory_is_deleted(monitor, bags, tmp_path, monkeypatch):
    from support.commands import wait_for
    from support.peer import playing, with_openral_msgs

    monkeypatch.delenv("FASTRTPS_DEFAULT_PROFILES_FILE")
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    watching = monitor(env=with_openral_msgs("census_era"))
    wait_for((tmp_path / "out/clearance.jsonl").exists)
    # Only the files that this monitor has open, where `deploy` deletes everyone's.
    opened = [each.resolve() for each in Path(f"/proc/{watching.pid}/fd").iterdir()]
    locks = [
        each for each in opened if each.parent == Path("/dev/shm") and each.name.endswith("_el")
    ]
    assert locks
    for lock in locks:
        lock.unlink()
        lock.with_name(lock.name.removesuffix("_el")).unlink(missing_ok=True)
    with playing(bags / "kernel_params.yaml", bags / "start_state_stop") as until_it_ends:
        until_it_ends()
        assert "shared memory was deleted" in said_by(watching)
    assert_holds_what_happened(tmp_path / "out", "start_state_stop")
