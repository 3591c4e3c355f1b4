"""The verdicts of public models, beside MuJoCo's own contacts: the table in docs/robots.md.

    python benchmarks/public_models.py FOLDER...

The folders hold mink's examples, gymnasium-robotics, robosuite and the test data, at any depth.
Nothing is fetched. Exits 1 if a model is missing, does not fit, or differs for no known reason.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from openral_census.census.setup import load_setup
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import World, load_world

MODELS = {
    "arm": {
        "KUKA iiwa 14": "kuka_iiwa_14/scene.xml",
        "xArm 7": "ufactory_xarm7/scene.xml",
        "UR5e": "universal_robots_ur5e/scene.xml",
        "SO-101": "scenes/so101/scene.xml",
        "SO-101, folded": "so101_menagerie/scene.xml",
        "Panda in FrankaKitchen": "kitchen_assets/kitchen_env_model.xml",
        "Gymnasium's Pusher": "mujoco/assets/pusher.xml",
        "MetaWorld's Sawyer": "metaworld/pick-place-v3/model.xml",
        "robosuite's UR5e with a Robotiq 85": "robosuite/ur5e_robotiq85.xml",
    },
    "two arms": {
        "ALOHA": "aloha/scene.xml",
        "OpenArm": "openarm/scene.xml",
        "robosuite's Baxter": "robosuite/baxter_lift.xml",
    },
    "mobile manipulator": {
        "Stretch 3": "hello_robot_stretch_3/scene.xml",
        "TidyBot": "stanford_tidybot/scene.xml",
        "Kinova Gen3 on a base": "stanford_tidybot/scene_mobile_kinova.xml",
        "Fetch": "fetch/pick_and_place.xml",
        "robosuite's Spot at a door": "robosuite/spot_door.xml",
    },
    "humanoid": {
        "Unitree H1": "unitree_h1/scene.xml",
        "Unitree G1": "unitree_g1/scene.xml",
        "Gymnasium's Humanoid": "mujoco/assets/humanoid.xml",
    },
    "quadruped": {
        "Spot with its arm": "boston_dynamics_spot/scene.xml",
        "Unitree Go1": "unitree_go1/scene.xml",
        "Gymnasium's Ant": "mujoco/assets/ant.xml",
    },
    "hand": {
        "Shadow Hand": "shadow_hand/scene_left.xml",
        "Allegro": "wonik_allegro/scene_left.xml",
        "Shadow Hand with a block": "hand/manipulate_block.xml",
        "Adroit at a door": "adroit_hand/adroit_door.xml",
    },
}
# Shallower than this, two solids only meet; and two depths this close are the same.
LEAST_MM, SAME_MM = 0.1, 0.5
MOST_BY_DESIGN_MM = 10
UNEXPLAINED = "UNEXPLAINED"

Depths = dict[frozenset[str], float]


def find(pattern: str) -> Path | None:
    found = (file for folder in sys.argv[1:] for file in sorted(Path(folder).rglob(pattern)))
    return next(found, None)


def check(file: Path, assets: list[Path]) -> dict[str, Any] | None:
    flags = ["--robot", "auto", "--json", *(f"--assets={folder}" for folder in assets)]
    command = [sys.executable, "-m", "openral_census", "check", str(file), *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        print(done.stderr, file=sys.stderr)
    return json.loads(done.stdout) if done.stdout else None


def mujocos_depths(world: World, names: list[str]) -> Depths:
    model, data = world.model, world.rig().data
    mujoco.mj_forward(model, data)
    depths: Depths = {}
    for geoms, gap_m in zip(data.contact.geom, data.contact.dist, strict=True):
        bodies = model.geom_bodyid[geoms]
        if world.binding.robot_bodies[bodies].any():
            pair = frozenset(names[body] for body in bodies)
            depths[pair] = max(depths.get(pair, 0.0), -1000 * gap_m)
    return depths


def compared(world: World, record: dict[str, Any]) -> str:
    """Say how the record's contacts compare with MuJoCo's, body by body."""
    names = [name or f"body #{body}" for body, name in enumerate(world.body_names)]
    theirs = mujocos_depths(world, names)
    ours: Depths = {}
    for touch in record["contacts"]:
        pair = frozenset((touch["part"], touch["other"]))
        ours[pair] = max(ours.get(pair, 0.0), 1000 * (touch["depth_m"] or 0.0))
    has_a_solid = np.isin(range(len(names)), world.geoms.bodies[world.geoms.solid])
    groups: dict[str, list[float]] = {}
    for pair in ours.keys() | theirs.keys():
        own_mm, their_mm = ours.get(pair, 0.0), theirs.get(pair, 0.0)
        bodies = [names.index(name) for name in pair]
        if max(own_mm, their_mm) < LEAST_MM:
            continue
        if pair in ours and pair in theirs and abs(own_mm - their_mm) <= SAME_MM:
            why = "the same"
        elif pair not in theirs and not world.model.body_weldid[bodies].any():
            why = "ours alone, as MuJoCo never collides two fixed bodies"
        elif pair not in theirs and not has_a_solid[bodies].all():
            why = "ours alone, on a link that has no solid geom, and is taken as drawn"
        elif pair not in ours and world.binding.robot_bodies[bodies].all():
            why = "its alone, by design within the robot"
            why = why if their_mm <= MOST_BY_DESIGN_MM else f"{UNEXPLAINED}: {sorted(pair)}"
        else:
            why = f"{UNEXPLAINED}: {sorted(pair)}, {own_mm:.1f} against {their_mm:.1f} mm"
        groups.setdefault(why, []).append(max(own_mm, their_mm))
    said = (f"{len(mm)} {why} ({max(mm):.1f} mm)" for why, mm in sorted(groups.items()))
    return "; ".join(said) or "none in either"


def cause(record: dict[str, Any]) -> str:
    if collisions := [touch for touch in record["contacts"] or () if not touch["meant"]]:
        part, other, depth_m = (collisions[0][key] for key in ("part", "other", "depth_m"))
        return f": `{part}` is {1000 * depth_m:.1f} mm in `{other}`"
    for trip in record["trips"] or record["marginal_trips"] or ():
        other = f"that of `{trip['other']}`" if trip["check"] == "self" else "a cell"
        return f": the shape of `{trip['link']}` meets {other}"
    return f": {record['reason']}" if record["reason"] else ""


def row(file: Path | None) -> str:
    assets = [find("robosuite/models/assets")] if file and file.parent.name == "robosuite" else []
    folders = [folder for folder in assets if folder]
    if file is None or (record := check(file, folders)) is None:
        return f"{UNEXPLAINED}: not found, or refused | "
    if record["contacts"] is None:
        return f"`unknown`{cause(record)} | {UNEXPLAINED}"
    selection = Selection([file], assets=folders)
    world = load_world(selection.one, load_setup("auto", selection=selection).robot)
    return f"`{record['verdict']}`{cause(record)} | {compared(world, record)}"


def main() -> int:
    print("| model | kind | verdict | pairs in contact, against MuJoCo's (deepest) |")
    print("|---|---|---|---|")
    rows = []
    for kind, models in MODELS.items():
        for name, pattern in models.items():
            rows.append(f"| {name} | {kind} | {row(find(pattern))} |")
            print(rows[-1], flush=True)
    return int(any(UNEXPLAINED in each for each in rows))


if __name__ == "__main__":
    sys.exit(main())
