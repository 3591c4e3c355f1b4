// The charts of figures.
"use strict";

const CAUSE_MARKERS = {
  clear: ["#56b4e9", "circle-open"],
  stop: ["#d55e00", "x"],
  contact: ["#000000", "star"],
  link_shape: ["#009e73", "square"],
  quantisation: ["#0072b2", "diamond"],
  decoration: ["#cc79a7", "triangle-down"],
  bridge_dilation: ["#d55e00", "triangle-up"],
  self_observation: ["#e69f00", "cross"],
  stale_map: ["#882255", "bowtie"],
  payload_leftover: ["#882255", "hourglass"],
  phantom: ["#767676", "hourglass"],
};
const BAND_COLOURS = { stop: "#d55e00", contact: "#000000", marginal: "#8a6100", unknown: "#767676" };
const NARROW = matchMedia("(max-width: 640px)");
const MARGIN_LINE = { type: "line", line: { color: "#000", width: 1, dash: "dash" } };

// Plotly reads some HTML in its labels.
function asPlotText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function signed(millimetres) {
  return (millimetres < -0.005 ? "−" : "+") + Math.abs(millimetres).toFixed(2);
}

function plot(element, traces, layout) {
  // Starting Plotly takes longer than the rest of the page, and the first screen has no chart.
  if (!window.Plotly) document.head.append(make("script", byId("plotly-source").textContent));
  const shared = { font: { family: "system-ui, sans-serif", size: NARROW.matches ? 11 : 13 }, margin: { l: 60, r: 10, t: 24, b: 48 } };
  // Beside the chart, a legend would leave it a strip.
  const below = { legend: { orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom" } };
  return Plotly.react(element, traces, { ...shared, ...layout, ...(NARROW.matches && below) }, {
    responsive: true, displaylogo: false, showSendToCloud: false, displayModeBar: NARROW.matches ? false : "hover",
    modeBarButtonsToRemove: ["select2d", "lasso2d"],
  });
}

// A chart far down the page is drawn only when the reader nears it, so that the page opens quickly.
function whenInSight(chart, draw) {
  if (!chart) return;
  const observer = new IntersectionObserver((changes) => {
    if (!changes.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    draw(chart);
  }, { rootMargin: "300px" });
  observer.observe(chart);
}

function drawWaterfall(element, { steps, threshold_m }) {
  const changes = steps.map(([, change_m]) => change_m * 1000);
  const totals = steps.map(([, , total_m]) => total_m * 1000);
  const margin = threshold_m * 1000;
  const [low, high] = [Math.min(0, margin, ...totals), Math.max(margin, ...totals)];
  const room = Math.max(high - low, 1) * 0.05;
  const names = [...steps.map(([name]) => name), "<b>live minimum</b>"];
  const bars = {
    type: "waterfall", orientation: "h", measure: ["absolute", ...steps.slice(1).map(() => "relative"), "total"],
    y: NARROW.matches ? names.map((name) => name.replace(/^(.{9,}?) /, "$1<br>")) : names, x: [...changes, 0],
    hovertext: [...totals, totals.at(-1)].map((total) => `leaves ${signed(total)} mm`), hoverinfo: "text",
    decreasing: { marker: { color: "#d55e00" } }, increasing: { marker: { color: "#56b4e9" } },
    totals: { marker: { color: "#6b7480" } }, connector: { line: { color: "#8a939c", width: 1 } },
  };
  // In a column of their own, where no bar or line can cross them.
  const figures = [...changes, totals.at(-1)].map((figure, y) => (
    { text: signed(figure), y, xref: "paper", x: 1, xanchor: "left", width: 52, align: "right", showarrow: false }));
  return plot(element, [bars], {
    margin: { l: 60, r: 60, t: 24, b: 48 },
    xaxis: { title: { text: "clearance (mm)" }, range: [low - room, high + room], zeroline: false },
    yaxis: { autorange: "reversed", automargin: true, ticksuffix: " " },
    shapes: [{ ...MARGIN_LINE, x0: margin, x1: margin, yref: "paper", y0: 0, y1: 1 }],
    annotations: [{ text: "← stops", x: margin, xanchor: "right", yref: "paper", y: 1, yanchor: "bottom", showarrow: false }, ...figures],
  });
}

function drawCourse(element, { times_s, clearance_mm, verdicts }, step) {
  const upright = (x0, x1) => ({ x0, x1, yref: "paper", y0: 0, y1: 1 });
  const bands = verdicts.filter(([name]) => name !== "clear").map(([name, first, last]) => ({
    type: "rect", ...upright(times_s[first], times_s[Math.min(last + 1, times_s.length - 1)]),
    fillcolor: BAND_COLOURS[name], opacity: 0.2, line: { width: 1, color: BAND_COLOURS[name] },
  }));
  const curve = { name: "clearance", x: times_s, y: clearance_mm, mode: "lines", line: { color: "#0072b2" }, hovertemplate: "%{y:+.2f} mm at %{x} s<extra></extra>" };
  const cursor = { name: "step", x: [times_s[step]], y: [clearance_mm[step]], mode: "markers", marker: { color: "#000", size: 9 }, hoverinfo: "skip" };
  return plot(element, [curve, cursor], {
    showlegend: false,
    xaxis: { title: { text: "time (s); shaded where not clear" }, zeroline: false },
    yaxis: { title: { text: "clearance (mm)" }, rangemode: "tozero", zeroline: false },
    shapes: [
      ...bands,
      { ...MARGIN_LINE, y0: 0, y1: 0, xref: "paper", x0: 0, x1: 1 },
      { type: "line", ...upright(times_s[step], times_s[step]), line: { color: "#000", width: 1 } },
    ],
  });
}

async function drawMinima(element, { points: given, marginMm: margin }, entries, open) {
  const points = given.flatMap((point, number) => (point ? [{ ideal: point[0], live: point[1], cause: point[2], number }] : []));
  const traces = Object.entries(CAUSE_MARKERS).map(([cause, [color, symbol]]) => {
    const own = points.filter((point) => point.cause === cause);
    return {
      name: cause === "clear" ? "passes live" : cause, mode: "markers", marker: { color, symbol, size: 9, opacity: 0.8 },
      x: own.map(({ ideal }) => ideal), y: own.map(({ live }) => live),
      text: own.map(({ number }) => asPlotText(entries[number].label)), customdata: own.map(({ number }) => number),
      hovertemplate: "%{text}<br>ideal %{x:+.2f}, live %{y:+.2f} mm",
    };
  }).filter(({ x }) => x.length);
  const ideals = traces.flatMap(({ x }) => x).sort((a, b) => a - b);
  const ends = [ideals[0], ideals.at(-1)];
  traces.push({ name: "equal", x: ends, y: ends, mode: "lines", hoverinfo: "skip", line: { color: "#b8c0c8", width: 1 } });
  await plot(element, traces, {
    xaxis: { title: { text: "ideal minimum (mm); stops left of the dashed line" }, zeroline: false },
    yaxis: { title: { text: "live minimum (mm); stops below the dashed line" }, zeroline: false },
    shapes: [
      { ...MARGIN_LINE, x0: margin, x1: margin, yref: "paper", y0: 0, y1: 1 },
      { ...MARGIN_LINE, y0: margin, y1: margin, xref: "paper", x0: 0, x1: 1 },
    ],
    hovermode: "closest",
  });
  element.on("plotly_click", (event) => open(event.points[0].customdata));
}
