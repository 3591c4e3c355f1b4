// The address says which state is on show, and perhaps `at` which section. All else follows it.
"use strict";

const TITLE = document.title;
const tiles = [...document.querySelectorAll(".tile")];
const tileOf = new Map(tiles.map((tile) => [tile.getAttribute("href").slice(1), tile]));
const canonical = (address) => new URLSearchParams([...new URLSearchParams(address)].sort()).toString();
const numberOf = new Map(entries.map(({ address }, number) => [canonical(address), number]));
let tabStop = null;

function readAddress() {
  const hash = location.hash.slice(1);
  if (document.querySelector(`nav [data-section="${CSS.escape(hash)}"]`)) return { named: "", section: hash };
  const names = new URLSearchParams(hash);
  const section = names.get("at");
  names.delete("at");
  return { named: canonical(names), section };
}

// An address that is typed may leave out what it does not need, such as the seed.
function onlyMatch(named) {
  const wanted = named.split("&");
  const matches = [...numberOf].filter(([address]) => wanted.every((pair) => address.split("&").includes(pair)));
  return matches.length === 1 ? matches[0][1] : undefined;
}

function followAddress() {
  const { named, section } = readAddress();
  const number = named ? (numberOf.get(named) ?? onlyMatch(named)) : data.first;
  const entry = entries[number];
  markChosen(entry, number, named);
  const goThere = () => {
    const target = byId(section) ?? (named && byId(entry ? "state" : "not-found"));
    if (!target) return;
    target.scrollIntoView();
    if (!section) byId(entry ? "state-label" : "not-found").focus({ preventScroll: true });
  };
  byId("not-found").hidden = Boolean(entry || !named);
  if (entry) return showPanel(number, goThere);
  const words = [...new URLSearchParams(named)].map((pair) => pair.join(" ").trim()).join(", ");
  byId("not-found").textContent = `This report has no such state: ${words}. Choose one from the map.`;
  byId("state").hidden = true;
  chosen = null;
  goThere();
}

function markChosen(entry, number, named) {
  document.title = entry && named ? `${entry.label} · ${TITLE}` : TITLE;
  document.querySelector(".tile[aria-current]")?.removeAttribute("aria-current");
  const tile = tileOf.get(entry?.address);
  if (tile) tile.ariaCurrent = "true";
  if (tiles.length) makeTabStop(tile ?? tiles[0]);
  for (const link of document.querySelectorAll("nav a")) {
    link.href = `#${entry ? `${entry.address}&` : ""}at=${link.dataset.section}`;
  }
  const neighbours = {
    previous: entries.findLast((other, at) => other.stops && at < number),
    next: entries.find((other, at) => other.stops && at > number),
  };
  for (const [id, to] of Object.entries(neighbours)) Object.assign(byId(id), { hidden: !to, href: `#${to?.address}` });
}

// The whole map is one stop for the Tab key, and the arrow keys move within it.
function makeTabStop(tile) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = tile;
  tile.tabIndex = 0;
}

// The tile nearest to this one's column, in the next line of tiles up or down.
function inNextLine(tile, step) {
  let at = tiles.indexOf(tile);
  while (tiles[at + step] && tiles[at].offsetTop === tile.offsetTop) at += step;
  const line = tiles.filter((other) => other.offsetTop === tiles[at].offsetTop);
  const aside = (other) => Math.abs(other.offsetLeft - tile.offsetLeft);
  return line.reduce((best, other) => (aside(other) < aside(best) ? other : best));
}

byId("map")?.addEventListener("keydown", (event) => {
  const { target: tile } = event;
  const to = {
    ArrowLeft: () => tiles[tiles.indexOf(tile) - 1],
    ArrowRight: () => tiles[tiles.indexOf(tile) + 1],
    ArrowUp: () => inNextLine(tile, -1),
    ArrowDown: () => inNextLine(tile, 1),
    Home: () => tiles[0],
    End: () => tiles.at(-1),
  }[event.key]?.();
  if (!to || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  makeTabStop(to);
  to.focus();
});
for (const tile of tiles) Object.assign(tile, { tabIndex: -1, ariaLabel: tile.title });
byId("to-map").addEventListener("click", () => tabStop.focus());
byId("state").addEventListener("keydown", (event) => event.key === "Escape" && tabStop.focus());
// A link to the state on show changes no address, but should still lead to it.
document.addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && followAddress());
addEventListener("hashchange", followAddress);
// Else a reload would go back to where the page was before its panel had a height.
history.scrollRestoration = "manual";
followAddress();
const goTo = (number) => { location.hash = entries[number].address; };
if (byId("minima")) drawMinima(byId("minima"), data, entries, goTo);
if (byId("surroundings")) showSurroundings(byId("surroundings"), byId("surroundings-of"), data.surroundings, entries, goTo);
