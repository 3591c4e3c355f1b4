"""A fixed-base robot of one link, for scenes whose right answers can be worked out by hand.

Its link is a 100 mm cube centred 0.5 m up, so its +x face is at x = 0.05. Its box is 1 mm larger
all round. The camera looks along +x from (-0.6, 0, 0.5).
"""

import yaml

from openral_census.base.files.packaged import config_folder
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.august import check_scene, load_setup

BACKDROP = '<geom name="backdrop" type="box" pos="0.71 0 0.5" size="0.02 2 2"/>'
CUBE = '<geom name="cube" type="box" size="0.05 0.05 0.05"/>'
TORUS = """<extension><plugin plugin="mujoco.sdf.torus"><instance name="torus">
  <config key="radius1" value="0.15"/><config key="radius2" value="0.05"/></instance></plugin>
</extension><asset><mesh name="torus"><plugin instance="torus"/></mesh></asset>"""


def manifest():
    return {
        "name": "rig",
        "base_frame": "stand",
        "joints": [
            {
                "name": "swivel",
                "joint_type": "revolute",
                "parent_link": "stand",
                "child_link": "head",
                "origin_xyz": [0, 0, 0.5],
                "position_limits": [-3, 3],
            }
        ],
        "collision_geometry": [
            {"link_name": "head", "shape": {"shape": "box", "half_extents_m": [0.051] * 3}}
        ],
        "sensors": [
            {
                "name": "eye",
                "modality": "depth",
                "frame_id": "eye_optical",
                "intrinsics": {"width": 64, "height": 64, "fx": 64, "fy": 64, "cx": 32, "cy": 32},
                "range_min_m": 0.3,
                "range_max_m": 5.0,
            }
        ],
    }


def mjcf(world=BACKDROP, *, link=CUBE, extra="", height=0.5):
    return f"""<mujoco>{extra}<worldbody>
      <body name="pedestal">
        <camera name="eye" pos="-0.6 0 0.5" xyaxes="0 -1 0 0 0 1"/>
        <body name="block" pos="0 0 {height}"><joint name="swivel"/>{link}</body>
      </body>
      {world}
    </worldbody></mujoco>"""


def wall(gap_m, attributes=""):
    """A plate this far from the link's +x face."""
    plate = f'<geom name="plate" type="box" size="0.01 0.21 0.21" {attributes}/>'
    return f'<body name="wall" pos="{0.06 + gap_m} 0 0.5">{plate}</body>'


def write_yaml(path, document):
    path.write_text(yaml.dump(document, Dumper=yaml.CSafeDumper))
    return path


def write_rig(folder, *arguments, robot=None, **options):
    """The scene's file and the manifest's."""
    (folder / "scene.xml").write_text(mjcf(*arguments, **options))
    return folder / "scene.xml", write_yaml(folder / "rig.yaml", robot or manifest())


def check_rig(folder, *arguments, profile=None, **options):
    scene, robot = write_rig(folder, *arguments, **options)
    return check_scene(scene, robot=robot, profile=profile)


def load_rig(folder, *arguments, **options):
    scene, robot = write_rig(folder, *arguments, **options)
    setup = load_setup(robot)
    return load_world(State("rig", 1, file=scene), setup.robot).at(), setup


def write_profile(folder, based_on="census", **changes):
    """A packaged profile with some keys changed, as in `kernel={"margin_m": 0.02}`."""
    document = yaml.safe_load((config_folder() / f"{based_on}.yaml").read_text())
    for section, values in changes.items():
        document[section] = document.get(section, {}) | values
    return write_yaml(folder / "custom.yaml", document)
