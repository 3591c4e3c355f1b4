from xml.etree import ElementTree

from markdown_it import MarkdownIt

from support.commands import census, read_records
from support.rig import BACKDROP, wall
from support.rig_runs import run_rigs


def rendered(folder):
    html = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .render((folder / "report.md").read_text())
    )
    return ElementTree.fromstring(f"<body>{html}</body>")


def table_under(page, heading):
    elements = list(page)
    start = next(i for i, element in enumerate(elements) if element.text == heading)
    table = next(element for element in elements[start:] if element.tag == "table")
    header, *rows = ([cell.text for cell in row] for row in table.iter("tr"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_tables_agree_with_the_records(demo_run):
    page, records = rendered(demo_run), read_records(demo_run)
    live = [record for record in records if record["live"]["stops"]]
    assert table_under(page, "Outcome per scene")[-1]["live stops"] == str(len(live))

    ranked = table_under(page, "On the live map")
    counts = [int(row["stops"]) for row in ranked]
    assert (sum(counts), counts) == (len(live), sorted(counts, reverse=True))
    link2 = next(row for row in ranked if row["link"] == "panda_link2")
    assert link2["nearest body"].startswith("fridge_drawer")
    assert 0.93 <= float(link2["at height (m)"].split()[0]) <= 1.1

    stopping = [r["layout"] for r in records[:15] if r["live"]["stops"] or r["ideal"]["stops"]]
    assert [int(row["layout"]) for row in table_under(page, "demo_fridge")] == stopping
    differing = [r for r in records if r["live"]["stops"] != r["ideal"]["stops"]]
    assert len(table_under(page, "Ideal against live")) == len(differing)
    parts = {row["part"] for row in table_under(page, "Parts that the kernel does not check")}
    assert parts >= {"column", "chassis", "hand", "fingers"}


def test_the_certified_gap_settles_what_samples_cannot(tmp_path):
    no_contacts = '<option><flag contact="disable"/></option>'
    page = rendered(run_rigs(tmp_path, wall(0.0004), wall(-0.002), extra=no_contacts))
    apart, overlapping = table_under(page, "Contacts")
    assert (apart["class"], overlapping["class"]) == ("contact_unresolved", "real_contact")
    assert apart["finding"] == "no contact: certified 0.400 mm from wall"
    assert "2.000 mm" in overlapping["finding"]


def test_states_without_a_verdict_are_never_counted_as_clear(tmp_path):
    page = rendered(run_rigs(tmp_path, BACKDROP, wall(0.01, 'rgba="0 0 0 0"'), "<broken"))
    assert "stops 0 of 1 start state at reset; on the ideal grid, 1 of 2" in page.find("p").text
    (row,) = table_under(page, "Outcome per scene")
    assert (row["no verdict"], row["ideal only"]) == ("2", "0")
    assert [r["status"] for r in table_under(page, "States without a verdict")] == [
        "unknown",
        "error",
    ]


def test_names_stay_text_in_markdown_and_in_the_terminal(tmp_path):
    name = "<img src=x> a|b *c* _d_ `e` [f](g) ~~h~~ &amp; [/bold] \\ #"
    world = wall(0.01).replace('name="wall"', 'name="x&#10;# y"')
    page = rendered(run_rigs(tmp_path, world, BACKDROP, name=name))
    assert table_under(page, "Outcome per scene")[0]["scene"] == name
    assert table_under(page, name)[0]["nearest body"] == "x\\n# y"
    assert name in census("report", tmp_path / "out").stdout


def test_an_unfinished_run_says_so(tmp_path):
    run_rigs(tmp_path, BACKDROP, BACKDROP)
    records = tmp_path / "out" / "census.jsonl"
    records.write_text(records.read_text().splitlines(keepends=True)[0])
    assert "unfinished: 1 state not yet measured" in census("report", tmp_path / "out").stdout
