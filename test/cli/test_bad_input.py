import gzip

import pytest

from support.commands import census
from support.octrees import write_tree
from support.rig import manifest, mjcf, write_yaml


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    wrong_link = manifest()
    wrong_link["collision_geometry"][0]["link_name"] = "tail"
    write_yaml(folder / "rig.yaml", manifest())
    write_yaml(folder / "link.yaml", wrong_link)
    files = {
        "good.xml": mjcf(),
        "broken.xml": mjcf()[:-30],
        "empty.xml": "",
        "camera.xml": mjcf().replace('camera name="eye"', 'camera name="side"'),
        "nan.xml": mjcf(extra='<keyframe><key name="reset" qpos="nan"/></keyframe>'),
        "mesh.xml": mjcf(extra='<asset><mesh file="gone.stl"/></asset>'),
        "broken.yaml": "name: [rig\njoints: 3",
        "fake.mjb": "not a model",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "cut.xml.gz").write_bytes(gzip.compress(mjcf().encode())[:60])
    (folder / "cut.bt").write_bytes(write_tree(folder / "good.bt", [(9, 9, 9)]).read_bytes()[:-3])
    return folder


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("run gone.xml", ["gone.xml", "no such file", "demo_fridge"]),
        ("graph gone.xml", ["gone.xml", "no such file"]),
        ("check broken.xml --robot rig.yaml", ["broken.xml", "XML"]),
        ("run broken.xml --robot rig.yaml", ["broken.xml", "XML"]),
        ("check empty.xml --robot rig.yaml", ["empty.xml", "empty"]),
        ("check cut.xml.gz --robot rig.yaml", ["cut.xml.gz", "gzip"]),
        ("check fake.mjb --robot rig.yaml", ["fake.mjb", "cannot load"]),
        ("check mesh.xml --robot rig.yaml", ["mesh.xml", "gone.stl"]),
        ("check camera.xml --robot rig.yaml", ["camera.xml", "camera 'eye'", "valid: side"]),
        ("check nan.xml --robot rig.yaml", ["nan.xml", "joint swivel is nan"]),
        ("check good.xml", ["good.xml", "robot0_joint1", "valid: swivel"]),
        ("run --robot gone.yaml", ["gone.yaml", "No such file"]),
        ("run --robot broken.yaml", ["broken.yaml", "line 2"]),
        ("run --robot link.yaml", ["link.yaml", "'tail'", "valid: stand, head"]),
        ("run --profile cenus", ["'cenus'", "valid: census"]),
        ("run --out good.xml", ["good.xml", "must be a folder"]),
        ("graph --timeout 0", ["timeout_s", "positive"]),
        ("check --map cut.bt --joints 0 --robot rig.yaml", ["cut.bt", "truncated"]),
        ("check --map good.xml --joints 0 --robot rig.yaml", ["good.xml", "valid: .bt and .ot"]),
        ("check --map good.bt --joints 0,0,0,nan,0,0,0", ["panda_joint4 is nan"]),
        ("check --map good.bt --joints 0,0", ["2 values for 7", "panda_joint7"]),
        ("check --map good.bt --joints 0;0", ["--joints '0;0'"]),
        ("check --map good.bt --joints 0 --robot rig.yaml --base 1,2", ["X,Y,Z,YAW"]),
        ("check good.xml --map good.bt", ["give a SCENE, or else --map"]),
        ("check good.xml --robot rig.yaml --joints swivl=0", ["did you mean 'swivel'"]),
        ("check good.xml --robot rig.yaml --joints swivel=0,swivel=1", ["each name once"]),
        (
            "check good.xml --robot rig.yaml --camera eye",
            ["--camera is for a manifest with no depth"],
        ),
        ("report .", ["not a run folder"]),
    ],
)
def test_one_line_names_the_file_and_the_cause(folder, command, expected):
    done = census(*command.split(), cwd=folder)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert [text for text in expected if text not in line] == []
    assert not (folder / "MUJOCO_LOG.TXT").exists()
