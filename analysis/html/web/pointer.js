// What the mouse and fingers do to a timeline.
/** @import { Panel } from "./panel.js" */
import { describeItem } from "./details.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { clamp } from "./units.js";

/** A press that moves less is a click. */
const DRAG_SLACK = 4;
/** Pixels of scrolling that double the scale. A notch of a wheel is about 100. */
const WHEEL_PER_DOUBLING = 160;
const PIXELS_PER_WHEEL_LINE = 33;

/**
 * @param {Panel} panel
 * @param {PointerEvent | null} event Null when the pointer leaves.
 */
function hover(panel, event) {
  const item = event && panel.itemAt(event.offsetX, event.offsetY);
  if (item !== panel.hovered) panel.view.changed();
  panel.hovered = item;
  if (!item) return hideTooltip();
  // Clear of the tracks, where it would cover the work that lights up.
  const { top, bottom } = panel.canvas.getBoundingClientRect();
  showTooltip(describeItem(panel.sketch, item), event.clientX, top, bottom - 12);
}

/** @param {Panel} panel One pointer pans, and two pinch. */
function followDrags(panel) {
  const { canvas, view } = panel;
  /** @type {Map<number, number>} Where each pointer that is down was last. */
  const xs = new Map();
  let dragged = 0;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    dragged = xs.size ? Infinity : 0;
    xs.set(event.pointerId, event.offsetX);
  });
  canvas.addEventListener("pointermove", (event) => {
    const last = xs.get(event.pointerId), x = event.offsetX;
    if (last === undefined) return hover(panel, event.pointerType === "touch" ? null : event);
    xs.set(event.pointerId, x);
    if ((dragged += Math.abs(x - last)) < DRAG_SLACK) return;
    hover(panel, null);
    const other = [...xs].find(([id]) => id !== event.pointerId)?.[1];
    if (other === undefined) return view.pan((last - x) / canvas.clientWidth);
    const apart = (/** @type {number} */ at) => Math.max(Math.abs(at - other), DRAG_SLACK);
    view.zoom(apart(x) / apart(last), other / canvas.clientWidth);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (xs.delete(event.pointerId) && dragged < DRAG_SLACK) {
      panel.pick(panel.itemAt(event.offsetX, event.offsetY));
    }
  });
  canvas.addEventListener("pointercancel", (event) => xs.delete(event.pointerId));
  canvas.addEventListener("pointerleave", () => hover(panel, null));
}

/** @param {Panel} panel A bare wheel scrolls the page, until the timeline is clicked. */
function followWheel(panel) {
  const { canvas, view } = panel;
  canvas.addEventListener("wheel", (event) => {
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!sideways && !event.ctrlKey && !event.metaKey && !canvas.matches(":focus")) return;
    event.preventDefault();
    hover(panel, null);
    const unit = event.deltaMode ? PIXELS_PER_WHEEL_LINE : 1;
    if (sideways) return view.pan((event.deltaX * unit) / canvas.clientWidth);
    const doublings = clamp((-event.deltaY * unit) / WHEEL_PER_DOUBLING, -2, 2);
    view.zoom(2 ** doublings, event.offsetX / canvas.clientWidth);
  }, { passive: false });
}

/** @param {Panel} panel */
function followOverview(panel) {
  const { map, view } = panel, [fromNs, toNs] = panel.sketch.packed.extent;
  /** @param {PointerEvent} event */
  const centre = (event) => {
    const { left, width } = map.getBoundingClientRect();
    const timeNs = fromNs + ((event.clientX - left) / width) * (toNs - fromNs);
    view.set(timeNs - panel.originNs - view.spanNs / 2, view.spanNs);
  };
  map.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    map.setPointerCapture(event.pointerId);
    centre(event);
  });
  map.addEventListener("pointermove", (event) => {
    if (map.hasPointerCapture(event.pointerId)) centre(event);
  });
}

/** @param {Panel} panel */
export function followPointer(panel) {
  followDrags(panel);
  followWheel(panel);
  followOverview(panel);
  panel.canvas.addEventListener("dblclick", (event) => {
    hover(panel, null);
    if (panel.picked) panel.zoomTo(panel.picked);
    else panel.view.zoom(2, event.offsetX / panel.canvas.clientWidth);
  });
}
