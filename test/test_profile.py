import pytest

from openral_census import InputError
from support.august import load_setup
from support.rig import write_profile


def load_profile(name=None):
    return load_setup(profile=name).profile


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": {"margin": 0.1}}, r"kernel: unknown key 'margin' \(did you mean 'margin_m'"),
        ({"kernel": {"margin_m": -1}}, "kernel.margin_m: should be greater than or equal to 0"),
        ({"kernel": {"margin_m": True}}, "kernel.margin_m: should be a number"),
        ({"map": {"resolution_m": 25}}, "map.resolution_m"),
        ({"map": {"occupied_above": 0.9}}, "between clamp_min and clamp_max"),
        ({"bridge": {"size": [9000] * 3}}, "more than"),
        ({"sensor": {"width": 10**9}}, "more than"),
        ({"sensor": {"width": 500_000_000, "height": 1}}, "more than"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=f"custom.yaml: .*{message}"):
        load_profile(write_profile(tmp_path, **changes))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_saved_on_windows_reads_the_same(tmp_path, encoding):
    packaged = load_profile("census")
    text = packaged.source.read_text().replace("0.025", "25e-3").replace("\n", "\r\n")
    (tmp_path / "p.yaml").write_bytes(text.encode(encoding))
    assert load_profile(tmp_path / "p.yaml").as_dict() == packaged.as_dict()


def test_a_misspelt_rule_is_named_and_not_what_it_would_have_filled_in(tmp_path):
    text = load_profile("hardware").source.read_text().replace("rule: lattice", "rule: Lattice")
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match="bridge: tag 'Lattice'"):
        load_profile(tmp_path / "p.yaml")


def test_a_key_given_twice_is_refused(tmp_path):
    (tmp_path / "p.yaml").write_text(load_profile().source.read_text() + "kernel: {margin_m: 1}\n")
    with pytest.raises(InputError, match="'kernel' appears twice"):
        load_profile(tmp_path / "p.yaml")


def test_other_packaged_files_are_not_profiles():
    with pytest.raises(
        InputError, match=r"unknown profile 'nodes'.*valid: census, current, hardware"
    ):
        load_profile("nodes")
