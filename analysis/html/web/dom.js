// Makes elements. Text only ever goes in as a text node, so no name can become markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} text
 * @param {() => void} act
 * @param {Attributes} attributes
 */
export function button(text, act, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, text);
  element.addEventListener("click", act);
  return element;
}

/**
 * A sentence, in which names stand between backticks.
 * @param {string} text
 */
export function prose(text) {
  const pieces = text.split("`");
  if (pieces.length % 2 === 0) return [text];
  return pieces.map((piece, i) => (i % 2 ? html("code", {}, piece) : piece));
}

/** @param {string} text */
export function note(text) {
  return html("p", { class: "note" }, ...prose(text));
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Child[]} children
 */
export function section(id, title, ...children) {
  const heading = html("h2", { id: `${id}-title` }, ...prose(title));
  return html("section", { id, "aria-labelledby": heading.id }, heading, ...children);
}

/** @param {string} key A colour of theme.css. */
export function swatch(key) {
  const element = html("span", { class: "swatch" });
  element.style.background = `var(--${key})`;
  return element;
}

/** @typedef {[lead: string | null, text: string | null | false | undefined, key?: string]} Pair */

/** @param {Pair[]} pairs Those with a key have a swatch. */
export function factList(pairs) {
  const lines = pairs.map(([lead, text, key]) =>
    text && html("div", {}, html("dt", {}, key && swatch(key), lead), html("dd", {}, text))
  );
  return html("dl", {}, ...lines);
}
