// Geometry for the views. A solid is {name, points, faces}, in millimetres in the base frame.
"use strict";

const CUBE_CORNERS = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => [n >> 2, (n >> 1) & 1, n & 1]);
const CUBE_FACES = [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]]
  .flatMap(([a, b, c, d]) => [[a, b, c], [a, c, d]]);
// Corners that differ in one coordinate; a box's mesh numbers its corners alike.
const CUBE_EDGES = [0, 1, 2, 3, 4, 5, 6, 7]
  .flatMap((n) => [1, 2, 4].filter((bit) => !(n & bit)).map((bit) => [n, n | bit]));

function triples(flat) {
  return Array.from({ length: flat.length / 3 }, (_, n) => flat.slice(3 * n, 3 * n + 3));
}

function place(m, [x, y, z]) {
  return [0, 4, 8].map((row) => m[row] * x + m[row + 1] * y + m[row + 2] * z + m[row + 3]);
}

function middleOf(points) {
  return [0, 1, 2].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
}

// Applies one of a track's moves: a turn about the pivot, by a quaternion, and then a shift.
function moved(point, pivot, [dx, dy, dz, w, ...axis]) {
  const cross = ([a, b, c], [d, e, f]) => [b * f - c * e, c * d - a * f, a * e - b * d];
  const once = cross(axis, point.map((value, n) => value - pivot[n]));
  const twice = cross(axis, once);
  return point.map((value, n) => value + 2 * (w * once[n] + twice[n]) + [dx, dy, dz][n]);
}

// The layer in which a part is drawn while the view looks at this spot, or null to leave it out.
function layerOf({ role, name }, number, spot, named) {
  const party = name === spot.link ? "stopping" : name === spot.other ? "other" : null;
  if (role === "tight") return party && `${party}_tight`;
  if (role.endsWith("box")) return party ? `${party}_box` : named.includes(name) ? "named" : "box";
  const usual = { stopping_link: "robot", other_party: "robot", touched: "solid", soft_body: null };
  const layer = role in usual ? usual[role] : role;
  if (spot.parts.includes(number)) return "stopping_link";
  if (spot.other_parts.includes(number)) return layer === "robot" ? "other_party" : "touched";
  return layer;
}

// The view's parts in one frame, and the spot's cubes, by layer.
function solidsOf(view, spot, frame, named) {
  const solids = {};
  view.parts.forEach((part, number) => {
    const layer = layerOf(part, number, spot, named);
    const track = view.animation?.tracks[part.track];
    const move = track?.moves[frame];
    if (!layer || move === null) return;
    const mesh = view.meshes[part.mesh];
    const points = triples(mesh.vertices).map((point) => place(part.placement, point));
    (solids[layer] ??= []).push({
      name: part.name, faces: triples(mesh.faces), points: move ? points.map((point) => moved(point, track.pivot, move)) : points,
    });
  });
  // Without a scene there are no meshes, so the kernel's shapes stand for the links.
  solids.hasMeshes = Boolean(solids.stopping_link ?? solids.robot);
  for (const [layer, party] of solids.hasMeshes ? [] : [["stopping_link", "stopping"], ["other_party", "other"]]) {
    solids[layer] = solids[`${party}_tight`] ?? solids[`${party}_box`];
    delete solids[`${party}_tight`];
  }
  for (const [layer, { side, placement, corners }] of Object.entries(spot.cubes)) {
    solids[layer] = triples(corners).map((corner) => ({
      name: `${layer} cell`,
      points: CUBE_CORNERS.map((unit) => place(placement, unit.map((u, n) => (corner[n] + u) * side))),
      faces: CUBE_FACES,
    }));
  }
  return solids;
}

// Where a solid's triangles cross the plane on which coordinate `axis` is `level`.
function sliceSegments({ points, faces }, axis, level) {
  return faces
    .map((face) => face.flatMap((from, n) => {
      const [a, b] = [points[from], points[face[(n + 1) % 3]]];
      if (a[axis] < level === b[axis] < level) return [];
      const share = (level - a[axis]) / (b[axis] - a[axis]);
      return [a.map((value, k) => value + share * (b[k] - value))];
    }))
    .filter((ends) => ends.length === 2);
}

// A convex solid's segments as one closed outline.
function closedOutline(segments, across, up) {
  const points = segments.flat();
  const middle = middleOf(points);
  const angle = (point) => Math.atan2(point[up] - middle[up], point[across] - middle[across]);
  points.sort((a, b) => angle(a) - angle(b));
  return [...points, points[0]];
}

// One coordinate of several lines, with the gaps that Plotly needs between them.
function along(lines, axis) {
  return lines.flatMap((line) => [...line.map((point) => point[axis]), null]);
}

// A box's edges. For a capsule, its sections through the middle, which a mesh of edges would hide.
function outlineOf(solid) {
  const { points } = solid;
  if (points.length === 8) return CUBE_EDGES.map((ends) => ends.map((n) => points[n]));
  const middle = middleOf(points);
  return [0, 1, 2].flatMap((axis) => sliceSegments(solid, axis, middle[axis]));
}
