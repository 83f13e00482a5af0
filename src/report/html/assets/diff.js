// The old and the new distribution by percentile. The x value is the N of "one in N is longer".

const percentile = (oneIn) => `p${+(100 - 100 / oneIn).toPrecision(Math.ceil(Math.log10(oneIn)) + 1)}`;

function drawTails(parent, sides) {
  const line = (tone, dash) => ({
    stroke: () => colour(tone),
    width: 2,
    dash,
    spanGaps: true,
    points: { show: false },
  });
  const last = Math.max(...sides.map((side) => side.at(-1)[0]));
  const splits = (...all) => [2, ...decades("x", 60)(...all)];
  const options = {
    height: 220,
    padding: [12, 24, 0, 0],
    scales: {
      x: { time: false, distr: 3, range: () => [2, last] },
      y: { distr: 3, range: (_plot, low, high) => [10 ** Math.floor(Math.log10(low)), high * 1.5] },
    },
    axes: [
      axis(percentile, { size: 26, splits }),
      axis((time) => terse(nanos(time)), { size: 56, splits: decades("y", 22) }),
    ],
    series: [{}, line("quiet", [5, 4]), line("gc")],
  };
  const tables = sides.map((side) => [0, 1].map((part) => side.map((it) => Math.max(it[part], 1))));
  const plot = chart(parent, options, uPlot.join(tables));
  tooltip(plot.over, (event) => {
    const oneIn = valueAt(plot, event);
    const [old, now] = sides.map((side) => nanos(nearest(side, (point) => point[0], oneIn)[1]));
    return `about ${percentile(oneIn)}\nold: ${old}\nnew: ${now}`;
  });
}

$$(".tail").forEach((parent, at) => drawTails(parent, data[at].sides));
