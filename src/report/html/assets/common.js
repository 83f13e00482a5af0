// What both pages share: figures as text, the theme, the tooltip and the look of a chart.
// Names come from recordings, so they reach the page through `textContent` and never as markup.
"use strict";

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const data = JSON.parse($("#data").textContent);
document.documentElement.classList.add("live");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The values of a column, which is stored as differences. */
function column(differences) {
  const values = Float64Array.from(differences);
  for (let at = 1; at < values.length; at++) values[at] += values[at - 1];
  return values;
}

// Figures read as they do in the terminal.

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

function nanos(time) {
  const seconds = Math.round(time / 1e9);
  if (seconds < 120) return scaled(time, 1000, ["ns", "µs", "ms", "s"]);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
const grouped = (count) => count.toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(share > 0.999 && share < 1 ? 3 : 1)}%`;
const counted = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;
/** Without the zeros that an axis does not need: `5 ms`. */
const terse = (text) => text.replace(/\.0+ |(\.\d*[1-9])0+ /, "$1 ");

/** A moment of a run, with enough decimals to tell it from one that is `step` away. */
function moment(time, step = 1e6) {
  return `${(time / 1e9).toFixed(clamp(Math.ceil(9 - Math.log10(step) - 1e-9), 0, 9))} s`;
}

// The theme. A canvas cannot use CSS variables, so they are resolved here.

const plots = new Set();
const colours = new Map();

function colour(name) {
  if (!colours.has(name)) {
    const probe = document.body.appendChild(element("i", { style: `color: var(--${name})` }));
    colours.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return colours.get(name);
}

function repaint() {
  colours.clear();
  plots.forEach((plot) => plot.redraw(false, true));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", repaint);
$("#theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  repaint();
});

/** Shows the text that `describe` gives for the pointer's place, if it gives any. */
function tooltip(target, describe) {
  const tip = $("#tip");
  target.addEventListener("pointerleave", () => (tip.hidden = true));
  target.addEventListener("pointermove", (event) => {
    tip.textContent = describe(event) ?? "";
    tip.hidden = !tip.textContent;
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    tip.style.left = `${clamp(event.clientX + 14, 0, room)}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
  });
}

// Charts

const font = (ratio = 1) => `${11 * ratio}px ${getComputedStyle(document.body).fontFamily}`;

/** An axis whose labels come from `format`. */
function axis(format, options) {
  return {
    font: font(),
    stroke: () => colour("quiet"),
    grid: { stroke: () => colour("grid"), width: 1 },
    ticks: { show: false },
    gap: 4,
    filter: (_, splits) => splits,
    values: (_, splits, _axis, _space, step) => splits.map((value) => format(value, step)),
    ...options,
  };
}

/** The splits of a log axis: its powers of ten, or as many of them as fit. */
function decades(scale, space) {
  return (plot, _, low, high) => {
    const length = (scale === "x" ? plot.bbox.width : plot.bbox.height) / uPlot.pxRatio;
    const stride = Math.max(1, Math.ceil((space * Math.log10(high / low)) / Math.max(length, 1)));
    const splits = [];
    for (let power = Math.ceil(Math.log10(low)); 10 ** power <= high; power += stride) {
      splits.push(10 ** power);
    }
    return splits;
  };
}

/** A plot that is as wide as its parent, and stays so. */
function chart(parent, options, series) {
  const cursor = { y: false, points: { show: false }, drag: { x: false, y: false } };
  const all = { width: parent.clientWidth, legend: { show: false }, ...options };
  const plot = new uPlot({ ...all, cursor: { ...cursor, ...options.cursor } }, series, parent);
  const observer = new ResizeObserver(() => {
    const width = parent.clientWidth;
    if (width > 0 && width !== plot.width) plot.setSize({ width, height: plot.height });
  });
  observer.observe(parent);
  plots.add(plot);
  plot.hooks.destroy = [() => plots.delete(plot), () => observer.disconnect()];
  return plot;
}

/** The x value under the pointer. */
const valueAt = (plot, event) =>
  plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x");

/** Of some items, the one whose value is nearest on a log scale. */
function nearest(items, valueOf, wanted) {
  const distance = (item) => Math.abs(Math.log(valueOf(item) / wanted));
  return items.reduce((best, item) => (distance(item) < distance(best) ? item : best));
}
