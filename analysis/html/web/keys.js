// What the keyboard does to a timeline.
/** @import { Panel } from "./panel.js" */
/** @import { Item, Track } from "./sketch.js" */
import { hideTooltip } from "./tooltip.js";
import { clamp } from "./units.js";

const PAN_SHARE = 0.2;

export const KEYS_HELP = "Drag to pan; Ctrl+wheel, a pinch or a double click zooms. " +
  "Keys: `←` `→` `↑` `↓` pick, `Enter` zooms to the pick, `+` `-` zoom, `A` `D` pan, `0` shows all.";

/** @param {Panel} panel The middle of the pick, as far as that is in view; or of the view. */
function focusNs({ picked, fromNs, view }) {
  const inView = (/** @type {number} */ ns) => clamp(ns, fromNs, fromNs + view.spanNs);
  return picked ? (inView(picked.fromNs) + inView(picked.toNs)) / 2 : fromNs + view.spanNs / 2;
}

/**
 * @param {Panel} panel
 * @param {Item | null | undefined} item
 */
function moveTo(panel, item) {
  if (!item) return;
  const { fromNs, view } = panel;
  if (item.toNs < fromNs || item.fromNs > fromNs + view.spanNs) {
    view.set(item.fromNs - panel.originNs - view.spanNs / 2, view.spanNs);
  }
  panel.pick(item);
}

/**
 * @param {Panel} panel
 * @param {number} along Items to move by, on the same track.
 * @param {number} down Tracks to move by.
 */
function movePick(panel, along, down) {
  const { picked, sketch: { tracks } } = panel;
  if (picked && along) {
    return moveTo(panel, picked.track.items[picked.track.items.indexOf(picked) + along]);
  }
  /** @type {Track | undefined} */
  const track = picked
    ? tracks[tracks.indexOf(picked.track) + down]
    : tracks.find(({ kind }) => kind === "thread") ?? tracks[0];
  moveTo(panel, track?.nearest(focusNs(panel), Infinity));
}

/** @param {Panel} panel */
export function followKeys(panel) {
  const { canvas, view } = panel;
  const pivot = () => (focusNs(panel) - panel.fromNs) / view.spanNs;
  const zoomIn = () => view.zoom(2, pivot()), zoomOut = () => view.zoom(0.5, pivot());
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    arrowleft: () => movePick(panel, -1, 0),
    arrowright: () => movePick(panel, 1, 0),
    arrowup: () => movePick(panel, 0, -1),
    arrowdown: () => movePick(panel, 0, 1),
    enter: () => panel.picked && panel.zoomTo(panel.picked),
    escape: () => panel.pick(null),
    "+": zoomIn,
    "=": zoomIn,
    w: zoomIn,
    "-": zoomOut,
    s: zoomOut,
    a: () => view.pan(-PAN_SHARE),
    d: () => view.pan(PAN_SHARE),
    0: () => view.set(-Infinity, Infinity),
  };
  canvas.addEventListener("keydown", (event) => {
    const act = actions[event.key.toLowerCase()];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    panel.hovered = null;
    hideTooltip();
    act();
  });
}
