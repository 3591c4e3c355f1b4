"""A link in a solid, in another link or a turn beyond its limits, by every means that MJCF has.

The kernel's shape is a 5 mm bead on each link, so that the kernel itself seldom stops.
Each fault has its control, the same scene without it, which must be clear.
"""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.arm import ROD, TABLE, arm_manifest, arm_mjcf
from support.august import check_scene
from support.planted import box_mesh
from support.rig import TORUS, write_profile, write_yaml
from support.shapes import generators

POSE = {"elbow": -np.pi / 2}
# Each holds the ball of 30 mm round its own origin, or a part of that.
SOLIDS = {
    "box": '<geom name="it" type="box" size=".03 .04 .05" {}/>',
    "room": '<geom name="it" type="box" size=".09 .09 .09" {}/>',
    "sheet": '<geom name="it" type="box" size=".05 .05 .0001" {}/>',
    "grain": '<geom name="it" size=".0005" {}/>',
    "capsule": '<geom name="it" type="capsule" size=".03 .05" {}/>',
    "cylinder": '<geom name="it" type="cylinder" size=".03 .05" {}/>',
    "ellipsoid": '<geom name="it" type="ellipsoid" size=".03 .04 .05" {}/>',
    "mesh": '<geom name="it" type="mesh" mesh="brick" {}/>',
    "fitted": '<geom name="it" type="box" mesh="brick" {}/>',
    "hfield": '<geom name="it" type="hfield" hfield="hill" {}/>',
}
ASSETS = f"""<asset>{box_mesh("brick", 0.03, 0.04, 0.05)}{box_mesh("bar", 0.15, 0.014, 0.014)}
  <hfield name="hill" nrow="2" ncol="2" size=".05 .05 .02 .02" elevation="0 1 1 1"/></asset>"""
# How the solid is placed, with its pose and its geom.
HOLDERS = {
    "frame": "<frame {}>{}</frame>",
    "body": "<body {}>{}</body>",
    "nested": "<body><body {}><body>{}</body></body></body>",
    "mocap": '<body mocap="true" {}>{}</body>',
    "hinged": '<body {}><joint/><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>{}</body>',
    "free": '<body {}><freejoint/><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>{}</body>',
    "replicated": '<replicate count="1"><body {}>{}</body></replicate>',
}
# What keeps MuJoCo from reporting a contact: attributes of the other geom, and more of the model.
FILTERS = {
    "none": ("", ""),
    "masks": ('contype="2" conaffinity="2"', ""),
    "type only": ('contype="4" conaffinity="0"', ""),
    "affinity only": ('contype="0" conaffinity="4"', ""),
    "gap": ('margin="0.001" gap="0.5"', ""),
    "contact off": ("", '<option><flag contact="disable"/></option>'),
    "constraint off": ("", '<option><flag constraint="disable"/></option>'),
    "override": ("", '<option o_margin="-1"><flag override="enable"/></option>'),
    "fused": ("", '<compiler fusestatic="false" discardvisual="true"/>'),
}
LOOKS = ["", 'rgba="0 0 0 0"', 'group="5"']
RODS = [
    'type="capsule" fromto="0 0 0 0.3 0 0" size="0.02"',
    'type="cylinder" fromto="0 0 0 0.3 0 0" size="0.02"',
    'type="box" pos="0.15 0 0" size="0.15 0.02 0.02"',
    'type="mesh" mesh="bar" pos="0.15 0 0"',
    'type="capsule" fromto="0 0 0 0.3 0 0" size="0.02" contype="0" conaffinity="0"',
]
# A link's geom may be on its body, or on one that is welded to it.
CARRIERS = ["{}", '<geom size="0.001" pos="0.02 0 0"/><body>{}</body>']


def beads():
    robot = arm_manifest()
    for entry in robot["collision_geometry"]:
        entry |= {
            "shape": {"shape": "sphere", "radius_m": 0.005},
            "origin_xyz_rpy": [0.02, 0, 0, 0, 0, 0],
        }
    return robot


def verdict(folder, text, **options):
    (folder / "s.xml").write_text(text)
    profile = write_profile(folder, sensor={"stride": 16})
    return check_scene(
        folder / "s.xml", robot=write_yaml(folder / "r.yaml", beads()), profile=profile, **options
    )["verdict"]


def in_a_world(folder, world, **options):
    """Posed by name, since the world may have joints too, which the keyframe lacks."""
    text = re.sub("<keyframe>.*</keyframe>", "", arm_mjcf(world=TABLE + world, **options))
    return verdict(folder, text, joints=POSE)


def numbers(values):
    return " ".join(map(str, values))


@given(
    *map(st.sampled_from, (list(SOLIDS), list(HOLDERS), list(FILTERS), LOOKS, RODS[:4], CARRIERS)),
    generators,
)
def test_a_link_in_a_solid(tmp_path_factory, solid, holder, hidden_by, look, rod, carrier, rng):
    attributes, extra = FILTERS[hidden_by]
    geom, turn = SOLIDS[solid].format(f"{attributes} {look}"), numbers(rng.normal(size=4))
    rods = (carrier.format(f"<geom {rod}/>"), ROD, ROD)
    inside = np.array([rng.uniform(0.12, 0.18), *rng.uniform(-0.005, 0.005, 2)]) + [0, 0, 0.5]

    def with_solid_at(position):
        world = HOLDERS[holder].format(f'pos="{numbers(position)}" quat="{turn}"', geom)
        return in_a_world(tmp_path_factory.getbasetemp(), world, rods=rods, extra=ASSETS + extra)

    assert with_solid_at(inside) in ("stop", "contact")
    assert with_solid_at(inside + [0, 0.3, 0]) == "clear"


@pytest.mark.parametrize(
    ("world", "extra"),
    [
        ('<geom type="plane" size="1 1 1" pos="0 {y} 0" zaxis="0 -1 0" rgba="0 0 0 0"/>', ""),
        (
            '<geom name="it" size=".03" pos=".15 {y} .5" contype="0" conaffinity="0"/>',
            '<contact><pair geom1="it" geom2="rod"/></contact>',
        ),
        (
            '<body name="it"><geom size=".03" pos=".15 {y} .5"/></body>',
            '<contact><exclude body1="it" body2="upper"/></contact>',
        ),
        (
            '<geom type="sdf" mesh="torus" pos=".15 {y} .65" zaxis="1 0 0"><plugin instance="torus"/></geom>',
            TORUS,
        ),
        (
            '<flexcomp name="it" type="grid" count="3 1 1" spacing=".02 .02 .02" pos=".15 {y} .5" dim="1" radius=".002"><edge equality="true"/></flexcomp>',
            "",
        ),
        (
            '<flexcomp name="it" type="grid" count="2 2 2" spacing=".1 .1 .1" pos=".15 {y} .5" dim="3" radius=".001"><edge equality="true"/></flexcomp>',
            "",
        ),
    ],
    ids=["plane", "pair", "exclude", "distance field", "rope", "soft body"],
)
def test_a_link_in_a_solid_of_a_rarer_kind(tmp_path, world, extra):
    rods = (ROD.replace("<geom", '<geom name="rod"'), ROD, ROD)
    inside, beside = (
        in_a_world(tmp_path, world.format(y=y), rods=rods, extra=extra) for y in (0, 0.5)
    )
    assert inside != "clear"
    assert beside == "clear"


@given(
    *map(st.sampled_from, (list(FILTERS), RODS, RODS, CARRIERS)),
    st.booleans(),
    st.floats(0.15, 0.5),
)
def test_a_link_in_another_link(
    tmp_path_factory, hidden_by, first, second, carrier, excluded, further
):
    attributes, extra = FILTERS[hidden_by]
    if "contype" in first + second:
        carrier, extra = "{}", extra.replace('discardvisual="true"', "")
    rods = (
        f"<geom {first}/>",
        ROD,
        carrier.format(f"<geom {second} {attributes * ('contype' not in second)}/>"),
    )
    extra += ASSETS + '<contact><exclude body1="upper" body2="hand"/></contact>' * excluded

    def at(wrist):
        return verdict(
            tmp_path_factory.getbasetemp(),
            arm_mjcf({"elbow": -2.3, "wrist": wrist}, rods=rods, extra=extra),
        )

    # As in MuJoCo, an exclusion holds for the two bodies that it names, and none below them.
    assert (at(-2.1 - further) == "clear") == (excluded and carrier == "{}")
    assert at(-1.0) == "clear"


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("means", ["keyframe", "ref", "range", "joints"])
def test_a_joint_beyond_its_limits(tmp_path, means, sign):
    """The wrist's limits are 3 rad in the manifest; `range` makes them less in the scene."""

    def at(position):
        text = arm_mjcf(POSE | {"wrist": position * (means != "joints")})
        if means == "ref":
            text = text.replace('name="wrist"', f'name="wrist" ref="{position}"').replace(
                '"reset"', '"other"'
            )
        if means == "range":
            text = text.replace('name="wrist"', 'name="wrist" range="-0.5 0.5"')
        return verdict(tmp_path, text, joints={"wrist": position} if means == "joints" else None)

    assert at(sign * (2 * np.pi + 0.3)) == "unknown"
    assert means == "ref" or at(sign * 0.3) == "clear"
