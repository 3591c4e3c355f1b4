"""The 240 real states against OpenRAL's published census and its live captures."""

import csv
import math
import os
import shutil
import subprocess
import sysconfig
from collections import Counter
from pathlib import Path

import pytest

from support.august import check_map, check_scene
from support.commands import as_check_gives
from support.data import require

LINKS = [f"panda_link{number}" for number in range(1, 8)]


def millimetres(record, key):
    return [record["links"][link][key] * 1000 for link in LINKS]


def test_every_state_has_a_verdict_and_no_warning_but_of_what_the_kernel_cannot_see(real):
    assert len(real) == 240
    for record in real.values():
        blind_spots = sum(link["blind_spot"] for link in record["links"].values())
        assert (record["status"], len(record["warnings"])) == ("ok", blind_spots)
        assert record["self_collision"]["stops"] is False
    verdicts = {key: record["verdict"] for key, record in real.items()}
    assert (verdicts.pop(("fridge", 43)), verdicts.pop(("baguette", 27))) == ("contact", "marginal")
    assert Counter(verdicts.values()) == {"clear": 153, "stop": 85}


def test_ideal_stops_split_by_scene_and_link_as_published(real):
    stops = Counter(
        (scene, int(record["ideal"]["dominant_link"][-1]))
        for (scene, _), record in real.items()
        if record["ideal"]["stops"]
    )
    assert stops == {
        **{("fridge", 2): 46, ("fridge", 7): 7, ("fridge", 5): 2, ("fridge", 6): 1},
        **{("utensil", 1): 14, ("baguette", 5): 1, ("baguette", 7): 1},
    }


def test_every_published_row(real, shared):
    rows = list(csv.DictReader((shared / "robocasa" / "published.csv").read_text().splitlines()))
    assert len(rows) == 56
    for row in rows:
        record = real["fridge", int(row["layout"])]
        link = record["links"][row["dominant_link"]]
        assert record["ideal"]["dominant_link"] == row["dominant_link"], row
        assert link["ideal_min_m"] * 1000 == pytest.approx(float(row["kernel_min_mm"]), abs=0.1), (
            row
        )
        assert link["sampled_gap_m"] * 1000 == pytest.approx(float(row["mesh_gap_mm"]), abs=1), row
        assert link["budget_m"] * 1000 == pytest.approx(float(row["budget_mm"]), abs=0.06), row
        # In 7 and 38 a door and its transparent twin are equally near.
        tied = (
            {row["nearest_body"].removesuffix("_Clear")} if row["layout"] in ("7", "38") else set()
        )
        assert link["nearest_body"] in {row["nearest_body"], *tied}, row


def test_ideal_classes(real):
    classes = {key: record["ideal"]["classification"] for key, record in real.items()}
    counts = Counter(classes.values())
    assert (counts["UNEXPLAINED"], counts["within_envelope"]) == (0, 66)
    touching = {key for key, name in classes.items() if "contact" in name}
    assert touching == {("fridge", layout) for layout in (2, 9, 24, 41, 44, 57)}
    assert classes["fridge", 2] == real["fridge", 2]["links"][LINKS[6]]["ideal_classification"]
    assert classes["fridge", 2] == "real_contact"


def test_the_seven_slops(real):
    for record in real.values():
        published = [53.40, 48.22, 86.44, 88.22, 45.33, 53.35, 28.27]
        assert millimetres(record, "corner_slop_m") == pytest.approx(published, abs=0.02)
        faces = [slop for link in record["links"].values() for slop in link["face_slop_m"]]
        assert 0 <= min(faces) <= max(faces) <= 0.000185


def test_fridge_30_link_by_link(real):
    minima = [19.46, -23.47, 175.72, 158.19, 88.28, 186.03, 166.78]
    gaps = [37.91, 37.04, 224.17, 226.31, 157.25, 226.12, 203.36]
    assert millimetres(real["fridge", 30], "ideal_min_m") == pytest.approx(minima, abs=0.02)
    assert millimetres(real["fridge", 30], "sampled_gap_m") == pytest.approx(gaps, abs=0.1)


def test_certified_gaps(real):
    assert millimetres(real["fridge", 9], "certified_gap_m")[6] == pytest.approx(0.148512, abs=1e-3)
    assert millimetres(real["utensil", 2], "certified_gap_m")[0] == pytest.approx(17.75, abs=0.01)
    assert millimetres(real["utensil", 2], "sampled_gap_m")[0] == pytest.approx(33.4, abs=0.1)
    for record in real.values():
        for part in (*record["links"].values(), *record["unchecked_parts"].values()):
            assert part["certified_gap_m"] <= part["sampled_gap_m"] + 1e-7


def test_the_unchecked_parts(real):
    def gap(record, part):
        return record["unchecked_parts"][part]["sampled_gap_m"] * 1000

    nearer = [r for r in real.values() if gap(r, "column") < min(millimetres(r, "sampled_gap_m"))]
    assert len(nearer) == 80
    for part, layouts in (("column", (7, 9, 32, 38, 43)), ("hand", (44, 57)), ("fingers", ())):
        close = [key for key, record in real.items() if gap(record, part) <= 1]
        assert close == [("fridge", layout) for layout in layouts]
    assert not any(
        r["unchecked_parts"]["chassis"]["nearest_body"].startswith("floor") for r in real.values()
    )


@pytest.mark.parametrize(
    ("scene", "layout", "expected_mm"),
    [
        *[
            ("fridge", 21, -10.96),
            ("fridge", 30, -23.47),
            ("fridge", 43, 0.69),
            ("fridge", 47, 19.34),
        ],
        *[("utensil", 40, 7.81), ("utensil", 1, -6.33), ("baguette", 1, 44.34)],
    ],
)
def test_live_minima(real, scene, layout, expected_mm):
    assert real[scene, layout]["live"]["kernel_min_m"] * 1000 == pytest.approx(expected_mm, abs=0.1)


def test_live_stops(real):
    stops = Counter(scene for (scene, _), record in real.items() if record["live"]["stops"])
    assert stops == {"fridge": 57, "utensil": 26, "baguette": 2}
    verdicts = Counter((r["ideal"]["stops"], r["live"]["stops"]) for r in real.values())
    assert (verdicts[False, True], verdicts[True, False]) == (14, 1)


def test_the_one_unexplained_live_stop_is_the_bridges_doing(real, real_run):
    unexplained = [k for k, r in real.items() if r["live"]["classification"] == "UNEXPLAINED"]
    assert unexplained == [("utensil", 14)]
    record = real["utensil", 14]
    w, _, _, z = record["odom_from_base"]["quaternion_wxyz"]
    base = [*record["odom_from_base"]["xyz_m"], 2 * math.atan2(z, w)]
    arm = [value for name, value in record["joint_positions"].items() if "_joint" in name]
    assert check_map(real_run / record["capture"], arm, base=base)["live"]["stops"] is False


def test_octomaps_own_tool_opens_every_capture(real, real_run, tmp_path):
    tool = shutil.which(
        "convert_octree", path=Path(sysconfig.get_path("purelib"), "cmeel.prefix/bin")
    )
    require(tool, "OctoMap's convert_octree, which coal installs")
    captures = sorted(real_run.glob("captures/*/*.bt"))
    assert captures == sorted(
        real_run / f"captures/{r['scene']}/{r['layout']}.bt" for r in real.values()
    )
    # Not through coal's wrapper, which would start Python for each file.
    libraries = os.environ | {"LD_LIBRARY_PATH": str(Path(tool).parents[1] / "lib")}
    for capture in captures:
        (tmp_path / "copy.bt").unlink(missing_ok=True)
        subprocess.run(
            [tool, capture, tmp_path / "copy.bt"], check=True, capture_output=True, env=libraries
        )
        assert (tmp_path / "copy.bt").read_bytes() == capture.read_bytes()


def test_openrals_own_manifest_gives_the_same_record(real, shared):
    state = shared / "robocasa" / "states" / "fridge_L21.xml.gz"
    record = check_scene(state, robot=shared / "openral" / "robot.yaml")
    ours = as_check_gives(real["fridge", 21])
    # The packaged hulls are rounded to 0.1 micrometre.
    gap_m = pytest.approx(ours["self_collision"]["gap_m"], abs=2e-7)
    assert record == ours | {"self_collision": ours["self_collision"] | {"gap_m": gap_m}}


def test_the_report_settles_each_unresolved_contact(real_run):
    report = (real_run / "report.md").read_text()
    rows = [
        line
        for line in report.split("## Contacts")[1].split("##")[0].splitlines()
        if "unresolved" in line
    ]
    assert len(rows) == 5
    assert all("no contact: certified 0." in row for row in rows)
    assert "| 9 | panda_link7 |" in rows[0]
    assert "0.149 mm" in rows[0]


def test_tight_geometry_still_stops_on_every_contact(shared):
    manifest = shared / "openral" / "robot.yaml"
    for layout, stops in [*((n, True) for n in (2, 9, 24, 41, 44, 57)), (30, False)]:
        state = shared / "robocasa" / "states" / f"fridge_L{layout:02d}.xml.gz"
        record = check_scene(state, robot=manifest, profile="current")
        assert (record["ideal"]["stops"], record["live"]["stops"]) == (stops, stops)
        assert record["tight_geometry_links"] == [LINKS[index] for index in (0, 1, 4, 6)]
