// The steps, under the verdict: their figures, their plot, and the timeline of the one picked.
/** @import { Sketch } from "./sketch.js" */
/** @import { Stop } from "./step_plot.js" */
/** @import { Steps } from "./types.js" */
import { html, note, swatch } from "./dom.js";
import { StepPair } from "./step_pair.js";
import { StepPlot } from "./step_plot.js";
import { describeInterlude, describeStepBar, lengthOf, STAGE_WORDS } from "./step_words.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { clamp, countText } from "./units.js";

/** How far from a thin bar each may be. */
const MOUSE_REACH = 3, FINGER_REACH = 10;
/** A part that is nowhere this share of its bar cannot be seen, and is not in the legend. */
const LEAST_SEEN_SHARE = 0.005;

/** @param {StepPlot} plot */
function stepsLegend({ steps: { bars, parts }, hasBusy }) {
  const sign = (/** @type {string} */ kind) => html("span", { class: `swatch ${kind}` });
  const interludes = new Set(bars.flatMap(({ interlude }) => interlude ? [interlude.stage] : []));
  const between = [...interludes].map((stage) => STAGE_WORDS[stage]).join(", ").toLowerCase();
  const entries = [
    ...parts.map(({ key, words }, i) =>
      bars.some(({ step }) => step.parts_ns[i] > LEAST_SEEN_SHARE * lengthOf(step.time)) &&
      [swatch(key), words]
    ),
    hasBusy && [swatch("gpu_busy"), "GPU busy, as a share"],
    [sign("median"), "Median"],
    bars.some(({ step }) => step.stage === "warmup") && [sign("warm-up"), "Warm-up"],
    bars.some(({ step }) => step.slow) && [sign("slow"), "Slow"],
    between && [sign("interlude"), between[0].toUpperCase() + between.slice(1)],
  ];
  return html(
    "p",
    { class: "legend" },
    ...entries.map((entry) => entry && html("span", {}, ...entry)),
  );
}

/** @param {StepPlot} plot */
function stepsCaption({ steps: { bars: [{ count, step }] }, hasBusy, hasCuts }) {
  const hasParts = step.parts_ns.length > 0;
  const sentences = [
    count > 1 &&
    `Each bar stands for ${countText(count)} steps: the slowest if any is slow or warm-up, and ` +
      "otherwise the median.",
    hasCuts &&
    `Bars with a break are off the scale${hasParts ? ", with their parts in proportion" : ""}.`,
    !hasParts && "Threads take steps side by side, so their time is not split.",
    hasParts && !hasBusy && "GPU busy is left out, since not all work was timed.",
  ];
  return note(sentences.filter(Boolean).join(" "));
}

export class StepsPart {
  /**
   * @param {Steps} steps
   * @param {() => Sketch} sketchOf
   */
  constructor(steps, sketchOf) {
    this.steps = steps;
    this.plot = new StepPlot(steps);
    /** @type {Stop | undefined} */
    this.pointed = undefined;
    /** @type {Stop | undefined} */
    this.chosen = undefined;
    this.pair = new StepPair(steps, sketchOf, () => {
      this.choose(undefined);
      this.plot.root.focus();
    });
    this.spoken = html("div", { class: "spoken", "aria-live": "polite" });
    const frame = html("div", {}, this.plot.root);
    const help = note(
      "Click a step to see its timeline beside a typical one. Keys: `←` `→` move, with " +
        "`Shift` to the next marked one, and `Enter` opens.",
    );
    help.id = "steps-keys";
    const line = html(
      "p",
      { id: "steps-line" },
      html("b", {}, "Steps"),
      ` ${steps.figures}`,
      steps.details && html("span", {}, `; ${steps.details}`),
      steps.phases && html("span", { id: "steps-phases" }, steps.phases),
    );
    this.root = html(
      "section",
      { id: "steps", "aria-label": "Steps" },
      line,
      frame,
      this.spoken,
      stepsLegend(this.plot),
      stepsCaption(this.plot),
      help,
      this.pair.root,
    );
    new ResizeObserver(() => {
      this.plot.draw(frame.clientWidth);
      this.plot.outline(this.plot.chosen, this.chosen);
      this.point(undefined);
    }).observe(frame);
    this.listen();
  }

  listen() {
    const { root } = this.plot;
    /** @param {MouseEvent} event */
    const stopOf = (event) => {
      const { left, top } = root.getBoundingClientRect();
      const isFinger = event instanceof PointerEvent && event.pointerType === "touch";
      const reach = isFinger ? FINGER_REACH : MOUSE_REACH;
      return this.plot.stopAt(event.clientX - left, event.clientY - top, reach);
    };
    root.addEventListener("pointermove", (event) => this.point(stopOf(event)));
    root.addEventListener("pointerleave", () => this.point(undefined));
    root.addEventListener("blur", () => this.point(undefined));
    root.addEventListener("click", (event) => this.choose(stopOf(event) ?? this.chosen));
    root.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {Stop} stop */
  describe({ bar, interlude }) {
    return interlude ? describeInterlude(this.steps, interlude) : describeStepBar(this.steps, bar);
  }

  /** @param {Stop | undefined} stop */
  point(stop) {
    this.pointed = stop;
    this.plot.outline(this.plot.pointed, stop);
    if (!stop) return hideTooltip();
    const { right, top, bottom } = this.plot.pointed.getBoundingClientRect();
    showTooltip(this.describe(stop), right, top, bottom);
  }

  /** @param {Stop | undefined} stop With none, the timelines close. */
  choose(stop) {
    this.chosen = stop;
    this.point(undefined);
    this.plot.outline(this.plot.chosen, stop);
    this.pair.show(stop?.interlude ?? stop?.bar.step);
    if (!stop) return;
    // As much of the timelines as can be seen together with the plot.
    const { top, bottom } = this.root.getBoundingClientRect();
    scrollBy(0, Math.min(top, Math.max(bottom - innerHeight, 0)));
  }

  /**
   * @param {number} index Of a step.
   * @returns {(() => void) | undefined} Nothing, if that step has no bar.
   */
  opener(index) {
    const stop = this.plot.stops.find(({ bar, interlude }) =>
      !interlude && bar.step.index === index
    );
    return stop && (() => {
      this.choose(stop);
      this.plot.root.focus({ preventScroll: true });
    });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { stops } = this.plot, from = this.pointed ?? this.chosen;
    const at = from ? stops.indexOf(from) : -1;
    const isWanted = (/** @type {Stop} */ stop) => stop.signed || !event.shiftKey;
    /** @param {Stop | undefined} stop */
    const move = (stop = stops[clamp(at, 0, stops.length)]) => {
      this.point(stop);
      this.spoken.replaceChildren(...this.describe(stop));
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowRight: () => move(stops.slice(at + 1).find(isWanted)),
      ArrowLeft: () => move(stops.slice(0, Math.max(at, 0)).reverse().find(isWanted)),
      Home: () => move(stops[0]),
      End: () => move(stops[stops.length - 1]),
      Enter: () => this.choose(from),
      " ": () => this.choose(from),
      Escape: () => this.choose(undefined),
    };
    const act = actions[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  }
}
