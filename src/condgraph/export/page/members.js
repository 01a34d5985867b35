"use strict";
// A set of networks: the switch between its members, and its tables of pairs.

const PRINTED_MEMBERS = 6; // of more, only the one on show is printed

/** A button for each member. `onSwitch` receives the position of the one that is chosen. */
function showSwitch(host, members, onSwitch) {
  host?.append(...members.map(({ title }, index) => {
    const onchange = () => onSwitch(index);
    const input = element("input", { type: "radio", name: "member", checked: index === 0, autocomplete: "off", onchange });
    return element("label", { title }, input, element("span", {}, title));
  }));
}

/** A table with a row for each pair, such as the differences between groups. */
function showPairs(host, { ends, titles, columns }) {
  const numbers = columns.map((values, k) => ({ ...numberColumn([titles[k].toLowerCase(), values]), title: titles[k] }));
  const pair = [nameColumn("Source", (row) => ends[0][row]), nameColumn("Target", (row) => ends[1][row])];
  sortableTable(host, [...pair, ...numbers], ends[0].length);
}
