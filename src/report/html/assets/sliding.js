// The sliding window, for any size and threshold: the twin of src/window/slide.rs.
// A browser test holds the two against each other.

/** The distance between the windows that are counted. */
const STEP = 1e6;

/** `value * part / whole`, rounded down as integers are. */
function scale(value, part, whole) {
  const product = value * part;
  if (product <= Number.MAX_SAFE_INTEGER) return (product - (product % whole)) / whole;
  return Number((BigInt(value) * BigInt(part)) / BigInt(whole));
}

/** Disjoint pieces of paused time. */
class Paused {
  constructor(pieces) {
    const [start, length, unpaused] = [pieces.start, pieces.length, pieces.unpaused].map(column);
    this.edges = new Float64Array(2 * start.length);
    this.before = new Float64Array(start.length + 1);
    start.forEach((time, at) => {
      this.edges[2 * at] = time;
      this.edges[2 * at + 1] = time + length[at];
      this.before[at + 1] = this.before[at] + length[at] - unpaused[at];
    });
  }

  /** The paused time up to `time`, before which `passed` edges lie. */
  until(passed, time) {
    const { edges, before } = this;
    const piece = passed >> 1;
    if (passed % 2 === 0) return before[piece];
    const [start, end] = [edges[passed - 1], edges[passed]];
    return before[piece] + scale(before[piece + 1] - before[piece], time - start, end - start);
  }

  /** The paused time in a window by where it opens. Between these points it is a straight line. */
  slide(size, duration) {
    const { edges } = this;
    const [time, value] = [[], []];
    for (let start = 0, back = 0, front = 0; ; ) {
      while (edges[back] <= start) back++;
      while (edges[front] - size <= start) front++;
      time.push(start);
      value.push(this.until(front, start + size) - this.until(back, start));
      const next = Math.min(edges[back] ?? Infinity, (edges[front] ?? Infinity) - size, duration - 1);
      if (next <= start) return { time, value };
      start = next;
    }
  }
}

/** The unbroken runs of windows over the threshold, and how many of the counted windows they hold. */
function excesses({ time, value }, threshold) {
  let [hitches, windowsOver, reached] = [0, 0, -Infinity];
  for (let to = 1; to < time.length; to++) {
    const from = to - 1;
    if (value[from] <= threshold && value[to] <= threshold) continue;
    const under = (low, high) =>
      scale(time[to] - time[from], threshold - value[low], value[high] - value[low]);
    const first = value[from] > threshold ? time[from] : time[from] + under(from, to) + 1;
    const last = value[to] > threshold ? time[to] : time[to] - under(to, from) - 1;
    if (first > reached + 1) hitches++;
    windowsOver += Math.floor(last / STEP) - Math.floor(Math.max(first - 1, reached) / STEP);
    reached = last;
  }
  return { hitches, windowsOver };
}

/** The stored fullest window of each slice of a run, as a curve of steps. */
function sliced(fullest, duration) {
  const edge = (slice) => (duration * slice) / fullest.length;
  return {
    slice: edge(1),
    time: [...fullest].flatMap((_, slice) => [edge(slice), edge(slice + 1)]),
    value: [...fullest].flatMap((paused) => [paused, paused]),
  };
}

/** The window's controls. Calls `changed` with the curve and the setting whenever they move. */
class SlidingControls {
  static SIZES = [1, 2, 5, 10, 16, 20, 30, 50, 100, 200, 500, 1000, 2000, 5000, 10000];

  constructor(changed) {
    this.changed = changed;
    this.size = data.sliding.window_ns;
    this.threshold = data.sliding.threshold_ns;
    const on = (id, take) =>
      $(id).addEventListener("input", ({ target }) => {
        if (!target.validity.valid || target.value === "") return;
        take(target.valueAsNumber);
        this.update(target);
      });
    const fromMillis = (ms) => Math.round(Math.min(ms, 1e9) * 1e6);
    on("#window", (ms) => (this.size = fromMillis(ms)));
    on("#threshold", (ms) => (this.threshold = fromMillis(ms)));
    on("#window-slider", (at) => (this.size = this.sizes[at]));
    on("#threshold-slider", (share) => (this.threshold = Math.round((this.size * share) / 100)));
  }

  setRun({ windows, duration }) {
    $("#sliding").hidden = !windows;
    if (!windows) return;
    const { pieces, slices } = windows.source;
    Object.assign(this, { slices, duration, curve: null, paused: pieces && new Paused(pieces) });
    const stored = slices?.sizes.map(([size]) => size);
    this.sizes = stored ?? SlidingControls.SIZES.map((ms) => ms * 1e6);
    if (stored && !stored.includes(this.size)) this.size = data.sliding.window_ns;
    $("#window").disabled = Boolean(stored);
    $("#window-slider").max = this.sizes.length - 1;
    this.update();
  }

  update(source) {
    const { size, threshold, sizes, duration, slices } = this;
    const show = (id, value) => $(id) === source || ($(id).value = value);
    show("#window", size / 1e6);
    show("#threshold", threshold / 1e6);
    show("#window-slider", sizes.indexOf(nearest(sizes, (it) => it, size)));
    show("#threshold-slider", (100 * threshold) / size);
    $("#window-slider").ariaValueText = nanos(size);
    if (this.curve?.size !== size) {
      const stored = slices?.sizes[sizes.indexOf(size)][1];
      const curve = stored ? sliced(column(stored), duration) : this.paused.slide(size, duration);
      this.curve = { ...curve, size, fullest: curve.value.reduce((a, b) => Math.max(a, b)) };
    }
    $("#excess").replaceChildren(...this.verdict());
    this.changed(this.curve, threshold);
  }

  verdict() {
    const { size, threshold, curve, slices } = this;
    const exact = (name, value, text) => element("data", { className: name, value }, text);
    const fullest = ["the fullest holds ", exact("fullest", curve.fullest, nanos(curve.fullest)), "."];
    const isAsWritten = size === data.sliding.window_ns && threshold === data.sliding.threshold_ns;
    if (slices && !isAsWritten && curve.fullest > threshold) {
      const [over, all] = [curve.value.filter((it) => it > threshold), curve.value];
      const share = `${grouped(over.length / 2)} of ${grouped(all.length / 2)} slices`;
      return [`${share} of the run have a window over; `, ...fullest];
    }
    const { hitches, windowsOver } =
      slices && isAsWritten
        ? { hitches: slices.hitches, windowsOver: slices.windows_over }
        : excesses(curve, threshold);
    return [
      element("b", {}, exact("hitches", hitches, counted(hitches, "hitch", "hitches"))),
      ": ",
      exact("over", windowsOver, grouped(windowsOver)),
      ` of ${grouped(Math.ceil(this.duration / STEP))} windows are over; `,
      ...fullest,
    ];
  }
}
