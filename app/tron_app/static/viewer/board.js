// The board: a frame's shapes, and the marks on top of them. Units are the game's own.

import { svg } from "./dom.js";

const CELL_COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00"];
const ALARM = "#ff5252";

function parseShape(markup) {
  const holder = svg("g");
  holder.innerHTML = markup;
  return holder.firstChild;
}

/** An overlay has a letter for each cell: a digit fills it with that colour, and x marks it. */
export function overlayPaths(cells, width) {
  const paths = {};
  [...cells].forEach((letter, index) => {
    const x = index % width;
    const y = Math.floor(index / width);
    const outline = letter === "x" ? `M${x + 0.5} ${y + 0.2}l.3 .3-.3 .3-.3-.3z` : `M${x} ${y}h1v1h-1z`;
    if (letter !== ".") paths[letter] = (paths[letter] ?? "") + outline;
  });
  return Object.entries(paths).map(([letter, d]) =>
    svg("path", { d, fill: CELL_COLOURS[letter] ?? "#fff", opacity: letter === "x" ? 0.9 : 0.3 }));
}

/** One action of the principal variation, with the number of its step. */
export function variationMark(replay, [seat, number, ...points]) {
  const [x, y] = points.slice(-2);
  const stroke = { stroke: replay.seats[seat].colour, "stroke-width": 0.05 };
  const centred = { "font-size": 0.36, "text-anchor": "middle", "dominant-baseline": "central" };
  return svg("g", {},
    svg("polyline", { points: points.join(" "), fill: "none", "stroke-dasharray": 0.1, ...stroke }),
    svg("circle", { cx: x, cy: y, r: 0.27, fill: replay.background, ...stroke }),
    svg("text", { x, y, fill: "#fff", ...centred }, `${number}`));
}

export function lastMoveMark(points) {
  const paint = { fill: "none", stroke: "#fff", "stroke-opacity": 0.14, "stroke-width": 0.9, "stroke-linecap": "round" };
  return svg("polyline", { class: "last-move", points: [points[0], ...points].join(" "), ...paint });
}

/** Where a seat went out, or the game was decided. */
export function endingMark([cx, cy]) {
  const ring = (stroke, width) => svg("circle", { cx, cy, r: 0.55, fill: "none", stroke, "stroke-width": width });
  return svg("g", { class: "ending" }, ring("#fff", 0.2), ring(ALARM, 0.12));
}

export function losingMoveMark(points) {
  const paint = { fill: "none", stroke: ALARM, "stroke-width": 0.1, "stroke-dasharray": 0.15 };
  return svg("g", { class: "losing-move" }, ...points.map(([cx, cy]) => svg("circle", { cx, cy, r: 0.42, ...paint })));
}

export class Board {
  #replay;
  #shapes;  // those of the frame #step, each { markup, element }
  #step;
  #pieces = svg("g");
  marks = svg("g", { "pointer-events": "none" });
  targets = svg("g");  // for a page that takes moves
  element = svg("svg", { class: "board", role: "img", "aria-label": "The board", tabindex: 0 },
    this.#pieces, this.marks, this.targets);

  load(replay) {
    const [width, height] = replay.box;
    this.#replay = replay;
    this.#rewind();
    this.element.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.element.style.background = replay.background;
    this.element.style.setProperty("--aspect", width / height);
  }

  show(step) {
    if (step < this.#step) this.#rewind();
    while (this.#step < step) {
      this.#step += 1;
      const { drop, add } = this.#replay.frames[this.#step];
      for (const index of drop.toReversed()) this.#shapes.splice(index, 1);
      for (const [index, markup] of add) this.#shapes.splice(index, 0, { markup });
    }
    this.#pieces.replaceChildren(...this.#shapes.map((shape) => (shape.element ??= parseShape(shape.markup))));
  }

  #rewind() {
    this.#shapes = [];
    this.#step = -1;
  }
}
