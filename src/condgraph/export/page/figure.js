"use strict";
// The key, and the figure that is saved: the picture, its key and its caption inside a margin.

const FIGURE_FONT = "system-ui, sans-serif";
const FIGURE = { side: 860, density: 3.5, type: 14 }; // as on a screen, and so much finer
const SWATCH = 56; // pixels high, to stay sharp in print

/** A small canvas, which is printed in colour even where backgrounds are not. */
function swatch(aspect, draw) {
  const canvas = element("canvas", { width: aspect * SWATCH, height: SWATCH });
  const pen = canvas.getContext("2d");
  pen.scale(SWATCH / 14, SWATCH / 14);
  draw(pen);
  return canvas;
}

function lineSwatch(color, { width, opacity }) {
  return swatch(2, (pen) => {
    Object.assign(pen, { fillStyle: color, globalAlpha: opacity });
    pen.fillRect(0, 7 - width / 2, 28, width);
  });
}

function nodeSwatch({ color, shape }) {
  const outline = new Path2D(SHAPES[shape].outline);
  return swatch(1, (pen) => {
    Object.assign(pen, { fillStyle: color, strokeStyle: "#66707c", lineWidth: 0.6 });
    pen.fill(outline);
    pen.stroke(outline);
  });
}

function ringSwatch() {
  return swatch(1, (pen) => {
    Object.assign(pen, { strokeStyle: RING, lineWidth: 2.5 });
    pen.arc(7, 7, 5.5, -Math.PI / 2, Math.PI);
    pen.stroke();
  });
}

/** Rows of entries, each a `text` and perhaps a `swatch`: first the edges', then the groups'. */
function keyOf(data, scale) {
  const colors = new Map(data.signs);
  const lines = data.samples.map(([text, sign, size]) => {
    const { width, opacity } = strokeOf(size, data);
    return { text, swatch: lineSwatch(colors.get(sign), { width: scale * width, opacity }) };
  });
  const heading = lines.length ? [{ text: data.keyName }] : [];
  const rings = data.nodes.predictability ? [{ text: "predictability", swatch: ringSwatch() }] : [];
  const groups = data.groupLabels.map((text, group) => ({ text, swatch: nodeSwatch(data.looks[group]) }));
  return [[...heading, ...lines, ...rings], groups].filter((entries) => entries.length);
}

/** Break entries into centred lines of at most `width`, and give each its `x` from the middle. */
function flow(entries, pen, width, size, gap) {
  const lines = [];
  for (const entry of entries) {
    const indent = entry.swatch ? size * (entry.swatch.width / SWATCH + 0.35) : 0;
    const extent = indent + pen.measureText(entry.text).width;
    if (!lines.length || lines.at(-1).end + gap + extent > width) lines.push({ end: -gap, entries: [] });
    const line = lines.at(-1);
    line.entries.push({ ...entry, indent, x: line.end + gap });
    line.end += gap + extent;
  }
  return lines.map(({ end, entries }) => entries.map((entry) => ({ ...entry, x: entry.x - end / 2 })));
}

/** A canvas whose type is about 8 points when it is as wide as a page's text. */
async function drawFigure(graph, title, caption) {
  const { side, density, type } = FIGURE;
  const { picture, scale } = graph.image(graph.zoomWithin(side, side), density);
  await picture.decode();
  const key = keyOf(graph.data, scale);
  const [width, size] = [Math.max(picture.naturalWidth, 0.75 * side * density), type * density];
  const [margin, leading, font] = [2 * size, 1.6 * size, `${size}px ${FIGURE_FONT}`];
  const canvas = element("canvas");
  const pen = Object.assign(canvas.getContext("2d"), { font });
  const words = caption.split(" ").filter(Boolean).map((text) => ({ text, color: "#5d6773" }));
  const lines = [
    ...flow(title ? [{ text: title }] : [], pen, width, size, 0),
    ...key.flatMap((entries) => flow(entries, pen, width, size, 1.2 * size)),
    ...flow(words, pen, width, size, 0.3 * size),
  ];
  canvas.width = width + 2 * margin;
  canvas.height = picture.naturalHeight + leading * (lines.length + 0.5) + 2 * margin;
  Object.assign(pen, { font, fillStyle: "white", textBaseline: "middle" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(picture, Math.round((canvas.width - picture.naturalWidth) / 2), Math.round(margin));
  lines.forEach((line, row) => {
    const y = margin + picture.naturalHeight + leading * (row + 1);
    for (const { text, swatch, color, indent, x } of line) {
      const left = canvas.width / 2 + x;
      if (swatch) pen.drawImage(swatch, left, y - size / 2, (size * swatch.width) / SWATCH, size);
      pen.fillStyle = color ?? INK;
      pen.fillText(text, left + indent, y, width);
    }
  });
  return canvas;
}
