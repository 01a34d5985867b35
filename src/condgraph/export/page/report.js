"use strict";
// Joins the picture, the side panel and the tables.

const PANEL_ROWS = 200; // and so many neighbours are drawn
const PRINTED = [660, 600, 4.5]; // the picture's most CSS pixels on A4 or Letter, and its density
const PRINTED_PANEL = 320; // the side of each of several
const TITLES = {
  pvalue: "p-value",
  qvalue: "q-value",
  partial_correlation: "Tested value",
  partial_low: "Test low",
  partial_high: "Test high",
  differs: "Probability of differing",
  sd_among_subjects: "SD among subjects",
};
const byId = (id) => document.getElementById(id);
const shared = JSON.parse(byId("data").textContent);
const members = shared.members.map((own) => ({ ...shared, ...own }));
const data = { ...members[0] }; // the member on show
const { names } = data;
let [member, links, byStrength] = [0, [], []];
const searchNames = names.map(searchable);
const graph = new Graph(byId("graph"), data, (node) => pick(node, false));
const printsAll = members.length > 1 && members.length <= PRINTED_MEMBERS;
const tables = [];
let picked = null;

const colorOf = (edge, { signs, sign } = data) => signs[sign[edge]][1];
const groupOf = (node) => data.looks.at(data.group[node]).name;

/** Take up a member's data, with each variable's edges, strongest first. */
function load(index) {
  const { ends, edges } = Object.assign(data, members[(member = index)]);
  links = names.map(() => []);
  edges.weight.forEach((_, edge) => {
    const [source, target] = ends.map((end) => end[edge]);
    links[source].push({ edge, other: target, way: source === target ? "itself" : "to" });
    if (source !== target) links[target].push({ edge, other: source, way: "from" });
  });
  const strengths = strengthsOf(data);
  byStrength = [...names.keys()].sort((a, b) => strengths[b] - strengths[a]);
}

/** Show another member, with the same variable picked or the same ones found. */
function switchTo(index) {
  load(index);
  graph.showMember();
  showTables();
  if (picked === null && searchable(byId("search").value)) search();
  else pick(picked, false);
}

function weightText(edge, { signs, sign, edges } = data) {
  const plus = signs[sign[edge]][0] === "positive" ? "+" : "";
  return plus + formatNumber(edges.weight[edge]);
}

function nameButton(node) {
  const onclick = () => {
    pick(node);
    byId("network").scrollIntoView({ block: "nearest" });
    byId("panel").firstChild.focus({ preventScroll: true }); // this button may be gone
  };
  const level = data.levels[node] && element("span", { className: "level" }, ` = ${data.levels[node]}`);
  return element("button", { className: "plain", title: names[node], onclick }, names[node], level);
}

/** `row` turns an item into a variable and the text beside it. */
function showPanel(heading, hint, items, row) {
  const line = ([node, text, color, way]) =>
    element("li", {}, way ? element("span", { className: "level" }, way) : "", nameButton(node), element("span", { style: color ? `color:${color}` : "" }, text));
  const more = items.length > PANEL_ROWS ? ` The first ${PANEL_ROWS} are listed.` : "";
  byId("panel").replaceChildren(
    element("h3", { tabIndex: -1 }, heading),
    element("p", { className: "hint" }, hint + more),
    element("ul", {}, ...items.slice(0, PANEL_ROWS).map(row).map(line)),
  );
}

const withStrength = (node) => [node, formatNumber(strengthsOf(data)[node])];

const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Show a variable's edges or, with null, the whole picture. `approach` makes them readable. */
function pick(node, approach = true) {
  picked = node;
  if (node === null) {
    graph.highlight([], approach);
    showPanel(data.directed ? "Strongest predictors" : "Strongest variables", "Click one to see its neighbours.", byStrength, withStrength);
  } else {
    const shown = links[node].filter(({ edge }) => !graph.isHidden(edge));
    const { degree, in_degree, out_degree } = data.nodes;
    graph.showNeighbours(node, shown.slice(0, PANEL_ROWS), approach);
    const hint = [
      groupOf(node),
      data.levels[node] && `Signs refer to \u201c${data.levels[node]}\u201d`,
      data.directed ? `Predicts ${counted(out_degree[node], "other")}, and is predicted by ${formatCount(in_degree[node])}` : counted(degree[node], "neighbour"),
      shown.length < (degree?.[node] ?? links[node].length) && `The ${formatCount(shown.length)} ${graph.onlyDiffering ? "that differ" : "strongest"} are shown`,
    ];
    const row = ({ edge, other, way }) => [other, weightText(edge), colorOf(edge), data.directed && way];
    showPanel(names[node], `${hint.filter(Boolean).join(". ")}.`, shown, row);
  }
  describePicture();
}

function matches() {
  const query = searchable(byId("search").value);
  const isExact = (node) => searchNames[node] === query;
  const found = byStrength.filter((node) => searchNames[node].includes(query));
  return found.sort((a, b) => isExact(b) - isExact(a));
}

function search() {
  if (!searchable(byId("search").value)) return pick(null);
  const found = matches();
  if (found.length === 1) return pick(found[0]);
  picked = null;
  graph.highlight(found, true);
  const hint = found.length ? "Click one, or press Enter for the first." : "";
  showPanel(`${formatCount(found.length)} variables match`, hint, found, withStrength);
  describePicture();
}

function applyThreshold() {
  graph.hideEdges((data.largest * byId("threshold").value) / byId("threshold").max, Boolean(byId("differing")?.checked));
  if (picked === null) describePicture();
  else pick(picked, false);
}

/** The caption says what the picture leaves out, on screen, on paper and in the saved file. */
function describePicture() {
  const { nodeCount, edgeCount, weakest } = graph.contents();
  byId("shown").value = `${formatNumber(graph.least)} (${counted(edgeCount, "edge")} drawn)`;
  const some = `Showing ${formatCount(edgeCount)} of ${counted(data.edgeCount, "edge")}`;
  const hidden = picked === null && edgeCount ? `: those weaker than ${formatNumber(weakest)} are hidden` : "";
  const reason = graph.onlyDiffering ? `, which probably differ between the groups${graph.least ? hidden : ""}` : hidden;
  byId("caption").textContent = [
    picked !== null && `The neighbours of \u201c${names[picked]}\u201d.`,
    edgeCount < data.edgeCount && `${some}${reason}.`,
    nodeCount < names.length && `${formatCount(nodeCount)} of ${counted(names.length, "variable")} are drawn.`,
    graph.isCrowd && "In the whole view, the strongest variables that fit are labelled.",
    ...data.notes,
  ].filter(Boolean).join(" ");
}

function resetView() {
  byId("search").value = "";
  byId("threshold").value = 0;
  if (byId("differing")) byId("differing").checked = false;
  graph.hideEdges(0, false);
  pick(null);
}

function download(name, blob) {
  element("a", { href: URL.createObjectURL(blob), download: name }).click();
}

async function savePicture() {
  const figure = await drawFigure(graph, data.title, byId("caption").textContent);
  figure.toBlob((blob) => download("network.png", blob));
}

/** The result of `look` for each member that is printed, while it is on show. */
function eachPrinted(look) {
  if (!printsAll) return [look()];
  const shown = member;
  const results = members.map((_, index) => (switchTo(index), look()));
  switchTo(shown);
  return results;
}

function preparePrint() {
  const [width, height, density] = printsAll ? [PRINTED_PANEL, (0.9 * PRINTED[1]) / Math.ceil(members.length / 2), PRINTED[2]] : PRINTED;
  const zoom = Math.min(...eachPrinted(() => graph.zoomWithin(width, height)));
  const figures = eachPrinted(() => {
    const { picture, scale } = graph.image(zoom, density);
    const caption = printsAll ? element("small", {}, byId("caption").textContent) : "";
    return { scale, figure: element("figure", {}, element("b", {}, data.title), picture, caption) };
  });
  byId("printed").replaceChildren(...figures.map(({ figure }) => figure));
  showLegend(figures[0].scale);
}

function saveLayout() {
  const places = graph.layout().map(([node, place]) => [names[node], place]);
  download("layout.json", new Blob([JSON.stringify(Object.fromEntries(places))]));
}

function copyMethods() {
  getSelection().selectAllChildren(byId("methods"));
  // Where the browser refuses, the selection is there to copy by hand.
  navigator.clipboard?.writeText(byId("methods").textContent).then(
    () => (byId("copy").textContent = "Copied"),
    () => (byId("copy").textContent = "Selected"),
  );
}

/** Its lines are as wide as those of a picture with this `lineScale`. */
function showLegend(scale = graph.lineScale()) {
  const entry = ({ swatch, text }) => element("span", {}, swatch ?? "", text);
  byId("legend").replaceChildren(...keyOf(data, scale).map((row) => element("div", {}, ...row.map(entry))));
}

function titleOf(key) {
  const words = key.replaceAll("_", " ");
  return TITLES[key] ?? words.charAt(0).toUpperCase() + words.slice(1);
}

function textColumn(title, value) {
  return { title, isText: true, value, show: value };
}

function numberColumn([key, values]) {
  const isShare = ["pvalue", "qvalue", "inclusion", "probability", "differs"].includes(key);
  const format = !isShare && values.every(Number.isInteger) ? formatCount : formatNumber;
  return { title: titleOf(key), value: (row) => values[row], show: (row) => format(values[row]) };
}

function nameColumn(title, nodeOf) {
  return { title, isText: true, value: (row) => names[nodeOf(row)], show: (row) => nameButton(nodeOf(row)) };
}

/** Each weight as a dot, on its interval if there is one, and otherwise on a bar from zero. */
function trackColumn(own) {
  const { edges } = own;
  const [low, high] = [edges.low ?? edges.partial_low, edges.high ?? edges.partial_high];
  const bounds = [edges.weight, low ?? [], high ?? []].flat();
  const [least, most] = [Math.min, Math.max].map((extreme) => bounds.reduce((a, b) => extreme(a, b), 0));
  const place = (value) => (100 * (value - least)) / (most - least || 1);
  const show = (edge) => {
    const weight = edges.weight[edge];
    const [from, to] = low ? [low[edge] ?? weight, high[edge] ?? weight] : [Math.min(weight, 0), Math.max(weight, 0)];
    const mark = (className, at, style) => element("i", { className, style: `left:${place(at)}%;${style}` });
    const paint = `background:${colorOf(edge, own)}`;
    const span = mark("span", from, `width:${place(to) - place(from)}%;${paint}`);
    return element("div", { className: "track" }, mark("zero", 0, ""), span, mark("dot", weight, paint));
  };
  return { title: low ? "With its interval" : "", show };
}

/** Each member's tables are made when they are first needed, and keep their order and filter. */
function showTables() {
  for (const index of printsAll ? members.keys() : [member]) tables[index] ??= tablesOf(members[index]);
  tables.forEach((hosts, index) => hosts.forEach((host) => (host.hidden = index !== member)));
}

function tablesOf(own) {
  const { ends, edges, nodes, title } = own;
  const hosts = ["edges", "nodes"].map((id) =>
    byId(id).appendChild(element("div", { className: "member" }, title && element("h3", {}, title))));
  const { weight, ...statistics } = edges;
  const edgeColumns = [
    nameColumn("Source", (edge) => ends[0][edge]),
    nameColumn("Target", (edge) => ends[1][edge]),
    { title: own.weightName, value: (edge) => weight[edge], show: (edge) => weightText(edge, own) },
    trackColumn(own),
    ...Object.entries(statistics).map(numberColumn),
  ];
  sortableTable(hosts[0], edgeColumns, weight.length);
  const nodeColumns = [
    nameColumn("Variable", (node) => node),
    ...(data.looks.length > 1 ? [textColumn("Group", groupOf)] : []),
    ...Object.entries(own.texts).map(([key, texts]) => textColumn(titleOf(key), (node) => texts[node])),
    ...Object.entries(nodes).map(numberColumn),
  ];
  sortableTable(hosts[1], nodeColumns, names.length);
  return hosts;
}

byId("search").oninput = search;
byId("search").onkeydown = ({ key, isComposing }) => {
  if (key === "Enter" && !isComposing) pick(matches()[0] ?? null);
};
byId("threshold").oninput = applyThreshold;
byId("differing")?.addEventListener("change", applyThreshold);
byId("reset").onclick = resetView;
byId("save").onclick = savePicture;
byId("save-layout").onclick = saveLayout;
byId("copy").onclick = copyMethods;
addEventListener("beforeprint", preparePrint);
addEventListener("afterprint", () => showLegend());
graph.cy.on("zoom", () => showLegend());
document.body.classList.toggle("few", printsAll);
load(0);
showSwitch(byId("members"), members, switchTo);
showLegend();
showTables();
for (const [part, table] of Object.entries(data.pairs)) showPairs(byId(part), table);
pick(null);
