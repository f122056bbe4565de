// The flame graph: callers above what they call, each as wide as its share of the chosen time.
/** @import { Flame } from "./types.js" */
import { button, factList, html, note, section, swatch } from "./dom.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { countText, timeText } from "./units.js";

/** In the order of `enum flame_kind`, each with a colour of theme.css. */
const FRAME_KINDS = [
  ["Your code", "host_code"],
  ["Library", "profiler"],
  ["Module or range", "range"],
  ["Operator", "launch_overhead"],
  ["Native code", "allocation"],
  ["Kernel, call or cause", "kernel"],
];
const LIBRARY_FRAME = 1, MODULE_FRAME = 2, OPERATOR_FRAME = 3, LAST_FRAME = 5;
/** Under two pixels of the widest page. Zooming in shows what is narrower. */
const NARROWEST_FRAME = 0.0015;

/**
 * @typedef {object} FlameFrame
 * @property {string} name
 * @property {number} kind
 * @property {number[]} times For each weight, with all that it calls.
 * @property {FlameFrame[]} children
 * @property {FlameFrame} [parent]
 */

/**
 * Without libraries, what they call belongs to their caller, where like frames become one. One
 * that ends a stack stays, since nothing else says where the time went.
 * @param {Flame} flame
 * @param {boolean} withLibraries
 */
function flameTree({ names, frames, weights }, withLibraries) {
  /** @type {FlameFrame[]} */
  const nodes = [{ name: "All", kind: -1, times: weights.map((w) => w.total_ns), children: [] }];
  /** @type {Map<FlameFrame, Map<number, FlameFrame>>} */
  const byName = new Map();
  const ends = new Set(frames.filter(([, , kind]) => kind === LAST_FRAME).map(([at]) => at));
  for (const [parentAt, name, kind, ...times] of frames) {
    const parent = nodes[parentAt];
    if (kind === LIBRARY_FRAME && !withLibraries && !ends.has(nodes.length)) {
      nodes.push(parent);
      continue;
    }
    const siblings = byName.get(parent) ?? new Map();
    byName.set(parent, siblings);
    if (!siblings.has(name)) {
      const frame = { name: names[name], kind, times: times.map(() => 0), children: [], parent };
      siblings.set(name, frame);
      parent.children.push(frame);
    }
    const frame = siblings.get(name);
    times.forEach((ns, weight) => (frame.times[weight] += ns));
    nodes.push(frame);
  }
  return nodes[0];
}

class FlameGraph {
  /** @param {Flame} flame */
  constructor(flame) {
    this.flame = flame;
    this.weight = Math.max(flame.weights.findIndex(({ total_ns }) => total_ns > 0), 0);
    // With modules or operators to tell the way, a library's frames are mostly wrappers.
    const hasLandmarks = flame.frames.some(([, , kind]) =>
      kind === MODULE_FRAME || kind === OPERATOR_FRAME
    );
    this.libraries = html("input", { type: "checkbox" });
    this.libraries.checked = !hasLandmarks;
    this.libraries.addEventListener("change", () => this.regrow());
    this.switches = flame.weights.map(({ words }, i) => button(words, () => this.weigh(i)));
    this.rows = html("div", { class: "flame" });
    this.rows.addEventListener("pointerleave", hideTooltip);
    this.root = this.zoomed = flameTree(flame, this.libraries.checked);
    this.draw();
  }

  regrow() {
    this.root = this.zoomed = flameTree(this.flame, this.libraries.checked);
    this.draw();
  }

  /** @param {number} weight */
  weigh(weight) {
    this.weight = weight;
    while (this.zoomed.parent && !this.zoomed.times[weight]) this.zoomed = this.zoomed.parent;
    this.draw();
  }

  /** @param {FlameFrame} frame */
  figures(frame) {
    const { estimated, total_ns } = this.flame.weights[this.weight], ns = frame.times[this.weight];
    return `${estimated ? "~" : ""}${timeText(ns)}, ${((100 * ns) / total_ns).toFixed(1)}%`;
  }

  /** @param {FlameFrame} frame */
  describe(frame) {
    const lines = this.flame.weights.map((
      { words, estimated },
      i,
    ) => /** @type {[string, string | false]} */ ([
      words,
      i === this.weight
        ? this.figures(frame)
        : frame.times[i] > 0 && `${estimated ? "~" : ""}${timeText(frame.times[i])}`,
    ]));
    return [html("code", {}, frame.name), factList(lines)];
  }

  /**
   * @param {FlameFrame} frame
   * @param {number} left As a share of the width, like the next.
   * @param {number} width
   */
  box(frame, left, width) {
    const box = button(frame.parent ? frame.name : `All: ${this.figures(frame)}`, () => {
      this.zoomed = frame;
      hideTooltip();
      this.draw()?.focus({ preventScroll: true });
    }, { "aria-label": `${frame.name}: ${this.figures(frame)}`, tabindex: -1 });
    box.style.left = `${100 * left}%`;
    box.style.width = `${100 * width}%`;
    box.style.background = `var(--${FRAME_KINDS[frame.kind]?.[1] ?? "other"})`;
    box.addEventListener("pointermove", (event) => {
      showTooltip(this.describe(frame), event.clientX, event.clientY);
    });
    return box;
  }

  /** Gives the box of the frame that fills the width. */
  draw() {
    const { weight, zoomed } = this;
    this.switches.forEach((each, i) => each.setAttribute("aria-pressed", `${i === weight}`));
    if (!zoomed.times[weight]) {
      this.rows.replaceChildren(html("p", {}, "There is none."));
      return undefined;
    }
    /** @type {HTMLElement[][]} */
    const rows = [];
    for (let frame = zoomed.parent; frame; frame = frame.parent) {
      rows.unshift([this.box(frame, 0, 1)]);
      rows[0][0].classList.add("caller");
    }
    const top = rows.length;
    for (let level = [{ frame: zoomed, left: 0, width: 1 }]; level.length;) {
      rows.push(level.map(({ frame, left, width }) => this.box(frame, left, width)));
      level = level.flatMap(({ frame, left }) =>
        [...frame.children].sort((a, b) => b.times[weight] - a.times[weight]).map((child) => {
          const width = child.times[weight] / zoomed.times[weight];
          return { frame: child, left: (left += width) - width, width };
        })
      ).filter(({ width }) => width >= NARROWEST_FRAME);
    }
    rows[top][0].tabIndex = 0;
    this.rows.replaceChildren(...rows.map((boxes) => html("div", {}, ...boxes)));
    return rows[top][0];
  }
}

/**
 * The arrow keys go to a neighbour, to the caller, and to the widest callee.
 * @param {KeyboardEvent} event
 */
function moveInFlame(event) {
  const box = /** @type {HTMLElement} */ (event.target), row = box.parentElement;
  const x = box.getBoundingClientRect().left + 1;
  /** @param {Element | null | undefined} other */
  const under = (other) =>
    [...(other?.children ?? [])].find((each) => {
      const { left, right } = each.getBoundingClientRect();
      return left <= x && x <= right;
    });
  const next = {
    ArrowLeft: box.previousElementSibling,
    ArrowRight: box.nextElementSibling,
    ArrowUp: under(row?.previousElementSibling),
    ArrowDown: under(row?.nextElementSibling),
  }[event.key];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

/** @param {Flame} flame */
export function flamePart(flame) {
  const graph = new FlameGraph(flame);
  graph.rows.addEventListener("keydown", moveInFlame);
  const kinds = new Set(flame.frames.map(([, , kind]) => kind));
  const key = FRAME_KINDS.filter((_, kind) => kinds.has(kind))
    .map(([words, colour]) => html("span", {}, swatch(colour), words));
  return section(
    "flame",
    "Flame graph",
    html(
      "div",
      { class: "tools" },
      kinds.has(LIBRARY_FRAME) && html("label", {}, graph.libraries, " Library frames"),
      ...graph.switches,
    ),
    graph.rows,
    html("div", { class: "legend" }, ...key),
    note("Click a frame to zoom in, and one above it to zoom out. Idle time is after warm-up."),
    flame.left_out > 0 &&
      note(
        `The smallest ${countText(flame.left_out)} frames count only in their callers; ` +
          "`--format folded` has them all.",
      ),
  );
}
