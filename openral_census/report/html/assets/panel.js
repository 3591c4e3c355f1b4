// The panel that explains one state or stop.
"use strict";

let chosen = null;

function extrasOf({ fix, audit }) {
  const section = (title, content) => make("details", [make("summary", title), ...content], { open: true });
  return [
    fix && section(fix.verdict, [
      ...fix.tables.map(makeTable),
      ...fix.remarks.map((text) => make("p", text, { className: "aside" })),
      ...(fix.snippet ? [make("pre", fix.snippet)] : []),
    ]),
    audit && section("Audit findings", [makeTable(audit)]),
  ].filter(Boolean);
}

async function showCourse(course) {
  const slider = byId("step");
  const namesAt = (spans, step) => spans.filter(([, first, last]) => first <= step && step <= last).map(([name]) => name);
  const moveTo = (step) => {
    const [gap, carried] = [course.clearance_mm[step], namesAt(course.carried, step)];
    slider.value = step;
    slider.ariaValueText = byId("at-step").value = [
      `Step ${step}, at ${course.times_s[step].toFixed(2)} s: ${namesAt(course.verdicts, step)}`,
      gap === null ? "no figure" : `${signed(gap)} mm`,
      ...carried.map((name) => `carrying ${name}`),
    ].join(", ");
    return drawCourse(byId("course"), course, step);
  };
  slider.max = course.times_s.length - 1;
  slider.oninput = () => moveTo(slider.valueAsNumber);
  byId("to-step").textContent = namesAt(course.verdicts, course.step)[0] === "stop" ? "first stop" : `step ${course.step}`;
  byId("to-step").onclick = () => moveTo(course.step);
  await moveTo(course.step);
}

// `whenLaidOut` is called once the panel has its text and its height, before the slow drawing.
async function showPanel(number, whenLaidOut = () => {}) {
  chosen = number;
  byId("state").ariaBusy = "true";
  const [panel, { view, problem, isInFolder }] = await Promise.all([panelOf(number), viewOf(number)]);
  if (number !== chosen) return;
  byId("state").hidden = false;
  byId("state-label").textContent = entries[number].label;
  byId("story").replaceChildren(
    ...panel.story.map((text) => make("p", text)),
    ...panel.notes.map((text) => make("p", text, { className: "aside" })));
  byId("state-tables").replaceChildren(...panel.tables.map(makeTable));
  byId("state-extras").replaceChildren(...extrasOf(panel));
  byId("no-view").hidden = !problem;
  byId("why-no-view").textContent = `No view: ${problem}.`;
  byId("folder-label").hidden = !isInFolder;
  byId("course-figure").hidden = !panel.course;
  byId("waterfall-figure").hidden = !panel.steps.length;
  byId("slice-figure").hidden = byId("space-figure").hidden = !view;
  whenLaidOut();

  const solids = view && solidsOf(view);
  const drawings = [
    panel.course && (() => showCourse(panel.course)),
    panel.steps.length && (() => drawWaterfall(byId("waterfall"), panel)),
    view && (() => drawSlice(byId("slice"), view, solids)),
    view && (() => drawSpace(byId("space"), view, solids, byId("whole-arm").checked)),
  ];
  for (const draw of drawings.filter(Boolean)) if (number === chosen) await draw();
  if (number === chosen) byId("state").ariaBusy = "false";
}

["whole-arm", "folder"].forEach((id) => byId(id).addEventListener("change", () => showPanel(chosen)));
NARROW.addEventListener("change", () => chosen !== null && showPanel(chosen));

// Plotly would take the wheel and the finger for itself, and the page could not be scrolled past it.
for (const chart of document.querySelectorAll(".chart")) {
  const leaveToThePage = (isForTheChart) => (event) => isForTheChart(event) || event.stopPropagation();
  const options = { capture: true, passive: true };
  chart.addEventListener("wheel", leaveToThePage((event) => event.ctrlKey), options);
  for (const kind of ["touchstart", "touchmove", "touchend"]) {
    chart.addEventListener(kind, leaveToThePage(() => chart.id === "space" && byId("by-touch").checked), options);
  }
}
