import pytest

from openral_census import InputError
from openral_census.base.errors import CensusWarning
from openral_census.scenes.sources.robocasa import build
from openral_census.scenes.sources.robocasa.draws import Pin, list_draws
from openral_census.scenes.sources.robocasa.recipe import draw_recipe
from openral_census.scenes.sources.robocasa.simulator import make_arguments

SCENE = """scene:
  id: robocasa/OpenDrawer
  backend_options:
    prebuilt_task: OpenDrawer
    layout_ids: [8]
seed: 5
"""
PAIRS = "layout_and_style_ids: [[1, 2], [3, 4]]"


@pytest.fixture
def draws(tmp_path):
    def of(old="", new="", layouts=None, seeds=None):
        (tmp_path / "drawer.yaml").write_text(SCENE.replace(old, new))
        return list_draws(tmp_path / "drawer.yaml", layouts, seeds)

    return of


def test_a_pose_that_robocasa_ignores_is_said_to_be(draws, tmp_path):
    posed = draws("seed: 5", "seed: 5\nbase_pose: {xyz: [1, 0, 0]}")
    (tmp_path / "taken").write_text("")
    with pytest.warns(CensusWarning, match="base_pose is not applied"), pytest.raises(InputError):
        build.build_states(posed, tmp_path / "taken")


def test_openrals_scene_gives_openrals_arguments_without_rendering(shared):
    (draw,) = list_draws(shared / "openral/scenes/robocasa_fridge_drawer.yaml", None, None)
    assert (draw.scene, draw.seed) == ("robocasa_fridge_drawer", 1)
    assert make_arguments(draw) == {
        "env_name": "PickPlaceFridgeShelfToDrawer",
        "robots": ["PandaMobile"],
        "has_renderer": False,
        "has_offscreen_renderer": False,
        "use_camera_obs": False,
        "camera_names": ["robot0_agentview_left", "robot0_agentview_right", "robot0_eye_in_hand"],
        "camera_widths": 512,
        "camera_heights": 512,
        "control_freq": 20,
        "horizon": 500,
        "ignore_done": True,
        "obj_groups": "vegetable",
        "layout_ids": [47],
    }


@pytest.mark.parametrize(
    ("pin", "layouts", "scene", "arguments"),
    [
        ("layout_ids: 8", None, "drawer", {"layout_ids": [8]}),
        ("layout_ids: [8]", "30", "drawer", {"layout_ids": [30]}),
        ("layout_ids: [8]", "unpinned", "drawer_unpinned", {}),
        ("layout_ids: [8, 9]", None, "drawer_drawn", {"layout_ids": [8, 9]}),
        ("layout_ids: [-2]", None, "drawer_drawn", {"layout_ids": [-2]}),
        ("style_ids: [2]", None, "drawer_unpinned", {"style_ids": [2]}),
        ("style_ids: [2]", "30", "drawer", {"layout_ids": [30], "style_ids": [2]}),
        (PAIRS, "3", "drawer", {"layout_and_style_ids": [(3, 4)]}),
    ],
)
def test_only_a_single_layout_is_a_pin(draws, pin, layouts, scene, arguments):
    (draw,) = draws("layout_ids: [8]", pin, layouts)
    assert (draw.scene, draw.pin.arguments) == (scene, arguments)
    assert draw.state(1, 1).population == ("pinned" if scene == "drawer" else "unpinned")


def test_each_layout_is_built_with_each_seed_under_its_own_name(draws):
    listed = draws(layouts="2-3,2", seeds="5,6")
    stems = [draw.file_stem(draw.pin.layout) for draw in listed]
    assert stems == ["drawer_L02", "drawer_S6_L02", "drawer_L03", "drawer_S6_L03"]
    assert len(set(map(draw_recipe, listed))) == 4


def test_a_recipe_follows_the_options_and_not_the_text(draws):
    (plain,), (commented,) = draws(), draws("seed: 5", "seed: 5  # ours")
    (other,) = draws("layout_ids", "controller: JOINT_POSITION\n    layout_ids")
    assert draw_recipe(plain) == draw_recipe(commented) != draw_recipe(other)


def test_a_pin_allows_only_its_own_layouts_and_styles():
    built = [(1, 2), (1, 4), (3, 2)]
    assert [Pin([1], [2]).allows(*pair) for pair in built] == [True, False, False]
    assert [Pin([-2], [2]).allows(*pair) for pair in built] == [True, False, True]
    assert [Pin(None, None, [(1, 2), (3, 4)]).allows(*p) for p in built] == [True, False, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("layout_ids", "layout_id", "backend_options: unknown key 'layout_id' .*'layout_ids'"),
        ("    layout_ids", "  layout_ids", "'layout_ids' belongs under scene.backend_options"),
        ("    layout_ids", "layout_ids", "'layout_ids' belongs under scene.backend_options"),
        ("seed", "  seed", "'seed' belongs at the top level"),
        ("layout_ids", "initial_joint_positions", "cannot be applied: RoboCasa places the robot"),
        ("[8]", "[]", "scene.backend_options.layout_ids: "),
        ("[8]", "[yes]", r"layout_ids\[0\]: should be a whole number"),
        ("[8]", f"[8]\n    {PAIRS}", "cannot go with layout_ids"),
        ("layout_ids: [8]", "layout_and_style_ids: 5x5", r"list its \[layout, style\] pairs"),
        ("layout_ids: [8]", "mode: procedural", "mode: should be 'prebuilt'"),
        ("seed: 5", "seed: -1", "seed: should be greater"),
        ("robocasa/", "libero/", "scene.id: should be robocasa/<task>"),
        ("task: OpenDrawer", "task: CloseDrawer", "disagree"),
    ],
)
def test_a_bad_scene_is_refused_by_file_and_field(draws, old, new, message):
    with pytest.raises(InputError, match=f"drawer.yaml: .*{message}"):
        draws(old, new)


def test_layouts_that_cannot_be_built_are_refused(draws):
    with pytest.raises(InputError, match="no style for layout 2; valid: 1,3"):
        draws("layout_ids: [8]", PAIRS, "1-3")
    with pytest.raises(InputError, match="more than 1000 to build"):
        draws(layouts="1-99999999999999999999")
