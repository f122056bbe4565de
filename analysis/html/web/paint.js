// Draws tracks on a canvas.
/** @import { Bar, Block, Item, Track } from "./sketch.js" */
import { titleOf } from "./details.js";
import { clamp, instantText, roundStep } from "./units.js";

/** Anything narrower shares its column of pixels with its neighbours. */
const LEAST_BAR_WIDTH = 1.5, LEAST_BLOCK_WIDTH = 3;
const LEAST_TITLED_WIDTH = 28;
const TICK_SPACING = 110;
const DIMMED_ALPHA = 0.28;

/** @typedef {{top: number, height: number}} Band */

/** Paints one frame of a stretch of time. */
export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} fromNs
   * @param {number} spanNs
   */
  constructor(canvas, fromNs, spanNs) {
    this.fromNs = fromNs;
    this.spanNs = spanNs;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.style = getComputedStyle(canvas);
    this.context.font = `11.5px ${this.style.fontFamily}`;
    this.context.textBaseline = "middle";
    /** @type {Map<string, string>} */
    this.colours = new Map();
    /** Whether a lit block was wide enough to be seen as one. */
    this.showsBlocks = false;
  }

  /** @param {number} timeNs Clamped, since a canvas loses precision far outside itself. */
  x(timeNs) {
    return clamp(((timeNs - this.fromNs) / this.spanNs) * this.width, -10, this.width + 10);
  }

  /**
   * @param {string} key A colour of theme.css.
   * @param {number} alpha
   */
  use(key, alpha = 1) {
    const colour = this.colours.get(key) ?? this.style.getPropertyValue(`--${key}`);
    this.colours.set(key, colour);
    this.context.fillStyle = this.context.strokeStyle = colour;
    this.context.globalAlpha = alpha;
    return this.context;
  }

  /** @param {number} height Of the labels' band. */
  axis(height) {
    const stepNs = roundStep((this.spanNs / this.width) * TICK_SPACING);
    const toNs = this.fromNs + this.spanNs, first = Math.max(Math.ceil(this.fromNs / stepNs), 0);
    for (let i = 0; i <= this.spanNs / stepNs; i++) {
      const timeNs = (first + i) * stepNs, x = Math.round(this.x(timeNs));
      const text = instantText(timeNs, stepNs, toNs);
      this.use("line").fillRect(x, 4, 1, this.height);
      if (x + 5 + this.context.measureText(text).width > this.width) continue;
      this.use("muted").fillText(text, x + 5, height / 2);
    }
  }

  /**
   * @param {number} fromNs
   * @param {number} toNs
   * @param {Band} band
   * @param {string} key
   * @param {number} alpha
   */
  shade(fromNs, toNs, { top, height }, key, alpha) {
    const left = this.x(fromNs);
    this.use(key, alpha).fillRect(left, top, Math.max(this.x(toNs) - left, 1), height);
  }

  /**
   * @param {number} fromNs
   * @param {number} toNs
   * @param {Band} band
   */
  pause(fromNs, toNs, band) {
    const text = "not recorded", left = Math.max(this.x(fromNs), 0);
    this.shade(fromNs, toNs, band, "other", 0.3);
    if (this.x(toNs) - left < this.context.measureText(text).width + 12) return;
    this.use("muted").fillText(text, left + 6, band.top + 11);
  }

  /**
   * @param {Item} item
   * @param {Band} band
   * @param {string} key
   * @param {number} alpha
   */
  title(item, { top, height }, key, alpha) {
    const left = Math.max(this.x(item.fromNs), 0), width = this.x(item.toNs) - left;
    if (width < LEAST_TITLED_WIDTH) return;
    const text = titleOf(item), context = this.use(key, alpha);
    context.save();
    context.beginPath();
    context.rect(left, top, width - 4, height);
    context.clip();
    // A namespace is the least telling part of a name.
    const fits = context.measureText(text).width < width - 8;
    context.fillText(fits ? text : text.replace(/^(\w+::)+/, ""), left + 4, top + height / 2 + 0.5);
    context.restore();
  }

  /**
   * @param {Bar} bar
   * @param {Band} band
   * @param {number} alpha
   */
  bar(bar, band, alpha) {
    const left = this.x(bar.fromNs), width = this.x(bar.toNs) - left;
    const shown = width > 4 ? width - 0.75 : width;
    const blocked = bar.blockedNs > 0
      ? Math.min(this.x(bar.fromNs + bar.blockedNs) - left, shown)
      : 0;
    this.use("waiting", alpha).fillRect(left, band.top, blocked, band.height);
    this.use(bar.look.ink, bar.look.estimated ? alpha * 0.6 : alpha)
      .fillRect(left + blocked, band.top, shown - blocked, band.height);
    this.title(bar, band, alpha < 1 ? "muted" : "on-ink", 1);
  }

  /**
   * Filled as high as its track was busy.
   * @param {Block} block
   * @param {Band} band
   * @param {number} alpha
   */
  block(block, band, alpha) {
    const left = this.x(block.fromNs), width = this.x(block.toNs) - left;
    const wholeNs = Math.max(block.toNs - block.fromNs, block.inksNs.reduce((a, b) => a + b));
    const shown = width > 4 ? width - 0.75 : width;
    this.showsBlocks ||= alpha === 1 && width >= LEAST_TITLED_WIDTH;
    this.use("other", alpha * 0.25).fillRect(left, band.top, shown, band.height);
    let bottom = band.top + band.height;
    for (const [i, ink] of block.track.inks.entries()) {
      const height = (band.height * block.inksNs[i]) / wholeNs;
      this.use(ink, alpha * 0.6).fillRect(left, bottom -= height, shown, height);
    }
    if (alpha === 1) this.title(block, band, "text", alpha);
  }

  /**
   * Each column shows its inks in proportion, and is stronger the busier it is.
   * @param {Track} track
   * @param {Float64Array} timesNs By column, then ink.
   * @param {Band} band
   * @param {number} alpha
   */
  columns({ inks }, timesNs, band, alpha) {
    for (let x = 0; x < this.width; x++) {
      const column = timesNs.subarray(x * inks.length, (x + 1) * inks.length);
      const sumNs = column.reduce((a, b) => a + b, 0);
      const strength = 0.55 + 0.45 * Math.min((sumNs * this.width) / this.spanNs, 1);
      for (let i = 0, top = band.top; sumNs && i < inks.length; i++) {
        const height = (band.height * column[i]) / sumNs;
        if (height) this.use(inks[i], alpha * strength).fillRect(x, top, 1, height);
        top += height;
      }
    }
  }

  /** @param {Track} track */
  emptyColumns({ inks }) {
    return new Float64Array((this.width + 1) * inks.length);
  }

  /**
   * Shares an item's time out among the columns that it touches. An instant counts as 1 ns.
   * @param {Item} item
   * @param {Float64Array} timesNs
   */
  addToColumns(item, timesNs) {
    const { inks } = item.track, left = this.x(item.fromNs), right = this.x(item.toNs);
    const first = Math.floor(left), last = Math.floor(right);
    for (let x = Math.max(first, 0); x <= Math.min(last, this.width); x++) {
      const covered = Math.min(right, x + 1) - Math.max(left, x);
      const share = first === last ? 1 : covered / (right - left), at = x * inks.length;
      if (!item.look) {
        item.inksNs.forEach((ns, i) => (timesNs[at + i] += share * ns));
        timesNs[at] += item.inksNs.some(Boolean) ? 0 : share;
        continue;
      }
      const blockedNs = Math.max(item.blockedNs, 0), ownNs = item.toNs - item.fromNs - blockedNs;
      timesNs[at + inks.indexOf(item.look.ink)] += share * Math.max(ownNs, 1);
      if (blockedNs) timesNs[at + inks.indexOf("waiting")] += share * blockedNs;
    }
  }

  /**
   * @param {Track} track
   * @param {Band} band
   * @param {(item: Item) => boolean} isLit All else is dimmed.
   */
  track(track, band, isLit) {
    const dim = this.emptyColumns(track), bright = this.emptyColumns(track);
    for (const item of track.within(this.fromNs, this.fromNs + this.spanNs)) {
      const isBright = isLit(item);
      const alpha = isBright ? 1 : DIMMED_ALPHA, width = this.x(item.toNs) - this.x(item.fromNs);
      if (item.look && width >= LEAST_BAR_WIDTH) this.bar(item, band, alpha);
      else if (!item.look && width >= LEAST_BLOCK_WIDTH) this.block(item, band, alpha);
      else this.addToColumns(item, isBright ? bright : dim);
    }
    this.columns(track, dim, band, DIMMED_ALPHA);
    this.columns(track, bright, band, 1);
  }

  /**
   * @param {Track[]} tracks Of one kind.
   * @param {Band} band
   */
  together(tracks, band) {
    const timesNs = this.emptyColumns(tracks[0]);
    for (const item of tracks.flatMap(({ items }) => items)) this.addToColumns(item, timesNs);
    this.columns(tracks[0], timesNs, band, 1);
  }

  /**
   * @param {Item} item
   * @param {Band} band
   * @param {number} lineWidth
   */
  outline(item, { top, height }, lineWidth) {
    const left = this.x(item.fromNs), context = this.use("text");
    context.lineWidth = lineWidth;
    context.strokeRect(left - 0.5, top - 0.5, Math.max(this.x(item.toNs) - left, 2), height + 1);
  }

  /**
   * From a call to where its work began.
   * @param {number} fromNs
   * @param {number} fromY
   * @param {number} toNs
   * @param {number} toY
   */
  link(fromNs, fromY, toNs, toY) {
    const context = this.use("text", 0.8);
    context.lineWidth = 1;
    context.beginPath();
    context.moveTo(this.x(fromNs), fromY);
    context.lineTo(this.x(toNs), toY);
    context.stroke();
  }
}
