// Tables that sort and filter. Names only ever become text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const LEADING_NUMBER = /^[+-]?\d+(\.\d+)?(?=$|[%,\s])/;
// On a phone, each row of a table that is wider than this becomes a paragraph.
const PHONE_CHARACTERS = 46;
// A numbered part of a state's name, such as "layout 21", "reach 3" or "demonstration demo_7".
const NUMBERED = /(?<=^| )(layout|row|reach|episode|demonstration|style|seed|keyframe) (?:demo_)?(\d+)(?= |$)/g;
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

// The characters that a cell needs: its longest word, or a third of a sentence.
function widthOf(text) {
  return Math.max(text.length / 3, ...text.split(" ").map(({ length }) => length));
}

function makeSortable(table) {
  const headers = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  let leastWidth = 0;
  headers.forEach((header, column) => {
    const cells = rows.map((row) => {
      const text = row.cells[column].textContent;
      return { row, text, value: text === "overlap" ? 0 : Number(text.match(LEADING_NUMBER)?.[0]) };
    });
    for (const { row, text } of cells) {
      row.cells[column].dataset.column = header.textContent;
      row.cells[column].classList.toggle("blank", text === "" || text === "n/a");
    }
    leastWidth += cells.reduce((most, { text }) => Math.max(most, widthOf(text)), widthOf(header.textContent)) + 3;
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
  table.classList.toggle("wide", leastWidth > PHONE_CHARACTERS);
}

function asWords(text) {
  return text.toLowerCase().replace(/[,:\s]+/g, " ").trim();
}

// A whole number must be one in the state's name, since as part of a figure it would match most rows.
function matcher(query) {
  const wanted = [...query.matchAll(NUMBERED)];
  const words = query.replace(NUMBERED, "").split(" ").filter(Boolean);
  return (row) => {
    const [scene, name, ...rest] = [...row.cells].map((cell) => asWords(cell.textContent));
    const title = name.replace(/^\d/, "layout $&");
    const numbers = [...title.matchAll(NUMBERED)];
    const text = [scene, title, ...rest].join(" ");
    const isOwn = (word) => numbers.some(([, kind, number]) => number === word && kind !== "style" && kind !== "seed");
    return wanted.every(([, kind, number]) => numbers.some((own) => own[1] === kind && own[2] === number))
      && words.every((word) => (/^\d+$/.test(word) ? isOwn(word) || scene.split(" ").includes(word) : text.includes(word)));
  };
}

function filterStates() {
  const query = asWords(byId("search").value);
  const matches = query ? matcher(query) : () => true;
  const tag = byId("tag").selectedOptions[0].dataset.number;
  const rows = [...byId("states").tBodies[0].rows];
  for (const row of rows) row.hidden = (tag !== undefined && !row.dataset.tags.split(" ").includes(tag)) || !matches(row);
  byId("shown").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

function setFilter(text, tag) {
  byId("search").value = text;
  byId("tag").selectedIndex = Math.max(0, [...byId("tag").options].findIndex(({ value }) => value === tag));
  filterStates();
}

document.querySelectorAll("table").forEach(makeSortable);
if (byId("states")) {
  ["search", "tag"].forEach((id) => byId(id).addEventListener("input", filterStates));
  filterStates();
}
