// What a seat sees if its observation has a radius: all else on the board is dimmed.

import { html, rebuild, svg } from "./dom.js";

const DEFAULT_RADIUS = 5;
const WHOLE_BOARD = "";

export class Sight {
  #replay;
  #seat = html("select", { ariaLabel: "View" });
  #radius = html("input", { type: "number", min: 1, value: DEFAULT_RADIUS, ariaLabel: "Radius" });
  #radiusLabel = html("label", {}, "radius ", this.#radius);
  element = html("div", { title: "The dimmed cells are outside the seat's observation." }, this.#seat, this.#radiusLabel);

  constructor(onChange) {
    this.#radius.oninput = onChange;
    this.#seat.onchange = () => {
      this.#radius.value = this.#replay.seats[this.#seat.value]?.radius ?? this.#radius.value;
      onChange();
    };
  }

  /** Update the controls, and return the marks for the board. */
  show(replay, { locations }) {
    this.#replay = replay;
    this.element.hidden = !locations.length;
    rebuild(this.#seat, locations.length, () => [
      html("option", { value: WHOLE_BOARD }, "Whole board"),
      ...locations.map((_, seat) => html("option", { value: seat }, `Seat ${seat + 1}'s view`)),
    ]);
    const whole = this.#seat.value === WHOLE_BOARD;
    this.#radiusLabel.hidden = whole;
    return whole ? [] : [this.#shade(locations[this.#seat.value])];
  }

  /** The board, with a hole for the square around (x, y). */
  #shade([x, y]) {
    const [width, height] = this.#replay.box;
    const reach = Math.max(0, Math.floor(this.#radius.value)) + 0.5;
    const hole = `M${Math.max(0, x - reach)} ${Math.max(0, y - reach)}H${Math.min(width, x + reach)}`
      + `V${Math.min(height, y + reach)}H${Math.max(0, x - reach)}z`;
    return svg("path", { class: "shade", d: `M0 0H${width}V${height}H0z${hole}`, "fill-rule": "evenodd", fill: "#2b3140", opacity: 0.88 });
  }
}
