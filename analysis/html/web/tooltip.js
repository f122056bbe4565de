// The one box that follows the pointer.
import { html } from "./dom.js";
import { clamp } from "./units.js";

const TOOLTIP_GAP = 14;
const tooltip = html("div", { id: "tooltip", role: "tooltip", hidden: "" });
/** How far the page was scrolled when the box was placed. */
let placedAt = { scrollX, scrollY };

/**
 * @param {Node[]} content
 * @param {number} x In the window, like the next.
 * @param {number} y
 * @param {number} lowestY It goes above the pointer, unless it fits below this.
 */
export function showTooltip(content, x, y, lowestY = y) {
  if (!tooltip.isConnected) document.body.append(tooltip);
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const { clientWidth, clientHeight } = document.documentElement;
  const below = lowestY + TOOLTIP_GAP;
  const top = below + height <= clientHeight ? below : y - TOOLTIP_GAP - height;
  tooltip.style.left = `${clamp(x + TOOLTIP_GAP, 0, clientWidth - width - 4)}px`;
  tooltip.style.top = `${Math.max(top, 0)}px`;
  placedAt = { scrollX, scrollY };
}

export function hideTooltip() {
  tooltip.hidden = true;
}

// The event comes with the next frame, so it may tell of scrolling from before the box was placed.
addEventListener("scroll", () => {
  if (scrollX !== placedAt.scrollX || scrollY !== placedAt.scrollY) hideTooltip();
}, { passive: true });
