// One process's timeline, unpacked, and the questions that the page asks of it.
/** @import { PackedSketch, PackedTrack, TrackKind } from "./types.js" */

/**
 * @typedef {object} Look
 * @property {string} ink
 * @property {string} name
 * @property {string} api
 * @property {string} site
 * @property {boolean} estimated
 * @property {boolean} filteredOut
 * @property {string[]} tags
 */
/**
 * @typedef {object} Bar One call, operation, range or clock read. Numbers are -1 if there is none.
 * @property {Track} track
 * @property {number} fromNs
 * @property {number} toNs
 * @property {Look} look
 * @property {number} source
 * @property {number} range
 * @property {number} blockedNs
 * @property {number} bytes
 */
/**
 * @typedef {object} Block Many short ones, summed.
 * @property {Track} track
 * @property {number} fromNs
 * @property {number} toNs
 * @property {null} look
 * @property {number} count
 * @property {number[]} inksNs For each of its track's inks.
 */
/** @typedef {Bar | Block} Item */

/** As sketches.c writes them. */
const NUMBERS_PER_BAR = 7, NUMBERS_BEFORE_INKS = 3;

export class Track {
  /**
   * @param {PackedTrack} packed
   * @param {Look[]} looks
   */
  constructor({ kind, name, tid, inks, bars, blocks }, looks) {
    this.kind = kind;
    this.name = name;
    this.tid = tid;
    this.inks = inks;
    /** @type {Item[]} By start. */
    this.items = [];
    /** @type {Map<number, Bar>} */
    this.bySource = new Map();
    for (let i = 0, fromNs = 0; i < bars.length; i += NUMBERS_PER_BAR) {
      const [afterNs, lengthNs, look, source, range, blockedNs, bytes] = bars.slice(
        i,
        i + NUMBERS_PER_BAR,
      );
      const toNs = (fromNs += afterNs) + lengthNs;
      const bar = { track: this, fromNs, toNs, look: looks[look], source, range, blockedNs, bytes };
      this.items.push(bar);
      this.bySource.set(source, bar);
    }
    const stride = NUMBERS_BEFORE_INKS + inks.length;
    for (let i = 0, fromNs = 0; i < blocks.length; i += stride) {
      const [afterNs, lengthNs, count, ...inksNs] = blocks.slice(i, i + stride);
      const toNs = (fromNs += afterNs) + lengthNs;
      this.items.push({ track: this, fromNs, toNs, look: null, count, inksNs });
    }
    this.items.sort((a, b) => a.fromNs - b.fromNs);
    let reachNs = -1;
    /** The latest end so far, since items can overlap. */
    this.reachesNs = this.items.map((item) => (reachNs = Math.max(reachNs, item.toNs)));
  }

  isOnGpu() {
    return ["stream", "nodes", "gpu_ranges"].includes(this.kind);
  }

  /** @param {number} timeNs The index of the first item that has not ended by then. */
  firstReaching(timeNs) {
    let low = 0;
    for (let high = this.items.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.reachesNs[middle] < timeNs) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * @param {number} fromNs
   * @param {number} toNs
   */
  within(fromNs, toNs) {
    const found = [];
    for (let i = this.firstReaching(fromNs); this.items[i]?.fromNs <= toNs; i++) {
      if (this.items[i].toNs >= fromNs) found.push(this.items[i]);
    }
    return found;
  }

  /**
   * Of items that overlap, the one drawn on top.
   * @param {number} timeNs
   * @param {number} slackNs
   * @returns {Item | null}
   */
  nearest(timeNs, slackNs) {
    const distance = (/** @type {Item} */ { fromNs, toNs }) =>
      Math.max(fromNs - timeNs, timeNs - toNs, 0);
    const near = this.within(timeNs - slackNs, timeNs + slackNs);
    return near.length ? near.reduce((a, b) => (distance(b) <= distance(a) ? b : a)) : null;
  }
}

/** @type {Partial<Record<TrackKind, TrackKind>>} Where the other bar of the same thing is. */
const OTHER_SIDE = {
  thread: "stream",
  stream: "thread",
  nodes: "thread",
  ranges: "gpu_ranges",
  gpu_ranges: "ranges",
};

export class Sketch {
  /** @param {PackedSketch} packed */
  constructor(packed) {
    this.packed = packed;
    const text = (/** @type {number} */ number) => packed.texts[number] ?? "";
    const looks = packed.looks.map(([ink, name, api, site, estimated, filteredOut, ...tags]) => ({
      ink,
      name: text(name),
      api: text(api),
      site: text(site),
      estimated: estimated > 0,
      filteredOut: filteredOut > 0,
      tags,
    }));
    const tracks = packed.tracks.map((track) => new Track(track, looks));
    this.tracks = tracks.filter((track) => track.items.length);
    this.waits = new Map(packed.waits.map(([call, names, ...numbers]) => [
      call,
      { names: text(names), tracks: numbers.map((number) => tracks[number]) },
    ]));
  }

  /**
   * @param {(track: Track) => unknown} keeps
   * @returns {Sketch} The same, with only those tracks.
   */
  only(keeps) {
    return Object.assign(Object.create(this), { tracks: this.tracks.filter(keeps) });
  }

  /** Those that it uses. */
  inks() {
    const inks = new Set();
    for (const item of this.tracks.flatMap(({ items }) => items)) {
      if (!item.look) item.inksNs.forEach((ns, i) => ns && inks.add(item.track.inks[i]));
      else inks.add(item.look.ink).add(item.blockedNs > 0 ? "waiting" : item.look.ink);
    }
    return inks;
  }

  /**
   * @param {TrackKind | undefined} kind
   * @param {number} source
   */
  bar(kind, source) {
    const track = this.tracks.find((each) => each.kind === kind && each.bySource.has(source));
    return track?.bySource.get(source);
  }

  /** @param {Bar} bar A call's work, or the call that launched some; likewise for a range. */
  partnerOf(bar) {
    return this.bar(OTHER_SIDE[bar.track.kind], bar.source);
  }

  /** @param {Bar} bar */
  waitOf(bar) {
    return bar.track.kind === "thread" ? this.waits.get(bar.source) : undefined;
  }

  /** @param {Bar} bar The work that ran while it was blocked, and that held it up. */
  awaitedBy(bar) {
    const { fromNs, blockedNs, source } = bar;
    return (this.waitOf(bar)?.tracks ?? []).filter((track) => this.tracks.includes(track))
      .flatMap((track) => track.within(fromNs + 1, fromNs + blockedNs - 1))
      .filter((item) => !item.look || item.source < source);
  }

  /** @param {Bar} range The calls in it, at any depth, and their work. */
  inside(range) {
    const toNs = Math.max(range.toNs, this.partnerOf(range)?.toNs ?? 0);
    const fromNs = Math.min(range.fromNs, this.partnerOf(range)?.fromNs ?? Infinity);
    return this.tracks.flatMap((track) => track.within(fromNs, toNs)).filter((item) => {
      let outer = item.look ? item.range : -1;
      while (outer > range.source) outer = this.bar("ranges", outer)?.range ?? -1;
      return outer === range.source;
    });
  }

  /**
   * What lights up with an item, besides its partner.
   * @param {Item} item
   */
  litBy(item) {
    if (!item.look) return [];
    return item.look.ink === "range" ? this.inside(item) : this.awaitedBy(item);
  }
}
