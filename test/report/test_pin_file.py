"""`pin --write` changes the draw in a scene YAML, and nothing else."""

import codecs
from dataclasses import replace

import pytest

from openral_census.base.errors import InputError
from openral_census.base.files.yaml_edit import edited_copy
from openral_census.census.trials import plan_trials
from openral_census.records.run_folder import load_lean_run
from openral_census.report.pin_file import write_pin
from openral_census.report.pins import LayoutPin, rank_layouts
from openral_census.runs.extras import Extras
from openral_census.runs.job import work_on
from openral_census.runs.plan import make_plan
from openral_census.runs.store import open_store
from openral_census.scenes.sources.catalogue import Selection
from support.august import load_setup
from support.commands import census
from support.rig import manifest, mjcf, wall, write_yaml

INDEX = """scene,task,layout,style,seed,file
drawer,OpenDrawer,1,29,7,1.xml
drawer,OpenDrawer,2,32,7,2.xml
drawer,OpenDrawer,3,29,7,3.xml
"""
SCENE = """# Kept.
scene:
  id: "robocasa/OpenDrawer"
  backend_options:
    layout_ids: [8, 9]   # Why these.
    # About the horizon.
    horizon:   500

seed: 7
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Layout 1 stops, and 3 is the best."""
    folder = tmp_path_factory.mktemp("pins")
    (folder / "index.csv").write_text(INDEX)
    for layout, gap_m in enumerate((0.01, 0.1, 0.2), 1):
        (folder / f"{layout}.xml").write_text(mjcf(wall(gap_m)))
    setup = load_setup(write_yaml(folder / "rig.yaml", manifest()))
    plan = make_plan(Selection([folder]), setup, Extras(plan_trials(1, "lattice", None)))
    with open_store(folder / "out", plan) as store:
        for state in store.pending:
            store.add(state, work_on(state, setup, plan.extras))
        store.finish()
    return folder / "out"


@pytest.fixture
def write(folder, tmp_path):
    def written(text, layout=None):
        run, source, copy = load_lean_run(folder), tmp_path / "a.yaml", tmp_path / "b.yaml"
        source.write_text(text)
        said = write_pin(run, "drawer", rank_layouts(run, 0.01)["drawer"], layout, source, copy)
        return copy.read_text(), "\n".join(said)

    return written


def test_the_command_keeps_every_other_byte_and_replaces_no_file(folder, tmp_path):
    saved = codecs.BOM_UTF8 + SCENE.replace("\n", "\r\n").encode()
    (tmp_path / "drawer.yaml").write_bytes(saved)
    command = ("pin", folder, "--scene-yaml", "drawer.yaml", "--write")
    done = census(*command, "copy.yaml", cwd=tmp_path)
    assert done.returncode == 0
    assert "layout 2 at seed 7 draws style 32" in done.stdout
    assert (tmp_path / "copy.yaml").read_bytes() == saved.replace(b"[8, 9]", b"[3]")
    again = census(*command, "drawer.yaml", cwd=tmp_path)
    assert again.returncode == 2
    assert "--overwrite" in again.stderr
    assert (tmp_path / "drawer.yaml").read_bytes() == saved


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("seed: 7", "seed: 1", "the seed was 1"),
        ("    # About", "    style_ids: [29]\n    # About", "style_ids is removed"),
    ],
)
def test_what_else_would_change_the_draw_goes(write, old, new, words):
    text, said = write(SCENE.replace(old, new), layout=2)
    assert text == SCENE.replace("[8, 9]", "[2]")
    assert words in said


@pytest.mark.parametrize(
    ("old", "new", "layout", "words"),
    [
        ("layout_ids", "layout_ids", 1, "cannot be pinned: stops"),
        ("layout_ids", "layout_ids", 4, "not in the run"),
        ("OpenDrawer", "CloseDoor", None, "is for CloseDoor, but drawer is OpenDrawer"),
        ("horizon:   500", "style_ids: [29, 32]", None, "style_ids changes the draw"),
    ],
)
def test_a_copy_that_might_draw_another_state_is_refused(write, tmp_path, old, new, layout, words):
    with pytest.raises(InputError, match=words):
        write(SCENE.replace(old, new), layout)
    assert not (tmp_path / "b.yaml").exists()


def test_a_place_declaration_is_looked_for_in_the_new_layout(write):
    placed = SCENE + "place_declaration: {target_id: 'sim:walls'}\n"
    assert "names no body of layout 3; the nearest names: wall" in write(placed)[1]
    assert "is in layout 3 too" in write(placed.replace("walls", "wall"))[1]
    assert "warning" not in write(placed.replace("[8, 9]", "[3]"))[1]


def test_a_layout_that_robocasa_chose_is_no_pin(folder):
    run = load_lean_run(folder)
    pins = rank_layouts(run, 0.01)["drawer"].pins
    assert [replace(pin, worst_m=None) for pin in pins] == [
        LayoutPin(3, 7, 29, None),
        LayoutPin(2, 7, 32, None),
    ]
    drawn = replace(run, records=[replace(each, population="unpinned") for each in run.records])
    assert rank_layouts(drawn, 0.01)["drawer"].pins == []


@pytest.mark.parametrize(
    ("text", "value", "wanted"),
    [
        (
            "a:\n  b:\n  - 1 # one\n  - 2\n  # c\n  c: 1\n",
            [5],
            "a:\n  # one\n  b: [5]\n  # c\n  c: 1\n",
        ),
        ("a:\n  c:\n    - é  # é\n# end", [5], "a:\n  c:\n    - é  # é\n  b: [5]\n# end"),
        ("a:\n  c: |\n    text\nd: 1", 5, "a:\n  c: |\n    text\n  b: 5\nd: 1"),
        ("a: {c: 1}", [1e-9], "a: {b: [1.0e-09], c: 1}"),
        ("a: {}", 5, "a: {b: 5}"),
        ("a: {b: 1, c: 1}", None, "a: {c: 1}"),
        ("a:\n  b: 1  # why\n  c: 1", None, "a:\n  # why\n  c: 1"),
        ("x: &x [1]\na:\n  b: *x # y\n", [5], "x: &x [1]\na:\n  b: [5] # y\n"),
        ("x: &x {b: 1}\na:\n  <<: *x\n", 5, "x: &x {b: 1}\na:\n  <<: *x\n  b: 5\n"),
        ("a:\n  b: &x [1]\nx: *x", [5], None),
        ("x: &x {b: 1}\na: *x", 5, None),
        ("x: &x {b: 1}\na:\n  <<: *x\n", None, None),
    ],
)
def test_an_edit_of_any_style_is_exact_or_refused(tmp_path, text, value, wanted):
    (file := tmp_path / "a.yaml").write_bytes(text.encode())
    if wanted is None:
        with pytest.raises(InputError, match="an anchor or a merge key"):
            edited_copy(file, {"a.b": value})
    else:
        assert edited_copy(file, {"a.b": value}).decode() == wanted
