// The part of the panel that moves: the slider, the events, the slice and the 3-D view.
"use strict";

// `stage` holds the panel and the view on show, and the `step` and the `spot` that are chosen.
let stage = null;
let drawing = null;

// The view's own encounter, in the form of its other spots.
function ownSpot(view) {
  const having = (...roles) => view.parts.flatMap(({ role }, n) => (roles.includes(role) ? [n] : []));
  return {
    ...view, meets: view.meets ?? true, frame: view.animation?.steps.length,
    parts: having("stopping_link"), other_parts: having("other_party", "touched"),
  };
}

function setStage(panel, view, event) {
  const own = view && ownSpot(view);
  const others = (view?.spots ?? []).map((spot, n) => ({ ...spot, frame: own.frame + 1 + n }));
  const { course } = panel;
  const spotOf = (number) => others.find((spot) => spot.event === number);
  const contactOf = (spot) => ({ spot, text: spot.other ? `${spot.link} meets ${spot.other}` : `${spot.link} stops on a cell` });
  const choices = course
    ? course.events.map((each, n) => ({ ...each, step: each.first, spot: spotOf(n) }))
    : others.length ? [own, ...others].map(contactOf) : [];
  stage = { panel, view, own, choices };
  byId("choices").replaceChildren(...choices.map((choice) => make("button", choice.text, {
    className: choice.verdict ?? "", onclick: () => { choose(choice); drawStage(); },
  })));
  byId("choices-figure").hidden = !choices.length;
  byId("choices-caption").textContent = course ? `Events (${choices.length}). Choose one to see its first step.` : "Choose what to look at.";
  byId("whole-arm").checked = Boolean(own && !own.meets);
  if (course) {
    byId("step").max = course.times_s.length - 1;
    byId("to-step").textContent = namesAt(course.verdicts, course.step)[0] === "stop" ? "first stop" : `step ${course.step}`;
  }
  const first = choices[event - 1] ?? (course ? choices.find(({ step }) => step === course.step) : choices[0]);
  // The view's own spot has more layers, so it stands in for the event that it shows.
  if (first && (choices[event - 1] || !own?.meets)) choose(first);
  else moveTo(course?.step);
}

function namesAt(spans, step) {
  return spans.filter(([, first, last]) => first <= step && step <= last).map(([name]) => name);
}

function choose(choice) {
  if (!choice.spot) return moveTo(choice.step, choice);
  byId("whole-arm").checked = !choice.spot.meets;
  show({ step: choice.step, spot: choice.spot, frame: choice.spot.frame, choice });
}

// Between events there is only a pose. The parts of an event that goes on stay marked, or else the
// view's own link does.
function moveTo(step, wanted) {
  const { panel: { course }, view, own, choices } = stage;
  if (!course) return show({ spot: own, choice: choices[0] });
  const isOwn = ({ spot }) => spot?.link === own?.link;
  const during = choices.filter(({ first, last, onTheWay }) => first <= step && step <= last && !onTheWay);
  const steps = view?.animation?.steps ?? [];
  if (step === course.step || !steps.length) {
    const choice = wanted ?? (step === course.step ? during.find(isOwn) : undefined);
    return show({ step, spot: own, frame: own?.frame, drawnStep: course.step, choice });
  }
  const choice = wanted ?? during.at(-1);
  if (choice?.spot && choice.step === step) return show({ step, spot: choice.spot, frame: choice.spot.frame, choice });
  const frame = steps.reduce((best, each, n) => (Math.abs(each - step) < Math.abs(steps[best] - step) ? n : best), 0);
  const spot = { ...(choice?.spot ?? { ...own, other: null, other_parts: [] }), cubes: {}, witnesses: null, meets: false };
  show({ step, spot, frame, drawnStep: steps[frame], choice });
}

// Sets the text and the layout at once. `drawStage` then does the slow drawing.
function show({ step, spot, frame, drawnStep = step, choice }) {
  const { panel: { course }, view, choices } = stage;
  Object.assign(stage, { step, spot, frame });
  [...byId("choices").children].forEach((button, n) => { button.ariaPressed = String(choices[n] === choice); });
  const [list, pressed] = [byId("choices"), byId("choices").children[choices.indexOf(choice)]];
  if (pressed) list.scrollTop = Math.min(Math.max(list.scrollTop, pressed.offsetTop + pressed.offsetHeight - list.clientHeight), pressed.offsetTop);
  byId("slice-figure").hidden = !spot?.meets;
  if (!course) return;
  const gap = course.clearance_mm[step];
  byId("step").value = step;
  byId("step").ariaValueText = byId("at-step").value = [
    `Step ${step}, at ${course.times_s[step].toFixed(2)} s: ${namesAt(course.verdicts, step)}`,
    gap === null ? "no figure" : `${signed(gap)} mm`,
    ...namesAt(course.carried, step).map((name) => `carrying ${name}`),
  ].join(", ");
  byId("drawn-step").textContent = view && drawnStep !== step ? `The view shows step ${drawnStep}, the nearest whose pose it has.` : "";
}

// A drag asks for more pictures than can be drawn, so only the newest is drawn next.
function drawStage() {
  stage.isStale = true;
  byId("state").ariaBusy = "true";
  drawing ??= (async () => {
    try {
      while (stage.isStale) {
        await new Promise((resolve) => setTimeout(resolve));
        stage.isStale = false;
        await drawOnce(stage);
      }
    } finally {
      drawing = null;
      byId("state").ariaBusy = String(isLoading);
    }
  })();
  return drawing;
}

async function drawOnce(shown) {
  const { panel, view, step, spot, frame } = shown;
  if (panel.course) await drawCourse(byId("course"), panel.course, step);
  if (panel.steps.length && !shown.hasWaterfall) await drawWaterfall(byId("waterfall"), panel);
  shown.hasWaterfall = true;
  if (!view) return;
  const solids = solidsOf(view, spot, frame, panel.named ?? []);
  if (spot.meets) await drawSlice(byId("slice"), spot, solids);
  const isWhole = byId("whole-arm").checked || !spot.meets;
  // While this key stays the same, Plotly keeps the direction that the reader has turned to.
  const key = `${chosen} ${isWhole || spot.focus}`;
  await drawSpace(byId("space"), spot, solids, { region: isWhole && view.region, key, moves: Boolean(view.animation) });
}

byId("step").addEventListener("input", ({ target }) => {
  byId("whole-arm").checked = true;
  moveTo(target.valueAsNumber);
  drawStage();
});
byId("to-step").addEventListener("click", () => {
  byId("whole-arm").checked = !stage.own?.meets;
  moveTo(stage.panel.course.step);
  drawStage();
});
byId("whole-arm").addEventListener("change", drawStage);
