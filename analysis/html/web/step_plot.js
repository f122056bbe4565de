// Draws step time over the run, as a stacked bar for each step or run of steps.
/** @import { Interlude, Step, StepBar, Steps } from "./types.js" */
import { svg } from "./dom.js";
import { lengthOf } from "./step_words.js";
import { countText, instantText, roundStep, timeText } from "./units.js";

const STEPS_LEFT = 56, STEPS_RIGHT = 8, STEPS_TOP = 30, STEPS_AXIS_HEIGHT = 22;
const BARS_HEIGHT = 150, BUSY_HEIGHT = 22, BUSY_GAP = 8;
const WIDEST_STEP = 64, LEAST_SPACED_STEP = 5;
const SIGN_RADIUS = 4, STEP_LETTER_WIDTH = 6.6;
/** The scale is set by this share of the usual steps, so that a few long ones do not set it. */
const USUAL_SHARE = 0.95;
/** In multiples of that: the longest bar that is to scale, and the least top if any is cut. */
const TALLEST_UNCUT = 3, LEAST_CUT_HEIGHT = 1.5;

/**
 * @typedef {object} Stop What the reader can point at.
 * @property {StepBar} bar
 * @property {Interlude} [interlude] That follows the bar, if it is that.
 * @property {number} at In bars from the left.
 * @property {boolean} signed Whether it has a sign above the plot.
 */

/** @param {Steps} steps The time at the top of the scale. */
function topOfScale({ bars, median_ns: medianNs }) {
  const usualNs = bars.flatMap(({ step, count, slow_count: slow, median_ns: ns }) =>
    step.usual || (slow > 0 && 2 * slow <= count) ? [ns] : []
  ).sort((a, b) => a - b);
  const baseNs = Math.max(usualNs[Math.floor(usualNs.length * USUAL_SHARE)] ?? 0, medianNs, 1);
  const timesNs = bars.map(({ step }) => lengthOf(step.time));
  const uncutNs = timesNs.filter((ns) => ns <= TALLEST_UNCUT * baseNs);
  const topNs = Math.max(...uncutNs, baseNs);
  return uncutNs.length < bars.length ? Math.max(topNs * 1.1, LEAST_CUT_HEIGHT * baseNs) : topNs;
}

/**
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
function boxPath(x, y, width, height) {
  return `M${x} ${y}h${width}v${height}h${-width}z`;
}

/**
 * One shape for all the boxes of a colour, so that thin neighbours have no seams.
 * @param {string} key A colour of theme.css.
 * @param {string[]} boxes
 */
function colouredPath(key, boxes) {
  const path = svg("path", { class: `part ${key}`, d: boxes.join("") });
  path.style.fill = `var(--${key})`;
  return path;
}

export class StepPlot {
  /** @param {Steps} steps */
  constructor(steps) {
    this.steps = steps;
    this.topNs = topOfScale(steps);
    this.hasBusy = steps.bars.some(({ step }) => step.gpu_busy_ns !== null);
    this.hasCuts = steps.bars.some(({ step }) => this.isCut(step));
    this.bottom = STEPS_TOP + BARS_HEIGHT + (this.hasBusy ? BUSY_GAP + BUSY_HEIGHT : 0);
    /** @type {Stop[]} From the left. */
    this.stops = steps.bars.flatMap((bar, i) => {
      const { interlude } = bar, own = { bar, at: i + 0.5, signed: bar.step.slow };
      if (!interlude) return [own];
      const other = { bar, interlude, at: i + Number(interlude.after >= bar.first), signed: true };
      return [own, other].sort((a, b) => a.at - b.at);
    });
    this.width = this.pitch = 0;
    this.pointed = svg("rect", { class: "pointed", y: STEPS_TOP - 1 });
    this.chosen = svg("rect", { class: "chosen", y: STEPS_TOP - 1 });
    this.root = svg("svg", {
      class: "plot step-plot",
      height: this.bottom + STEPS_AXIS_HEIGHT,
      tabindex: 0,
      role: "application",
      "aria-label": "Step time over the run",
      "aria-describedby": "steps-keys",
    });
  }

  /** @param {Step} step */
  isCut({ time }) {
    return lengthOf(time) > this.topNs;
  }

  /** @param {number} at In bars from the left. */
  x(at) {
    return STEPS_LEFT + at * this.pitch;
  }

  /** @param {number} timeNs */
  y(timeNs) {
    return STEPS_TOP + BARS_HEIGHT * (1 - Math.min(timeNs / this.topNs, 1));
  }

  /**
   * @param {number} index Of a bar.
   * @param {number} y
   * @param {number} height
   */
  box(index, y, height) {
    const gap = this.pitch >= LEAST_SPACED_STEP ? Math.min(this.pitch * 0.16, 4) : 0;
    return boxPath(this.x(index) + gap / 2, y, this.pitch - gap, height);
  }

  /** A bar that is cut keeps its parts in proportion. */
  stacks() {
    const { bars, parts } = this.steps;
    const hasParts = bars[0].step.parts_ns.length > 0;
    const keys = hasParts ? parts.map(({ key }) => key) : ["other"];
    const boxes = keys.map(() => /** @type {string[]} */ ([]));
    for (const [index, { step }] of bars.entries()) {
      const timeNs = lengthOf(step.time);
      let y = this.y(0);
      for (const [i, ns] of (hasParts ? step.parts_ns : [timeNs]).entries()) {
        const height = ((this.y(0) - this.y(timeNs)) * ns) / timeNs;
        if (ns) boxes[i].push(this.box(index, y -= height, height));
      }
    }
    return keys.map((key, i) => colouredPath(key, boxes[i]));
  }

  /** The share of each step in which the GPU was busy. */
  busyStrip() {
    const { bars } = this.steps, top = this.bottom - BUSY_HEIGHT;
    const busy = bars.map(({ step }, i) => {
      const height = (BUSY_HEIGHT * (step.gpu_busy_ns ?? 0)) / Math.max(lengthOf(step.time), 1);
      return this.box(i, this.bottom - height, height);
    });
    return [
      colouredPath("gpu_idle", bars.map((_, i) => this.box(i, top, BUSY_HEIGHT))),
      colouredPath("gpu_busy", busy),
      svg("text", { x: STEPS_LEFT - 6, y: top + 15, "text-anchor": "end" }, "GPU"),
    ];
  }

  axes() {
    const { bars } = this.steps, last = bars[bars.length - 1], group = svg("g", { class: "axes" });
    const right = this.x(bars.length), stepNs = roundStep(this.topNs / 6);
    for (let ns = 0; ns <= this.topNs; ns += stepNs) {
      const y = this.y(ns), text = ns ? instantText(ns, stepNs, this.topNs) : "0";
      group.append(
        svg("line", { x1: STEPS_LEFT, x2: right, y1: y, y2: y }),
        svg("text", { x: STEPS_LEFT - 6, y: y + 4, "text-anchor": "end" }, text),
      );
    }
    const [{ first, count }] = bars, end = last.first + last.count, y = this.bottom + 15;
    const labelWidth = countText(end).length * STEP_LETTER_WIDTH;
    const every = roundStep((count * (labelWidth + 24)) / this.pitch);
    group.append(svg("text", { x: STEPS_LEFT - 6, y, "text-anchor": "end" }, "step"));
    for (let index = Math.ceil(first / every) * every; index < end; index += every) {
      const x = this.x((index - first + 0.5) / count);
      if (x - labelWidth / 2 < STEPS_LEFT - 2 || x + labelWidth / 2 > this.width) continue;
      group.append(svg("text", { x, y, "text-anchor": "middle" }, countText(index)));
    }
    return group;
  }

  warmUp() {
    const { bars } = this.steps;
    const count = bars.filter(({ step }) => step.stage === "warmup").length;
    const width = Math.max(count * this.pitch, SIGN_RADIUS);
    const band = { class: "warm-up", x: STEPS_LEFT, y: STEPS_TOP - 9, width, height: 5 };
    return count ? [svg("rect", band)] : [];
  }

  /** @param {Stop} stop */
  sign({ at, interlude }) {
    const x = this.x(at), y = STEPS_TOP - 7, r = SIGN_RADIUS;
    if (!interlude) {
      return svg("path", { class: "slow", d: `M${x - r} ${y - r}h${2 * r}L${x} ${y + r}z` });
    }
    const diamond = `M${x} ${y - r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z`;
    return svg(
      "g",
      { class: "interlude" },
      svg("line", { x1: x, x2: x, y1: y, y2: this.bottom }),
      svg("path", { d: diamond }),
    );
  }

  /** A break in each bar that is cut, and the times of the longest, wherever there is room. */
  cuts() {
    const cut = [...this.steps.bars.entries()].filter(([, { step }]) => this.isCut(step))
      .map(([i, { step }]) => ({ i, ns: lengthOf(step.time) })).sort((a, b) => b.ns - a.ns);
    /** @type {{x: number, half: number}[]} */
    const taken = [];
    const times = cut.flatMap(({ i, ns }) => {
      const text = timeText(ns), half = (text.length * STEP_LETTER_WIDTH) / 2 + 7;
      const x = Math.min(this.x(i + 0.5), this.width - half);
      if (taken.some((other) => Math.abs(other.x - x) < other.half + half)) return [];
      taken.push({ x, half });
      return [svg("text", { class: "cut", x, y: STEPS_TOP - 16, "text-anchor": "middle" }, text)];
    });
    return [colouredPath("page", cut.map(({ i }) => this.box(i, STEPS_TOP + 6, 3))), ...times];
  }

  /** @param {number} width */
  draw(width) {
    const { bars, median_ns: medianNs } = this.steps, y = this.y(medianNs);
    this.width = width;
    this.pitch = Math.min((width - STEPS_LEFT - STEPS_RIGHT) / bars.length, WIDEST_STEP);
    this.root.replaceChildren(
      this.axes(),
      ...this.stacks(),
      ...(this.hasBusy ? this.busyStrip() : []),
      svg("line", { class: "median", x1: this.x(0), x2: this.x(bars.length), y1: y, y2: y }),
      ...this.warmUp(),
      ...this.cuts(),
      ...this.stops.filter(({ signed }) => signed).map((stop) => this.sign(stop)),
      this.chosen,
      this.pointed,
    );
  }

  /**
   * @param {SVGRectElement} frame `pointed` or `chosen`.
   * @param {Stop | undefined} stop
   */
  outline(frame, stop) {
    const width = stop?.interlude ? SIGN_RADIUS : Math.max(this.pitch, SIGN_RADIUS);
    frame.setAttribute("x", `${this.x(stop?.at ?? 0) - width / 2}`);
    frame.setAttribute("width", `${stop ? width : 0}`);
    frame.setAttribute("height", `${this.bottom - STEPS_TOP + 2}`);
  }

  /**
   * A slow step is easier to hit than its bar, which can be thinner than a pixel.
   * @param {number} x
   * @param {number} y
   * @param {number} slack
   */
  stopAt(x, y, slack) {
    const distance = (/** @type {Stop} */ { at }) => Math.abs(this.x(at) - x);
    const nearest = (/** @type {Stop[]} */ stops, /** @type {number} */ reach) =>
      stops.filter((stop) => distance(stop) <= reach).sort((a, b) => distance(a) - distance(b))[0];
    const onSigns = y < STEPS_TOP, isThin = this.pitch < SIGN_RADIUS;
    const signed = this.stops.filter((stop) =>
      stop.signed && (onSigns || (isThin && !stop.interlude))
    );
    return /** @type {Stop | undefined} */ (nearest(
      signed,
      onSigns ? slack + SIGN_RADIUS : slack,
    ) ??
      nearest(this.stops.filter(({ interlude }) => !interlude), this.pitch / 2 + slack));
  }
}
