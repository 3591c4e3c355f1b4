"""Skipping the cells that are clamped, against OctoMap on every ray."""

from dataclasses import replace

import numpy as np

from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.mapper import Mapper
from openral_census.mapping.settled import SettledCells
from support.rig import BACKDROP, load_rig, wall


def test_a_long_mapper_holds_octomaps_own_tree_after_every_frame(tmp_path, monkeypatch):
    clouds = []
    for gap_m in (0.2, 0.23, 0.4):
        scene, setup = load_rig(tmp_path, BACKDROP + wall(gap_m))
        cloud = capture_cloud(scene, setup.robot, setup.profile)
        clouds.append(replace(cloud, points=cloud.points[::3]))
    skipped, changes = [], SettledCells.changes
    monkeypatch.setattr(
        SettledCells, "changes", lambda *given: skipped.append(changes(*given)) or skipped[-1]
    )
    plain, quick = Mapper(setup.profile), Mapper(setup.profile, is_long=True)
    for frame in [0] * 12 + list(np.random.default_rng(0).integers(0, 3, 8)) + [2] * 11:
        plain.insert(clouds[frame])
        quick.insert(clouds[frame])
        assert quick.snapshot == plain.snapshot
    assert sum(each is not None and len(each[0]) > 0 for each in skipped) > 10
