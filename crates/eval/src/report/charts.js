// Draws SVG charts. Knows nothing of evaluations.
"use strict";

const CHART_HEIGHT = 250;
const MARGIN = { top: 8, right: 14, bottom: 42, left: 42 };
const MAX_MARKERS = 12;
const SHAPES = [
  "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z",
  "M-4-4h8v8h-8z",
  "M0-5.5L5.5 4h-11z",
  "M0-5.5L5.5 0 0 5.5-5.5 0z",
  "M0 5.5L5.5-4h-11z",
  "M-1.7-5h3.4v3.3H5v3.4H1.7V5h-3.4V1.7H-5v-3.4h3.3z",
];

/** An SVG element. Strings among the children become text nodes. */
function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function seriesStyle(index) {
  return `color: var(--series-${index % SHAPES.length})`;
}

function marker(index, x, y, ...children) {
  // Colours repeat after one round, so each round pairs them with other shapes.
  const d = SHAPES[(index + Math.floor(index / SHAPES.length)) % SHAPES.length];
  return svg("path", { class: "marker", d, transform: `translate(${x} ${y})` }, ...children);
}

/** A series' marker on its own, to put beside its name. */
function swatch(index) {
  const attributes = { width: 12, height: 12, style: seriesStyle(index), "aria-hidden": true };
  return svg("svg", attributes, marker(index, 6, 6));
}

/** The least of 1, 2 or 5 times a power of ten that covers `span` in `count` steps. */
function roundStep(span, count) {
  const power = 10 ** Math.floor(Math.log10(span / count));
  return power * ([1, 2, 5].find((factor) => factor * power * count >= span) ?? 10);
}

/** The range and ticks of an axis: from zero to a round number, or over the counts 1, 2, 3… */
function fitAxis(axis, values, maxTicks) {
  const largest = axis.max ?? (values.reduce((a, b) => Math.max(a, b), 0) || 1);
  const step = Math.max(roundStep(largest, maxTicks), axis.isCount ? 1 : 0);
  const ticks = Array.from({ length: Math.ceil(largest / step) + 1 }, (_, at) => at * step);
  if (!axis.isCount) return { min: 0, max: ticks.at(-1), ticks };
  const later = ticks.filter((tick) => tick > 1 && tick <= largest);
  return { min: 0.6, max: largest + 0.4, ticks: [1, ...later] };
}

function scale({ min, max }, from, to) {
  return (value) => from + ((value - min) / (max - min)) * (to - from);
}

function drawSeries({ index, points }, x, y) {
  const group = svg("g", { style: seriesStyle(index) });
  const line = points.map((point) => `${x(point.x)},${y(point.y)}`).join(" ");
  group.append(svg("polyline", { class: "line", points: line }));
  const stride = Math.ceil(points.length / MAX_MARKERS);
  for (const point of points.filter((_, at) => (points.length - 1 - at) % stride === 0)) {
    const at = x(point.x);
    if (point.low != null) {
      group.append(svg("path", { class: "interval", d: `M${at} ${y(point.low)}V${y(point.high)}` }));
    }
    group.append(marker(index, at, y(point.y), svg("title", {}, point.tip)));
  }
  return group;
}

function drawChart(spec, width) {
  const [right, bottom] = [width - MARGIN.right, CHART_HEIGHT - MARGIN.bottom];
  const points = spec.series.flatMap((series) => series.points);
  const xAxis = fitAxis(spec.x, points.map((point) => point.x), width / (spec.x.isCount ? 40 : 70));
  const yAxis = fitAxis(spec.y, points.map((point) => point.y), 5);
  const x = scale(xAxis, MARGIN.left, right);
  const y = scale(yAxis, bottom, MARGIN.top);
  const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);

  const root = svg("svg", { class: "chart", height: CHART_HEIGHT, role: "img", "aria-label": spec.label });
  for (const tick of yAxis.ticks) {
    root.append(
      svg("path", { class: "rule", d: `M${MARGIN.left} ${Math.round(y(tick)) + 0.5}H${right}` }),
      label(spec.y.format(tick), MARGIN.left - 8, y(tick) + 4, "end"),
    );
  }
  for (const tick of xAxis.ticks) root.append(label(spec.x.format(tick), x(tick), bottom + 18, "middle"));
  root.append(label(spec.x.title, (MARGIN.left + right) / 2, CHART_HEIGHT - 4, "middle"));

  const gap = spec.dodge ? Math.min(7, (x(2) - x(1)) / (2 * spec.series.length)) : 0;
  spec.series.forEach((series, at) => {
    const shift = (at - (spec.series.length - 1) / 2) * gap;
    root.append(drawSeries(series, (value) => x(value) + shift, y));
  });
  return root;
}

/**
 * A chart that redraws to fit its width, so that its text keeps its size.
 *
 * spec: { label, x, y, series, dodge? }, where `dodge` sets the series side by side at each x
 * axis: { format, title?, max?, isCount? }
 * series: { index, points: [{ x, y, low?, high?, tip }] }, where `index` picks colour and shape
 */
function chart(spec) {
  const holder = document.createElement("div");
  holder.className = "plot";
  if (spec.series.every((series) => series.points.length === 0)) {
    holder.textContent = "No data.";
    return holder;
  }
  let width = 360;
  holder.append(drawChart(spec, width));
  new ResizeObserver(() => {
    if (holder.clientWidth === 0 || holder.clientWidth === width) return;
    width = holder.clientWidth;
    holder.replaceChildren(drawChart(spec, width));
  }).observe(holder);
  return holder;
}
