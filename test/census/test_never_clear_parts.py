"""Parts with no shape and carried objects among random solids, with MuJoCo as the judge.

The solids are transparent and the kernel's shapes are far away, so only the truth can refuse.
"""

import mujoco
import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from openral_census import read_run
from support import gantry
from support.august import check_scene
from support.commands import census
from support.rig import write_profile, write_yaml
from support.shapes import generators

KINDS = st.sampled_from(["box", "sphere", "capsule", "cylinder", "ellipsoid"])
# Between these, MuJoCo's own tolerance decides.
APART_M, DEEP_M = 0.001, 0.0005
HEIGHT_M = 0.3
BEHIND = '<geom type="box" pos="0.5 0 0.3" size="0.01 0.5 0.3"/>'


def solid_near(centre, kind, rng):
    def numbers(values):
        return " ".join(map(str, values))

    return (
        f'<geom name="it" type="{kind}" size="{numbers(rng.uniform(0.004, 0.02, 3))}" rgba="0 0 0 0" '
        f'pos="{numbers(centre + rng.uniform(-0.035, 0.035, 3))}" '
        f'quat="{numbers(rng.normal(size=4))}" margin="{APART_M}"/>'
    )


def contacts_of_the_solid(text, qpos):
    """MuJoCo's gap and normal for each, the normal pointing away from the solid."""
    model = mujoco.MjModel.from_xml_string(text)
    data, solid = mujoco.MjData(model), model.geom("it").id
    data.qpos[:] = qpos
    mujoco.mj_forward(model, data)
    return [
        (contact.dist, contact.frame[:3] * (1 if contact.geom[0] == solid else -1))
        for contact in data.contact
        if solid in contact.geom
    ]


@given(KINDS, generators)
def test_a_finger_with_no_shape(tmp_path_factory, kind, rng):
    folder = tmp_path_factory.getbasetemp()
    row = gantry.row(0.0, HEIGHT_M, rng.uniform(0, 0.02), cube=(-0.4, 0.03))
    text = gantry.GANTRY.format(BEHIND + solid_near(np.array([0, 0, HEIGHT_M]), kind, rng))
    gaps_m = [gap_m for gap_m, _ in contacts_of_the_solid(text, row)]
    assume(not gaps_m or min(gaps_m) < -DEEP_M)
    key = f'<keyframe><key name="reset" qpos="{" ".join(map(str, row))}"/></keyframe></mujoco>'
    (folder / "fingers.xml").write_text(text.replace("</mujoco>", key))
    robot = write_yaml(folder / "gantry.yaml", gantry.manifest())
    profile = write_profile(folder, sensor={"stride": 16})
    record = check_scene(folder / "fingers.xml", robot=robot, profile=profile)
    assert record["verdict"] == ("contact" if gaps_m else "clear")


def test_a_carried_object(tmp_path):
    """One episode carries the cube, under open jaws, to each of many solids in turn."""
    rng = np.random.default_rng(0)
    kinds = ["box", "sphere", "capsule", "cylinder", "ellipsoid"] * 8
    rows, solids, refused = [], [], []
    for number, kind in enumerate(kinds):
        x, z = -0.35 + 0.1 * (number % 8), 0.15 + 0.1 * (number // 8)
        # The cube hangs far to the side, where the gantry itself meets nothing.
        row = [x, z, gantry.OPEN, gantry.OPEN, x, -0.2, z, 1, 0, 0, 0]
        solid = solid_near(np.array([x, -0.2, z]), kind, rng)
        found = contacts_of_the_solid(gantry.GANTRY.format(solid), row)
        gap_m, normal = min(found, key=lambda each: each[0], default=(None, None))
        # A carried object may rest on a surface under it.
        if gap_m is None or gap_m < -0.011 or (gap_m < -DEEP_M and normal[2] < 0.3):
            rows.append(row)
            solids.append(solid.replace('name="it" ', ""))
            refused.append(gap_m is not None)
    assert min(refused.count(True), refused.count(False)) >= 5

    # Each pose comes twice, since the way to it has collisions of its own.
    arguments = gantry.write_gantry(tmp_path, np.repeat(rows, 2, axis=0), "".join(solids))
    census("episode", *arguments, "--carry", "cube", "--no-alternatives", "--out", tmp_path / "out")
    spans = read_run(tmp_path / "out")[0]["course"]["verdicts"]
    verdicts = [span["name"] for span in spans for _ in range(span["first"], span["last"] + 1)]
    assert [verdict == "contact" for verdict in verdicts[1::2]] == refused
