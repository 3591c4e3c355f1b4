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
  phantom: ["#767676", "hourglass"],
};
const MARGIN_LINE = { type: "line", line: { color: "#000", width: 1, dash: "dash" } };

// Plotly reads some HTML in its labels.
function asPlotText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function signed(millimetres) {
  return (millimetres < -0.005 ? "−" : "+") + Math.abs(millimetres).toFixed(2);
}

function plot(element, traces, layout) {
  const shared = { font: { family: "system-ui, sans-serif", size: 13 }, margin: { l: 60, r: 10, t: 24, b: 48 } };
  return Plotly.react(element, traces, { ...shared, ...layout }, {
    responsive: true, displaylogo: false, showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d"],
  });
}

function drawWaterfall(element, { steps, margin_m }) {
  const changes = steps.map((step) => step.change_m * 1000);
  const totals = steps.map((step) => step.total_m * 1000);
  const margin = margin_m * 1000;
  const [low, high] = [Math.min(0, ...totals), Math.max(margin, ...totals)];
  const room = Math.max(high - low, 1) * 0.25;
  const bars = {
    type: "waterfall", orientation: "h", measure: ["absolute", ...steps.slice(1).map(() => "relative"), "total"],
    y: [...steps.map((step) => step.name), "<b>live minimum</b>"], x: [...changes, 0],
    text: [...changes, totals.at(-1)].map(signed), textposition: "outside", cliponaxis: false,
    hovertext: [...totals, totals.at(-1)].map((total) => `leaves ${signed(total)} mm`), hoverinfo: "text",
    decreasing: { marker: { color: "#d55e00" } }, increasing: { marker: { color: "#56b4e9" } },
    totals: { marker: { color: "#6b7480" } }, connector: { line: { color: "#8a939c", width: 1 } },
  };
  return plot(element, [bars], {
    xaxis: { title: { text: "clearance (mm)" }, range: [low - room, high + room], zeroline: false },
    yaxis: { autorange: "reversed", automargin: true, ticksuffix: " " },
    shapes: [{ ...MARGIN_LINE, x0: margin, x1: margin, yref: "paper", y0: 0, y1: 1 }],
    annotations: [{ text: "← stops", x: margin, xanchor: "right", yref: "paper", y: 1, yanchor: "bottom", showarrow: false }],
  });
}

async function drawMinima(element, states, choose) {
  const points = states.map((state, number) => ({ ...state, number }))
    .filter((state) => state.ideal_m !== null && state.live_m !== null);
  element.hidden = !points.length;
  if (!points.length) return;
  const traces = Object.entries(CAUSE_MARKERS).map(([cause, [color, symbol]]) => {
    const own = points.filter((state) => state.cause === cause);
    return {
      name: cause === "clear" ? "passes live" : cause, mode: "markers", marker: { color, symbol, size: 9, opacity: 0.8 },
      x: own.map((state) => state.ideal_m * 1000), y: own.map((state) => state.live_m * 1000),
      text: own.map((state) => asPlotText(state.label)), customdata: own.map((state) => state.number),
      hovertemplate: "%{text}<br>ideal %{x:+.2f}, live %{y:+.2f} mm",
    };
  }).filter(({ x }) => x.length);
  const margin = points[0].margin_m * 1000;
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
  element.on("plotly_click", (event) => choose(event.points[0].customdata));
}
