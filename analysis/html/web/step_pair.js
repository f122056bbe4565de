// One step's timeline above that of another, which is usually the typical one.
/** @import { Sketch } from "./sketch.js" */
/** @import { Interlude, Step, Steps } from "./types.js" */
import { inkLegend } from "./details.js";
import { button, html, note } from "./dom.js";
import { followKeys } from "./keys.js";
import { Panel } from "./panel.js";
import { followPointer } from "./pointer.js";
import { itemsOfStep, showSteps } from "./step_view.js";
import { interludeTitle, stepFacts, stepTitle } from "./step_words.js";
import { lineUp, View } from "./view.js";

/** @type {["typical" | "first" | "last", string][]} */
const YARDSTICKS = [
  ["typical", "a typical step"],
  ["first", "the first after warm-up"],
  ["last", "the last step"],
];

export class StepPair {
  /**
   * @param {Steps} steps
   * @param {() => Sketch} sketchOf It is unpacked only when it is needed.
   * @param {() => void} closed
   */
  constructor(steps, sketchOf, closed) {
    this.steps = steps;
    this.sketchOf = sketchOf;
    /** @type {Step | Interlude | undefined} */
    this.shown = undefined;
    /** @type {Panel[]} */
    this.panels = [];
    this.frame = 0;
    const options = YARDSTICKS.map(([, words]) => html("option", {}, words));
    this.yardstick = html("select", {}, ...options);
    this.oneScale = html("input", { type: "checkbox", checked: "" });
    this.choices = html(
      "span",
      {},
      html("label", {}, "Compare with ", this.yardstick),
      html("label", {}, this.oneScale, " One scale"),
    );
    this.choices.addEventListener("change", () => this.show(this.shown));
    this.holder = html("div");
    const tools = html("div", { class: "tools" }, this.choices, button("Close", closed));
    this.root = html("div", { id: "step-pair", hidden: "" }, tools, this.holder);
    new ResizeObserver(() => this.paintSoon()).observe(this.holder);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paintSoon());
  }

  paintSoon() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.panels.forEach((panel) => panel.paint()));
  }

  /**
   * @param {Sketch} sketch
   * @param {View | undefined} view That it shares.
   * @param {Step | Interlude} step
   * @param {string} title
   * @param {string} role
   */
  addPanel(sketch, view, step, title, role) {
    const panel = new Panel(sketch, view ?? new View(() => this.paintSoon()), title, role);
    panel.caption.after(html("div", { class: "facts" }, stepFacts(this.steps, step)));
    followPointer(panel);
    followKeys(panel);
    this.panels.push(panel);
    this.holder.append(panel.root);
    return panel;
  }

  /** @param {Step} step */
  compare(step) {
    const [key, words] = YARDSTICKS[this.yardstick.selectedIndex], other = this.steps[key];
    const both = other.index !== step.index && this.isDrawn(other) ? [step, other] : [step];
    const whole = this.sketchOf();
    const sketch = whole.only((track) =>
      both.some((each) => itemsOfStep(whole, each, track).length)
    );
    for (const each of both) {
      const isYardstick = each.index === other.index && (key !== "typical" || each.usual);
      const view = this.oneScale.checked ? this.panels[0]?.view : undefined;
      this.addPanel(sketch, view, each, stepTitle(each), isYardstick ? words : "");
    }
    if (this.oneScale.checked) showSteps(this.panels, both);
    else this.panels.forEach((panel, i) => showSteps([panel], [both[i]]));
    const hidden = sketch.tracks.length < whole.tracks.length;
    this.holder.append(
      html("p", { class: "legend" }, ...inkLegend([sketch])),
      note(
        `What is faded belongs to other steps.${
          hidden ? " Rows that are empty here are left out." : ""
        }`,
      ),
    );
  }

  /** @param {Interlude} interlude */
  showInterlude(interlude) {
    const sketch = this.sketchOf(), { time } = interlude;
    const panel = this.addPanel(sketch, undefined, interlude, interludeTitle(interlude), "");
    panel.markStretch(time);
    lineUp([panel], [time], [time[0]]);
    this.holder.append(html("p", { class: "legend" }, ...inkLegend([sketch])));
  }

  /** @param {Step | Interlude} step */
  isDrawn({ time }) {
    const [fromNs, toNs] = this.sketchOf().packed.extent;
    return time[0] < toNs && time[1] > fromNs;
  }

  /** @param {Step | Interlude | undefined} step With none, it closes. */
  show(step) {
    this.shown = step;
    this.panels = [];
    this.holder.replaceChildren();
    this.root.hidden = !step;
    if (!step) return;
    this.choices.hidden = !("index" in step);
    if (!this.isDrawn(step)) this.holder.append(note("The filters leave that off the timeline."));
    else if ("index" in step) this.compare(step);
    else this.showInterlude(step);
  }
}
