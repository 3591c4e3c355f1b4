// The page: the chosen state, and tables that sort and filter. Names only ever become text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = { ...JSON.parse(byId("data").textContent), ...JSON.parse(byId("views").textContent) };
const LEADING_NUMBER = /^[+-]?\d+(\.\d+)?(?=$|[%,\s])/;
let chosen = null;

function make(tag, content, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...[content].flat());
  return element;
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function drawView(number) {
  const view = await unpack(data.views[number]);
  for (const { mesh } of view.parts) view.meshes[mesh] ??= await unpack(data.meshes[mesh]);
  if (number !== chosen) return;
  const solids = solidsOf(view);
  await drawSlice(byId("slice"), view, solids);
  await drawSpace(byId("space"), view, solids, byId("whole-arm").checked);
}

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

async function showState(number) {
  const state = data.states[number];
  chosen = number;
  byId("state").hidden = false;
  byId("state").ariaBusy = "true";
  byId("state-label").textContent = state.label;
  byId("story").replaceChildren(
    ...state.story.map((text) => make("p", text)),
    ...state.notes.map((text) => make("p", text, { className: "aside" })));
  byId("state-tables").replaceChildren(...state.tables.map(makeTable));
  byId("state-extras").replaceChildren(...extrasOf(state));
  document.querySelector(".tile[aria-current]")?.removeAttribute("aria-current");
  document.querySelector(`.tile[href="#state-${number}"]`).ariaCurrent = "true";

  const stops = data.states.flatMap((other, n) => (other.stops ? [n] : []));
  const neighbours = { previous: stops.findLast((n) => n < number), next: stops.find((n) => n > number) };
  for (const [id, to] of Object.entries(neighbours)) Object.assign(byId(id), { hidden: to === undefined, href: `#state-${to}` });

  Object.assign(byId("no-view"), { hidden: !(number in data.no_view), textContent: `No view: ${data.no_view[number]}.` });
  byId("waterfall-figure").hidden = !state.steps.length;
  byId("slice-figure").hidden = byId("space-figure").hidden = !(number in data.views);
  if (state.steps.length) await drawWaterfall(byId("waterfall"), state);
  if (number in data.views) await drawView(number);
  if (number === chosen) byId("state").ariaBusy = "false";
}

function followAddress() {
  const number = Number(location.hash.match(/^#state-(\d+)$/)?.[1]);
  if (number in data.states) {
    showState(number);
    byId("state-label").scrollIntoView({ block: byId("state").getBoundingClientRect().top < 0 ? "start" : "nearest" });
  } else if (chosen === null && data.states.length) {
    showState(data.first);
  }
}

function makeTable([columns, ...rows]) {
  const line = (tag) => (cells) => make("tr", cells.map((cell) => make(tag, cell)));
  const table = make("table", [make("thead", line("th")(columns)), make("tbody", rows.map(line("td")))]);
  makeSortable(table);
  return make("div", table, { className: "scrolls" });
}

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  headers.forEach((header, column) => {
    const text = (row) => row.cells[column].textContent;
    const value = (row) => (text(row) === "overlap" ? 0 : Number(text(row).match(LEADING_NUMBER)?.[0]));
    const numeric = rows.some((row) => text(row).match(LEADING_NUMBER))
      && rows.every((row) => text(row).match(LEADING_NUMBER) || !text(row).includes(" "));
    if (numeric) [header, ...rows.map((row) => row.cells[column])].forEach((cell) => cell.classList.add("number"));
    header.replaceChildren(make("button", header.textContent));
    header.addEventListener("click", () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      // What was not measured goes last, whichever way the rest runs.
      const order = (a, b) => (numeric && isNaN(value(a)) - isNaN(value(b)))
        || sign * ((numeric && value(a) - value(b)) || text(a).localeCompare(text(b), "en", { numeric: true }));
      table.tBodies[0].append(...rows.sort(order));
    });
  });
}

function filterStates() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const tag = byId("tag").value;
  const rows = [...byId("states").tBodies[0].rows];
  for (const row of rows) {
    const cells = [...row.cells].map((cell) => cell.textContent.toLowerCase());
    // A whole number means a layout; as part of a figure it would match most rows.
    const holds = (word) => (/^\d+$/.test(word) ? cells[1].split(",")[0] === word : cells.some((cell) => cell.includes(word)));
    row.hidden = !words.every(holds) || (tag !== "" && !row.dataset.tags.split(" ").includes(tag));
  }
  byId("shown").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

document.querySelectorAll("table").forEach(makeSortable);
["search", "tag"].forEach((id) => byId(id).addEventListener("input", filterStates));
byId("whole-arm").addEventListener("change", () => showState(chosen));
// A link to the state on show changes no address, but should still lead to it.
document.addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && followAddress());
addEventListener("hashchange", followAddress);
filterStates();
followAddress();
if (byId("minima")) drawMinima(byId("minima"), data.states, (number) => { location.hash = `state-${number}`; });
