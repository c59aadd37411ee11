// A table that sorts all of its rows, and draws a page of them.

import { bar, button, count, element } from "./text.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [about]
 * @property {(row: Row) => number | string | null} value what it is sorted by
 * @property {(number: number) => string} [format] for a column of numbers
 * @property {(row: Row) => Node | string} [cell] in place of the value
 * @property {boolean} [hasBars]
 *
 */

/** @typedef {{ by: string, isDescending: boolean, page: number }} Order */

const PAGE = 100;

/**
 * Rows without a value go last in both directions.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @param {boolean} isDescending
 */
function sorted(rows, column, isDescending) {
  const keyed = rows.map((row) => ({ row, key: column.value(row) }));
  const direction = isDescending ? -1 : 1;
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === b) return 0;
    if (a === null || b === null) return a === null ? 1 : -1;
    return a < b ? -direction : direction;
  });
  return keyed.map(({ row }) => row);
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>} column
 * @returns {(row: Row) => HTMLElement}
 */
function cellsOf(rows, column) {
  const magnitude = (/** @type {Row} */ row) => Math.abs(Number(column.value(row)));
  const most = column.hasBars ? rows.reduce((most, row) => Math.max(most, magnitude(row)), 0) : 0;
  return (row) => {
    const value = column.value(row);
    const text = typeof value === "number" ? (column.format ?? count)(value) : (value ?? "–");
    const cell = element("td", column.format ? "number" : "", column.cell?.(row) ?? text);
    cell.classList.toggle("quiet", !value);
    if (column.hasBars)
      cell.append(bar(magnitude(row) / most || 0, Number(value) < 0 ? "good" : ""));
    return cell;
  };
}

/**
 * @template Row
 * @param {HTMLElement} holder
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {Order} order changed as the reader sorts and turns pages
 */
export function drawTable(holder, rows, columns, order) {
  const column = columns.find(({ title }) => title === order.by);
  const ordered = column ? sorted(rows, column, order.isDescending) : rows;
  const cells = columns.map((each) => cellsOf(rows, each));
  const heading = (/** @type {Column<Row>} */ each) => {
    const sort = () => {
      order.isDescending = each === column ? !order.isDescending : each.format !== undefined;
      Object.assign(order, { by: each.title, page: 0 });
      drawTable(holder, rows, columns, order);
      /** @type {HTMLElement | null} */ (holder.querySelector("[aria-sort] button"))?.focus();
    };
    const cell = element("th", each.format ? "number" : "", button("", sort, each.title));
    cell.title = each.about ?? "";
    if (each === column) cell.ariaSort = order.isDescending ? "descending" : "ascending";
    return cell;
  };
  const [body, foot] = [element("tbody", ""), element("div", "pages")];
  const turnTo = (/** @type {number} */ page) => {
    order.page = page;
    const [first, end] = [page * PAGE, Math.min((page + 1) * PAGE, rows.length)];
    const line = (/** @type {Row} */ row) => element("tr", "", ...cells.map((cell) => cell(row)));
    body.replaceChildren(...ordered.slice(first, end).map(line));
    const back = button("", () => turnTo(page - 1), "Previous");
    const next = button("", () => turnTo(page + 1), "Next");
    [back.disabled, next.disabled] = [first === 0, end === rows.length];
    const range = `${count(first + 1)}–${count(end)} of ${count(rows.length)}`;
    foot.replaceChildren(element("span", "", rows.length > 0 ? range : "Nothing matches."));
    if (rows.length > PAGE) foot.append(back, next);
  };
  turnTo(order.page * PAGE < rows.length ? order.page : 0);
  const head = element("thead", "", element("tr", "", ...columns.map(heading)));
  holder.replaceChildren(element("div", "scroller", element("table", "", head, body)), foot);
}
