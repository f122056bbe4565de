// Numbers as people read them, as support/units.c has them.

/** @type {[name: string, ns: number][]} */
const TIME_UNITS = [["ns", 1], ["us", 1e3], ["ms", 1e6], ["s", 1e9]];

/**
 * Three significant digits.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} ns */
export function timeText(ns) {
  return scaled(ns, 1000, TIME_UNITS.map(([name]) => name));
}

/** @param {number} bytes */
export function bytesText(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
}

/** @param {number} count */
export function countText(count) {
  return count.toLocaleString("en-US");
}

/**
 * A point in the run, with the digits that tell it from one `stepNs` away.
 * @param {number} ns
 * @param {number} stepNs
 * @param {number} largestNs Sets the unit, so that an axis has only one.
 */
export function instantText(ns, stepNs, largestNs = ns) {
  const [name, unitNs] = TIME_UNITS.filter(([, each]) => each <= largestNs).pop() ?? TIME_UNITS[0];
  const decimals = Math.ceil(Math.log10(unitNs / Math.max(stepNs, 1)) - 1e-9);
  return `${(ns / unitNs).toFixed(Math.max(decimals, 0))} ${name}`;
}

/** @param {number} rough Gives the next number from 1, 2, 5, 10, 20 and so on. */
export function roundStep(rough) {
  const decade = 10 ** Math.floor(Math.log10(rough));
  return Math.max(decade * ([1, 2, 5].find((n) => n * decade >= rough) ?? 10), 1);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(Math.min(value, most), least);
}
