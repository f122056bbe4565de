// The findings of a report, or the causes in a diff.
/** @import { Finding, Listing } from "./types.js" */
import { html, note, prose, section } from "./dom.js";
import { countText } from "./units.js";

/** More would put the timeline too far from the first of them. */
const OPEN_FINDINGS = 5;

/**
 * @param {Finding} finding
 * @param {number} rank
 * @param {(() => void) | null} show
 */
function findingCard(finding, rank, show) {
  const action = show
    ? html("button", { type: "button", "aria-label": `Show ${finding.title}` }, "Show moment")
    : html("span", { class: "note" }, "Not on a timeline");
  const card = html(
    "article",
    { class: show ? "finding shows" : "finding" },
    html("span", { class: "rank" }, `${rank}`),
    html(
      "div",
      {},
      html("h3", {}, ...prose(finding.title)),
      " ",
      finding.where && html("span", { class: "where" }, ...prose(finding.where)),
      html("p", {}, ...prose(finding.message)),
      finding.remedy && html("p", { class: "remedy" }, ...prose(finding.remedy)),
    ),
    action,
  );
  card.addEventListener("click", (event) => {
    // Someone who drags across the words wants to copy them.
    if (event.target === action || getSelection()?.isCollapsed !== false) show?.();
  });
  return card;
}

/**
 * @param {string} title
 * @param {Listing<Finding>} findings
 * @param {string} noneText
 * @param {((finding: Finding) => void) | undefined} show
 */
export function findingsPart(title, findings, noneText, show) {
  const cards = findings.items.map((finding, i) =>
    findingCard(finding, i + 1, show && finding.moments.length ? () => show(finding) : null)
  );
  const folded = cards.splice(OPEN_FINDINGS);
  const summary = html("summary", {}, `${folded.length} more`);
  return section(
    "findings",
    title,
    !cards.length && html("p", {}, noneText),
    ...cards,
    folded.length > 0 && html("details", {}, summary, ...folded),
    findings.left_out > 0 &&
      note(`And ${countText(findings.left_out)} more; \`--limit all\` lists them all.`),
  );
}
