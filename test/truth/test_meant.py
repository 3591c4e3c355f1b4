"""Which overlaps are by design or meant, and which only look so."""

import pytest

from openral_census.sim.world import load_world
from openral_census.truth.contacts import find_contacts
from support.august import check_scene
from support.cart import block, write_cart
from support.rig import BACKDROP, manifest, mjcf, write_yaml

MASKED = 'contype="2" conaffinity="2"'
MAST = '<geom type="box" pos="0 0 0.2" size="0.04 0.04 0.2"/>'


def collisions(folder, on_base, world="", extra=""):
    """What the rig collides with, given more on its base's body."""
    text = mjcf(BACKDROP + world, extra=extra).replace("<camera", f"{on_base}<camera")
    (folder / "scene.xml").write_text(text)
    record = check_scene(folder / "scene.xml", robot=write_yaml(folder / "rig.yaml", manifest()))
    return {frozenset((t["part"], t["other"])) for t in record["contacts"] if not t["meant"]}


@pytest.mark.parametrize("mask", ["", MASKED])
@pytest.mark.parametrize("face_x", [0.04, 0.02, -0.01, -0.06])
@pytest.mark.parametrize("holder", ["{}", '<body name="crate">{}</body>'])
def test_deeper_in_a_solid_on_the_base_is_never_clearer(tmp_path, holder, face_x, mask):
    solid = f'<geom type="box" pos="{face_x + 0.2} 0 0.5" size="0.2 0.3 0.3" {mask}/>'
    assert collisions(tmp_path, holder.format(solid))


@pytest.mark.parametrize(("top_z", "mask"), [(0.455, ""), (0.48, MASKED)])
def test_a_housing_round_the_end_of_a_link_is_by_design(tmp_path, top_z, mask):
    housing = f'<geom type="cylinder" pos="0 0 {top_z - 0.1}" size="0.08 0.1" {mask}/>'
    assert not collisions(tmp_path, housing)


@pytest.mark.parametrize(
    ("body", "is_a_mount"),
    [
        (block("it", (-0.3, 0.3), z=(-0.1, 0.05)), True),
        (block("it", (-0.3, 0.3), z=(0.1, 0.12)), False),
        (block("it", (0.01, 0.3), z=(0.0, 0.1)), False),
        (
            block("it", (-0.3, 0.3), z=(-0.1, 0.001)).replace(
                "<geom", '<joint type="slide"/><geom'
            ),
            True,
        ),
    ],
    ids=["let into a table", "through a shelf", "a box in its side", "on a lift"],
)
def test_a_fixed_base_stands_only_on_what_is_under_it(tmp_path, body, is_a_mount):
    expected = set() if is_a_mount else {frozenset(("pedestal", "it"))}
    assert collisions(tmp_path, MAST, body) == expected


def test_a_table_of_two_boxes_is_one_mount_whatever_overhangs_it(tmp_path):
    boom = '<geom type="box" pos="-0.5 0 0.39" size="0.5 0.01 0.01"/>'
    halves = (("left", (-0.1, 0.01)), ("right", (0.01, 0.3)))
    table = "".join(block(name, x, z=(-0.1, 0.02)) for name, x in halves)
    assert not collisions(tmp_path, MAST + boom, table)


def test_a_masked_slab_through_a_link_is_no_housing(tmp_path):
    assert collisions(tmp_path, f'<geom type="box" pos="0 0 0.48" size="0.5 0.5 0.01" {MASKED}/>')


def cart_touches(folder, world, on_cart=""):
    state, setup = write_cart(folder, world, on_cart=on_cart)
    scene = load_world(state, setup.robot).at()
    return {touch.other: touch.meant for touch in find_contacts(scene, setup.robot).touches}


def test_a_driven_base_stands_on_the_floor_and_not_on_a_shelf_under_its_boom(tmp_path):
    boom = '<geom type="box" pos="-0.3 0 0.9" size="0.2 0.02 0.02"/>'
    world = block("floor", (-1, 0.7), z=(-0.1, 0.021)) + block("shelf", (-1, -0.4), z=(0.8, 0.888))
    assert cart_touches(tmp_path, world, boom) == {"floor": "standing", "shelf": None}


def test_neighbours_collide_if_a_pair_says_so(tmp_path):
    post = '<geom name="post" type="box" pos="0.28 0 0.5" size="0.04 0.02 0.02"/>'
    assert cart_touches(tmp_path, "", post) == {}
    state, setup = write_cart(tmp_path, "", on_cart=post)
    text = state.file.read_text().replace(
        '<geom type="box" pos="0.2 0 0"', '<geom name="cube" type="box" pos="0.2 0 0"'
    )
    pair = '<contact><pair geom1="post" geom2="cube"/></contact></mujoco>'
    state.file.write_text(text.replace("</mujoco>", pair))
    (touch,) = find_contacts(load_world(state, setup.robot).at(), setup.robot).touches
    assert (touch.depth_m, touch.meant) == (pytest.approx(0.01), None)
