from collections import Counter

import pytest

from openral_census.truth.classes import Classification
from support.commands import read_records


def test_four_kitchens_of_fifteen_layouts_are_labelled_as_demonstrations(demo_run):
    records = read_records(demo_run)
    scenes = ("demo_fridge", "demo_drawers", "demo_cabinet", "demo_sink")
    assert Counter(record["scene"] for record in records) == dict.fromkeys(scenes, 15)
    assert all(record["demonstration"] for record in records)
    assert "demonstration scenes" in (demo_run / "report.md").read_text()


def test_they_produce_every_class_and_live_only_stops(demo_run):
    records = read_records(demo_run)
    assert {record["live"]["classification"] for record in records} == set(Classification)
    assert any(record["live"]["stops"] and not record["ideal"]["stops"] for record in records)


def test_the_robot_fits_its_manifest_and_only_the_planned_layouts_touch(demo_run):
    for record in read_records(demo_run):
        assert record["warnings"] == []
        for link in record["links"].values():
            assert link["face_slop_m"] == pytest.approx([0.0002] * 3, abs=1e-6)
        parts = [*record["links"].values(), *record["unchecked_parts"].values()]
        planned = record["layout"] == 1 and record["scene"] != "demo_sink"
        assert any(part["contact_bodies"] for part in parts) == planned
