// Tables that sort, search and fold.
/** @import { Column, Row, Table } from "./types.js" */
import { button, html, note, prose, section } from "./dom.js";
import { countText } from "./units.js";

/** A table shows this many at first, unless it has hardly more. */
const FIRST_ROWS = 10, SHORT_TABLE_ROWS = 20;
/** Thousands of rows at once would make the page stall. */
const MORE_ROWS = 200;
/** In place of a column's index. */
const BY_LABEL = -1;

/** So that line 9 comes before line 10. */
const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {Row} row
 * @param {number} index
 */
function sortValue(row, index) {
  const cell = index === BY_LABEL ? row.label : row.cells[index];
  return Array.isArray(cell) ? cell[1] : cell;
}

/**
 * Empty cells come last either way.
 * @param {number} index
 * @param {boolean} descending
 * @returns {(a: Row, b: Row) => number}
 */
function rowOrder(index, descending) {
  return (left, right) => {
    const a = sortValue(left, index), b = sortValue(right, index);
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const order = typeof a === "number" ? a - Number(b) : collator.compare(a, `${b}`);
    return descending ? -order : order;
  };
}

/** @param {Column} column */
function headingOf(column) {
  return column.heading ?? column.key.replace(/_ns$/, "").replaceAll("_", " ");
}

/** @typedef {(row: Row) => (() => void) | undefined} Opener What a click on a row's name does. */

class SortableTable {
  /**
   * @param {Table} table
   * @param {Opener | undefined} opener
   */
  constructor(table, opener) {
    this.table = table;
    this.opener = opener;
    const sorted = table.columns.findIndex((column) => column.sorted);
    /** @type {{index: number, descending: boolean} | null} Null for the order of the file. */
    this.sort = sorted < 0 ? null : { index: sorted, descending: table.columns[sorted].numeric };
    this.shownRows = table.rows.items.length > SHORT_TABLE_ROWS ? FIRST_ROWS : SHORT_TABLE_ROWS;
    this.search = html("input", {
      type: "search",
      placeholder: "Search",
      "aria-label": `Search ${table.title}`,
    });
    this.allColumns = html("input", { type: "checkbox" });
    this.headings = [BY_LABEL, ...table.columns.keys()].map((index) => this.heading(index));
    this.head = html("tr");
    this.body = html("tbody");
    this.more = button("", () => {
      this.shownRows += MORE_ROWS;
      this.update();
    });
    this.search.addEventListener("input", () => this.update());
    this.allColumns.addEventListener("change", () => this.update());
    this.update();
  }

  /** @param {number} index */
  heading(index) {
    const column = this.table.columns[index];
    const numeric = column?.numeric ?? false;
    const sorter = button(column ? headingOf(column) : "name", () => {
      // The usual way, then the other way, then back to the order of the file.
      if (this.sort?.index !== index) this.sort = { index, descending: numeric };
      else this.sort = this.sort.descending === numeric ? { index, descending: !numeric } : null;
      this.update();
      sorter.focus();
    }, column ? { title: column.key } : {});
    return html("th", { scope: "col", class: numeric ? "number" : "" }, sorter);
  }

  /**
   * @param {Row} row
   * @param {number[]} indexes
   */
  line(row, indexes) {
    const outline = (!this.sort && !this.search.value && row.outline) || "";
    const name = outline.trimStart() || row.label, open = this.opener?.(row);
    const label = html("th", { scope: "row" }, open ? button(name ?? "", open) : name);
    label.style.setProperty("--indent", `${outline.length - outline.trimStart().length}`);
    const cells = indexes.map((index) => {
      const cell = row.cells[index];
      if (Array.isArray(cell)) return html("td", { class: "number" }, cell[0]);
      const isSentence = this.table.columns[index].key === "waited_for";
      return html("td", {}, ...(cell && isSentence ? prose(cell) : [cell]));
    });
    return html("tr", {}, label, ...cells);
  }

  update() {
    const { columns, rows } = this.table;
    const indexes = [...columns.keys()].filter((index) =>
      this.allColumns.checked || columns[index].heading || columns[index].sorted
    );
    for (const [i, heading] of this.headings.entries()) {
      const way = this.sort?.descending ? "descending" : "ascending";
      heading.setAttribute("aria-sort", this.sort?.index === i - 1 ? way : "none");
    }
    this.head.replaceChildren(...[BY_LABEL, ...indexes].map((index) => this.headings[index + 1]));

    const wanted = this.search.value.toLowerCase();
    const found = rows.items.filter(({ label, cells }) =>
      [label ?? "", ...cells].some((c) => typeof c === "string" && c.toLowerCase().includes(wanted))
    );
    if (this.sort) found.sort(rowOrder(this.sort.index, this.sort.descending));
    const lines = found.slice(0, this.shownRows).map((row) => this.line(row, indexes));
    const none = html("tr", {}, html("td", { colspan: indexes.length + 1 }, "None."));
    this.body.replaceChildren(...(lines.length ? lines : [none]));
    const hidden = found.length - lines.length;
    this.more.hidden = !hidden;
    this.more.textContent = hidden > MORE_ROWS
      ? `Show ${MORE_ROWS} more of ${countText(hidden)}`
      : `Show ${hidden} more`;
  }
}

/**
 * @param {Table} table
 * @param {string} advice How to get the rows that the page leaves out.
 * @param {Opener} [opener]
 */
export function tablePart(table, advice, opener) {
  const { search, allColumns, head, body, more } = new SortableTable(table, opener);
  const { items, left_out: leftOut } = table.rows;
  const tools = html(
    "div",
    { class: "tools" },
    table.columns.some((c) => !c.heading) && html("label", {}, allColumns, " All columns"),
    items.length > SHORT_TABLE_ROWS && search,
  );
  const grid = html("table", { class: "sheet" }, html("thead", {}, head), body);
  const held = `${countText(items.length)} of ${countText(items.length + leftOut)}`;
  return section(
    `table-${table.key}`,
    table.title,
    tools,
    html("div", { class: "scrolls" }, grid),
    more,
    leftOut > 0 && note(`This page holds ${held} rows, and sorts only those. ${advice}`),
  );
}
