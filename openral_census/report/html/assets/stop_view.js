// Draws a stop or a contact, as a slice and in three dimensions.
"use strict";

const LAYERS = {
  live: { name: "live cells", colour: "#e69f00" },
  ideal: { name: "ideal cells", colour: "#0072b2" },
  tripping: { name: "tripping cell", colour: "#d55e00" },
  octree: { name: "octree cells", colour: "#cc79a7" },
  solid: { name: "solid fixtures", colour: "#6b7480" },
  decoration: { name: "decoration", colour: "#b9a97a" },
  robot: { name: "rest of the robot", colour: "#b8c0c8" },
  stopping_link: { name: "the link", colour: "#009e73" },
  other_party: { name: "what it meets", colour: "#882255" },
  touched: { name: "what it touches", colour: "#882255" },
  named: { name: "named by the kernel", colour: "#0072b2" },
  box: { name: "other shapes", colour: "#8a939c" },
  stopping_tight: { name: "its tight shape, which decides", colour: "#56b4e9" },
  other_tight: { name: "the other's tight shape", colour: "#cc79a7" },
  stopping_box: { name: "its shape", colour: "#00402e" },
  other_box: { name: "the other's shape", colour: "#882255" },
};
const SLICE_HALF_CELLS = 3.5;
const USUAL_CELL_MM = 25;
const CLOSE_UP_MM = 90;
const MOVING_ROBOT_COLOUR = "#56b4e9";
const OVER_THE_SHOULDER = -2.1;

function nameOf(layer, { link, other }, solids) {
  const own = {
    stopping_link: link, other_party: other, touched: other,
    stopping_box: solids.other_box && `shape of ${link}`, other_box: `shape of ${other}`,
    named: `${[...new Set(solids.named?.map(({ name }) => name))].join(" and ")}, named by the kernel`,
  };
  return asPlotText(own[layer] ?? LAYERS[layer].name);
}

// The direction from the link to what it is nearest. Things that overlap have no witness line,
// so the middle of the link's nearest piece stands in for its end.
function approach(spot, solids) {
  const away = (point) => Math.hypot(...point.map((value, n) => value - spot.focus[n]));
  const middles = spot.other ? (solids.stopping_link ?? []).map(({ points }) => middleOf(points)) : [];
  const [from, to] = spot.witnesses ?? [middles.sort((a, b) => away(a) - away(b))[0] ?? spot.focus, spot.focus];
  const step = to.map((value, n) => value - from[n]);
  const length = Math.hypot(...step);
  return length > 0.01 ? step.map((value) => value / length) : [1, 0, 0];
}

function drawSlice(element, spot, solids) {
  const [dx, dy, dz] = approach(spot, solids).map(Math.abs);
  const [across, up, axis] = dz < (spot.witnesses ? 0.8 : 0.5) ? [0, 1, 2] : dx > dy ? [0, 2, 1] : [1, 2, 0];
  const trace = (layer, { fill, ...line }) => {
    const cuts = (solids[layer] ?? []).map((solid) => [solid, sliceSegments(solid, axis, spot.focus[axis])]);
    const lines = cuts.flatMap(([solid, segments]) =>
      solid.faces.length === 12 && segments.length ? [closedOutline(segments, across, up)] : segments);
    const { colour } = LAYERS[layer];
    return {
      name: nameOf(layer, spot, solids), x: along(lines, across), y: along(lines, up), mode: "lines", hoverinfo: "skip",
      line: { color: colour, ...line }, ...(fill && { fill: "toself", fillcolor: colour + fill }),
    };
  };
  const traces = [
    // Cells have no part in a stop between two links.
    ...(solids.other_box ? [] : [trace("live", { width: 1, fill: "40" })]),
    trace("tripping", { width: 2, fill: "c0" }),
    trace("solid", { width: 1.5, fill: "70" }),
    trace("touched", { width: 2, fill: "50" }),
    trace("decoration", { width: 1.5 }),
    trace("ideal", { width: 2 }),
    trace("octree", { width: 2, dash: "dot" }),
    trace("stopping_link", { width: 3 }),
    trace("other_party", { width: 3 }),
    trace("named", { width: 2 }),
    trace("stopping_tight", { width: 1.5 }),
    trace("other_tight", { width: 1.5 }),
    trace("other_box", { width: 2, dash: "dash" }),
    trace("stopping_box", { width: 2, dash: "dash" }),
  ].filter(({ x }) => x.length);
  const half = SLICE_HALF_CELLS * ((spot.cubes.live ?? spot.cubes.ideal)?.side ?? USUAL_CELL_MM);
  const scale = (n) => ({
    title: { text: `${"xyz"[n]} in the base frame (mm)` },
    range: [spot.focus[n] - half, spot.focus[n] + half], showgrid: false, zeroline: false, constrain: "domain",
  });
  return plot(element, traces, {
    xaxis: scale(across), yaxis: { ...scale(up), scaleanchor: "x" }, showlegend: true,
  });
}

function surfaces(layer, solids, spot, opacity) {
  const trace = { x: [], y: [], z: [], i: [], j: [], k: [], text: [] };
  for (const { name, points, faces } of solids[layer] ?? []) {
    const first = trace.x.length;
    for (const point of points) {
      ["x", "y", "z"].forEach((key, n) => trace[key].push(point[n]));
      trace.text.push(asPlotText(name));
    }
    for (const face of faces) ["i", "j", "k"].forEach((key, n) => trace[key].push(first + face[n]));
  }
  return {
    ...trace, type: "mesh3d", name: nameOf(layer, spot, solids), color: LAYERS[layer].colour, opacity,
    flatshading: true, showlegend: true, hoverinfo: "text", lighting: { ambient: 0.7, specular: 0 },
  };
}

function wires(layer, solids, spot, width) {
  const lines = (solids[layer] ?? []).flatMap(outlineOf);
  return {
    type: "scatter3d", mode: "lines", name: nameOf(layer, spot, solids), hoverinfo: "skip",
    x: along(lines, 0), y: along(lines, 1), z: along(lines, 2), line: { color: LAYERS[layer].colour, width },
  };
}

function centres(layer, solids) {
  const points = (solids[layer] ?? []).map(({ points }) => middleOf(points));
  const [x, y, z] = [0, 1, 2].map((n) => points.map((point) => point[n]));
  const marker = { color: LAYERS[layer].colour, size: 2 };
  return { type: "scatter3d", mode: "markers", name: `${LAYERS[layer].name} (centres)`, hoverinfo: "skip", x, y, z, marker };
}

// Looks from beside the gap, on the tripping cell's side, so that the link hides neither.
function headingBeside(spot, solids, subject) {
  const [dx, dy] = approach(spot, solids);
  const [x, y] = middleOf(subject[0].points);
  const side = dx * (spot.focus[1] - y) > dy * (spot.focus[0] - x) ? 1 : -1;
  return Math.atan2(dy, dx) + side * 1.95;
}

// `region` is the box to show; without one, the view is a close-up of the spot.
function drawSpace(element, spot, solids, { region, key, moves }) {
  const witness = spot.witnesses ? [spot.witnesses] : [];
  const solid = (layer, opacity) => surfaces(layer, solids, spot, opacity);
  const outline = (layer, width) => wires(layer, solids, spot, width);
  const onRequest = { visible: "legendonly" };
  const traces = [
    solid("stopping_link", solids.hasMeshes ? 1 : 0.6),
    solid("other_party", solids.hasMeshes ? 1 : 0.6),
    solid("touched", 0.35),
    solid("named", 0.25),
    ...(spot.meets ? [solid("stopping_tight", 0.35), solid("other_tight", 0.35)] : []),
    outline("stopping_box", solids.hasMeshes ? 4 : 2),
    outline("other_box", solids.hasMeshes ? 4 : 2),
    solid("tripping", 1),
    {
      type: "scatter3d", mode: "lines+markers", name: "witness line (the true gap)", hoverinfo: "name",
      x: along(witness, 0), y: along(witness, 1), z: along(witness, 2),
      line: { color: "#000", width: 7 }, marker: { size: 3, color: "#000" },
    },
    { ...outline("live", 2), ...(solids.other_box && onRequest) },
    { ...centres("ideal", solids), ...(solids.other_box && onRequest) },
    { ...outline("octree", 2), ...onRequest },
    region && moves ? { ...solid("robot", 1), color: MOVING_ROBOT_COLOUR } : solid("robot", 0.3),
    outline("box", 1),
    solid("solid", 0.22),
    solid("decoration", 0.22),
  ].filter(({ x }) => x.length);

  // A part that the kernel does not check has no shape.
  const subject = solids.stopping_box ?? solids.stopping_link ?? [{ points: [spot.focus] }];
  const near = [...subject, ...(solids.other_box ?? []), ...(solids.tripping ?? [])].flatMap(({ points }) => points);
  const ranges = [0, 1, 2].map((n) => region
    ? region.map((corner) => corner[n])
    : [Math.min(...near.map((p) => p[n])) - CLOSE_UP_MM, Math.max(...near.map((p) => p[n])) + CLOSE_UP_MM]);
  const longest = Math.max(...ranges.map(([low, high]) => high - low));
  const perAxis = (make, suffix = "") => Object.fromEntries([0, 1, 2].map((n) => ["xyz"[n] + suffix, make(n)]));
  const heading = region && moves ? OVER_THE_SHOULDER : headingBeside(spot, solids, subject);
  return plot(element, traces, {
    margin: { l: 0, r: 0, t: 0, b: 0 },
    // The legend changes as the robot moves. Over the chart, it does not make the chart jump.
    legend: moves ? { x: 0, y: 1, bgcolor: "#ffffffb0", font: { size: 11 } } : { y: 0.5 },
    scene: {
      uirevision: key,
      ...perAxis((n) => ({ range: ranges[n], title: { text: `${"xyz"[n]} (mm)` }, showspikes: false }), "axis"),
      aspectmode: "manual",
      aspectratio: perAxis((n) => (ranges[n][1] - ranges[n][0]) / longest),
      camera: { eye: { x: 1.5 * Math.cos(heading), y: 1.5 * Math.sin(heading), z: 0.5 }, center: { x: 0, y: 0, z: -0.1 } },
    },
  });
}
