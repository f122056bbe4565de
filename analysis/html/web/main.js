// Builds the page from its JSON, and puts it in the place of the text form.
/** @import { Page } from "./types.js" */
import { answerPart } from "./answer.js";
import { factList, html, note, section } from "./dom.js";
import { findingsPart } from "./findings.js";
import { flamePart } from "./flame.js";
import { plotPart } from "./plot.js";
import { Sketch } from "./sketch.js";
import { splitsPart } from "./splits.js";
import { StepsPart } from "./steps.js";
import { tablePart } from "./tables.js";
import { Timeline } from "./timeline.js";

/** @param {Page} page It opens on a typical step, or failing that on the first finding. */
function timelineOf({ kind, findings, steps, timelines = [], processes = 0 }) {
  if (!timelines.some(({ calls }) => calls > 0)) return undefined;
  const index = steps?.timeline ?? 0;
  const timeline = new Timeline(timelines, kind === "diff", processes, index);
  const first = findings?.items.find(({ moments }) => moments.length);
  if (first && !timelines[index].typical) timeline.showFinding(first);
  return timeline;
}

/**
 * @param {Page} page
 * @param {Timeline | undefined} timeline
 */
function findingsAndTimeline({ kind, findings, no_findings }, timeline) {
  if (!findings) return [];
  const show = timeline && timeline.goTo.bind(timeline);
  return [
    findingsPart(kind === "diff" ? "What changed" : "Findings", findings, no_findings ?? "", show),
    timeline?.root ?? section("timeline", "Timeline", html("p", {}, "There is no call to draw.")),
  ];
}

/**
 * @param {Page} page
 * @param {Timeline | undefined} timeline
 */
function stepsOf({ steps, timelines = [] }, timeline) {
  if (!steps) return undefined;
  /** @type {Sketch | undefined} */
  let sketch = timeline?.panel(steps.timeline).sketch;
  return new StepsPart(steps, () => (sketch ??= new Sketch(timelines[steps.timeline])));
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
  const timeline = page.findings && timelineOf(page), steps = stepsOf(page, timeline);
  const main = html(
    "main",
    {},
    answerPart(page, steps?.root),
    page.splits && splitsPart(page.splits, page.split_notes ?? []),
    ...findingsAndTimeline(page, timeline),
    page.flame && flamePart(page.flame),
    page.dots && plotPart(page.dots, isDiff),
    ...page.tables.map((table) =>
      table.key === "steps" && steps
        ? tablePart(table, advice, ({ label }) => steps.opener(parseInt(label ?? "")))
        : tablePart(table, advice)
    ),
    ...page.legend.map(note),
  );
  const facts = factList(page.facts.map(({ lead, text }) => [lead, text]));
  return [header, main, html("footer", {}, facts, note(`Made by syncprof ${page.version}.`))];
}

/** @type {Page} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
document.title = `syncprof ${data.kind}: ${data.subject ?? ""}`;
document.getElementById("fallback")?.replaceWith(...buildPage(data));
