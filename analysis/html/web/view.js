// What stretch of time is in view. The two timelines of a diff share one, each from its own origin.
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
