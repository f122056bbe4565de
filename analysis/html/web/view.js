// What stretch of time is in view. Timelines that are compared share one, each from its origin.
/** @import { Panel } from "./panel.js" */
/** @import { Stretch } from "./types.js" */
import { clamp } from "./units.js";

const LEAST_SPAN_NS = 200;

export class View {
  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
    this.offsetNs = 0;
    this.spanNs = 1;
    /** @type {Stretch} From the origins, like `offsetNs`. */
    this.bounds = [0, 1];
  }

  /**
   * Stays within the bounds.
   * @param {number} offsetNs
   * @param {number} spanNs
   */
  set(offsetNs, spanNs) {
    const [fromNs, toNs] = this.bounds;
    this.spanNs = clamp(spanNs, LEAST_SPAN_NS, toNs - fromNs);
    this.offsetNs = clamp(offsetNs, fromNs, toNs - this.spanNs);
    this.changed();
  }

  /**
   * @param {number} factor Over 1 zooms in.
   * @param {number} pivot The share of the width that stays where it is.
   */
  zoom(factor, pivot = 0.5) {
    const spanNs = Math.max(this.spanNs / factor, LEAST_SPAN_NS);
    this.set(this.offsetNs + (this.spanNs - spanNs) * pivot, spanNs);
  }

  /** @param {number} share Of the width. */
  pan(share) {
    this.set(this.offsetNs + this.spanNs * share, this.spanNs);
  }
}

/**
 * Lines panels up at their origins, on one scale, with each one's stretch in view.
 * @param {Panel[]} panels That share a view.
 * @param {Stretch[]} stretches
 * @param {number[]} originsNs
 */
export function lineUp(panels, stretches, originsNs) {
  /** @type {(each: Stretch[]) => Stretch} */
  const union = (each) => [
    Math.min(...each.map(([fromNs], i) => fromNs - originsNs[i])),
    Math.max(...each.map(([, toNs], i) => toNs - originsNs[i])),
  ];
  const [{ view }] = panels, [fromNs, toNs] = union(stretches);
  panels.forEach((panel, i) => (panel.originNs = originsNs[i]));
  view.bounds = union(panels.map(({ sketch }) => sketch.packed.extent));
  view.set(fromNs, toNs - fromNs);
}
