// The bars of wall time.
/** @import { Fact, Part, Split } from "./types.js" */
import { html, note, section, swatch } from "./dom.js";

/** @param {Part[]} parts */
function sumOfParts(parts) {
  return parts.reduce((sum, part) => sum + (part.time[1] ?? 0), 0);
}

/**
 * @param {Part} part
 * @param {number} wholeNs
 */
function segment(part, wholeNs) {
  const element = html("span", { title: `${part.words}: ${part.time[0]}` });
  element.style.width = `${(100 * (part.time[1] ?? 0)) / wholeNs}%`;
  element.style.background = `var(--${part.key})`;
  return element;
}

/**
 * A line for each part, with its figures in each strip that has it.
 * @param {Split} split
 */
function splitKey({ strips }) {
  /** @type {Map<string, Part[]>} */
  const byKey = new Map();
  for (const part of strips.flatMap((strip) => strip.parts)) {
    byKey.set(part.key, [...(byKey.get(part.key) ?? []), part]);
  }
  const lines = [...byKey.values()].filter(sumOfParts).map((parts) => {
    const [{ key, words, time, share }, later] = parts;
    const figures = later ? [time[0], "→", later.time[0]] : [time[0], share];
    const name = html("th", { scope: "row" }, swatch(key), words);
    return html("tr", {}, name, ...figures.map((text) => html("td", {}, text)));
  });
  return html("table", { class: "key" }, html("tbody", {}, ...lines));
}

/** @param {Split} split */
function splitFigure(split) {
  const wholeNs = Math.max(...split.strips.map(({ parts }) => sumOfParts(parts)), 1);
  const strips = split.strips.filter(({ parts }) => parts.length).map(({ label, parts }) => {
    const bar = html("div", { class: "bar" }, ...parts.map((part) => segment(part, wholeNs)));
    return html("div", { class: "strip", "aria-hidden": "true" }, html("span", {}, label), bar);
  });
  return html("div", { class: "split" }, html("h3", {}, split.title), ...strips, splitKey(split));
}

/**
 * @param {Split[]} splits
 * @param {Fact[]} notes
 */
export function splitsPart(splits, notes) {
  const figures = html("div", { class: "splits" }, ...splits.map(splitFigure));
  return section("split", "Where the time went", figures, ...notes.map((n) => note(n.text ?? "")));
}
