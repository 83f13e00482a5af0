// The flame graph. Its boxes are buttons, so they can be focused, read aloud and themed.

class Flame {
  static ROW = 20;
  /** The narrowest box that is drawn, in pixels. */
  static NARROWEST = 2;
  static TONES = ["gc", "compile", "host", "safepoint"];
  static PACKAGE = /^([a-z][^.(]*\.)+(?=[^.(]+\.[^.(]+(\(|$))/;

  constructor() {
    this.root = $("#flame");
    this.choices = { "#flame-source": 0, "#flame-by": 0 };
    for (const group of Object.keys(this.choices)) {
      $$(`${group} button`).forEach((button, at) =>
        button.addEventListener("click", () => {
          this.choices[group] = at;
          this.load();
        }),
      );
    }
    $("#flame-search").addEventListener("input", () => this.draw());
    this.root.addEventListener("click", ({ target }) => target.node && this.zoom(target.node));
    this.root.addEventListener("keydown", (event) => this.press(event));
    tooltip(this.root, ({ target }) => target.node && this.describe(target.node));
    this.load();
  }

  load() {
    for (const [group, chosen] of Object.entries(this.choices)) {
      $$(`${group} button`).forEach((button, at) => (button.ariaPressed = at === chosen));
    }
    const { unit, trees } = data.flames.sources[this.choices["#flame-source"]];
    const tree = trees[this.choices["#flame-by"]];
    const [names, depths] = [tree.name, tree.depth].map(column);
    const path = [];
    this.nodes = tree.total.map((total, at) => {
      const [name, depth] = [data.flames.names[names[at]], depths[at]];
      const parent = path[depth - 1];
      const start = parent?.filled ?? 0;
      if (parent) parent.filled += total;
      path[depth] = { name, depth, total, own: tree.own[at], parent, start, filled: start };
      return path[depth];
    });
    this.format = { ns: nanos, bytes: size, samples: (count) => counted(count, "sample") }[unit];
    this.leftOut = tree.left_out;
    this.top = this.nodes[0];
    this.draw();
  }

  weigh(amount) {
    return `${this.format(amount)} (${percent(amount / this.nodes[0].total)})`;
  }

  describe({ name, total, own }) {
    return `${name}\n${this.weigh(total)} in all\n${this.weigh(own)} by itself`;
  }

  /** Pauses and host calls have their kind's colour, and code a tint for its package or script. */
  static paint(box, name) {
    const kind = /^\[([\w-]+)\]/.exec(name)?.[1].toLowerCase();
    if (kind) return box.classList.add(Flame.TONES.includes(kind) ? kind : "other");
    const home = (/ \((.*)\)$/.exec(name) ?? Flame.PACKAGE.exec(name))?.[0] ?? name;
    const hash = [...home].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 0);
    box.className = "code";
    box.style.setProperty("--hue", 140 + ((hash * 37) % 160));
  }

  /** In a narrow box, a function loses its script, and a method its parameters and its package. */
  static shorten(name, pixels) {
    const isJava = /^\S+\(.*\)$/.test(name);
    const brief = name.replace(/(?<=.) ?\(.*\)$/, "");
    const choices = [name, brief, isJava ? brief.replace(Flame.PACKAGE, "") : brief];
    return pixels < 24 ? "" : (choices.find((text) => text.length * 6.5 < pixels) ?? choices[2]);
  }

  draw() {
    const { top, nodes } = this;
    const wanted = $("#flame-search").value.toLowerCase();
    const pixels = this.root.clientWidth;
    let [found, deepest] = [0, 0];
    this.boxes = [];
    for (const node of nodes) {
      const matches = wanted !== "" && node.name.toLowerCase().includes(wanted);
      if (matches && !node.parent?.isFound) found += node.total;
      node.isFound = matches || node.parent?.isFound;
      const left = Math.max(0, (node.start - top.start) / top.total);
      const width = Math.min(1, (node.start + node.total - top.start) / top.total) - left;
      if (width * pixels < Flame.NARROWEST) continue;
      const box = element("button", { node, tabIndex: node === top ? 0 : -1 });
      box.textContent = Flame.shorten(node.name, width * pixels);
      box.ariaLabel = `${node.name}, ${this.weigh(node.total)}`;
      box.style = `left:${100 * left}%; width:${100 * width}%; top:${node.depth * Flame.ROW}px`;
      Flame.paint(box, node.name);
      box.classList.toggle("caller", node.depth < Math.max(top.depth, 1));
      box.classList.toggle("found", matches);
      deepest = Math.max(deepest, node.depth);
      this.boxes.push(box);
    }
    this.root.style.height = `${(deepest + 1) * Flame.ROW}px`;
    this.root.replaceChildren(...this.boxes);
    const status = [
      top.parent ? `${this.weigh(top.total)} in view` : this.format(top.total),
      wanted && `${this.weigh(found)} found`,
      this.leftOut && `without the ${grouped(this.leftOut)} smallest boxes`,
    ];
    $("#flame-status").textContent = status.filter(Boolean).join(" · ");
  }

  zoom(node) {
    this.top = node;
    this.draw();
    this.boxes.find((box) => box.node === node).focus();
  }

  press(event) {
    const { node } = event.target;
    const level = this.boxes.filter((box) => box.node.depth === node.depth);
    const beside = (offset) => level[level.indexOf(event.target) + offset];
    const action = {
      ArrowUp: () => this.boxes.find((box) => box.node === node.parent)?.focus(),
      ArrowDown: () => this.boxes.find((box) => box.node.parent === node)?.focus(),
      ArrowLeft: () => beside(-1)?.focus(),
      ArrowRight: () => beside(1)?.focus(),
      Escape: () => this.zoom(this.nodes[0]),
    }[event.key];
    if (action) event.preventDefault();
    action?.();
  }
}
