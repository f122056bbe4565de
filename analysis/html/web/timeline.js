// The timeline's section: one process at a time in a report, and both sides at once in a diff.
/** @import { Finding, PackedSketch, Stretch } from "./types.js" */
import { inkLegend } from "./details.js";
import { button, html, note, prose, section, swatch } from "./dom.js";
import { followKeys, KEYS_HELP } from "./keys.js";
import { Panel } from "./panel.js";
import { followPointer } from "./pointer.js";
import { Sketch } from "./sketch.js";
import { showSteps } from "./step_view.js";
import { lengthOf } from "./step_words.js";
import { countText, timeText } from "./units.js";
import { lineUp, View } from "./view.js";

export class Timeline {
  /**
   * @param {PackedSketch[]} sketches
   * @param {boolean} isDiff
   * @param {number} processes How many there are, with or without a sketch.
   * @param {number} first The sketch to open on.
   */
  constructor(sketches, isDiff, processes, first) {
    this.sketches = sketches;
    this.isDiff = isDiff;
    this.view = new View(() => this.paintSoon());
    /** @type {Panel[]} By sketch. Each is made when it is first shown. */
    this.made = [];
    /** @type {Panel[]} */
    this.panels = [];
    this.frame = 0;
    this.holder = html("div");
    this.showing = html("p", { id: "showing" });
    this.legend = html("p", { class: "legend" });
    const options = sketches.map(({ title }) => html("option", {}, title));
    this.chooser = html("select", { "aria-label": "Process" }, ...options);
    this.chooser.addEventListener("change", () => {
      this.open(this.chooser.selectedIndex);
      this.showing.hidden = true;
      this.panels[0].markStretch(null);
      this.showUsual();
    });
    this.typical = button("Typical step", () => this.showUsual());
    const tools = html(
      "div",
      { class: "tools" },
      !isDiff && sketches.length > 1 && this.chooser,
      this.typical,
      button("Whole run", () => this.showEach(({ extent }) => extent)),
      button("After warm-up", () => this.showSteadyState()),
      button("−", () => this.view.zoom(0.5), { "aria-label": "Zoom out" }),
      button("+", () => this.view.zoom(2), { "aria-label": "Zoom in" }),
    );
    const help = note(KEYS_HELP);
    help.id = "timeline-keys";
    const others = processes > sketches.length && note(
      `${sketches.length} of ${countText(processes)} processes have a timeline: those with ` +
        "findings, then the slowest. For another, report on its trace alone.",
    );
    this.root = section(
      "timeline",
      "Timeline",
      tools,
      this.showing,
      this.holder,
      this.legend,
      others,
      help,
    );
    this.open(first);
    this.showUsual();
    new ResizeObserver(() => this.repaint()).observe(this.holder);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.repaint());
  }

  /** @param {number} index */
  panel(index) {
    if (!this.made[index]) {
      const side = this.isDiff ? ["Old", "New"][index] : "";
      this.made[index] = new Panel(new Sketch(this.sketches[index]), this.view, side);
      followPointer(this.made[index]);
      followKeys(this.made[index]);
    }
    return this.made[index];
  }

  /** @param {number} index Of the sketch to show, in a report. */
  open(index) {
    const panels = (this.isDiff ? [0, 1] : [index]).map((each) => this.panel(each));
    if (panels[0] === this.panels[0]) return;
    this.panels = panels;
    this.chooser.selectedIndex = index;
    this.holder.replaceChildren(...panels.map(({ root }) => root));
    this.typical.hidden = !this.sketches[index].typical;
    this.legend.replaceChildren(...inkLegend(panels.map(({ sketch }) => sketch)));
    this.repaint();
  }

  paintSoon() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.panels.forEach((panel) => panel.paint()));
  }

  repaint() {
    if (!this.holder.clientWidth) return;
    for (const panel of this.panels) {
      panel.paintOverview();
      panel.paint();
    }
  }

  /** @param {(sketch: PackedSketch) => Stretch} choose */
  showEach(choose) {
    const stretches = this.panels.map(({ sketch }) => choose(sketch.packed));
    for (const panel of this.panels) panel.lookBeyondStep();
    lineUp(this.panels, stretches, stretches.map(([fromNs]) => fromNs));
  }

  showSteadyState() {
    this.showEach(({ steady, extent }) => {
      const fromNs = Math.max(steady[0], extent[0]), toNs = Math.min(steady[1], extent[1]);
      return fromNs < toNs ? [fromNs, toNs] : extent;
    });
  }

  /** @param {string} text */
  sayMarked(text) {
    this.showing.hidden = false;
    this.showing.replaceChildren(swatch("accent"), "Marked: ", ...prose(text));
  }

  /** A typical step, or with no loop the steady state. */
  showUsual() {
    const [panel] = this.panels, { typical } = panel.sketch.packed;
    if (!typical) return this.showSteadyState();
    panel.pick(null);
    showSteps([panel], [typical]);
    const time = timeText(lengthOf(typical.time)), role = typical.usual ? ", a typical one" : "";
    this.sayMarked(`step ${countText(typical.index)}${role}, ${time}`);
  }

  /** @param {Finding} finding */
  showFinding({ title, moments }) {
    this.open(moments[0].timeline);
    for (const panel of this.made) if (panel) panel.markStretch(null);
    const shown = this.panels.map((panel) => {
      const moment = moments.find(({ timeline }) => this.made[timeline] === panel);
      const kind = moment?.on_gpu ? "stream" : "thread";
      panel.markStretch(moment?.found ? moment.mark : null);
      panel.pick(panel.sketch.bar(kind, moment?.call ?? -1) ?? null, false);
      return moment ?? moments[0];
    });
    const [{ step }] = shown;
    if (step) showSteps(this.panels, [step]);
    else lineUp(this.panels, shown.map(({ view }) => view), shown.map(({ mark }) => mark[0]));
    const absent = this.isDiff ? this.panels.findIndex(({ mark }) => !mark) : -1;
    const remark = absent < 0 ? "" : ` (not in the ${absent ? "new" : "old"} run)`;
    this.sayMarked(title + remark + (step ? `; step ${countText(step.index)}` : ""));
  }

  /** @param {Finding} finding Shows it, and takes the reader there. */
  goTo(finding) {
    this.showFinding(finding);
    this.root.scrollIntoView({ block: "nearest" });
    this.panels[this.panels.length - 1].canvas.focus({ preventScroll: true });
  }
}
