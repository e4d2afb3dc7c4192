// The points of the board that a person can click. Some moves take several clicks.

import { svg } from "../viewer/dom.js";

const samePoint = (a, b) => `${a}` === `${b}`;
const isCapture = (choice) => choice.captures.length > 0;

/** A capture is chosen by any of its pieces, and another move by its points in order. */
function matches(choice, clicked) {
  if (isCapture(choice)) return clicked.every((point) => choice.captures.some((piece) => samePoint(piece, point)));
  return clicked.every((point, index) => samePoint(point, choice.clicks[index]));
}

const nextPoints = (choice, clicked) => (isCapture(choice) ? choice.captures : choice.clicks.slice(clicked.length, clicked.length + 1));

/** A band under the pieces that a capture takes. */
function band({ captures }) {
  return svg("polyline", { class: "capture", points: [captures[0], ...captures].join(" ") });
}

export class Targets {
  clicked = [];  // the points so far
  #layer;
  #onMove;
  #onChange;
  #choices = [];
  #colour;

  constructor(layer, onMove, onChange) {
    this.#layer = layer;
    this.#onMove = onMove;
    this.#onChange = onChange;
  }

  /** Offer a seat's choices, which are the same array for as long as its turn lasts. */
  offer(choices, colour) {
    if (choices === this.#choices) return;
    this.#choices = choices;
    this.#colour = colour;
    this.reset();
  }

  reset() {
    this.clicked = [];
    this.#draw();
  }

  #matching(clicked) {
    return this.#choices.filter((choice) => choice.safe && choice.clicks.length && matches(choice, clicked));
  }

  #draw() {
    const { clicked } = this;
    const onward = this.#matching(clicked);
    const marks = new Map();
    const add = (point, kind, clicks) => marks.set(`${point}`, this.#mark(point, kind, clicks));
    for (const choice of this.#matching([])) {
      const kind = isCapture(choice) || choice.clicks.length > 1 ? "piece" : "point";
      for (const point of nextPoints(choice, [])) add(point, clicked.length ? "other" : kind, [point]);
    }
    for (const choice of clicked.length ? onward : []) {
      for (const point of nextPoints(choice, clicked)) add(point, isCapture(choice) ? "piece" : "point", [...clicked, point]);
    }
    for (const point of clicked) add(point, "chosen", []);
    this.#layer.style.color = this.#colour;
    this.#layer.replaceChildren(...onward.filter(isCapture).map(band), ...marks.values());
  }

  #mark([cx, cy], kind, clicks) {
    const mark = svg("g", { class: `target ${kind}` },
      svg("circle", { cx, cy, r: 0.48 }), svg("circle", { cx, cy, r: kind === "point" ? 0.15 : 0.46 }));
    mark.onclick = (event) => {
      event.stopPropagation();
      this.#click(clicks);
    };
    return mark;
  }

  #click(clicks) {
    const [choice, ...others] = this.#matching(clicks);
    const complete = clicks.length && (isCapture(choice) ? !others.length : clicks.length === choice.clicks.length);
    this.clicked = complete ? [] : clicks;
    this.#draw();
    if (complete) this.#onMove(choice.name);
    else this.#onChange();
  }
}
