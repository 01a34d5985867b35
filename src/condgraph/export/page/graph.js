"use strict";
// The picture. Variables and edges are known by their positions in the data, never by name.

const SPACING = 90; // pixels for a distance of 1 in the layout
const [CROWD, BOLDER] = [200, 2.5]; // variables, and the factor on their lines from afar
const [PADDING, READABLE, CLOSEST] = [24, 0.7, 1.2]; // pixels, and two zooms
const [INK, RING] = ["#1c2430", "#4a5666"];
const SHAPES = [
  { name: "ellipse", outline: "M1 7a6 6 0 0 0 12 0a6 6 0 0 0-12 0" },
  { name: "rectangle", outline: "M1.5 1.5h11v11h-11z" },
  { name: "diamond", outline: "M7 .5l6.5 6.5l-6.5 6.5l-6.5-6.5z" },
  { name: "triangle", outline: "M7 1l6.5 12h-13z" },
];

/** The line for an absolute weight. */
function strokeOf(size, { largest, faintest }) {
  const share = Math.min(size / largest, 1);
  return { width: 4 * faintest + 11 * share, opacity: Math.min(faintest + 2 * share ** 1.35, 0.95) };
}

/** What ranks the variables. Among lagged effects, it is how strongly they predict the others. */
const strengthsOf = ({ nodes }) => nodes.strength ?? nodes.out_strength;

class Graph {
  /** `onPick` receives the variable that was clicked, or null. */
  constructor(container, data, onPick) {
    this.data = data;
    this.least = 0;
    this.onlyDiffering = false;
    this.isOverview = false;
    // The overview's positions by variable, which outlive other views.
    const { x, y } = data.places;
    const placed = [...x.keys()].filter((node) => x[node] !== null);
    this.places = new Map(placed.map((node) => [node, { x: SPACING * x[node], y: -SPACING * y[node] }]));
    const cy = (this.cy = cytoscape({
      container,
      style: this.style(),
      maxZoom: 3,
      minZoom: 0.02,
      boxSelectionEnabled: false,
      autounselectify: true,
      textureOnViewport: data.drawn.length > 1000,
    }));
    cy.on("tap", ({ target }) => onPick(target === cy ? null : target.data("node")));
    cy.on("position", "node", ({ target }) => {
      if (this.isOverview) this.places.set(target.data("node"), { ...target.position() });
    });
    cy.on("dragfree", () => this.tidyLabels());
    cy.on("zoom", () => this.viewFromAfar(cy.zoom() < READABLE / 2));
    // One finger scrolls the page. Two, or a mouse, move the picture.
    const mayMove = (may) => cy.userPanningEnabled(may).autoungrabify(!may);
    container.addEventListener("touchstart", ({ touches }) => mayMove(touches.length > 1), true);
    container.addEventListener("pointermove", ({ pointerType }) => pointerType === "mouse" && mayMove(true), true);
    new ResizeObserver(() => container.clientWidth && (cy.resize(), this.fit())).observe(container);
    this.showOverview();
  }

  style() {
    const inside = this.data.labelsInside;
    const size = inside ? (this.places.size > CROWD ? 66 : 52) : 28;
    const label = inside
      ? { "text-valign": "center", "font-size": size * 0.31, color: "data(ink)" }
      : { "text-valign": "bottom", "text-margin-y": 3, "font-size": 15, color: INK,
          "text-wrap": "wrap", "text-outline-color": "white", "text-outline-width": 2 };
    const beside = { "text-valign": "center", "text-margin-y": 0 };
    const ring = { "pie-size": "100%", "pie-hole": "80%", "border-width": 0,
      "pie-1-background-color": RING, "pie-1-background-size": "data(explained)",
      "pie-2-background-color": "#e3e7ec", "pie-2-background-size": 100 };
    return [
      { selector: "node", style: { ...label, label: "data(label)", width: size, height: size,
        shape: "data(shape)", "background-color": "data(color)", "min-zoomed-font-size": 5,
        "font-family": "system-ui, sans-serif", "border-width": 1.2, "border-color": "#66707c" } },
      { selector: "[side = 'above']", style: { "text-valign": "top", "text-margin-y": -3 } },
      { selector: "[side = 'right']", style: { ...beside, "text-halign": "right", "text-margin-x": 4 } },
      { selector: "[side = 'left']", style: { ...beside, "text-halign": "left", "text-margin-x": -4 } },
      { selector: ".hub, .unlabelled", style: { width: 50, height: 50, "border-width": 4 } },
      { selector: ".hub", style: { "font-size": 68, "z-index": 1,
        "text-background-color": "white", "text-background-opacity": 0.85,
        "border-width": 10, "border-color": INK } },
      { selector: ".unlabelled", style: { label: "" } },
      { selector: "node[explained]", style: ring },
      { selector: "edge", style: { width: "data(width)", "line-color": "data(color)",
        "line-opacity": "data(opacity)", "curve-style": "straight", events: "no" } },
      // Of two curves between the same nodes, each bends its own way. A lone one is straight.
      { selector: ".arrow", style: { "curve-style": "bezier", "control-point-step-size": 26,
        "target-arrow-shape": "triangle", "target-arrow-color": "data(color)", "target-distance-from-node": 1,
        "arrow-scale": (edge) => Math.min(1.25, 2.3 / edge.data("width") ** 0.5) } },
      { selector: ":loop", style: { "loop-direction": (edge) => `${edge.data("turn")}rad`, "loop-sweep": "-75deg",
        "control-point-step-size": 0.5 * size + 17 } },
      { selector: ".far", style: { width: (edge) => BOLDER * edge.data("width") } },
      { selector: ".weak", style: { visibility: "hidden" } },
      { selector: ".faded", style: { opacity: 0.1 } },
      { selector: "edge.near", style: { "line-opacity": 0.9, "z-index": 1 } },
      { selector: "node.picked", style: { "border-width": 4, "border-color": INK } },
    ];
  }

  nodeElement(node, position) {
    const { labels, nodes, group, looks } = this.data;
    const { color, ink, shape } = looks.at(group[node]);
    const data = { id: `n${node}`, node, label: labels[node], color, ink, shape: SHAPES[shape].name };
    const share = nodes.predictability?.[node] ?? null;
    if (share !== null) data.explained = 100 * Math.min(Math.max(share, 0), 1);
    return { data, position: { ...position } };
  }

  edgeElement(edge) {
    const { ends, edges, sign, signs } = this.data;
    const size = Math.abs(edges.weight[edge]);
    const [source, target] = ends.map((end) => `n${end[edge]}`);
    const data = { id: `e${edge}`, source, target, size, color: signs[sign[edge]][1] };
    const classes = [this.isHidden(edge) && "weak", this.data.directed && "arrow"].filter(Boolean);
    return { data: { ...data, edge, turn: 0, ...strokeOf(size, this.data) }, classes };
  }

  isHidden(edge) {
    const { weight, differs } = this.data.edges;
    return Math.abs(weight[edge]) < this.least || (this.onlyDiffering && !(differs[edge] > 0.5));
  }

  /** The data are now another member's. The variables stay where they are on the screen. */
  showMember() {
    const { cy } = this;
    const view = this.isOverview && { zoom: cy.zoom(), pan: { ...cy.pan() } };
    this.isOverview = false;
    this.showOverview();
    if (view) cy.viewport(view);
  }

  /** Draw these edges, and the variables at these places. */
  replace(places, edges) {
    this.cy.elements().remove();
    const nodes = [...places].map(([node, position]) => this.nodeElement(node, position));
    this.cy.add([...nodes, ...edges.map((edge) => this.edgeElement(edge)).reverse()]);
    this.hasHubs = false;
    this.tidyLabels();
    this.approach(this.cy.nodes());
  }

  showOverview() {
    this.cy.$(".extra").remove();
    if (this.isOverview) return;
    this.isOverview = true;
    this.replace(this.places, this.data.drawn);
  }

  /** Whether there are too many labels to read at once. */
  get isCrowd() {
    return this.isOverview && this.places.size > CROWD && !this.data.labelsInside;
  }

  viewFromAfar(isFar) {
    if (this.hasHubs === (isFar && this.isCrowd)) return;
    this.hasHubs = isFar && this.isCrowd;
    this.cy.edges().toggleClass("far", this.hasHubs);
    const nodes = this.cy.nodes().removeClass("hub unlabelled");
    if (this.hasHubs) labelHubs(nodes, (node) => strengthsOf(this.data)[node.data("node")]);
  }

  /** The pixels for each unit of a line's width, at a zoom. */
  lineScale(zoom = this.cy.zoom()) {
    return this.hasHubs ? BOLDER * zoom : zoom;
  }

  tidyLabels() {
    turnLoops(this.cy.edges(), this.cy.nodes());
    if (!this.data.labelsInside && !this.isCrowd) placeLabels(this.cy.nodes());
  }

  /** Put a variable amid its neighbours: on a circle or, if they are many, on a sunflower's spiral. */
  showStar(node, links) {
    this.isOverview = false;
    const others = [...new Set(links.map(({ other }) => other))].filter((other) => other !== node);
    const around = others.map((other, index) => {
      const [angle, radius] = others.length <= 24
        ? [(2 * Math.PI * index) / others.length, Math.max(2, others.length / 7)]
        : [2.39996 * index, 0.62 * Math.sqrt(index + 5)];
      return [other, { x: 1.4 * SPACING * radius * Math.sin(angle), y: -SPACING * radius * Math.cos(angle) }];
    });
    this.replace([[node, { x: 0, y: 0 }], ...around], links.map(({ edge }) => edge));
  }

  /** Bring out a variable with all these edges: in the overview, if that can show them well. */
  showNeighbours(node, links, approach) {
    const members = [node, ...links.map(({ other }) => other)];
    const isPlaced = members.every((member) => this.places.has(member));
    if (isPlaced && (approach ? this.isReadable(members) : this.isOverview)) {
      this.showOverview();
      const absent = links.filter(({ edge }) => this.cy.$id(`e${edge}`).empty());
      this.cy.add(absent.map(({ edge }) => this.edgeElement(edge))).addClass(this.hasHubs ? "extra far" : "extra");
    } else this.showStar(node, links);
    const picked = this.cy.$id(`n${node}`);
    const edges = picked.connectedEdges().not(".weak");
    this.emphasise(picked, edges);
    if (approach) this.approach(picked.union(edges.connectedNodes()), picked);
  }

  /** Bring out these variables in the overview. With none, nothing is faded. */
  highlight(nodes, approach) {
    this.showOverview();
    const wanted = new Set(nodes);
    const picked = this.cy.nodes().filter((node) => wanted.has(node.data("node")));
    this.emphasise(picked, this.cy.collection());
    if (approach) this.approach(picked.empty() ? this.cy.nodes() : picked);
  }

  emphasise(picked, edges) {
    const all = this.cy.elements();
    this.cy.batch(() => {
      all.removeClass("faded near picked");
      if (picked.empty()) return;
      all.not(picked.addClass("picked").union(edges.addClass("near")).union(edges.connectedNodes())).addClass("faded");
    });
  }

  /** Whether the overview can show these variables at once with legible labels. */
  isReadable(members) {
    const extent = (axis) => {
      const values = members.map((member) => this.places.get(member)[axis]);
      return READABLE * (Math.max(...values) - Math.min(...values) + SPACING) + 2 * PADDING;
    };
    return extent("x") <= this.cy.width() && extent("y") <= this.cy.height();
  }

  /** Keep these nodes in view from now on, and the `centre` legible even if some then are not. */
  approach(nodes, centre = null) {
    this.subject = { nodes, centre };
    this.fit();
  }

  fit() {
    const { cy, subject: { nodes, centre } } = this;
    this.viewFromAfar(false);
    cy.fit(nodes, PADDING);
    // Members share a view, so it leaves room for any one's loops and labels.
    if (this.data.members.length > 1 || this.data.directed) cy.fit(nodes, PADDING + 30 * Math.min(cy.zoom(), CLOSEST));
    if (cy.zoom() > CLOSEST) cy.zoom(CLOSEST).center(nodes);
    if (centre && cy.zoom() < READABLE) cy.zoom(READABLE).center(centre);
    this.viewFromAfar(cy.zoom() < READABLE / 2);
  }

  hideEdges(least, onlyDiffering) {
    Object.assign(this, { least, onlyDiffering });
    this.cy.batch(() => this.cy.edges().forEach((edge) => void edge.toggleClass("weak", this.isHidden(edge.data("edge")))));
  }

  contents() {
    const edges = this.cy.edges().not(".weak");
    const weakest = edges.min((edge) => edge.data("size")).value;
    return { nodeCount: this.cy.nodes().length, edgeCount: edges.length, weakest };
  }

  /** The zoom at which the whole of the present view fits a box of CSS pixels. */
  zoomWithin(width, height) {
    const hadHubs = this.hasHubs;
    this.viewFromAfar(true);
    const { w, h } = this.cy.elements().boundingBox();
    this.viewFromAfar(hadHubs);
    return Math.min(width / w, height / h, 1);
  }

  /** The whole of the present view. The `picture` has `density` pixels for each CSS pixel, and `scale` is its `lineScale`. */
  image(zoom, density) {
    const hadHubs = this.hasHubs;
    this.viewFromAfar(true);
    const { w } = this.cy.elements().boundingBox();
    const src = this.cy.png({ bg: "white", full: w > 0, scale: w > 0 ? zoom * density : 1 });
    const scale = this.lineScale(zoom);
    this.viewFromAfar(hadHubs);
    return { picture: element("img", { src, alt: "The network", style: `width:${zoom * w}px` }), scale };
  }

  /** Each placed variable with its [x, y] in the overview, as `plotting.layout` measures them. */
  layout() {
    return [...this.places].map(([node, { x, y }]) => [node, [x / SPACING, -y / SPACING]]);
  }
}
