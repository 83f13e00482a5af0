// The two small charts, and the start of everything on the report's page.

const SMALL_CHART = { height: 190, padding: [12, 26, 0, 0] };
const LOG = { time: false, distr: 3 };
const durationAxis = () => axis((time) => terse(nanos(time)), { size: 26, splits: decades("x", 52) });

function drawHistogram(buckets) {
  const most = Math.max(...buckets.map((bucket) => bucket.count));
  const [shortest, longest] = [buckets[0].from, buckets.at(-1).to].map(Math.log10);
  const compact = new Intl.NumberFormat("en", { notation: "compact" });
  const bars = (plot) => {
    const [x, y] = ["x", "y"].map((scale) => (value) => Math.round(plot.valToPos(value, scale, true)));
    plot.ctx.save();
    plot.ctx.fillStyle = colour("frame");
    for (const { from, to, count } of buckets) {
      plot.ctx.fillRect(x(from), y(count), x(to) - x(from) - 1, y(plot.scales.y.min) - y(count));
    }
    plot.ctx.restore();
  };
  const options = {
    ...SMALL_CHART,
    scales: {
      x: { ...LOG, range: () => [10 ** Math.floor(shortest), 10 ** Math.ceil(longest)] },
      y: { ...LOG, range: () => [0.5, Math.max(most * 1.2, 10)] },
    },
    axes: [durationAxis(), axis(compact.format, { size: 44, splits: decades("y", 22) })],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [bars] },
  };
  const series = [buckets.map((it) => it.from), buckets.map((it) => it.count)];
  const plot = chart($("#histogram"), options, series);
  tooltip(plot.over, (event) => {
    const time = valueAt(plot, event);
    const bucket = buckets.find(({ from, to }) => from <= time && time < to);
    return bucket && `${counted(bucket.count, "pause")}\n${nanos(bucket.from)} to ${nanos(bucket.to)}`;
  });
}

function drawMmu(points, timeline) {
  const stroke = () => colour("accent");
  const options = {
    ...SMALL_CHART,
    scales: {
      x: { ...LOG, range: () => [points[0].window, Math.max(points.at(-1).window, 1e7)] },
      y: { range: () => [0, 1] },
    },
    axes: [durationAxis(), axis((share) => `${100 * share}%`, { size: 44, incrs: [0.25], space: 20 })],
    series: [{}, { stroke, width: 2, points: { show: true, size: 6, stroke, fill: stroke } }],
  };
  const plot = chart($("#mmu"), options, [points.map((it) => it.window), points.map((it) => it.mmu)]);
  const pointAt = (event) => nearest(points, (it) => it.window, valueAt(plot, event));
  tooltip(plot.over, (event) => {
    const { window, mmu, place } = pointAt(event);
    const where = place ? `\nat ${moment(place.from)}; click to see it` : "";
    return `${percent(mmu)} of the worst ${terse(nanos(window))}${where}`;
  });
  plot.over.addEventListener("click", (event) => {
    const { place } = pointAt(event);
    if (place) timeline.reveal(place);
  });
}

const timeline = $("#timeline") && new Timeline();
if ($("#histogram")) drawHistogram(data.histogram);
if ($("#mmu")) drawMmu(data.mmu, timeline);
if ($("#flame")) new Flame();
