from importlib.util import find_spec

import pytest

from support.commands import census

SCENE = "scene: {id: robocasa/OpenDrawer, backend_options: {layout_ids: [8]}}\n"
without_robocasa = pytest.mark.skipif(bool(find_spec("robocasa")), reason="RoboCasa is installed")
HOW_TO_GET_IT = ["drawer.yaml", "github.com/robocasa/robocasa", "snapshots"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        pytest.param(
            "snapshot drawer.yaml --out new --json", HOW_TO_GET_IT, marks=without_robocasa
        ),
        pytest.param("run drawer.yaml --layouts 1-60", HOW_TO_GET_IT, marks=without_robocasa),
        pytest.param("check drawer.yaml", HOW_TO_GET_IT, marks=without_robocasa),
        ("check drawer.yaml --layouts 1-60", ["60 states", "pick one"]),
        ("run drawer.yaml gone.xml", ["gone.xml", "no such file"]),
        ("snapshot gone.yaml --out new", ["gone.yaml", "No such file"]),
        ("snapshot bad.yaml --out new", ["bad.yaml", "layout_ids[0]", "'eight'"]),
        ("snapshot drawer.yaml --out new --seeds x", ["seeds 'x'"]),
        ("snapshot drawer.yaml --out bad.yaml", ["bad.yaml", "must be a folder"]),
    ],
)
def test_a_scene_that_cannot_be_built_gives_one_line_and_writes_nothing(tmp_path, command, words):
    (tmp_path / "drawer.yaml").write_text(SCENE)
    (tmp_path / "bad.yaml").write_text(SCENE.replace("8", "eight"))
    done = census(*command.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert [word for word in words if word not in line] == []
    assert sorted(file.name for file in tmp_path.iterdir()) == ["bad.yaml", "drawer.yaml"]
