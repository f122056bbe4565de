// Puts steps, and what came between them, into words.
/** @import { Pair } from "./dom.js" */
/** @import { Interlude, Step, StepBar, Steps, Stretch } from "./types.js" */
import { factList, html } from "./dom.js";
import { countText, instantText, timeText } from "./units.js";

/** @type {Record<string, string | undefined>} */
export const STAGE_WORDS = {
  warmup: "warm-up",
  compile: "compiles",
  checkpoint: "ends with a checkpoint",
  round_start: "opens a round",
  evaluation: "Evaluation",
  other_work: "Other work",
  teardown: "Teardown",
};

/** @param {Stretch} stretch */
export function lengthOf([fromNs, toNs]) {
  return toNs - fromNs;
}

/** @param {Step} step */
export function stepTitle({ index, slow, stage }) {
  return [`Step ${countText(index)}`, slow && "slow", STAGE_WORDS[stage]].filter(Boolean).join(
    ", ",
  );
}

/** @param {Interlude} interlude */
export function interludeTitle({ stage, after }) {
  return `${STAGE_WORDS[stage]} ${after ? `after step ${countText(after)}` : "before step 1"}`;
}

/**
 * @param {Steps} steps
 * @param {Step | Interlude} step
 */
export function stepFacts({ parts, median_ns: medianNs }, step) {
  const timeNs = lengthOf(step.time), isStep = "index" in step;
  const ratio = isStep && step.slow && medianNs ? timeNs / medianNs : 0;
  const times = ratio >= 10 ? countText(Math.round(ratio)) : ratio.toFixed(1);
  /** @type {Pair[]} */
  const split = (isStep ? step.parts_ns : [])
    .map((ns, i) => [parts[i].words, ns > 0 && timeText(ns), parts[i].key]);
  return factList([
    ["time", timeText(timeNs) + (ratio ? `, ${times} times the median` : "")],
    ["start", instantText(step.time[0], Math.min(timeNs, step.time[0] / 100))],
    ["thread", isStep && step.tid !== null && `${step.tid}`],
    ["launches", step.stage !== "teardown" && countText(step.launches)],
    ...split,
    ["GPU busy", step.gpu_busy_ns !== null && timeText(step.gpu_busy_ns), "gpu_busy"],
  ]);
}

/**
 * @param {Steps} steps
 * @param {StepBar} bar
 */
export function describeStepBar(steps, { step, first, count, slow_count: slow, median_ns: ns }) {
  const run = `steps ${countText(first)} to ${countText(first + count - 1)}`;
  const standing = !step.usual
    ? `Stands for ${run}: median ${timeText(ns)}${slow ? `, ${countText(slow)} slow` : ""}`
    : `The median of ${run}`;
  const others = count > 1 ? [html("p", {}, standing)] : [];
  return [html("b", {}, stepTitle(step)), ...others, stepFacts(steps, step)];
}

/**
 * @param {Steps} steps
 * @param {Interlude} interlude
 */
export function describeInterlude(steps, interlude) {
  const others = interlude.count > 1
    ? [html("p", {}, `The longest of ${countText(interlude.count)} among this bar's steps`)]
    : [];
  return [html("b", {}, interludeTitle(interlude)), ...others, stepFacts(steps, interlude)];
}
