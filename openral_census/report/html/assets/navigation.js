// The address says which state is on show. It may add an `event` of it, a section to be `at`, and
// which states to `show` in the table. All else follows from the address.
"use strict";

const TITLE = document.title;
const tiles = [...document.querySelectorAll(".tile")];
const tileOf = new Map(tiles.map((tile) => [tile.getAttribute("href").slice(1), tile]));
const canonical = (address) => new URLSearchParams([...new URLSearchParams(address)].sort()).toString();
const numberOf = new Map(entries.map(({ address }, number) => [canonical(address), number]));
let tabStop = null;

function readAddress() {
  const hash = location.hash.slice(1);
  if (document.querySelector(`nav [data-section="${CSS.escape(hash)}"]`)) return { named: "", at: hash };
  const names = new URLSearchParams(hash);
  const [at, show, event] = ["at", "show", "event"].map((key) => [names.get(key), names.delete(key)][0]);
  return { named: canonical(names), at, show, event };
}

// An address that is typed may leave out what it does not need, such as the seed.
function onlyMatch(named) {
  const wanted = named.split("&");
  const matches = [...numberOf].filter(([address]) => wanted.every((pair) => address.split("&").includes(pair)));
  return matches.length === 1 ? matches[0][1] : undefined;
}

// `place` is where the reader was at this address before, and `link` is what led here.
function followAddress({ place, link } = {}) {
  const { named, at, show, event } = readAddress();
  const unnamed = data.opensAtOnce ? 0 : undefined;
  const number = named ? (numberOf.get(named) ?? onlyMatch(named)) : unnamed;
  const entry = entries[number];
  markChosen(entry, number, named);
  if (show && byId("states")) setFilter("", show);
  const whenLaidOut = () => {
    if (place) return returnToPlace(place);
    const target = byId(at) ?? (named && byId(entry ? "state" : "not-found"));
    if (!target) return scrollTo(0, 0);
    (event && entry && !at ? byId("controls") : target).scrollIntoView();
    // The focus stays on "next stop", so that Enter goes on to the one after.
    const isRepeatable = link?.closest(".title") && !link.hidden;
    (isRepeatable ? link : target.querySelector("h2") ?? target).focus({ preventScroll: true });
  };
  const words = [...new URLSearchParams(named)].map((pair) => pair.join(" ").trim()).join(", ");
  byId("not-found").textContent = `This report has no such state: ${words}. Choose one from the map.`;
  byId("not-found").hidden = Boolean(entry || !named);
  if (entry && (number !== chosen || event || isLoading)) return showPanel(number, { event, whenLaidOut });
  byId("state").hidden = !entry;
  if (!entry) chosen = null;
  whenLaidOut();
}

function goTo(address, from) {
  if (`#${address}` !== location.hash) {
    rememberPlace(from);
    history.pushState(null, "", `#${address}`);
  }
  followAddress({ link: from });
}

function markChosen(entry, number, named) {
  document.title = entry && named ? `${entry.label} · ${TITLE}` : TITLE;
  document.querySelector(".tile[aria-current]")?.removeAttribute("aria-current");
  const tile = tileOf.get(entry?.address);
  if (tile) tile.ariaCurrent = "true";
  if (tiles.length) makeTabStop(tile ?? tabStop ?? tiles[0]);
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
// A click anywhere in a table's row follows the row's link, unless it selects text.
document.addEventListener("click", (event) => {
  const row = getSelection().isCollapsed ? event.target.closest("tbody tr") : null;
  const link = event.target.closest("a[href^='#']") ?? row?.querySelector("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(link.getAttribute("href").slice(1), link);
});
addEventListener("popstate", ({ state }) => followAddress({ place: state }));
// The browser would restore a position from before the panel had its height.
history.scrollRestoration = "manual";
followAddress();
const openerOf = (chart) => (number) => goTo(entries[number].address, chart);
whenInSight(byId("minima"), (chart) => drawMinima(chart, data, entries, openerOf(chart)));
whenInSight(byId("surroundings"), (chart) => showSurroundings(chart, byId("surroundings-of"), data.surroundings, entries, openerOf(chart)));
