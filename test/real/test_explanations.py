import json
from collections import Counter

import pytest

from support.commands import census


def test_every_live_stop_is_accounted_for_with_nothing_left_over(real):
    links = [link for record in real.values() for link in record["links"].values()]
    for link in links:
        fall = link["waterfall_m"]
        assert (fall is not None) == (link["live_min_m"] <= 0)
        if fall:
            assert sum(fall.values()) == pytest.approx(link["live_min_m"], abs=1e-12)
            assert fall["remainder"] == 0
            assert max(fall[step] for step in ("link_shape", "quantisation", "decoration")) <= 0
            assert fall["bridge_dilation"] <= 0 <= fall["unseen"]
            assert link["backing"]["geom"]
    causes = Counter(record["live"]["cause"] for record in real.values())
    assert causes == {
        None: 155,
        "link_shape": 52,
        "quantisation": 17,
        "bridge_dilation": 15,
        "contact": 1,
    }


def test_fridge_21_is_clear_until_the_bridge(real):
    ideal, live = (real["fridge", 21][grid] for grid in ("ideal", "live"))
    assert live["cause"] == "bridge_dilation"
    assert sum(list(live["waterfall_m"].values())[:3]) == pytest.approx(ideal["kernel_min_m"])
    assert live["backing"]["body"].endswith("freezer_door")


def test_the_stop_that_only_the_ideal_grid_has_is_a_blind_spot(real):
    assert real["baguette", 27]["links"]["panda_link5"]["blind_spot"]


def test_of_openrals_fridge_pins_only_47_holds_over_lattice_offsets(shared, tmp_path):
    scenes = [shared / f"robocasa/states/fridge_L{layout}.xml.gz" for layout in (21, 30, 43, 47)]
    assert (
        census("run", *scenes, "--trials", 16, "--vary", "lattice", "--out", tmp_path).returncode
        == 0
    )
    (ranking,) = json.loads(census("pin", tmp_path, "--json").stdout)["scenes"].values()
    assert ranking["layout_ids"] == [47]
    assert all(entry["worst_m"] < 0.0125 for entry in ranking["layouts"][1:])
