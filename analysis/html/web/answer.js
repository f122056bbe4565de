// The top of the page: the verdict, the steps, the gates and the warnings.
/** @import { Listing, Notice, Page } from "./types.js" */
import { html, note, prose } from "./dom.js";
import { countText } from "./units.js";

/** More would push the findings off the screen. */
const OPEN_NOTICES = 4;

/** @type {Record<string, string>} */
const NOTICE_LEADS = {
  failed: "Gate failed",
  inconclusive: "Gate unsure",
  passed: "Gate passed",
  warning: "Warning",
  note: "Note",
};

/**
 * @param {string} kind
 * @param {string} lead
 * @param {string} message
 */
function noticeLine(kind, lead, message) {
  const text = html("span", {}, ...prose(message));
  return html("p", { class: `notice ${kind}` }, html("b", {}, lead), text);
}

/** @param {Listing<Notice> | undefined} notices */
function noticeLines(notices) {
  if (!notices) return [];
  const lines = notices.items.map(({ kind, message }) =>
    noticeLine(kind ?? "", NOTICE_LEADS[kind ?? ""], message)
  );
  const folded = lines.splice(OPEN_NOTICES);
  const more = folded.length + notices.left_out;
  if (!more) return lines;
  const rest = notices.left_out > 0 &&
    note(`And ${countText(notices.left_out)} more; \`--format json\` lists them all.`);
  const summary = html("summary", {}, `${countText(more)} more`);
  return [...lines, html("details", {}, summary, ...folded, rest)];
}

/** @param {Notice} verdict */
function verdictLine({ kind, message }) {
  const [, lead = "", rest = message] = message.match(/^([\w -]+:)(.*)$/s) ?? [];
  const attributes = { id: "verdict", class: kind ?? "" };
  return html("p", attributes, html("strong", {}, lead), ...prose(rest));
}

/**
 * @param {Page} page
 * @param {Node | undefined} steps
 */
export function answerPart(page, steps) {
  return html(
    "div",
    { id: "answer" },
    page.verdict && verdictLine(page.verdict),
    page.filters && html("p", { id: "filters" }, ...prose(page.filters)),
    steps,
    ...noticeLines(page.gates),
    ...(page.stragglers ?? []).map(({ lead, text }) => noticeLine("note", lead ?? "", text ?? "")),
    ...noticeLines(page.warnings),
  );
}
