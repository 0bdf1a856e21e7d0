// Draws the charts that web/charts.py describes.

import "./vendor/chart.js/chart.umd.min.js";

const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`).trim();
const PALETTE = colour("series").split(/,\s*/);
const GREY_SERIES = ["Other", "Not identified", "Expected", "Unknown", "Trap-hours"];
const HOUR_MS = 3_600_000;
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line"), locale: "en" });
Chart.defaults.font.family = "Inter, system-ui, sans-serif";

// Dates arrive on the site's clock, so they are reworded as text and never meet the browser's zone.
function reworded(label, withYear) {
  const [, year, month, day, time] = /^(\d{4})-(\d\d)-(\d\d)(?:T(\d\d:\d\d))?/.exec(label) ?? [];
  if (!year) return label;
  return [Number(day), MONTHS[month - 1], withYear && year, time].filter(Boolean).join(" ");
}

function colourOf(spec, series) {
  if (series.name === "Other") return `${colour("series-rest")}80`; // beside "Not identified"
  if (GREY_SERIES.includes(series.name)) return colour("series-rest");
  const names = [...new Set(spec.series.map(({ name }) => name))];
  const place = names.filter((name) => !GREY_SERIES.includes(name)).indexOf(series.name);
  return PALETTE[place % PALETTE.length];
}

function datasets(spec, series, numeric) {
  const tint = colourOf(spec, series);
  const xs = series.x ?? (numeric && isTime(spec.x[0]) ? spec.x.map(hoursOf) : spec.x);
  const points = (values) => (numeric ? values.map((y, i) => ({ x: xs[i], y })) : values);
  const common = {
    label: series.name,
    data: points(series.values),
    borderColor: tint,
    backgroundColor: tint,
    yAxisID: series.right_axis ? "right" : "y",
  };
  if (spec.kind === "bars" && !series.draw) {
    const whiskers = series.low && series;
    // Gaps between very thin bars would wash their colours out.
    const shape = spec.x.length > 90 ? { barPercentage: 1, categoryPercentage: 1 } : { maxBarThickness: 44, borderRadius: 2 };
    return [{ ...common, ...shape, type: "bar", stack: "bars", order: 1, whiskers }];
  }
  if (spec.kind === "scatter" && !series.draw) return [{ ...common, type: "scatter", pointRadius: 5 }];
  const alone = ({ dataIndex: i }) => series.values[i - 1] == null && series.values[i + 1] == null;
  const line = {
    ...common,
    type: "line",
    stack: series.name,
    borderWidth: series.draw === "outline" ? 1 : 2,
    borderDash: series.draw === "dashed" ? [5, 4] : [],
    pointRadius: (point) => (alone(point) ? 3 : 0),
    aside: series.draw === "outline",
  };
  if (series.draw === "outline") return [{ ...line, fill: "shape", backgroundColor: `${tint}22` }];
  if (!series.low) return [line];
  const edge = { ...line, aside: true, borderWidth: 0, pointRadius: 0, pointHoverRadius: 0 };
  return [
    line,
    { ...edge, data: points(series.low) },
    { ...edge, data: points(series.high), fill: "-1", backgroundColor: `${tint}2e` },
  ];
}

// Time about which nothing is known is shaded, so that it cannot be read as zero.
const shadeMissing = (spec) => ({
  id: "missing",
  beforeDatasetsDraw({ ctx, chartArea, scales }) {
    const width = chartArea.width / spec.x.length;
    ctx.fillStyle = colour("sunk");
    spec.missing?.forEach((reason, i) => {
      const centre = scales.x.getPixelForValue(i);
      if (reason) ctx.fillRect(centre - width / 2, chartArea.top, width + 0.5, chartArea.height);
    });
  },
});

const drawWhiskers = {
  id: "whiskers",
  afterDatasetDraw({ ctx, data, scales: { y } }, { index, meta }) {
    const series = data.datasets[index].whiskers;
    ctx.fillStyle = colour("ink");
    series?.low.forEach((low, i) => {
      const top = y.getPixelForValue(series.high[i]);
      if (low != null) ctx.fillRect(meta.data[i].x - 0.5, top, 1, y.getPixelForValue(low) - top);
    });
  },
};

// As in chronobiology's plots, a bar along the top is dark for the night.
const markNight = (spec) => ({
  id: "night",
  afterDraw({ ctx, chartArea: { left, top, width } }) {
    if (spec.night_from == null) return;
    const dusk = (width * spec.night_from) / spec.x.length;
    ctx.fillStyle = "#f3d27a";
    ctx.fillRect(left, top - 7, dusk, 5);
    ctx.fillStyle = "#3b4a78";
    ctx.fillRect(left + dusk, top - 7, width - dusk, 5);
  },
});

const isDate = (label) => /^\d{4}-\d\d-\d\d/.test(label);
const isTime = (label) => isDate(label) && label.includes("T");

// A tick says only what is needed to tell it from the others.
function tickText(labels) {
  const differIn = (length) => labels[0].slice(0, length) !== labels.at(-1).slice(0, length);
  return (label) => (isTime(label) && !differIn(10) ? label.slice(11) : reworded(label, differIn(4)));
}

function labelAxis(spec) {
  const labels = spec.x.map(String);
  const text = tickText(labels);
  const ticks = { maxRotation: 0, autoSkipPadding: 18, callback: (index) => text(labels[index]) };
  const dated = isDate(labels[0]);
  // Names cannot be guessed from their neighbours, so they are turned before any is left out.
  if (!dated && labels.some((label) => isNaN(label))) Object.assign(ticks, { maxRotation: 60, autoSkipPadding: 0 });
  return { type: "category", ticks, grid: { display: false }, title: { display: !dated, text: spec.x_label } };
}

// Lines through times keep their spacing, so that a gap looks as long as it was.
const hoursOf = (label) => Date.parse(`${label}Z`) / HOUR_MS;
function timeAxis(spec) {
  const span = hoursOf(spec.x.at(-1)) - hoursOf(spec.x[0]);
  const step = span > 48 ? 24 : span > 6 ? 3 : span > 1 ? 0.5 : 1 / 12;
  const text = tickText(spec.x);
  const callback = (hours) => text(new Date(Math.round(hours * HOUR_MS)).toISOString().slice(0, step < 24 ? 16 : 10));
  const afterBuildTicks = (scale) => (scale.ticks = multiples(step, scale));
  return { type: "linear", bounds: "data", afterBuildTicks, ticks: { maxRotation: 0, autoSkipPadding: 18, callback } };
}

function multiples(step, { min, max }) {
  const [first, last] = [Math.ceil(min / step), Math.floor(max / step)];
  return Array.from({ length: last - first + 1 }, (_, i) => ({ value: (first + i) * step }));
}

// A map's distances must not depend on their direction. The margins are those of axes and legend.
function toOneScale(scales, xs, ys) {
  const extents = { x: xs, y: ys };
  for (const [name, values] of Object.entries(extents)) {
    scales[name].afterBuildTicks = (scale) => (scale.ticks = multiples(0.5, scale));
    scales[name].afterDataLimits = (scale) => {
      const room = { x: scale.chart.width - 60, y: scale.chart.height - 110 };
      const spread = (axis) => Math.max(...extents[axis]) - Math.min(...extents[axis]);
      const half = 0.54 * room[name] * Math.max(spread("x") / room.x, spread("y") / room.y);
      const middle = Math.min(...values) + spread(name) / 2;
      Object.assign(scale, { min: middle - half, max: middle + half });
    };
    scales[name].bounds = "data";
  }
}

function plot(spec) {
  const scatter = spec.kind === "scatter";
  const bars = spec.kind === "bars";
  const timed = !bars && isTime(spec.x[0]);
  const numeric = scatter || timed || (!bars && typeof spec.x[0] === "number");
  const valueAxis = (text) => ({ title: { display: true, text }, border: { display: false }, ticks: { maxTicksLimit: 6 } });
  const numberAxis = () => ({ type: "linear", bounds: "data", beginAtZero: !scatter, title: { display: true, text: spec.x_label } });
  const scales = {
    x: timed ? timeAxis(spec) : numeric ? numberAxis() : { ...labelAxis(spec), stacked: bars, offset: bars || spec.x.length === 1 },
    y: { ...valueAxis(spec.y_label), stacked: bars, beginAtZero: spec.from_zero && !scatter },
  };
  const all = (key) => spec.series.flatMap((series) => series[key] ?? []).filter((value) => value != null);
  if (all("values").every(Number.isInteger)) scales.y.ticks.precision = 0;
  if (all("high").length) scales.y.suggestedMax = all("high").reduce((a, b) => Math.max(a, b));
  if (scatter) toOneScale(scales, all("x"), all("values"));
  const right = spec.series.find((series) => series.right_axis);
  if (right) scales.right = { ...valueAxis(right.right_axis), position: "right", beginAtZero: spec.from_zero, grid: { display: false } };
  const sets = spec.series.flatMap((series) => datasets(spec, series, numeric));
  const title = ([item]) => (item && !scatter ? reworded(String(spec.x[item.dataIndex]), true) : "");
  return {
    data: { labels: numeric ? undefined : spec.x.map(String), datasets: sets },
    plugins: [shadeMissing(spec), drawWhiskers, markNight(spec)],
    options: {
      scales,
      interaction: { mode: scatter ? "nearest" : "index", intersect: false },
      plugins: {
        legend: {
          display: sets.filter(({ aside }) => !aside).length > 1,
          position: "bottom",
          labels: {
            boxWidth: 10,
            boxHeight: 10,
            filter: (item) => !sets[item.datasetIndex].aside,
            sort: (a, b) => a.datasetIndex - b.datasetIndex,
          },
          onClick(_, { text, hidden }, { chart }) {
            sets.forEach(({ label }, i) => label === text && chart.setDatasetVisibility(i, hidden));
            chart.update();
          },
        },
        tooltip: {
          filter: ({ dataset }) => !dataset.aside,
          callbacks: { title, footer: ([item]) => spec.missing?.[item?.dataIndex] ?? "" },
        },
      },
    },
  };
}

// Each cell is a floating bar one row high, whose opacity is its value.
function heatmap(spec) {
  const most = spec.series.flatMap(({ values }) => values).reduce((a, b) => Math.max(a, b ?? 0), 0) || 1;
  const shade = (value) =>
    value == null ? `${colour("series-rest")}99` : PALETTE[0] + Math.round((255 * value) / most).toString(16).padStart(2, "0");
  const rows = spec.series.map((series, row) => ({
    type: "bar",
    data: series.values.map(() => [row - 0.5, row + 0.5]),
    backgroundColor: series.values.map(shade),
    grouped: false,
    barPercentage: 1,
    categoryPercentage: 1,
  }));
  const rowName = (row, withYear) => reworded(spec.series[row]?.name ?? "", withYear);
  const label = ({ datasetIndex: row, dataIndex }) =>
    `${rowName(row, true)}: ${spec.series[row].values[dataIndex]?.toLocaleString("en") ?? "missing"}`;
  const y = { reverse: true, min: -0.5, max: rows.length - 0.5, grid: { display: false } };
  y.ticks = { precision: 0, includeBounds: false, callback: (row) => rowName(row, false) };
  return {
    data: { labels: spec.x.map(String), datasets: rows },
    options: {
      scales: { x: labelAxis(spec), y },
      plugins: { legend: { display: false }, tooltip: { callbacks: { label } } },
    },
  };
}

export async function drawAll() {
  await document.fonts.ready;
  for (const chart of Object.values(Chart.instances)) if (!chart.canvas.isConnected) chart.destroy();
  for (const canvas of document.querySelectorAll("canvas[data-chart]")) {
    if (Chart.getChart(canvas)) continue;
    const spec = JSON.parse(canvas.dataset.chart);
    const config = spec.kind === "heatmap" ? heatmap(spec) : plot(spec);
    Object.assign(config.options, { animation: false, maintainAspectRatio: false });
    new Chart(canvas, config);
  }
}
