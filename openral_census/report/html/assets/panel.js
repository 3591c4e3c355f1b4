// The panel that explains one state or stop.
"use strict";

let chosen = null;
let isLoading = false;

function extrasOf({ fix, audit, commands = [] }) {
  const section = (title, content) => make("details", [make("summary", title), ...content], { open: true });
  const caption = "Apply the fix in Python, after a reset, to MuJoCo's model and data";
  return [
    fix && section(fix.verdict, [
      ...fix.tables.map(makeTable),
      ...fix.remarks.map((text) => make("p", text, { className: "aside" })),
      ...(fix.snippet ? [makeSnippet({ caption, pieces: [fix.snippet] })] : []),
    ]),
    commands.length && section("Commands", commands.map(makeSnippet)),
    audit && section("Audit findings", [makeTable(audit)]),
  ].filter(Boolean);
}

function whatIsLacking({ course }, { view, problem }) {
  if (problem) return `No ${view ? "motion" : "view"}: ${problem}.`;
  if (!course || !view || view.animation) return "";
  return `This folder was stored without the episode's poses, so the view stays at step ${course.step}. Run the episode again to get them.`;
}

// `whenLaidOut` is called once the panel has its text and its height, before the slow drawing.
async function showPanel(number, { event, whenLaidOut } = {}) {
  chosen = number;
  isLoading = true;
  byId("state").ariaBusy = "true";
  const [panel, found] = await Promise.all([panelOf(number), viewOf(number)]);
  if (number !== chosen) return;
  isLoading = false;
  const isAlarming = (text) => /^(UNEXPLAINED|DISAGREE)/.test(text);
  byId("state").hidden = false;
  byId("state").classList.toggle("episode", Boolean(panel.course));
  byId("state-label").textContent = entries[number].label;
  byId("facts").replaceChildren(...Object.entries(panel.facts).map(([name, value]) =>
    make("span", [`${name} `, make("b", value)], { className: isAlarming(value) ? "alarm" : "" })));
  byId("story").replaceChildren(
    ...panel.story.map((text) => make("p", text, { className: isAlarming(text) ? "note" : "" })),
    ...panel.notes.map((text) => make("p", text, { className: "aside" })));
  byId("state-tables").replaceChildren(...panel.tables.map(makeTable));
  byId("state-extras").replaceChildren(...extrasOf(panel));
  byId("why-no-view").textContent = whatIsLacking(panel, found);
  byId("no-view").hidden = !byId("why-no-view").textContent;
  byId("folder-label").hidden = !found.isInFolder;
  byId("course-figure").hidden = !panel.course;
  byId("waterfall-figure").hidden = !panel.steps.length;
  byId("waterfall-step").textContent = panel.course ? `, at step ${panel.course.step}` : "";
  byId("space-figure").hidden = !found.view;
  setStage(panel, found.view, event);
  whenLaidOut?.();
  await drawStage();
}

byId("folder").addEventListener("change", () => showPanel(chosen));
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
