"""A folder that was cut short passes no gate."""

import json
import shutil

import pytest

from openral_census.monitor.log import open_log
from openral_census.records.run_folder import load_lean_run
from support.in_process import command  # noqa: F401


@pytest.fixture
def killed(shared, tmp_path):
    """A replay that was killed after one clear start."""
    folder = shutil.copytree(shared / "faults/inputs/killed_replay", tmp_path / "killed")
    folder.chmod(0o755)
    return folder


def test_a_killed_replay_fails_the_gate_the_junit_file_and_a_diff(command, killed, tmp_path):  # noqa: F811
    done = command("report", killed, "--csv", "--fail-on", "stop", "--junit", tmp_path / "j.xml")
    assert done.code == 2
    assert "is unfinished" in done.err
    assert 'type="unfinished"' in (tmp_path / "j.xml").read_text()
    assert command("diff", killed, killed).code == 2

    (killed / "summary.json").write_text(json.dumps({"format": 1, "seconds": {"clear": 1.0}}))
    assert command("report", killed, "--csv", "--fail-on", "stop").code == 0


def test_a_folder_is_finished_only_once_its_writer_has_come_to_its_end(setup, tmp_path):
    def write(*, interrupted):
        with open_log(tmp_path, setup, None, overwrite=False, resume=True):
            assert load_lean_run(tmp_path).why_unfinished
            if interrupted:
                raise KeyboardInterrupt

    write(interrupted=False)
    assert load_lean_run(tmp_path).why_unfinished is None
    with pytest.raises(KeyboardInterrupt):
        write(interrupted=True)
    assert load_lean_run(tmp_path).why_unfinished
