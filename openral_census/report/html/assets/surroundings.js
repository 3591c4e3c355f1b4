// The surfaces within the arm's reach, seen and unseen, with the collisions that were missed.
"use strict";

async function drawSurroundings(element, { cell_m, seen, unseen, camera_m, misses }, entries) {
  const dots = (name, points, marker, more = { hoverinfo: "skip" }) => ({
    type: "scatter3d", mode: "markers", name, marker, ...more,
    x: points.map(([x]) => x), y: points.map(([, y]) => y), z: points.map(([, , z]) => z),
  });
  const centres = (cells) => triples(cells).map((cell) => cell.map((n) => (n + 0.5) * cell_m));
  const axis = (text) => ({ title: { text: `${text} (m)` } });
  await plot(element, [
    dots("in the map", centres(seen), { color: "#0072b2", size: 3, symbol: "square" }),
    dots("no camera sees it", centres(unseen), { color: "#e69f00", size: 2, opacity: 0.6 }),
    dots("missed collision", misses.map(([, ...point]) => point), { color: "#000", size: 4, symbol: "diamond" }, {
      customdata: misses.map(([number]) => number), hoverinfo: "text",
      text: misses.map(([number]) => asPlotText(entries[number].label)),
    }),
    dots("camera", camera_m ? [camera_m] : [], { color: "#cc79a7", size: 8 }),
    dots("base", [[0, 0, 0]], { color: "#009e73", size: 8 }),
  ], {
    margin: { l: 0, r: 0, t: 0, b: 0 }, legend: { itemsizing: "constant" },
    scene: { aspectmode: "data", xaxis: axis("x"), yaxis: axis("y"), zaxis: axis("z"), camera: { eye: { x: -1.5, y: -0.7, z: 0.9 } } },
  });
}

async function showSurroundings(element, select, every, entries, open) {
  select.append(...every.map(({ label }) => new Option(label)));
  select.onchange = () => drawSurroundings(element, every[select.selectedIndex], entries);
  await select.onchange();
  element.on("plotly_click", ({ points: [{ customdata }] }) => customdata === undefined || open(customdata));
}
