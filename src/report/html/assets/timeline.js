// The timeline: tracks that share one view of one run, and the ways to move that view.

/** The steps of the time axis: decimal up to ten seconds, then as a clock has them. */
const TIME_STEPS = [
  ...[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power)),
  ...[10, 15, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * 1e9),
  ...[1, 2, 3, 6, 12, 24, 48, 120, 240, 1200, 12e3, 12e4, 12e5].map((hours) => hours * 36e11),
];

function clock(time, step) {
  if (step < 60e9) return moment(time, step);
  const minutes = Math.round(time / 60e9);
  const hours = minutes >= 60 ? `${Math.floor(minutes / 60)} h ` : "";
  return hours && minutes % 60 === 0 ? hours : `${hours}${minutes % 60} min`;
}

const placeOf = ({ dataset }) => ({ run: +dataset.run, from: +dataset.from, to: +dataset.to });
const causeOf = ({ row }) => row.lastElementChild.textContent;
const middle = ({ from, to }) => (from + to) / 2;

class Timeline {
  /** The shortest view, in nanoseconds. */
  static CLOSEST = 1000;
  /** How near, in pixels, the pointer has to be. */
  static REACH = 3;

  constructor() {
    this.root = $("#tracks");
    this.rows = [];
    this.late = $$("#missed [data-run]")
      .map((button) => ({ ...placeOf(button), row: button.closest("tr") }))
      .sort((a, b) => a.run - b.run || a.from - b.from);
    this.controls = new SlidingControls((curve, threshold) => {
      const coarseness = curve.slice && `fullest per ${nanos(curve.slice)}`;
      const remarks = [this.run.windows.thread, coarseness, `threshold ${terse(nanos(threshold))}`];
      const title = `Paused in ${terse(nanos(curve.size))}`;
      // A window is drawn at its middle, so that it lies over the pauses in it.
      const time = curve.time.map((start) => start + curve.size / 2);
      Object.assign(this.windowTrack, { time, value: curve.value, threshold, remarks, title });
      this.refresh(this.rows.filter((row) => row.track === this.windowTrack));
    });
    this.listen();
    const worst = $("#missed [data-run]");
    this.setRun(worst ? placeOf(worst).run : data.timeline.runs[0].index);
  }

  setRun(index) {
    const run = (this.run = data.timeline.runs.find((it) => it.index === index));
    const lanes = run.lanes.map((lane) => new Lane(lane, data.timeline.names));
    const [heap, duty] = [run.heap, run.duty_cycle].map((it) => [it.time, it.value].map(column));
    const share = (value) => `${Math.round(value)}%`;
    const dutySteps = steps(...duty, run.duration);
    this.windowTrack = new Curve({ format: nanos, height: 84 });
    const tracks = [
      ...lanes.filter((lane) => lane.isFrames),
      run.windows && this.windowTrack,
      ...lanes.filter((lane) => !lane.isFrames),
      heap[0].length > 1 && new Curve({ title: "Heap", time: heap[0], value: heap[1], format: size }),
      duty[0].length > 0 && new Curve({ title: "CMS duty cycle", ...dutySteps, format: share }),
    ];
    const causes = this.late.filter((it) => it.run === index).map((it) => [it.from, causeOf(it)]);
    if (lanes[0]?.isFrames) lanes[0].causes = new Map(causes);
    this.gaps = lanes.find((lane) => lane.shows === "gaps");
    this.view = { from: 0, to: run.duration };
    this.rows.forEach((row) => row.plot.destroy());
    this.rows = [];
    this.root.replaceChildren();
    this.controls.setRun(run);
    this.rows = tracks.filter(Boolean).map((track, at) => this.addRow(track, at === 0));
    $("#run").value = index;
    this.select(null);
    this.zoom(0, run.duration);
  }

  addRow(track, isFirst) {
    const [label, holder] = [element("p", { className: track.format ? "" : "wide" }), element("div")];
    this.root.append(element("div", { className: "track" }, label, holder));
    const row = { track, label, isFirst, top: 1 };
    const ruler = isFirst ? 24 : 0;
    const showsValues = track.format && ((value) => (value ? terse(track.format(value)) : ""));
    const options = {
      height: track.height + ruler,
      padding: [isFirst ? 0 : 5, 16, 0, 0],
      scales: {
        x: { time: false, range: () => [this.view.from, this.view.to] },
        y: { range: () => [0, row.top] },
      },
      axes: [
        axis(isFirst ? clock : () => "", { side: 0, size: ruler, space: 90, incrs: TIME_STEPS }),
        axis(showsValues || (() => ""), {
          size: 60,
          space: 24,
          ...(track.format === size && { incrs: Array.from({ length: 63 }, (_, bit) => 2 ** bit) }),
          ...(!showsValues && { splits: () => [] }),
        }),
      ],
      series: [{}, { paths: () => null, points: { show: false } }],
      cursor: { sync: { key: "timeline" }, drag: { x: true, y: false, dist: 4, setScale: false } },
      hooks: { draw: [(plot) => this.paint(row, new Canvas(plot))] },
    };
    const plot = (row.plot = chart(holder, options, [[0, 1], [0, 0]]));
    const slack = () => ((this.view.to - this.view.from) * Timeline.REACH) / plot.over.clientWidth;
    const lateAt = (event) => (isFirst ? this.lateNear(valueAt(plot, event), 2 * slack()) : null);
    tooltip(plot.over, (event) => {
      const late = lateAt(event);
      plot.over.style.cursor = late ? "pointer" : "";
      if (!late) return track.describe(valueAt(plot, event), slack());
      const [name, when, took] = [...late.row.cells].map((cell) => cell.textContent);
      return `${name}: ${took}\n${causeOf(late)}\nat ${when}`;
    });
    plot.over.addEventListener("mousedown", () => (this.pressed = plot));
    plot.over.addEventListener("click", (event) => lateAt(event) && this.goTo(lateAt(event)));
    plot.over.addEventListener("dblclick", () => this.press("0"));
    plot.over.addEventListener("wheel", (event) => this.wheel(plot, event), { passive: false });
    return row;
  }

  /** Pauses and host calls share a scale, so that a track of short ones does not look as bad. */
  refresh(rows) {
    rows.forEach((row) => (row.top = row.track.top(this.view)));
    const sharing = rows.filter((row) => row.track.sharesScale);
    const top = Math.max(...sharing.map((row) => row.top));
    sharing.forEach((row) => (row.top = top));
    rows.forEach((row) => this.show(row));
  }

  show({ track, label, plot }) {
    const swatch = track instanceof Lane && !track.isFrames;
    const notes = (track.note ?? []).filter(Boolean);
    const lines = track.height < 50 ? [notes.join(" · ")] : notes;
    label.title = [track.title, ...notes].join("\n");
    label.replaceChildren(
      element("b", {}, swatch ? element("i", { className: `swatch ${track.tone}` }) : "", track.title),
      ...lines.map((line) => element("small", {}, line)),
    );
    plot.setData([[this.view.from, this.view.to], [0, 0]]);
  }

  paint({ track, isFirst }, canvas) {
    const { pen, dot } = canvas;
    pen.save();
    pen.beginPath();
    pen.rect(canvas.left, canvas.top, canvas.width, canvas.height);
    pen.clip();
    const { gaps, marked } = this;
    const lost = canvas.columns();
    gaps?.within(canvas.from, canvas.to, (at) => {
      const end = canvas.x(gaps.start[at] + gaps.length[at]);
      for (let x = Math.floor(canvas.x(gaps.start[at])); x <= end; x++) lost.raise(x, canvas.max);
    });
    lost.each((x, top) => canvas.bar(x, 1, top, "quiet", 0.14));
    for (const edge of marked ? [marked.from, marked.to] : []) {
      canvas.bar(Math.round(canvas.x(edge)) - dot, dot, canvas.max, "accent", 0.7);
    }
    track.paint(canvas);
    // Each listed frame gets a pointer in the colour of its cause.
    for (const late of isFirst ? this.lateInView() : []) {
      const x = canvas.x(middle(late));
      pen.fillStyle = colour(late.row.dataset.tone);
      pen.beginPath();
      pen.moveTo(x - 4.5 * dot, canvas.top);
      pen.lineTo(x + 4.5 * dot, canvas.top);
      pen.lineTo(x, canvas.top + 7 * dot);
      pen.fill();
    }
    pen.restore();
  }

  lateInView() {
    const { from, to } = this.view;
    return this.late.filter((it) => it.run === this.run.index && it.from <= to && it.to >= from);
  }

  lateNear(time, slack) {
    const near = this.lateInView().filter((it) => it.from - slack <= time && time <= it.to + slack);
    return near.sort((a, b) => Math.abs(middle(a) - time) - Math.abs(middle(b) - time))[0];
  }

  zoom(from, to) {
    const { duration } = this.run;
    const length = Math.min(Math.max(to - from, Timeline.CLOSEST, from * 1e-11), duration);
    const start = clamp((from + to - length) / 2, 0, duration - length);
    this.view = { from: start, to: start + length };
    const [first, last] = [start, start + length].map((time) => moment(time, length / 100));
    const range = $("#range");
    range.textContent = length < duration ? `${nanos(length)}, from ${first} to ${last}` : "";
    Object.assign(range.dataset, this.view);
    this.refresh(this.rows);
  }

  /** Zooms by a factor, while one time stays where it is. */
  zoomBy(factor, fixed = middle(this.view)) {
    const { from, to } = this.view;
    this.zoom(fixed - (fixed - from) * factor, fixed + (to - fixed) * factor);
  }

  pan(share) {
    const { from, to } = this.view;
    this.zoom(from + (to - from) * share, to + (to - from) * share);
  }

  /** Marks a place, and explains it if it is a late frame. */
  select(place) {
    this.marked?.row?.removeAttribute("aria-current");
    this.marked = place;
    const [row, detail] = [place?.row, $("#detail")];
    row?.setAttribute("aria-current", "true");
    detail.hidden = !row;
    detail.replaceChildren(row ? $("template", row).content.cloneNode(true) : "");
  }

  goTo(place) {
    if (place.run !== this.run.index) this.setRun(place.run);
    const length = place.to - place.from;
    this.select(length < this.run.duration || place.row ? place : null);
    this.zoom(place.from - length, place.to + length);
  }

  /** As `goTo`, from elsewhere on the page. */
  reveal(place) {
    this.goTo(place);
    this.root.focus({ preventScroll: true });
    $("#timeline").scrollIntoView();
  }

  step(direction) {
    const { late, marked, view, run } = this;
    const at = late.findIndex((it) => it.row === marked?.row);
    const ahead = late.findIndex((it) => (it.run - run.index || it.from - view.from) >= 0);
    const next = at >= 0 ? at + direction : Math.max(ahead, 0) - (direction < 0);
    if (late.length > 0) this.goTo(late.at(next % late.length));
  }

  /** Acts on a key, and tells whether it has a meaning. */
  press(key) {
    const everything = () => {
      this.select(null);
      this.zoom(0, this.run.duration);
    };
    const action = {
      "+": () => this.zoomBy(0.5),
      "=": () => this.zoomBy(0.5),
      "-": () => this.zoomBy(2),
      ArrowLeft: () => this.pan(-0.25),
      ArrowRight: () => this.pan(0.25),
      n: () => this.step(1),
      p: () => this.step(-1),
      0: everything,
      Escape: everything,
    }[key.length === 1 ? key.toLowerCase() : key];
    action?.();
    return Boolean(action);
  }

  /** A plain wheel scrolls the page. A pinch arrives as a wheel with Ctrl. */
  wheel(plot, event) {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      this.zoomBy(Math.exp(clamp(event.deltaY, -40, 40) / 100), valueAt(plot, event));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.pan(sideways / plot.over.clientWidth);
    } else return;
    event.preventDefault();
  }

  listen() {
    $("#run").addEventListener("change", ({ target }) => this.setRun(+target.value));
    this.root.addEventListener("keydown", (event) => {
      const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
      if (isPlain && this.press(event.key)) event.preventDefault();
    });
    document.addEventListener("click", ({ target }) => {
      if (target.dataset.key) this.press(target.dataset.key);
      if (target.dataset.run) this.reveal({ ...placeOf(target), row: target.closest("#missed tr") });
    });
    // A drag may end anywhere. The plots draw its band, and have done so by the time this runs.
    window.addEventListener("mouseup", () => {
      const plot = this.pressed;
      const { left, width } = plot?.select ?? {};
      this.pressed = null;
      if (!(width > 0)) return;
      this.rows.forEach((row) => row.plot.setSelect({ width: 0, height: 0 }, false));
      this.zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    });
  }
}
