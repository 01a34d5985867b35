"use strict";
// Joins the picture, the side panel and the tables.

const PANEL_ROWS = 200;
const TITLES = {
  pvalue: "p-value",
  qvalue: "q-value",
  partial_correlation: "Tested value",
  partial_low: "Test low",
  partial_high: "Test high",
};
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { names, ends, edges, nodes } = data;

// Each variable's edges, strongest first.
const links = names.map(() => []);
edges.weight.forEach((_, edge) => {
  links[ends[0][edge]].push({ edge, other: ends[1][edge] });
  links[ends[1][edge]].push({ edge, other: ends[0][edge] });
});
const byStrength = [...names.keys()].sort((a, b) => nodes.strength[b] - nodes.strength[a]);
const graph = new Graph(byId("graph"), data, pick);
let picked = null;

const colorOf = (edge) => data.signs[data.sign[edge]][1];
const groupOf = (node) => data.looks.at(data.group[node]).name;

function weightText(edge) {
  const plus = data.signs[data.sign[edge]][0] === "positive" ? "+" : "";
  return plus + formatNumber(edges.weight[edge]);
}

function nameButton(node) {
  const onclick = () => {
    pick(node);
    byId("network").scrollIntoView({ block: "nearest" });
  };
  return element("button", { className: "plain", title: names[node], onclick }, names[node]);
}

/** `row` turns an item into a variable and the text beside it. */
function showPanel(heading, hint, items, row) {
  const line = ([node, text, color]) =>
    element("li", {}, nameButton(node), element("span", { style: color ? `color:${color}` : "" }, text));
  const more = items.length > PANEL_ROWS ? ` The first ${PANEL_ROWS} are listed.` : "";
  byId("panel").replaceChildren(
    element("h3", {}, heading),
    element("p", { className: "hint" }, hint + more),
    element("ul", {}, ...items.slice(0, PANEL_ROWS).map(row).map(line)),
  );
}

const withStrength = (node) => [node, formatNumber(nodes.strength[node])];

function pick(node) {
  picked = node;
  graph.highlight(node === null ? [] : [node], node === null ? null : links[node]);
  if (node === null) {
    showPanel("Strongest variables", "Click one to see its neighbours.", byStrength, withStrength);
  } else {
    const count = nodes.degree[node];
    const group = groupOf(node) && `${groupOf(node)}. `;
    const hint = `${group}${formatCount(count)} neighbour${count === 1 ? "" : "s"}.`;
    showPanel(names[node], hint, links[node], ({ edge, other }) => [other, weightText(edge), colorOf(edge)]);
  }
  countEdges();
}

function matches() {
  const query = byId("search").value.trim().toLowerCase();
  const found = byStrength.filter((node) => names[node].toLowerCase().includes(query));
  const isExact = (node) => names[node].toLowerCase() === query;
  return found.sort((a, b) => isExact(b) - isExact(a));
}

function search() {
  if (!byId("search").value.trim()) return pick(null);
  const found = matches();
  if (found.length === 1) return pick(found[0]);
  picked = null;
  graph.highlight(found, null);
  const hint = found.length ? "Click one, or press Enter for the first." : "";
  showPanel(`${formatCount(found.length)} variables match`, hint, found, withStrength);
  countEdges();
}

function countEdges() {
  const least = (graph.largest * byId("threshold").value) / byId("threshold").max;
  const count = graph.hideWeakerThan(least);
  byId("shown").value = `${formatNumber(least)} (${formatCount(count)} edge${count === 1 ? "" : "s"} drawn)`;
}

function resetView() {
  byId("search").value = "";
  byId("threshold").value = 0;
  pick(null);
  graph.fit();
}

function savePicture() {
  const href = graph.cy.png({ full: true, bg: "white", maxWidth: 3600, maxHeight: 3600 });
  element("a", { href, download: "network.png" }).click();
}

function copyMethods() {
  getSelection().selectAllChildren(byId("methods"));
  // Where the browser refuses, the selection is there to copy by hand.
  navigator.clipboard?.writeText(byId("methods").textContent).then(
    () => (byId("copy").textContent = "Copied"),
    () => (byId("copy").textContent = "Selected"),
  );
}

function showLegend() {
  const key = (className, color, text) =>
    element("span", {}, element("i", { className, style: `background:${color}` }), text);
  const signs = data.signs.filter((_, sign) => data.sign.includes(sign));
  byId("legend").append(
    ...signs.map(([name, color]) => key("", color, name)),
    ...data.looks.slice(0, -1).map(({ name, color }) => key("group", color, name)),
  );
}

function numberColumn([key, values]) {
  const words = key.replaceAll("_", " ");
  const title = TITLES[key] ?? words[0].toUpperCase() + words.slice(1);
  const isShare = ["pvalue", "qvalue", "inclusion"].includes(key);
  const format = !isShare && values.every(Number.isInteger) ? formatCount : formatNumber;
  return { title, value: (row) => values[row], show: (row) => format(values[row]) };
}

function nameColumn(title, nodeOf) {
  return { title, isText: true, value: (row) => names[nodeOf(row)], show: (row) => nameButton(nodeOf(row)) };
}

/** Each weight as a dot, on its interval if there is one, and otherwise on a bar from zero. */
function trackColumn() {
  const [low, high] = [edges.low ?? edges.partial_low, edges.high ?? edges.partial_high];
  const bounds = [edges.weight, low ?? [], high ?? []].flat();
  const [least, most] = [Math.min, Math.max].map((extreme) => bounds.reduce((a, b) => extreme(a, b), 0));
  const place = (value) => (100 * (value - least)) / (most - least || 1);
  const show = (edge) => {
    const weight = edges.weight[edge];
    const [from, to] = low ? [low[edge] ?? weight, high[edge] ?? weight] : [Math.min(weight, 0), Math.max(weight, 0)];
    const mark = (className, at, style) => element("i", { className, style: `left:${place(at)}%;${style}` });
    const paint = `background:${colorOf(edge)}`;
    const span = mark("span", from, `width:${place(to) - place(from)}%;${paint}`);
    return element("div", { className: "track" }, mark("zero", 0, ""), span, mark("dot", weight, paint));
  };
  return { title: low ? "With its interval" : "", show };
}

function showTables() {
  const { weight, ...statistics } = edges;
  const edgeColumns = [
    nameColumn("Source", (edge) => ends[0][edge]),
    nameColumn("Target", (edge) => ends[1][edge]),
    { title: data.weightName, value: (edge) => weight[edge], show: weightText },
    trackColumn(),
    ...Object.entries(statistics).map(numberColumn),
  ];
  sortableTable(byId("edges"), edgeColumns, weight.length);
  const nodeColumns = [
    nameColumn("Variable", (node) => node),
    ...(data.looks.length > 1 ? [{ title: "Group", isText: true, value: groupOf, show: groupOf }] : []),
    ...Object.entries(nodes).map(numberColumn),
  ];
  sortableTable(byId("nodes"), nodeColumns, names.length);
}

byId("search").oninput = search;
byId("search").onkeydown = ({ key }) => {
  if (key === "Enter") pick(matches()[0] ?? null);
};
byId("threshold").oninput = () => {
  countEdges();
  if (picked !== null) pick(picked);
};
byId("reset").onclick = resetView;
byId("save").onclick = savePicture;
byId("copy").onclick = copyMethods;
showLegend();
showTables();
pick(null);
