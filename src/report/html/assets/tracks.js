// The kinds of track. Each has a `title`, a `height`, and three methods:
// `top(view)` gives the value at its upper edge, `paint(canvas)` draws it, and
// `describe(time, slack)` says what lies within `slack` of a time.

/** A plot's canvas, in the units of a track. Lengths are device pixels. */
class Canvas {
  constructor(plot) {
    const { x, y } = plot.scales;
    Object.assign(this, plot.bbox, { pen: plot.ctx, from: x.min, to: x.max, max: y.max });
    this.dot = uPlot.pxRatio;
    this.bottom = this.top + this.height;
  }

  x(time) {
    const share = (time - this.from) / (this.to - this.from);
    return this.left + clamp(share, -0.01, 1.01) * this.width;
  }

  y(value) {
    return this.bottom - (value / this.max) * this.height;
  }

  /** A bar that stands on the bottom edge. Nothing is too short to be seen. */
  bar(left, width, value, tone, alpha = 1) {
    const height = Math.max(Math.round(this.bottom - this.y(value)), Math.round(1.5 * this.dot));
    Object.assign(this.pen, { fillStyle: colour(tone), globalAlpha: alpha });
    this.pen.fillRect(left, this.bottom - height, width, height);
    this.pen.globalAlpha = 1;
  }

  /** A bar under a line. The wider it is the paler, which is calmer and lets a name be read. */
  box(left, width, value, tone, strongest) {
    this.bar(left, width, value, tone, clamp((16 * this.dot) / width, 0.24, strongest));
    this.pen.fillRect(left, Math.round(this.y(value)), width, 2 * this.dot);
  }

  /** A bar that stands for many. */
  stripes(left, width, value, tone) {
    this.bar(left, width, value, tone, 0.24);
    for (let x = 0; x < width; x += 4 * this.dot) this.bar(left + x, this.dot, value, tone, 0.6);
  }

  /** A value for each pixel. Whatever shares a pixel, the greatest is drawn. */
  columns() {
    const values = new Float64Array(Math.ceil(this.width) + 1).fill(-1);
    return {
      raise: (x, value) => {
        const at = clamp(Math.floor(x - this.left), 0, values.length - 1);
        values[at] = Math.max(values[at], value);
      },
      each: (draw) => values.forEach((value, at) => value >= 0 && draw(this.left + at, value)),
    };
  }

  /** A dashed line across the track. */
  limit(value) {
    const { pen, dot } = this;
    Object.assign(pen, { fillStyle: colour("ink"), globalAlpha: 0.65 });
    for (let x = 0; x < this.width; x += 7 * dot) {
      pen.fillRect(this.left + x, Math.round(this.y(value)), 4 * dot, dot);
    }
    pen.globalAlpha = 1;
  }
}

/** Frames, pauses, host calls, concurrent work or gaps. */
class Lane {
  constructor(lane, names) {
    for (const [key, value] of Object.entries(lane)) {
      this[key] = Array.isArray(value) ? column(value) : value;
    }
    this.longest = this.longest.map((longest, at) => longest || this.length[at]);
    this.names = names;
    this.isFrames = lane.shows === "frames";
    this.isFlat = lane.shows === "concurrent" || lane.shows === "gaps";
    this.sharesScale = !this.isFrames && !this.isFlat;
    this.height = this.isFrames ? 128 : this.isFlat ? 26 : 38;
    this.format = this.isFrames ? nanos : null;
    this.scope = lane.thread ?? (lane.shows === "pauses" ? "all threads" : "");
    if (lane.shows === "concurrent") this.title = `concurrent ${lane.title}`;
  }

  within(from, to, visit) {
    const { start, length } = this;
    for (let at = 0; at < start.length; at++) {
      if (start[at] <= to && start[at] + length[at] >= from) visit(at);
    }
  }

  top({ from, to }) {
    if (this.isFlat) return 1;
    let longest = 0;
    this.budgets = new Set();
    this.within(from, to, (at) => {
      longest = Math.max(longest, this.longest[at]);
      if (this.isFrames && this.amount[at] > 0) this.budgets.add(this.amount[at]);
    });
    const budget = this.budgets.size === 1 ? [...this.budgets][0] : 0;
    const most = longest > 0 && `max ${nanos(longest)}`;
    this.note = [this.scope, budget && `budget ${terse(nanos(budget))}`, most];
    return Math.max(longest, budget, 1) * (this.isFrames ? 1.14 : 1);
  }

  isLate(at) {
    return this.isFrames && this.amount[at] > 0 && this.longest[at] > this.amount[at];
  }

  paint(canvas) {
    const { dot } = canvas;
    const [narrow, late, roomy] = [canvas.columns(), canvas.columns(), []];
    this.within(canvas.from, canvas.to, (at) => {
      const [left, right] = [canvas.x(this.start[at]), canvas.x(this.start[at] + this.length[at])];
      const value = this.isFlat ? 1 : this.longest[at];
      if (right - left < 3 * dot) {
        const columns = this.isLate(at) ? late : narrow;
        for (let x = Math.floor(left); x <= right; x++) columns.raise(x, value);
        return;
      }
      const [x, width] = [Math.round(left), Math.round(right) - Math.round(left) - 1];
      const tone = this.isLate(at) ? "late" : this.tone;
      if (this.count[at] > 1) canvas.stripes(x, width, value, tone);
      else canvas.box(x, width, value, tone, this.isFlat ? 0.6 : 1);
      if (width > 40 * dot && this.count[at] === 1) roomy.push({ at, x, width, value });
    });
    late.each((x, value) => canvas.bar(x, dot, value, "late"));
    narrow.each((x, value) => canvas.bar(x, dot, value, this.tone, this.isFlat ? 0.6 : 1));
    if (this.budgets?.size <= 3) this.budgets.forEach((budget) => canvas.limit(budget));
    this.label(canvas, roomy);
  }

  /** Names the bars that have room for it. Of nested ones, the outermost. */
  label(canvas, bars) {
    const { pen, dot } = canvas;
    Object.assign(pen, { font: font(dot), fillStyle: colour("ink") });
    Object.assign(pen, { textAlign: "left", textBaseline: "alphabetic" });
    let taken = -Infinity;
    for (const { at, x, width, value } of bars) {
      const left = Math.max(x, canvas.left);
      const fits = (text) => pen.measureText(text).width + 8 * dot < x + width - left;
      const words = [this.nameOf(at), nanos(this.length[at]), this.causes?.get(this.start[at])];
      const text = [3, 2, 1].map((count) => words.slice(0, count).filter(Boolean).join(" · ")).find(fits);
      if (!text || x < taken) continue;
      taken = x + width;
      const isInside = canvas.bottom - canvas.y(value) > 17 * dot;
      pen.fillText(text, left + 4 * dot, canvas.y(value) + (isInside ? 14 : -4) * dot);
    }
  }

  nameOf(at) {
    return this.isFrames ? `Frame ${this.name[at]}` : this.names[this.name[at]] || this.title;
  }

  describe(time, slack) {
    let best = -1;
    const distance = (at) => Math.max(this.start[at] - time, time - this.start[at] - this.length[at], 0);
    // The tallest nearby wins, or of nested flat ones the innermost. A wide bar has to be hit.
    const isMissed = (at) => this.length[at] > 2 * slack && distance(at) > 0;
    const score = (at) => (isMissed(at) ? -Infinity : this.longest[at] * (this.isFlat ? -1 : 1));
    this.within(time - slack, time + slack, (at) => {
      if (best < 0 || score(at) > score(best)) best = at;
    });
    if (best < 0) return null;
    const [name, count, longest] = [this.nameOf(best), this.count[best], nanos(this.longest[best])];
    const place = `at ${moment(this.start[best], Math.min(slack, 1e6))}`;
    if (count === 1) return `${name}: ${longest}${this.isLate(best) ? ", late" : ""}\n${place}`;
    const stretch = `${place}, within ${nanos(this.length[best])}`;
    if (this.isFrames || this.amount[best] === 0) {
      return `${grouped(count)} in one bar\nthe longest is ${name}: ${longest}\n${stretch}`;
    }
    const paused = `${nanos(this.amount[best])} in all, the longest ${longest}`;
    return `${name}: ${counted(count, "short pause")}\n${paused}\n${stretch}`;
  }
}

/** A curve through points: the heap, the duty cycle or the paused time in the window. */
class Curve {
  constructor(properties) {
    Object.assign(this, { height: 64, time: [], value: [] }, properties);
  }

  /** The place of the last point that is not after a time, or of the first point. */
  before(time) {
    let [low, high] = [0, this.time.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      [low, high] = this.time[middle] <= time ? [middle, high] : [low, middle - 1];
    }
    return low;
  }

  at(wanted) {
    const { time, value } = this;
    const at = this.before(wanted);
    if (at + 1 === time.length || wanted <= time[at]) return value[at];
    return value[at] + ((value[at + 1] - value[at]) * (wanted - time[at])) / (time[at + 1] - time[at]);
  }

  /** The least and the greatest value between two times, or nothing if the curve is not there. */
  extremes(from, to) {
    const { time, value } = this;
    if (!(to >= time[0] && from <= time.at(-1))) return null;
    let [low, high] = [this.at(from), this.at(to)].sort((a, b) => a - b);
    for (let at = this.before(from); time[at] <= to; at++) {
      if (time[at] >= from) [low, high] = [Math.min(low, value[at]), Math.max(high, value[at])];
    }
    return { low, high };
  }

  top({ from, to }) {
    const high = this.extremes(from, to)?.high ?? 0;
    this.note = [...(this.remarks ?? []), `max ${this.format(high)}`];
    return Math.max(high, this.threshold ?? 0, 1) * 1.14;
  }

  paint(canvas) {
    const { pen, dot, from, to, left, width } = canvas;
    const step = (to - from) / width;
    for (let x = 0; x < width; x++) {
      const { low, high } = this.extremes(from + x * step, from + (x + 1) * step) ?? {};
      if (!(high > 0)) continue;
      const isOver = high > this.threshold;
      canvas.bar(left + x, 1, high, isOver ? "late" : "frame", 0.26);
      pen.fillStyle = colour(isOver ? "late" : "quiet");
      pen.fillRect(left + x, canvas.y(high) - dot / 2, 1, 1.25 * dot);
      pen.globalAlpha = 0.5;
      pen.fillRect(left + x, canvas.y(high), 1, canvas.y(low) - canvas.y(high));
      pen.globalAlpha = 1;
    }
    if (this.threshold !== undefined) canvas.limit(this.threshold);
  }

  describe(time, slack) {
    const found = this.extremes(time - slack, time + slack);
    const place = `near ${moment(time, Math.min(slack, 1e6))}`;
    return found && `${this.title}: ${this.format(found.high)}\n${place}`;
  }
}

/** The same points as steps that hold until the next, or until `end`. */
function steps(time, value, end) {
  return {
    time: [...time].flatMap((start, at) => [start, time[at + 1] ?? Math.max(start, end)]),
    value: [...value].flatMap((held) => [held, held]),
  };
}
