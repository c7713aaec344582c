// Sorts the tables and draws the charts. Users' text only ever goes in through textContent or append.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const tip = document.getElementById("tip");
const shown = data.strategies.map(() => true);
const frame = { width: 540, height: 200, left: 58, right: 476, top: 18, bottom: 176 };

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = (a, b) => {
    if (!("value" in a.dataset)) return sign * a.textContent.localeCompare(b.textContent);
    const [x, y] = [a, b].map((cell) => Number(cell.dataset.value.replace("Inf", "Infinity")));
    return isNaN(x) - isNaN(y) || sign * (x - y) || 0; // what was not measured goes last either way
  };
  body.append(...[...body.rows].sort((a, b) => compare(a.cells[header.cellIndex], b.cells[header.cellIndex])));
}

function html(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// There are eight colours, so later strategies are told apart by their dashes.
function stroke(i) {
  return { class: "series", stroke: data.strategies[i].color, "stroke-dasharray": ["none", "6 4", "1 4"][Math.floor(i / 8) % 3] };
}

function swatch(i) {
  return svg("svg", { class: "swatch" }, svg("path", { d: "M1 5H25", ...stroke(i) }));
}

function format(chart, value) {
  if (value === null) return "no data";
  return (value * chart.scale).toLocaleString("en", { maximumSignificantDigits: 4 }) + chart.unit;
}

function linearTicks(most) {
  const decade = 10 ** Math.floor(Math.log10(most / 5));
  const step = [1, 2, 5, 10].map((n) => n * decade).find((step) => step * 5 >= most);
  return Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, i) => i * step);
}

// The vertical scale fits the series that are switched on.
function scaleOf(chart) {
  const most = Math.max(chart.limit, 1, ...chart.series.filter((_, i) => shown[i]).flat());
  const place = (share) => frame.bottom - share * (frame.bottom - frame.top);
  if (!chart.log) return { ticks: linearTicks(most), y: (v) => place(v / most) };
  const decades = Math.ceil(Math.log10(most)) + 1;
  return {
    ticks: Array.from({ length: decades + 1 }, (_, i) => 10 ** (i - 1)),
    y: (v) => place((Math.log10(Math.max(v, 0.1)) + 1) / decades),
  };
}

const x = (seconds) => frame.left + (Math.min(seconds, data.times.at(-1)) / data.times.at(-1)) * (frame.right - frame.left);

function draw(chart) {
  const { ticks, y } = scaleOf(chart);
  const plot = svg("svg", { viewBox: `0 0 ${frame.width} ${frame.height}`, role: "img", "aria-label": chart.title });
  const level = (v, attributes) => svg("path", { d: `M${frame.left} ${y(v)}H${frame.right}`, ...attributes });
  let taken = 0;
  for (const span of data.spans) {
    const width = Math.max(x(span.to) - x(span.from), 1.5);
    plot.append(svg("rect", { x: x(span.from), y: frame.top, width, height: frame.bottom - frame.top, fill: span.color, opacity: width > 2 ? 0.18 : 1 }));
    if (x(span.from) < taken) continue;
    plot.append(svg("text", { x: x(span.from), y: frame.top - 5 }, span.label));
    taken = x(span.from) + 6.5 * span.label.length;
  }
  for (const tick of ticks) {
    plot.append(level(tick, { stroke: "#e7eaee" }), svg("text", { x: frame.left - 6, y: y(tick) + 4, "text-anchor": "end" }, format(chart, tick)));
  }
  for (const tick of linearTicks(data.times.at(-1))) {
    plot.append(svg("text", { x: x(tick), y: frame.bottom + 16, "text-anchor": "middle" }, `${+tick.toFixed(2)} s`));
  }
  if (chart.limit) {
    plot.append(level(chart.limit, { stroke: "#1f2328", "stroke-dasharray": "4 3" }), svg("text", { x: frame.right + 5, y: y(chart.limit) + 4 }, chart.limitName));
  }
  chart.series.forEach((values, i) => {
    if (!shown[i]) return;
    const steps = values.map((v, j) => (v === null ? "" : `${j && values[j - 1] !== null ? "L" : "M"}${x(data.times[j]).toFixed(1)} ${y(v).toFixed(1)}h0`));
    plot.append(svg("path", { d: steps.join(""), "data-strategy": i, ...stroke(i) }));
  });
  const cursor = svg("path", { stroke: "#59636e" });
  plot.append(cursor);
  plot.onpointermove = (event) => hover(chart, plot, cursor, event);
  plot.onpointerleave = () => {
    tip.hidden = true;
    cursor.removeAttribute("d");
  };
  return html("figure", html("figcaption", chart.title), plot);
}

function hover(chart, plot, cursor, event) {
  const bounds = plot.getBoundingClientRect();
  const distance = (j) => Math.abs(x(data.times[j]) - ((event.clientX - bounds.left) / bounds.width) * frame.width);
  const nearest = data.times.reduce((best, _, j) => (distance(j) < distance(best) ? j : best), 0);
  cursor.setAttribute("d", `M${x(data.times[nearest])} ${frame.top}V${frame.bottom}`);
  const lines = data.strategies.map((s, i) => html("div", swatch(i), `${s.name}: ${format(chart, chart.series[i][nearest])}`));
  tip.replaceChildren(html("strong", `at ${data.times[nearest]} s`), ...lines.filter((_, i) => shown[i]));
  tip.hidden = false;
  const fitsRight = event.clientX + tip.offsetWidth + 24 < innerWidth;
  tip.style.left = `${fitsRight ? event.clientX + 14 : Math.max(event.clientX - tip.offsetWidth - 14, 0)}px`;
  tip.style.top = `${Math.max(Math.min(event.clientY + 14, innerHeight - tip.offsetHeight), 0)}px`;
}

function drawAll() {
  document.getElementById("charts").replaceChildren(...data.charts.map(draw));
}

for (const header of document.querySelectorAll("th")) header.onclick = () => sortBy(header);
data.strategies.forEach((strategy, i) => {
  const box = Object.assign(html("input"), { type: "checkbox", checked: true });
  box.onchange = () => {
    shown[i] = box.checked;
    drawAll();
  };
  document.getElementById("switches").append(html("label", box, " ", swatch(i), strategy.name));
});
drawAll();
