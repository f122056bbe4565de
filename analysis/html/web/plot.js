// Launch overhead against execution time, on logarithmic axes.
/** @import { Dot, Listing, Point } from "./types.js" */
import { factList, html, note, section, svg, swatch } from "./dom.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { clamp, countText, instantText } from "./units.js";

const PLOT_MARGIN = { left: 66, right: 24, top: 12, bottom: 44 };
const NAMED_DOTS = 8;
const DOT_NAME_LENGTH = 28;
/** Of plot.css's type, to tell whether two names would collide. */
const LETTER = { width: 7, height: 14 };

/** @param {Point} point Its logarithms. A time of 0 is drawn as 1 ns. */
function logsOf(point) {
  const [x, y] = [point.exec, point.overhead].map(([, ns]) => Math.log10(Math.max(ns ?? 0, 1)));
  return { x, y };
}

/** @param {Dot} dot */
function pointsOf(dot) {
  return [dot.old, dot.new].filter((point) => point !== undefined);
}

/** @param {Point} point The time that it costs, on whichever side is the slower. */
function weightOf(point) {
  return Math.max(point.exec[1] ?? 0, point.overhead[1] ?? 0) * (point.launches[1] ?? 0);
}

/** @param {number[]} logs The whole decades that hold them with some air: two at least. */
function decadesAround(logs) {
  const least = logs.reduce((a, b) => Math.min(a, b)), most = logs.reduce((a, b) => Math.max(a, b));
  const from = Math.max(Math.floor(least - 0.15), 0);
  return [from, Math.max(Math.ceil(most + 0.15), from + 2)];
}

/** @param {Dot} dot */
function describeDot(dot) {
  /** @param {keyof Point} key */
  const figures = (key) => pointsOf(dot).map((point) => point[key][0]).join(" → ");
  const isOnOneSide = dot.changed !== undefined && !(dot.old && dot.new);
  return [
    html("b", {}, dot.name),
    factList([
      ["launch overhead", figures("overhead")],
      ["execution", figures("exec")],
      [dot.only_first ? "first launches" : "launches", figures("launches")],
      ["only in", isOnOneSide && (dot.old ? "old" : "new")],
    ]),
  ];
}

class Plot {
  /** @param {Dot[]} dots */
  constructor(dots) {
    /** @param {Dot} dot */
    const weight = (dot) => Math.max(...pointsOf(dot).map(weightOf));
    const changed = (/** @type {Dot} */ dot) => Number(dot.changed ?? false);
    this.dots = [...dots].sort((a, b) => changed(b) - changed(a) || weight(b) - weight(a));
    this.heaviest = dots.reduce((most, dot) => Math.max(most, weight(dot)), 1);
    const logs = dots.flatMap(pointsOf).map(logsOf);
    this.yRange = decadesAround(logs.map(({ y }) => y));
    // The break-even line is always in view.
    const [from, to] = decadesAround(logs.map(({ x }) => x));
    this.xRange = [Math.min(from, this.yRange[0]), Math.max(to, this.yRange[1])];
    this.width = this.height = 0;
    /** @type {SVGElement[]} */
    this.marks = [];
    this.current = -1;
    this.spoken = html("div", { class: "spoken", "aria-live": "polite" });
    this.root = svg("svg", {
      class: "plot",
      tabindex: 0,
      role: "application",
      "aria-label": "Plot of the kernels. The arrow keys step through them.",
    });
    this.root.addEventListener("keydown", (event) => this.step(event));
    this.root.addEventListener("blur", () => this.point(-1));
  }

  /** @param {number} log */
  x(log) {
    const { left, right } = PLOT_MARGIN, [from, to] = this.xRange;
    return left + ((log - from) / (to - from)) * (this.width - left - right);
  }

  /** @param {number} log */
  y(log) {
    const { top, bottom } = PLOT_MARGIN, [from, to] = this.yRange;
    return top + ((to - log) / (to - from)) * (this.height - top - bottom);
  }

  /** @param {Point} point */
  circleOf(point) {
    const { x, y } = logsOf(point);
    return { cx: this.x(x), cy: this.y(y), r: 4 + 7 * Math.sqrt(weightOf(point) / this.heaviest) };
  }

  axes() {
    const [left, right] = this.xRange.map((log) => this.x(log));
    const [bottom, top] = this.yRange.map((log) => this.y(log));
    const group = svg("g", { class: "axes" });
    const every = Math.ceil(52 / (this.x(1) - this.x(0)));
    for (let log = this.xRange[0]; log <= this.xRange[1]; log++) {
      const x = this.x(log), text = log % every ? "" : instantText(10 ** log, 10 ** log);
      group.append(svg("line", { x1: x, x2: x, y1: top, y2: bottom }));
      group.append(svg("text", { x, y: bottom + 17, "text-anchor": "middle" }, text));
    }
    for (let log = this.yRange[0]; log <= this.yRange[1]; log++) {
      const y = this.y(log), text = instantText(10 ** log, 10 ** log);
      group.append(svg("line", { x1: left, x2: right, y1: y, y2: y }));
      group.append(svg("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, text));
    }
    const middle = { "text-anchor": "middle" };
    const turned = `translate(11 ${(top + bottom) / 2}) rotate(-90)`;
    group.append(
      svg("text", { x: (left + right) / 2, y: bottom + 38, ...middle }, "execution time"),
      svg("text", { transform: turned, ...middle }, "launch overhead"),
    );
    return group;
  }

  breakEven() {
    const [from, to] = this.yRange, left = this.x(this.xRange[0]);
    const [x1, y1, x2, y2] = [this.x(from), this.y(from), this.x(to), this.y(to)];
    const degrees = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
    const along = { transform: `translate(${x1} ${y1}) rotate(${degrees})`, x: 40, y: 14 };
    return svg(
      "g",
      { class: "break-even" },
      svg("polygon", { points: `${left},${y1} ${x1},${y1} ${x2},${y2} ${left},${y2}` }),
      svg("line", { x1, y1, x2, y2 }),
      svg("text", along, "break-even"),
    );
  }

  /**
   * @param {Dot} dot
   * @param {number} index
   */
  mark(dot, index) {
    const [old, now] = [dot.old, dot.new].map((point) => point && this.circleOf(point));
    const { x, y } = logsOf(dot.new ?? pointsOf(dot)[0]);
    const kind = dot.changed === false ? "same" : y > x ? "above" : "below";
    const group = svg(
      "g",
      { class: `dot ${kind}` },
      old && now && svg("line", { x1: old.cx, y1: old.cy, x2: now.cx, y2: now.cy }),
      old && svg("circle", { ...old, class: "hollow" }),
      now && svg("circle", { ...now, class: dot.only_first ? "hollow" : "" }),
    );
    group.addEventListener("pointerenter", () => this.point(index));
    group.addEventListener("pointerleave", () => this.point(-1));
    return group;
  }

  /** Beside the weightiest dots, wherever a name covers no other name or dot. */
  names() {
    const circles = this.dots.map((dot) => this.circleOf(dot.new ?? pointsOf(dot)[0]));
    const taken = circles.map(({ cx, cy, r }) => ({ x: cx - r, y: cy, width: 2 * r }));
    return circles.slice(0, NAMED_DOTS).map(({ cx, cy, r }, i) => {
      const letters = [...(this.dots[i].name ?? "").replace(/^(\w+::)+/, "")];
      const name = letters.slice(0, DOT_NAME_LENGTH).join("") +
        (letters.length > DOT_NAME_LENGTH ? "…" : "");
      const width = name.length * LETTER.width, lift = r + LETTER.height;
      const place = [
        [cx + r + 4, cy],
        [cx - r - 4 - width, cy],
        [cx - width / 2, cy - lift],
        [cx - width / 2, cy + lift],
      ].find(([x, y]) =>
        x > PLOT_MARGIN.left && x + width < this.width && y > PLOT_MARGIN.top &&
        taken.every((box) =>
          Math.abs(box.y - y) >= LETTER.height || x > box.x + box.width || x + width < box.x
        )
      );
      if (!place) return null;
      taken.push({ x: place[0], y: place[1], width });
      return svg("text", { class: "name", x: place[0], y: place[1] + 4 }, name);
    });
  }

  /** @param {number} width */
  draw(width) {
    if (width === this.width) return;
    this.width = width;
    this.height = clamp(width * 0.36, 260, 380);
    this.root.setAttribute("viewBox", `0 0 ${width} ${this.height}`);
    this.marks = this.dots.map((dot, i) => this.mark(dot, i));
    const dots = svg("g");
    for (const mark of this.marks) dots.prepend(mark);
    this.root.replaceChildren(this.breakEven(), this.axes(), dots, svg("g", {}, ...this.names()));
  }

  /** @param {number} index Of the dot to describe; or -1. */
  point(index) {
    this.marks[this.current]?.classList.remove("current");
    this.current = index;
    if (index < 0) return hideTooltip();
    this.marks[index].classList.add("current");
    const box = this.marks[index].getBoundingClientRect();
    showTooltip(describeDot(this.dots[index]), box.right, box.top, box.bottom);
  }

  /** @param {KeyboardEvent} event */
  step(event) {
    if (event.key === "Escape") this.point(-1);
    const by = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (!by || event.altKey) return;
    event.preventDefault();
    this.point(clamp(this.current + by, 0, this.dots.length - 1));
    this.spoken.replaceChildren(...describeDot(this.dots[this.current]));
  }
}

/**
 * @param {Listing<Dot>} dots
 * @param {boolean} isDiff
 */
export function plotPart({ items, left_out: leftOut }, isDiff) {
  const title = "Launch overhead against execution time";
  const dots = items.filter((dot) => dot.old || dot.new);
  if (!dots.length) return section("plot", title, html("p", {}, "No kernel has both times."));
  const plot = new Plot(dots);
  const frame = html("div", {}, plot.root);
  new ResizeObserver(() => plot.draw(frame.clientWidth)).observe(frame);
  const key = html(
    "p",
    { class: "legend" },
    html("span", {}, swatch("launch_overhead"), "Takes longer to launch than to run"),
    html("span", {}, swatch("kernel"), "Runs for longer"),
    isDiff && html("span", {}, swatch("other"), "Unchanged"),
  );
  const meaning = isDiff
    ? "Each kernel's mean launch after warm-up, as a ring for old joined to a disc for new."
    : "Each kernel's median launch, first launches apart. A ring has had only first launches.";
  const held = ` This shows ${countText(dots.length)} of ${countText(items.length + leftOut)}.`;
  const caption = note(`${meaning} Larger ones take more time in all.${leftOut ? held : ""}`);
  return section("plot", title, frame, plot.spoken, key, caption);
}
