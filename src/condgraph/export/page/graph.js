"use strict";
// The picture. Variables and edges are known by their positions in the data, never by name.

const SPACING = 90; // pixels for a distance of 1 in the layout
const NEIGHBOURS_DRAWN = 60;
const [CROWD, HUBS] = [200, 15];
const SHAPES = ["ellipse", "rectangle", "diamond", "triangle"];

class Graph {
  /** `onPick` receives the variable that was clicked, or null. */
  constructor(container, data, onPick) {
    this.data = data;
    this.least = 0;
    this.largest = Math.abs(data.edges.weight[0]) || 1;
    this.isOverview = false;
    this.labelsInside = data.names.every((name) => name.length <= 5);
    this.cy = cytoscape({
      container,
      style: this.style(),
      maxZoom: 3,
      minZoom: 0.02,
      boxSelectionEnabled: false,
      autounselectify: true,
      textureOnViewport: data.drawn.length > 1000,
    });
    this.cy.on("tap", ({ target }) => onPick(target === this.cy ? null : target.data("node")));
    this.showOverview();
  }

  style() {
    const { places } = this.data;
    const drawn = places.x.filter((x) => x !== null).length;
    const inside = this.labelsInside;
    const size = inside ? (drawn > CROWD ? 66 : 52) : 28;
    const label = inside
      ? { "text-valign": "center", "font-size": size * 0.31, color: "data(ink)" }
      : { "text-valign": "bottom", "text-margin-y": 3, "font-size": 15, color: "#1c2430",
          "text-wrap": "wrap", "text-max-width": SPACING * 1.2,
          "text-outline-color": "white", "text-outline-width": 2 };
    const ring = { "pie-size": "100%", "pie-hole": "80%", "border-width": 0,
      "pie-1-background-color": "#4a5666", "pie-1-background-size": "data(explained)",
      "pie-2-background-color": "#e3e7ec", "pie-2-background-size": 100 };
    return [
      { selector: "node", style: { ...label, label: "data(label)", width: size, height: size,
        shape: "data(shape)", "background-color": "data(color)", "min-zoomed-font-size": 5,
        "font-family": "system-ui, sans-serif", "border-width": 1.2, "border-color": "#66707c" } },
      { selector: ".hub", style: { "font-size": 48, "text-outline-width": 6, "z-index": 1,
        width: 48, height: 48, "border-width": 4 } },
      { selector: "node[explained]", style: ring },
      { selector: "edge", style: { width: "data(width)", "line-color": "data(color)",
        "line-opacity": "data(opacity)", "curve-style": "straight", events: "no" } },
      { selector: ".weak", style: { visibility: "hidden" } },
      { selector: ".faded", style: { opacity: 0.1 } },
      { selector: "edge.near", style: { "line-opacity": 0.9, "z-index": 1 } },
      { selector: "node.picked", style: { "border-width": 4, "border-color": "#1c2430" } },
    ];
  }

  nodeElement(node, position) {
    const { names, nodes, group, looks } = this.data;
    const name = Array.from(names[node]);
    const label = name.length > 40 ? [...name.slice(0, 26), "\u2026", ...name.slice(-13)] : name;
    const { color, ink, shape } = looks.at(group[node]);
    const data = { id: `n${node}`, node, label: label.join(""), color, ink, shape: SHAPES[shape] };
    const share = nodes.predictability?.[node] ?? null;
    if (share !== null) data.explained = 100 * Math.min(Math.max(share, 0), 1);
    return { data, position };
  }

  edgeElement(edge) {
    const { ends, edges, sign, signs, faintest } = this.data;
    const size = Math.abs(edges.weight[edge]);
    const share = size / this.largest;
    const [source, target] = ends.map((end) => `n${end[edge]}`);
    const look = { width: 4 * faintest + 11 * share, opacity: Math.min(faintest + 2 * share ** 1.35, 0.95) };
    return { data: { id: `e${edge}`, source, target, size, color: signs[sign[edge]][1], ...look } };
  }

  replace(nodes, edges) {
    this.cy.elements().remove();
    this.cy.add([...nodes, ...edges.map((edge) => this.edgeElement(edge)).reverse()]);
    this.hideWeakerThan(this.least);
    this.fit();
  }

  showOverview() {
    if (this.isOverview) return;
    this.isOverview = true;
    const { x, y } = this.data.places;
    const drawn = [...x.keys()].filter((node) => x[node] !== null);
    const across = SPACING * (this.labelsInside ? 1 : 1.25);
    this.replace(
      drawn.map((node) => this.nodeElement(node, { x: across * x[node], y: -SPACING * y[node] })),
      this.data.drawn,
    );
    // Among many, only larger labels can be read before zooming in.
    if (drawn.length > CROWD && !this.labelsInside) {
      const strength = (node) => this.data.nodes.strength[node.data("node")];
      this.cy.nodes().sort((a, b) => strength(b) - strength(a)).slice(0, HUBS).addClass("hub");
    }
  }

  /** Put a variable amid its neighbours, when the overview leaves some of them out. */
  showStar(node, links) {
    this.isOverview = false;
    const radius = SPACING * Math.max(2, links.length / 6);
    const around = links.map(({ other }, index) => {
      const angle = (2 * Math.PI * index) / links.length;
      return this.nodeElement(other, { x: radius * Math.sin(angle), y: -radius * Math.cos(angle) });
    });
    this.replace([this.nodeElement(node, { x: 0, y: 0 }), ...around], links.map(({ edge }) => edge));
  }

  /** Bring out these variables. With `links`, there is one, and those are its edges. */
  highlight(nodes, links) {
    const { places } = this.data;
    const strongest = links?.slice(0, NEIGHBOURS_DRAWN);
    const ends = links ? [nodes[0], ...strongest.map(({ other }) => other)] : [];
    if (ends.some((end) => places.x[end] === null)) this.showStar(nodes[0], strongest);
    else this.showOverview();
    const cy = this.cy;
    const wanted = new Set(nodes);
    cy.batch(() => {
      cy.elements().removeClass("faded near picked");
      if (!nodes.length) return;
      const picked = cy.nodes().filter((node) => wanted.has(node.data("node"))).addClass("picked");
      const edges = (links ? picked.connectedEdges().not(".weak") : cy.collection()).addClass("near");
      cy.elements().not(picked.union(edges).union(edges.connectedNodes())).addClass("faded");
    });
  }

  /** Returns how many edges are left. */
  hideWeakerThan(least) {
    this.least = least;
    const edges = this.cy.edges();
    this.cy.batch(() => edges.forEach((edge) => void edge.toggleClass("weak", edge.data("size") < least)));
    return edges.not(".weak").length;
  }

  fit() {
    this.cy.fit(undefined, 24);
    if (this.cy.zoom() > 1.2) this.cy.zoom(1.2).center();
  }
}
