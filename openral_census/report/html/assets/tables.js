// Tables that sort and filter. Names only ever become text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const LEADING_NUMBER = /^[+-]?\d+(\.\d+)?(?=$|[%,\s])/;
const ALPHABET = new Intl.Collator("en", { numeric: true });

function make(tag, content, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...[content].flat());
  return element;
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
  table.classList.toggle("by-layout", headers[1]?.textContent === "layout");
  headers.forEach((header, column) => {
    const cells = rows.map((row) => {
      const text = row.cells[column].textContent;
      return { row, text, value: text === "overlap" ? 0 : Number(text.match(LEADING_NUMBER)?.[0]) };
    });
    const numeric = cells.some(({ value }) => !isNaN(value))
      && cells.every(({ text, value }) => !isNaN(value) || !text.includes(" "));
    if (numeric) [header, ...rows.map((row) => row.cells[column])].forEach((cell) => cell.classList.add("number"));
    header.replaceChildren(make("button", header.textContent));
    header.addEventListener("click", () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      // What was not measured goes last, whichever way the rest runs.
      const order = (a, b) => (numeric && isNaN(a.value) - isNaN(b.value))
        || sign * ((numeric && a.value - b.value) || ALPHABET.compare(a.text, b.text));
      table.tBodies[0].replaceChildren(...cells.sort(order).map(({ row }) => row));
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
if (byId("states")) {
  ["search", "tag"].forEach((id) => byId(id).addEventListener("input", filterStates));
  filterStates();
}
