import math

import pytest

from support.rig import BACKDROP, check_rig


def test_slop_is_measured_from_the_scene(tmp_path):
    record = check_rig(tmp_path)
    link = record["links"]["head"]
    assert link["face_slop_m"] == pytest.approx([0.001] * 3)
    assert link["corner_slop_m"] == pytest.approx(0.001 * math.sqrt(3))
    assert link["budget_m"] == pytest.approx((0.001 + 0.0125) * math.sqrt(3))
    assert record["warnings"] == []


def test_a_mesh_that_pokes_out_is_reported_by_link(tmp_path):
    record = check_rig(tmp_path, link='<geom type="box" size="0.05 0.054 0.05"/>')
    assert record["links"]["head"]["face_slop_m"][1] == pytest.approx(-0.003)
    assert record["warnings"] == ["head: its mesh pokes 3.000 mm out of its box"]


def test_kinematics_that_disagree_are_reported_by_link(tmp_path):
    record = check_rig(tmp_path, BACKDROP, height=0.512)
    assert record["links"]["head"]["kinematics_error_m"] == pytest.approx(0.012)
    assert record["warnings"] == [
        "head: the manifest's kinematics disagree with the scene's by 12.0 mm"
    ]
