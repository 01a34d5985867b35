"use strict";
// Where labels go when they do not fit inside their nodes.

const HUBS = 30;
const SIDES = { below: [0, 1], above: [0, -1], right: [1, 0], left: [-1, 0] };

/** The area that two boxes share. */
function overlap(a, b) {
  const along = (low, high) => Math.max(Math.min(a[high], b[high]) - Math.max(a[low], b[low]), 0);
  return along("x1", "x2") * along("y1", "y2");
}

function boxAround({ x, y }, width, height) {
  return { x1: x - width / 2, x2: x + width / 2, y1: y - height / 2, y2: y + height / 2 };
}

/** Turn each loop, clockwise from the top, away from its node's other edges and from the nodes near it. */
function turnLoops(edges, nodes) {
  const turns = Array.from({ length: 16 }, (_, step) => (step * Math.PI) / 8);
  edges.filter(":loop").forEach((loop) => {
    const node = loop.source();
    const [{ x, y }, joined] = [node.position(), node.neighborhood("node")];
    const around = nodes.not(node).map((other) => {
      const [dx, dy] = [other.position("x") - x, y - other.position("y")];
      return [Math.atan2(dx, dy), joined.has(other) + 3 * Math.exp(-(dx ** 2 + dy ** 2) / SPACING ** 2)];
    }).filter(([, weight]) => weight > 0.01);
    const costs = turns.map((turn) => around.reduce((sum, [to, weight]) => sum + weight * Math.exp(3 * Math.cos(turn - to)), 0));
    loop.data("turn", turns[costs.indexOf(Math.min(...costs))]);
  });
}

/** Put each label on the side of its node where it covers the least of nodes, labels and its edges. */
function placeLabels(nodes) {
  const reach = nodes.first().width() / 2 + 3;
  const bodies = nodes.map((node) => boxAround(node.position(), 3 * reach, 3 * reach));
  const options = nodes.map((node, own) => {
    const { w, h } = node.boundingBox({ includeNodes: false, includeOverlays: false });
    const { x, y } = node.position();
    return Object.entries(SIDES).map(([side, [dx, dy]], rank) => {
      const box = boxAround({ x: x + dx * (reach + w / 2), y: y + dy * (reach + h / 2) }, w, h);
      let cost = 10 * rank;
      bodies.forEach((body, other) => (cost += other === own ? 0 : 2 * overlap(box, body)));
      node.connectedEdges().forEach((edge) => {
        if (edge.isLoop()) {
          const [sin, cos] = [Math.sin, Math.cos].map((along) => 1.7 * reach * along(edge.data("turn")));
          cost += 3 * overlap(box, boxAround({ x: x + sin, y: y - cos }, 2 * reach, 2 * reach));
          return;
        }
        const end = (edge.source().same(node) ? edge.target() : edge.source()).position();
        const step = (reach + 12) / (Math.hypot(end.x - x, end.y - y) || 1);
        const stub = boxAround({ x: x + step * (end.x - x), y: y + step * (end.y - y) }, 12, 12);
        const hasHead = edge.hasClass("arrow") && edge.target().same(node);
        cost += overlap(box, stub) * (0.3 * edge.data("width") * edge.data("opacity") + 2 * hasHead);
      });
      return { side, box, cost };
    });
  });
  const chosen = [];
  for (let pass = 0; pass < 3; pass++) {
    options.forEach((own, index) => {
      const total = ({ box, cost }) =>
        chosen.reduce((sum, other, k) => sum + (k === index ? 0 : 4 * overlap(box, other.box)), cost);
      chosen[index] = own.reduce((best, option) => (total(option) < total(best) ? option : best));
    });
  }
  nodes.forEach((node, index) => void node.data("side", chosen[index].side));
}

/** Of a crowd, label only those of the strongest that fit, and in larger type. */
function labelHubs(nodes, strength) {
  const boxes = [];
  for (const node of nodes.sort((a, b) => strength(b) - strength(a)).slice(0, HUBS)) {
    const box = node.addClass("hub").boundingBox();
    if (boxes.some((other) => overlap(box, other))) node.removeClass("hub");
    else boxes.push(box);
  }
  nodes.not(".hub").addClass("unlabelled");
}
