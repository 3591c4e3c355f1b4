"""Writes a run as JUnit XML, with a suite for each scene and a test for each state."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from openral_census.base.errors import printable
from openral_census.base.state_id import layout_names, titled
from openral_census.records.record import Record
from openral_census.records.run_folder import Run
from openral_census.report.causes import story
from openral_census.report.gate import conditions_met
from openral_census.report.wording import ideal_text, live_text


def junit_xml(run: Run, conditions: Sequence[str]) -> bytes:
    """Return the run as JUnit XML.

    A state with no verdict is an error. With no conditions, only `clear` passes.
    """
    root = Element("testsuites", name="openral-census")
    suites: dict[str, Element] = {}
    records = {r.key: r for r in run.records}
    names = layout_names(run.inputs.states)
    for state in run.inputs.states:
        scene = printable(state.scene)
        if state.scene not in suites:
            suites[state.scene] = SubElement(root, "testsuite", name=scene)
        name = titled(names[state.key])
        case = SubElement(suites[state.scene], "testcase", classname=scene, name=name)
        _add_outcome(case, records.get(state.key), conditions)
    if run.watch and run.why_unfinished:
        suites[""] = SubElement(root, "testsuite", name="folder")
        case = SubElement(suites[""], "testcase", classname="folder", name="finished")
        SubElement(case, "error", type="unfinished", message=run.why_unfinished)
    for group in (root, *suites.values()):
        for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            group.set(count, str(sum(1 for _ in group.iter(tag))))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _unless_clear(record: Record) -> list[str]:
    return [] if record.outcome == "clear" else [record.outcome]


def _add_outcome(case: Element, record: Record | None, conditions: Sequence[str]) -> None:
    if record is None:
        SubElement(case, "error", type="unfinished", message="not measured")
    elif record.outcome == "unknown":
        why = printable(record.why_no_answer)
        SubElement(case, "error", type=record.status, message=why)
    elif met := conditions_met(record, conditions) if conditions else _unless_clear(record):
        itself = "against itself; " if record.self_stop else ""
        summary = printable(f"{itself}live: {live_text(record)}; ideal: {ideal_text(record)}")
        failure = SubElement(case, "failure", type=",".join(met), message=summary)
        failure.text = "\n".join(map(printable, story(record)))
