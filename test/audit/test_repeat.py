from dataclasses import replace

import pytest

from openral_census.audit.checks import repeat
from openral_census.audit.earlier import EarlierRun, EarlierState, current_versions
from openral_census.audit.settings import AuditSettings
from openral_census.audit.subject import load_subject
from openral_census.scenes.state import State
from support.planted import FLOOR, found, kinds, loose, scene

CUBE = scene(FLOOR + loose("cube", "0 0 0.02"))


def test_a_scene_that_is_rewritten_between_two_resets(tmp_path):
    state, settings = State("scene", 1, file=tmp_path / "scene.xml"), AuditSettings()
    state.file.write_text(CUBE)
    subject = load_subject(state, None, settings)
    assert repeat.check(subject, settings).passed is True
    state.file.write_text(CUBE.replace('pos="0 0 0.02"', 'pos="0 0 0.020001"'))
    result = repeat.check(subject, settings)
    assert found(result, "state").value == pytest.approx(1e-6)
    assert found(result, "state").at_fault == ("cube_g",)
    assert found(result, "depth").value == pytest.approx(1e-6, rel=0.5)
    state.file.write_text(CUBE.replace("<worldbody>", '<option gravity="0 0 -9.8"/><worldbody>'))
    assert kinds(repeat.check(subject, settings)) == {"motion"}


def test_an_asset_or_a_version_that_changed(audit, tmp_path):
    mjcf = scene(FLOOR + loose("cube", "0 0 0"), '<include file="part.xml"/>')
    (tmp_path / "part.xml").write_text('<mujocoinclude><option timestep="0.002"/></mujocoinclude>')
    sha256 = audit("repeat", mjcf).figures["sha256"]
    earlier = EarlierRun(current_versions(), (EarlierState("scene", 1, sha256=sha256),))
    assert audit("repeat", mjcf, earlier=earlier).passed is True
    older = replace(earlier, versions={"mujoco": "3.0.0"})
    assert found(audit("repeat", mjcf, earlier=older), "version").at_fault == ("mujoco",)
    assert audit("repeat", mjcf, earlier=replace(earlier, states=())).passed is None
    (tmp_path / "part.xml").write_text('<mujocoinclude><option timestep="0.001"/></mujocoinclude>')
    assert kinds(audit("repeat", mjcf, earlier=earlier)) == {"assets"}
