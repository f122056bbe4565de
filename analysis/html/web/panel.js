// One process's timeline on the page: its tracks, its overview, and what is picked in it.
/** @import { Band } from "./paint.js" */
/** @import { Item, Sketch, Track } from "./sketch.js" */
/** @import { StepPlace, Stretch } from "./types.js" */
/** @import { View } from "./view.js" */
import { describeItem } from "./details.js";
import { html, prose } from "./dom.js";
import { Painter } from "./paint.js";
import { isOfStep, itemsOfStep, stretchOn } from "./step_view.js";
import { countText, instantText, timeText } from "./units.js";

const AXIS_HEIGHT = 24, TRACK_GAP = 3, KIND_GAP = 9;
const TRACK_HEIGHTS = {
  ranges: 18,
  clocks: 14,
  thread: 26,
  activities: 18,
  stream: 26,
  nodes: 18,
  gpu_ranges: 18,
};
/** More tracks than these are made lower, so that they still fit a screen. */
const ROOMY_TRACKS = 10, CROWDED_HEIGHT = 16;
/** How far from a thin bar the pointer may be. */
const POINTER_SLACK = 4;
/** An outline around anything narrower would hide its colour. */
const LEAST_OUTLINED_WIDTH = 6;
/** Zoomed out by more than this from a step, the reader is looking at the others. */
const FADING_ZOOM = 3;

/** @param {Track} track A thread's id stays whole if its name is cut. */
function trackLabel({ name, tid }) {
  const id = tid === null ? "" : ` ${tid}`;
  const words = html("span", {}, name.slice(0, name.length - id.length));
  return html("span", { title: name }, words, id);
}

export class Panel {
  /**
   * @param {Sketch} sketch
   * @param {View} view
   * @param {string} side Such as "Old" or "New" in a diff; or "".
   * @param {string} subtitle
   */
  constructor(sketch, view, side, subtitle = sketch.packed.title) {
    this.sketch = sketch;
    this.view = view;
    this.originNs = 0;
    /** @type {Stretch | null} */
    this.mark = null;
    /** @type {StepPlace | null} That is marked. */
    this.step = null;
    this.stepIsSummed = false;
    this.stepSpanNs = 0;
    /** @type {Item | null} */
    this.hovered = null;
    /** @type {Item | null} */
    this.picked = null;
    this.pickLights = false;
    /** @type {Map<Track, Band>} */
    this.bands = new Map();
    this.canvas = html("canvas", {
      class: "tracks",
      tabindex: 0,
      role: "application",
      "aria-label": `${side} Timeline`.trim(),
      "aria-describedby": "timeline-keys",
    });
    this.overview = html("canvas");
    this.lens = html("div", { class: "lens" });
    this.map = html("div", { class: "overview", "aria-hidden": "true" }, this.overview, this.lens);
    this.position = html("span", { class: "position" });
    this.details = html("div", { class: "details", "aria-live": "polite" });
    this.summary = html("p", { class: "note summary" });
    const title = html("span", {}, side && html("b", {}, side), " ", subtitle);
    this.caption = html("p", { class: "caption" }, title, this.position);
    this.remark = html("p", { class: "note remark" });
    this.root = html(
      "div",
      { class: "panel" },
      this.caption,
      html(
        "div",
        { class: "grid" },
        this.layOut(),
        this.canvas,
        html("span", {}, "Overview"),
        this.map,
      ),
      this.details,
      this.remark,
      this.summary,
    );
  }

  /** Gives each track its band, and returns the column of their names. */
  layOut() {
    const names = html("div", { class: "names" });
    const tallest = this.sketch.tracks.length > ROOMY_TRACKS ? CROWDED_HEIGHT : Infinity;
    let top = AXIS_HEIGHT;
    for (const [i, track] of this.sketch.tracks.entries()) {
      const before = this.sketch.tracks[i - 1],
        height = Math.min(TRACK_HEIGHTS[track.kind], tallest);
      top += before && before.kind !== track.kind ? KIND_GAP : TRACK_GAP;
      this.bands.set(track, { top, height });
      if (before?.name !== track.name) {
        const name = trackLabel(track);
        Object.assign(name.style, { top: `${top}px`, lineHeight: `${height}px` });
        names.append(name);
      }
      top += height;
    }
    this.canvas.style.height = `${top + KIND_GAP}px`;
    return names;
  }

  get fromNs() {
    return this.originNs + this.view.offsetNs;
  }

  /** @param {Item} item */
  bandOf(item) {
    return /** @type {Band} */ (this.bands.get(item.track));
  }

  /**
   * @param {number} x On the canvas, like the next.
   * @param {number} y
   */
  itemAt(x, y) {
    const nsPerPixel = this.view.spanNs / this.canvas.clientWidth;
    for (const [track, { top, height }] of this.bands) {
      if (y >= top - 1 && y <= top + height + 1) {
        return track.nearest(this.fromNs + x * nsPerPixel, POINTER_SLACK * nsPerPixel);
      }
    }
    return null;
  }

  /**
   * @param {Item | null} item
   * @param {boolean} lights Whether it dims the rest. A finding's surroundings must stay readable.
   */
  pick(item, lights = true) {
    this.pickLights = lights;
    this.picked = item;
    this.details.replaceChildren(...(item ? describeItem(this.sketch, item) : []));
    this.view.changed();
  }

  /** @param {Stretch | null} stretch */
  markStretch(stretch) {
    this.mark = stretch;
    this.step = null;
    this.remark.replaceChildren();
  }

  /** @param {StepPlace} step Once it is in view. */
  markStep(step) {
    const { sketch } = this;
    this.markStretch(step.time);
    this.step = step;
    this.stepSpanNs = this.view.spanNs;
    this.stepIsSummed = sketch.tracks.some((track) =>
      itemsOfStep(sketch, step, track).some(({ look }) => !look)
    );
  }

  /** A step stays marked, but the others are no longer faded. */
  lookBeyondStep() {
    this.stepSpanNs = 0;
  }

  /** The marked step, for as long as the view is about it. */
  get stepInView() {
    const { step, fromNs, view: { spanNs } } = this;
    const isNear = step && step.calls[0] < fromNs + spanNs && step.time[1] > fromNs;
    return isNear && spanNs <= FADING_ZOOM * this.stepSpanNs ? step : null;
  }

  /** @param {Item} item */
  zoomTo({ fromNs, toNs }) {
    const marginNs = Math.max((toNs - fromNs) / 4, 500);
    this.view.set(fromNs - marginNs - this.originNs, toNs - fromNs + 2 * marginNs);
  }

  /**
   * @param {Painter} painter
   * @param {Item} item
   * @param {Item[]} related
   */
  paintRelations(painter, item, related) {
    painter.outline(item, this.bandOf(item), 2);
    if (!item.look) return;
    const partner = this.sketch.partnerOf(item);
    if (partner) {
      const [host, gpu] = [item, partner].sort((a, b) => this.bandOf(a).top - this.bandOf(b).top);
      const { top, height } = this.bandOf(host), leavesNs = Math.min(host.toNs, gpu.fromNs);
      painter.outline(partner, this.bandOf(partner), 1);
      if (item.look.ink !== "range") {
        painter.link(leavesNs, top + height, gpu.fromNs, this.bandOf(gpu).top);
      }
    }
    if (item.look.ink === "range") return;
    for (const each of related) {
      const width = painter.x(each.toNs) - painter.x(each.fromNs);
      if (width >= LEAST_OUTLINED_WIDTH) painter.outline(each, this.bandOf(each), 1);
    }
  }

  paint() {
    const painter = new Painter(this.canvas, this.fromNs, this.view.spanNs);
    const all = { top: AXIS_HEIGHT, height: painter.height };
    for (const pause of this.sketch.packed.pauses) painter.pause(...pause, all);
    if (this.mark) {
      if (!this.step) painter.shade(...this.mark, all, "accent", 0.09);
      painter.shade(...this.mark, { top: AXIS_HEIGHT - 3, height: 3 }, "accent", 1);
    }
    for (const [track, { top, height }] of this.bands) {
      const band = { top: top - TRACK_GAP, height: height + TRACK_GAP };
      if (this.step) painter.shade(...stretchOn(this.step, track), band, "accent", 0.09);
    }
    painter.axis(AXIS_HEIGHT - 3);

    const item = this.hovered ?? this.picked, related = item ? this.sketch.litBy(item) : [];
    const dims = item?.look && related.length && (this.hovered || this.pickLights);
    const lit = dims ? new Set([item, this.sketch.partnerOf(item) ?? item, ...related]) : null;
    const step = this.stepInView;
    const isLit = (/** @type {Item} */ each) =>
      lit ? lit.has(each) : !each.look?.filteredOut && (!step || isOfStep(this.sketch, step, each));
    for (const [track, band] of this.bands) painter.track(track, band, isLit);
    if (item) this.paintRelations(painter, item, related);
    this.sayWhere(painter.showsBlocks);
  }

  /** @param {boolean} showsBlocks */
  sayWhere(showsBlocks) {
    const { extent: [startNs, endNs], calls, summed_calls: summed } = this.sketch.packed;
    const { spanNs } = this.view, fromNs = Math.max(this.fromNs, 0), toNs = this.fromNs + spanNs;
    const [from, to] = [fromNs, toNs].map((ns) => instantText(ns, spanNs / 1000, toNs));
    this.position.textContent = `${from} to ${to} (${timeText(spanNs)})`;
    this.lens.style.left = `${(100 * (this.fromNs - startNs)) / (endNs - startNs)}%`;
    this.lens.style.width = `${(100 * spanNs) / (endNs - startNs)}%`;

    const flags = `--from ${from.replace(" ", "")} --to ${to.replace(" ", "")}`;
    const step = this.stepInView;
    let text = "";
    if (step && this.stepIsSummed) {
      // A page of only that step can have no more room for it.
      const isAlone = step.calls[0] <= startNs && step.time[1] >= endNs;
      const verb = isAlone ? "timeline" : "report --format html";
      const per = this.sketch.packed.per ? ", with the same `--per`" : "";
      text = "To fit the page, calls of this step are summed into blocks, which can take in " +
        `other steps' too. For each call, run \`syncprof ${verb} --step ${step.index}\` on this ` +
        `trace${per}.`;
    } else if (!step && summed) {
      text = `Summarised to fit: ${countText(summed)} of ${countText(calls)} calls are summed ` +
        "into blocks. Long ones, and those around each finding, are exact.";
      if (showsBlocks) text += ` For each call here, report on this trace with \`${flags}\`.`;
    }
    this.summary.replaceChildren(...prose(text));
  }

  /** The host above the GPU. It only changes with the window's size and colours. */
  paintOverview() {
    const [fromNs, toNs] = this.sketch.packed.extent;
    const painter = new Painter(this.overview, fromNs, toNs - fromNs);
    const height = painter.height / 2 - 3, all = { top: 0, height: painter.height };
    for (const pause of this.sketch.packed.pauses) painter.pause(...pause, all);
    for (const [i, kind] of ["thread", "stream"].entries()) {
      const tracks = this.sketch.tracks.filter((track) => track.kind === kind);
      if (tracks.length) painter.together(tracks, { top: 2 + i * (height + 2), height });
    }
  }
}
