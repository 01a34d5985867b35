"use strict";
// Tables that sort and filter all their rows, but build only a page of them.

const [PAGE_ROWS, PRINTED_ROWS] = [20, 500];
const collator = new Intl.Collator(undefined, { numeric: true });

/** An element. Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Text as it is compared in a search: without case, joiners, or differences of width. */
function searchable(text) {
  return text.normalize("NFKC").replace(/[\u200c\u200d]/g, "").trim().toLowerCase();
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
  const turn = (label, step) => element("button", { onclick: () => turnPage(step) }, label);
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

  /** A whole name keeps only its own rows, and anything else those that contain it. */
  function refilter() {
    const query = searchable(filter.value);
    const texts = columns.filter((column) => column.isText);
    const where = (test) => all.filter((row) => texts.some(({ value }) => test(searchable(value(row)))));
    rows = query ? where((text) => text === query) : all;
    if (!rows.length) rows = where((text) => text.includes(query));
    page = 0;
    showPage();
  }

  function turnPage(step) {
    page += step;
    showPage();
    const [pressed, other] = step > 0 ? [next, previous] : [previous, next];
    if (pressed.disabled) other.focus();
  }

  function show(start, most) {
    const end = Math.min(start + most, rows.length);
    const line = (row) => element("tr", {}, ...columns.map((c) => cell("td", c, c.show(row))));
    body.replaceChildren(...rows.slice(start, end).map(line));
    const [from, to, total] = [start + 1, end, rows.length].map(formatCount);
    status.textContent = rows.length ? `${from} to ${to} of ${total}` : "None";
    previous.disabled = start === 0;
    next.disabled = end === rows.length;
  }

  const showPage = () => show(page * PAGE_ROWS, PAGE_ROWS);

  addEventListener("afterprint", showPage);
  addEventListener("beforeprint", () => {
    show(0, PRINTED_ROWS);
    if (rows.length < count) status.append(` that match \u201c${filter.value}\u201d, among ${formatCount(count)}`);
    if (rows.length > PRINTED_ROWS) status.append(". The rest are not printed: see the report on screen, or write .csv.");
  });

  const table = element("table", { className: columns.length > 9 ? "wide" : "" }, element("thead", {}, element("tr", {}, ...heads)), body);
  host.append(
    element("div", { className: "toolbar" }, filter, status, element("span", { className: "pager" }, previous, " ", next)),
    element("div", { className: "scroll" }, table),
  );
  showPage();
}
