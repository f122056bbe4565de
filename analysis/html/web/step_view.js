// Brings steps into view on timelines, and tells what belongs to one.
/** @import { Panel } from "./panel.js" */
/** @import { Item, Sketch, Track } from "./sketch.js" */
/** @import { StepPlace, Stretch } from "./types.js" */
import { button } from "./dom.js";
import { lengthOf } from "./step_words.js";
import { timeText } from "./units.js";
import { lineUp } from "./view.js";

/** A view that went further back for a step's calls would be mostly of other steps. */
const MOST_STEPS_AHEAD = 3;
const STEP_MARGIN_SHARE = 0.03;

/**
 * @param {StepPlace} step
 * @param {Track} track
 */
export function stretchOn(step, track) {
  return track.isOnGpu() ? step.time : step.calls;
}

/**
 * @param {Sketch} sketch
 * @param {StepPlace} step
 * @param {Item} item
 */
export function isOfStep(sketch, step, item) {
  const { track } = item, [fromNs, toNs] = stretchOn(step, track);
  const isWork = track.kind === "stream" || track.kind === "nodes";
  const caller = isWork && item.look ? sketch.partnerOf(item)?.track : track;
  if (step.tid !== null && (caller?.tid ?? step.tid) !== step.tid) return false;
  return item.look && (track.kind === "thread" || isWork)
    ? item.source >= step.first_call && item.source < step.end_call
    : item.fromNs < toNs && (item.toNs > fromNs || item.fromNs === fromNs);
}

/**
 * @param {Sketch} sketch
 * @param {StepPlace} step
 * @param {Track} track
 */
export function itemsOfStep(sketch, step, track) {
  return track.within(...stretchOn(step, track)).filter((item) => isOfStep(sketch, step, item));
}

/** @param {StepPlace} step */
function isFarAhead({ calls, time }) {
  return time[0] - calls[0] > MOST_STEPS_AHEAD * lengthOf(time);
}

/**
 * @param {StepPlace} step
 * @param {boolean} onCalls
 * @returns {Stretch}
 */
function viewOfStep(step, onCalls) {
  const { calls, time } = step;
  const [fromNs, toNs] = onCalls ? calls : isFarAhead(step) ? time : [calls[0], time[1]];
  const marginNs = (toNs - fromNs) * STEP_MARGIN_SHARE;
  return [fromNs - marginNs, toNs + marginNs];
}

/**
 * Lines the steps up at their starts.
 * @param {Panel[]} panels That share a view.
 * @param {StepPlace[]} steps One for each.
 * @param {boolean} onCalls Whether to show when the host made their calls, and not their time.
 */
export function showSteps(panels, steps, onCalls = false) {
  const originsNs = steps.map(({ calls, time }) => (onCalls ? calls : time)[0]);
  lineUp(panels, steps.map((step) => viewOfStep(step, onCalls)), originsNs);
  for (const [i, panel] of panels.entries()) {
    const step = steps[i], aheadNs = step.time[0] - step.calls[0];
    panel.markStep(step);
    if (!isFarAhead(step)) continue;
    const turn = button(onCalls ? "Show its time" : "Show its calls", () => {
      showSteps(panels, steps, !onCalls);
      panel.remark.querySelector("button")?.focus();
    });
    panel.remark.append(`The host made this step's calls ${timeText(aheadNs)} ahead. `, turn);
  }
}
