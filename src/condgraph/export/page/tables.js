"use strict";
// Tables that sort and filter all their rows, but build only a page of them.

const PAGE_ROWS = 20;
const collator = new Intl.Collator(undefined, { numeric: true });

/** An element. Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function formatCount(count) {
  return count.toLocaleString("en");
}

function formatNumber(value) {
  if (value === null) return "";
  const size = Math.abs(value) || 1;
  const text = size < 0.001 ? value.toExponential(1) : value.toFixed(size < 0.01 ? 4 : 3);
  return text.replace(/^-/, "\u2212");
}

/**
 * Fill `host` with a table of the rows 0 to count - 1. A column has a `title`, a `value(row)` to
 * sort by unless it is a picture, a `show(row)` for its cell, and `isText` if the filter reads it.
 */
function sortableTable(host, columns, count) {
  const all = Array.from({ length: count }, (_, row) => row);
  let rows = all;
  let page = 0;

  const body = element("tbody");
  const status = element("span", { className: "buttons" });
  const filter = element("input", { type: "search", placeholder: "Filter", oninput: refilter });
  filter.ariaLabel = "Filter the table by name";
  const turn = (label, step) => element("button", { onclick: () => show(page + step) }, label);
  const [previous, next] = [turn("Previous", -1), turn("Next", 1)];
  const cell = (tag, column, content) =>
    element(tag, { className: column.isText ? "text" : "" }, content);
  const heads = columns.map((column, index) => {
    const sorter = element("button", { className: "plain" }, column.title);
    const head = cell("th", column, column.value ? sorter : column.title);
    if (column.value) head.onclick = () => sortBy(index);
    return head;
  });

  function sortBy(index) {
    const { value, isText } = columns[index];
    const was = heads[index].ariaSort;
    const ascending = was ? was === "descending" : Boolean(isText);
    const compare = isText ? collator.compare : (a, b) => a - b;
    all.sort((first, second) => {
      const [a, b] = [value(first), value(second)];
      if (a === null || b === null) return (a === null) - (b === null); // gaps go last
      return ascending ? compare(a, b) : compare(b, a);
    });
    for (const head of heads) head.ariaSort = null;
    heads[index].ariaSort = ascending ? "ascending" : "descending";
    refilter();
  }

  function refilter() {
    const query = filter.value.trim().toLowerCase();
    const texts = columns.filter((column) => column.isText);
    rows = all.filter((row) => texts.some(({ value }) => value(row).toLowerCase().includes(query)));
    show(0);
  }

  function show(wanted) {
    page = wanted;
    const start = page * PAGE_ROWS;
    const end = Math.min(start + PAGE_ROWS, rows.length);
    const line = (row) => element("tr", {}, ...columns.map((c) => cell("td", c, c.show(row))));
    body.replaceChildren(...rows.slice(start, end).map(line));
    const [from, to, total] = [start + 1, end, rows.length].map(formatCount);
    status.textContent = rows.length ? `${from} to ${to} of ${total}` : "None";
    previous.disabled = page === 0;
    next.disabled = end === rows.length;
  }

  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  host.append(
    element("div", { className: "toolbar" }, filter, status, element("span", {}, previous, " ", next)),
    element("div", { className: "scroll" }, table),
  );
  show(0);
}
