import pytest

from openral_census import InputError
from openral_census.scenes.sources.catalogue import Selection
from support.august import load_setup

INDEX = "scene,task,layout,style,seed,file\nsink,Pick,3,29,1,states/a.xml\nsink,Pick,12,,1,states/b.xml\n"


def keys(*arguments):
    return [(s.scene, s.layout, s.style, s.seed) for s in Selection(*arguments).states]


@pytest.mark.parametrize(
    "saved",
    [
        INDEX.encode(),
        INDEX.replace("\n", "\r\n").encode("utf-8-sig"),
        INDEX.replace(",", "\t").encode("utf-16"),
        INDEX.replace(",", ";").replace(";3;", ";3,0;").encode(),
        ("Küchen, December\n\n" + INDEX.replace("\nsink", "\n,,,\nsink")).encode(),
        INDEX.replace("layout", " Layout ")
        .replace(",12,", ',"1.2E1",')
        .replace("/", "\\")
        .encode(),
    ],
)
def test_an_index_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "index.csv").write_bytes(saved)
    assert keys([tmp_path]) == [("sink", 3, 29, 1), ("sink", 12, None, 1)]
    assert Selection([tmp_path]).states[1].file == tmp_path / "states" / "b.xml"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("layout", "lay", "no header with the columns scene, layout, file"),
        ("task", "seed", "line 1: column 'seed' appears twice"),
        (",12,", ",twelve,", "line 3: layout 'twelve' is not a whole number"),
        (",12,", ",1_0,", "line 3: layout '1_0' is not a whole number"),
        (",12,", ",nan,", "line 3: layout 'nan' is not a whole number"),
        (",12,", ",1.000,", "line 3: layout '1.000' is ambiguous"),
        ("states/a.xml", "", "line 2: file is empty"),
        ("states/a.xml", "a,b.xml", "line 2: 7 values for 6 columns"),
        ("12,,", "3,29,", "both sink layout 3"),
    ],
)
def test_a_bad_index_is_refused_by_line(tmp_path, old, new, message):
    (tmp_path / "index.csv").write_text(INDEX.replace(old, new))
    with pytest.raises(InputError, match=message):
        _ = Selection([tmp_path / "index.csv"]).states


def test_files_are_named_by_their_index_or_else_by_themselves(tmp_path):
    (tmp_path / "index.csv").write_text(INDEX)
    (tmp_path / "states").mkdir()
    for name in ("a.xml", "galley_L07.xml.gz", "plain.mjb", "notes.txt", "._a.xml"):
        (tmp_path / "states" / name).touch()
    (tmp_path / "states" / "part.xml").write_text("<mujocoinclude/>")
    expected = [("sink", 3, 29, 1), ("galley", 7, None, None), ("plain", 1, None, None)]
    assert keys([tmp_path / "states"]) == expected


def test_a_scene_is_one_however_its_accents_are_stored(tmp_path):
    index = INDEX.replace("sink", "caf\u00e9", 1).replace("sink", "cafe\u0301")
    (tmp_path / "index.csv").write_text(index, "utf-8")
    assert {key[0] for key in keys([tmp_path])} == {"caf\u00e9"}


def test_a_state_named_twice_is_measured_once():
    assert len(keys(["demo_sink", "demo_sink"])) == 15


@pytest.mark.filterwarnings("ignore:.*missing from the scenes")
def test_layouts_choose_among_states():
    assert [key[1] for key in keys(["demo_sink"], "14-900000000000, 2")] == [2, 14, 15]
    with pytest.raises(InputError, match="no layout matches '40'; valid: 1-15"):
        _ = Selection([], "40").states
    with pytest.raises(InputError, match="rising ranges"):
        _ = Selection([], "9-3").states
    with pytest.raises(InputError, match=r"15 states; pick one with --layouts \(1-15\)"):
        _ = Selection(["demo_sink"]).one


@pytest.mark.filterwarnings("ignore:.*missing from the scenes")
def test_seeds_and_populations_choose_among_states(tmp_path):
    index = "scene,layout,seed,file,population\nsink,3,1,a.xml,\nsink,3,2,b.xml,pinned\nfree,9,2,c.xml,Unpinned\n"
    (tmp_path / "index.csv").write_text(index)
    assert keys([tmp_path], None, "2-5") == [("sink", 3, None, 2), ("free", 9, None, 2)]
    assert keys([tmp_path], "unpinned") == [("free", 9, None, 2)]
    with pytest.raises(InputError, match="no seed matches '1'; valid: 2"):
        _ = Selection([tmp_path], "9", "1").states

    (tmp_path / "index.csv").write_text(index.replace("free", "sink"))
    with pytest.raises(InputError, match="scene sink has pinned and unpinned states"):
        _ = Selection([tmp_path]).states
    (tmp_path / "index.csv").write_text(index.replace("Unpinned", "loose"))
    with pytest.raises(InputError, match="line 4: unknown population 'loose'"):
        _ = Selection([tmp_path]).states


def test_a_code_page_is_not_guessed(tmp_path):
    (tmp_path / "index.csv").write_bytes(INDEX.replace("sink", "кухня").encode("cp1251"))
    with pytest.raises(InputError, match="line 2 is not UTF-8 text; save it as UTF-8"):
        keys([tmp_path])
    (tmp_path / "robot.yaml").write_bytes("name: кухня".encode("cp1251"))
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_setup(tmp_path / "robot.yaml")
