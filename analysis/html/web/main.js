// Builds the page from its JSON, and puts it in the place of the text form.
/** @import { Page } from "./types.js" */
import { answerPart } from "./answer.js";
import { factList, html, note, section } from "./dom.js";
import { findingsPart } from "./findings.js";
import { plotPart } from "./plot.js";
import { splitsPart } from "./splits.js";
import { tablePart } from "./tables.js";
import { Timeline } from "./timeline.js";

/** @param {Page} page */
function findingsAndTimeline({ kind, findings, no_findings, timelines = [], processes = 0 }) {
  if (!findings) return [];
  const isDiff = kind === "diff";
  const hasCalls = timelines.some(({ calls }) => calls > 0);
  const timeline = hasCalls ? new Timeline(timelines, isDiff, processes) : undefined;
  const first = findings.items.find(({ moments }) => moments.length);
  if (first) timeline?.showFinding(first);
  const show = timeline && timeline.goTo.bind(timeline);
  return [
    findingsPart(isDiff ? "What changed" : "Findings", findings, no_findings ?? "", show),
    timeline?.root ?? section("timeline", "Timeline", html("p", {}, "There is no call to draw.")),
  ];
}

/** @param {Page} page */
function buildPage(page) {
  const isDiff = page.kind === "diff";
  const advice = isDiff
    ? "`--limit` sets how many."
    : "`--sort`, `--name` and `--table` choose others, and `--limit` sets how many.";
  const header = html(
    "header",
    {},
    html("h1", {}, html("b", {}, "syncprof"), ` ${page.kind}`),
    html("code", { title: page.subject ?? "" }, page.subject),
  );
  const main = html(
    "main",
    {},
    answerPart(page),
    page.splits && splitsPart(page.splits, page.split_notes ?? []),
    ...findingsAndTimeline(page),
    page.dots && plotPart(page.dots, isDiff),
    ...page.tables.map((table) => tablePart(table, advice)),
    ...page.legend.map(note),
  );
  const facts = factList(page.facts.map(({ lead, text }) => [lead, text]));
  return [header, main, html("footer", {}, facts, note(`Made by syncprof ${page.version}.`))];
}

/** @type {Page} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
document.title = `syncprof ${data.kind}: ${data.subject ?? ""}`;
document.getElementById("fallback")?.replaceWith(...buildPage(data));
