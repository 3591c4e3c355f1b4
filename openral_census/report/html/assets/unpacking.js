// The page's data, of which only what is on show is unpacked.
"use strict";

const data = JSON.parse(byId("data").textContent);
const entries = data.entries.map(([address, label, stops]) => ({ address, label, stops }));

function gunzipJson(blob) {
  return new Response(blob.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function unpack(base64) {
  return gunzipJson(new Blob([Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))]));
}

async function panelOf(number) {
  const pack = await unpack(data.panels[Math.floor(number / data.panelsInAPack)]);
  return pack[number % data.panelsInAPack];
}

// Returns a view, or why it or its motion is lacking.
// A browser reads a file beside the page only if its user hands it over.
async function viewOf(number) {
  const { packed, file, bytes, problem } = data.views[number] ?? {};
  const given = [...byId("folder").files];
  const found = file && given.find((each) => `/${each.webkitRelativePath}`.endsWith(`/${file}`) && each.size === bytes);
  if (found) return { view: await gunzipJson(found) };
  const view = packed && await unpack(packed);
  for (const { mesh } of view?.parts ?? []) view.meshes[mesh] ??= await unpack(data.meshes[mesh]);
  if (!file) return { view, problem };
  const why = given.length ? `the chosen folder lacks this run's ${file}` : `the page is full, so it is only in ${file}`;
  return { view, problem: why, isInFolder: true };
}
