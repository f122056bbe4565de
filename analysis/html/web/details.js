// Puts an item of a timeline into words.
/** @import { Bar, Block, Item, Sketch } from "./sketch.js" */
import { factList, html, prose, swatch } from "./dom.js";
import { bytesText, countText, instantText, timeText } from "./units.js";

/** @type {Record<string, string>} In the order of the legend. */
const INK_WORDS = {
  startup: "Start-up",
  launch_overhead: "Launch",
  transfers: "Transfer",
  allocation: "Allocation",
  waiting: "Waiting",
  host_code: "Between calls",
  kernel: "Kernel",
  copy: "Copy or memset",
  other: "Other stream work",
  range: "Range",
  clock: "Clock read",
};

const BLOCK_NOUNS = {
  thread: "call",
  stream: "operation",
  nodes: "node",
  ranges: "range",
  gpu_ranges: "range",
  clocks: "read",
  activities: "pause",
};

/** @param {Sketch[]} sketches */
export function inkLegend(sketches) {
  const inks = new Set(sketches.flatMap((sketch) => [...sketch.inks()]));
  return Object.entries(INK_WORDS).filter(([ink]) => inks.has(ink))
    .map(([ink, words]) => html("span", {}, swatch(ink), words));
}

/** @param {Item} item What is written on it. */
export function titleOf(item) {
  if (!item.look) {
    const noun = BLOCK_NOUNS[item.track.kind];
    return `${countText(item.count)} ${noun}${item.count === 1 ? "" : "s"}, summed`;
  }
  const { ink, name, api } = item.look;
  const isCopyCall = item.track.kind === "thread" && ink === "transfers";
  if (!isCopyCall || !api) return name;
  return api.includes(name) ? api : `${api} ${name}`;
}

/** @param {Item} item */
function lengthText({ fromNs, toNs, look, track }) {
  return (look?.estimated && track.kind !== "thread" ? "about " : "") + timeText(toNs - fromNs);
}

/** @param {Item} item */
function startText({ fromNs, toNs }) {
  return instantText(fromNs, Math.min(Math.max(toNs - fromNs, 1000) / 10, fromNs / 1000));
}

/** @param {Block} block */
function blockFacts(block) {
  /** @type {[string, string | false][]} */
  const parts = block.track.inks.map((ink, i) => [
    INK_WORDS[ink].toLowerCase(),
    block.inksNs[i] > 0 && timeText(block.inksNs[i]),
  ]);
  return factList([["from", startText(block)], ["over", lengthText(block)], ...parts]);
}

/**
 * @param {Sketch} sketch
 * @param {Bar} bar
 */
function barFacts(sketch, bar) {
  const { look, track } = bar, partner = sketch.partnerOf(bar), isNode = track.kind === "nodes";
  const [host, gpu] = track.isOnGpu() ? [isNode ? undefined : partner, bar] : [bar, partner];
  const isRange = look.ink === "range";
  const hostWords = track.kind === "activities" ? "time" : isRange ? "host time" : "call time";
  const blockedNs = host?.blockedNs ?? 0;
  return factList([
    ["call", !isRange && !titleOf(bar).includes(look.api) && look.api],
    ["site", look.site],
    ["in graph", isNode && partner?.look.name],
    ["in range", sketch.bar("ranges", bar.range)?.look.name],
    ["start", startText(bar)],
    [hostWords, track.kind !== "clocks" && host && lengthText(host)],
    ["blocked", blockedNs > 0 && (host?.look.estimated ? "about " : "") + timeText(blockedNs)],
    [
      "queue",
      !isRange && host && gpu && gpu.fromNs > host.toNs && timeText(gpu.fromNs - host.toNs),
    ],
    [isRange ? "GPU span" : "execution", gpu && lengthText(gpu)],
    ["bytes", bar.bytes >= 0 && bytesText(bar.bytes)],
    ["tags", look.tags.join(", ")],
  ]);
}

/**
 * @param {Sketch} sketch
 * @param {Item} item
 */
export function describeItem(sketch, item) {
  const title = html("b", {}, titleOf(item));
  if (!item.look) return [title, blockFacts(item)];
  const wait = sketch.waitOf(item);
  const cause = wait ? [html("p", {}, "Waited for ", ...prose(wait.names))] : [];
  return [title, ...cause, barFacts(sketch, item)];
}
