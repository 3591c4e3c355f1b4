"""A run replaces only what a run wrote, and only once the new one is whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from openral_census import InputError, read_run
from openral_census.base.errors import CensusWarning
from openral_census.base.files.writing import REPLACEMENT, sole_writer, write_atomically
from openral_census.records.run_folder import load_run
from openral_census.report.document import write_report
from openral_census.runs.extras import plan_extras
from openral_census.runs.job import work_on_planned
from openral_census.runs.plan import make_plan
from openral_census.runs.store import open_store
from openral_census.scenes.sources.catalogue import Selection
from support import derived
from support.august import load_setup
from support.commands import contents
from support.rig import manifest, mjcf, wall, write_yaml


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "scenes").mkdir()
    for layout in (1, 2):
        (tmp_path / f"scenes/rig_L{layout}.xml").write_text(mjcf(wall(0.01 * layout)))
    setup = load_setup(write_yaml(tmp_path / "rig.yaml", manifest()))
    return make_plan(Selection([str(tmp_path / "scenes")]), setup)


def measure(store, states):
    hashes = {state.key: state.sha256 for state in store.plan.inputs.states}
    for state in states:
        task = state, hashes[state.key]
        store.add(state, work_on_planned(store.plan.setup, store.plan.extras, task))


def run(folder, plan, *, overwrite=False):
    with open_store(folder, plan, overwrite=overwrite) as store:
        measure(store, store.pending)
        return store.finish()


def test_an_interrupted_overwrite_keeps_the_earlier_run_and_resumes(out, plan):
    write_report(run(out, plan))
    before = contents(out)
    with open_store(out, plan, overwrite=True) as store:
        measure(store, store.pending[:1])
    assert before.items() <= contents(out).items()
    assert "overwrite of it has not ended" in load_run(out).why_unfinished
    with open_store(out, plan, overwrite=True) as store:
        assert [state.layout for state in store.pending] == [2]
        measure(store, store.pending)
        write_report(store.finish())
    assert contents(out) == before
    assert not (out / REPLACEMENT).exists()


def test_a_users_files_with_our_names_stay(out, plan):
    mine = {"report.md": b"# My notes", "monitor.json": b'{"width": 1920}'}
    for name, content in mine.items():
        (out / name).write_bytes(content)
    for _ in range(2):
        with pytest.warns(CensusWarning, match="see report-2.md"):
            write_report(run(out, plan, overwrite=True))
        assert mine.items() <= contents(out).items()
    assert sorted(file.name for file in out.glob("*.md")) == ["report-2.md", "report.md"]
    assert len(read_run(out)) == 2


@pytest.mark.parametrize("name", ["run.json", "census.jsonl", "captures/rig/2.bt"])
def test_a_users_file_that_a_run_needs_the_name_of_is_refused(out, plan, name):
    write_atomically(out / name, b"{}")
    with pytest.raises(InputError, match=f"{name}: is not a run's"):
        run(out, plan, overwrite=True)
    assert contents(out) == {name: b"{}"}


def test_an_edited_report_stays_and_an_earlier_releases_is_replaced(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old")
    page = write_report(load_run(folder))
    whole = page.read_bytes()
    page.write_bytes(whole.rpartition(b"<!-- openral-census")[0])
    notes = (folder / "report.md").read_text().replace("\n\n", "\n\nAsk Kim.\n\n", 1)
    (folder / "report.md").write_text(notes)
    with pytest.warns(CensusWarning, match="report.md: is not as we wrote it"):
        assert write_report(load_run(folder)).read_bytes() == whole
    assert (folder / "report.md").read_text() == notes
    assert not (folder / "report-2.html").exists()


def test_links_and_modes_survive_an_overwrite(tmp_path, out, plan):
    write_report(run(out, plan))
    (out / "report.html").rename(published := tmp_path / "published.html")
    (out / "report.html").symlink_to(published)
    private = [out / name for name in ("census.jsonl", "report.md", "captures/rig/1.bt")]
    for file in private:
        file.chmod(0o640)
    before = contents(out)
    write_report(run(out, plan, overwrite=True))
    assert (out / "report.html").readlink() == published
    assert [file.stat().st_mode & 0o777 for file in private] == [0o640] * 3
    assert contents(out) == before


def test_an_edited_derived_robot_is_never_wiped(tmp_path, out):
    (tmp_path / "scene.xml").write_text(derived.mjcf(derived.arm()))
    selection = Selection([str(tmp_path / "scene.xml")])
    plan = make_plan(selection, load_setup("auto", selection=selection))
    for overwrite in (False, False, True):
        run(out, plan, overwrite=overwrite)
    copy = out / "derived_robot.yaml"
    copy.write_text(edited := copy.read_text() + "# Checked against the drawing.\n")
    for overwrite in (False, True):
        with pytest.raises(InputError, match=r"derived_robot\.yaml: is edited"):
            run(out, plan, overwrite=overwrite)
    run(out, make_plan(selection, load_setup(copy)), overwrite=True)
    with pytest.raises(InputError, match="is edited"):
        run(out, plan, overwrite=True)
    assert copy.read_text() == edited


def test_edited_corrected_states_are_never_wiped(tmp_path, out, plan):
    np.save(rows := tmp_path / "rows.npy", [[1.5]])
    selection = Selection([str(tmp_path / "scenes/rig_L2.xml")], states_file=rows)
    plan = make_plan(selection, plan.setup, plan_extras(None, fix=True, audit=False))
    for overwrite in (False, False, True):
        run(out, plan, overwrite=overwrite)
    (fixed,) = out.glob("fixed/*")
    np.save(fixed, [[1.25]])
    with pytest.raises(InputError, match="--fix would replace it"):
        run(out, plan, overwrite=True)
    assert np.load(fixed).tolist() == [[1.25]]


def test_a_writer_that_fails_leaves_nothing(out):
    with pytest.raises(ZeroDivisionError), sole_writer(out / "new.xml", overwrite=False):
        raise ZeroDivisionError
    assert contents(out) == {}


def test_a_report_whose_hash_was_cut_off_is_the_users(out, plan):
    write_report(finished := run(out, plan))
    edited = (out / "report.md").read_text().rpartition("<!--")[0] + "My notes."
    (out / "report.md").write_text(edited)
    with pytest.warns(CensusWarning):
        write_report(finished)
    assert (out / "report.md").read_text() == edited
