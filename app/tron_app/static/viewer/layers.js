// The switches for what is drawn over the board, each with its legend.

import { overlayPaths, variationMark } from "./board.js";
import { card, html, rebuild, svg } from "./dom.js";

const VARIATION = "Expected line";
const VARIATION_LEGEND = "Expected line: the search's principal variation, numbered by step.";

/** A row with one cell of each kind in an overlay. */
function swatches(cells) {
  const letters = [...new Set(cells.replaceAll(".", ""))].sort().join("");
  return svg("svg", { class: "swatches", viewBox: `0 0 ${letters.length} 1`, width: `${letters.length}em` },
    ...overlayPaths(letters, letters.length));
}

export class Layers {
  #checked = new Set([VARIATION]);
  #onChange;
  switches = html("div");
  legend = card("legend");

  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Update the switches and the legend, and return the marks for the board. */
  show(replay, frame, notes) {
    const names = [...Object.keys(frame.overlays), ...(replay.commentary ? [VARIATION] : [])];
    const overlays = Object.entries(frame.overlays).filter(([name]) => this.#checked.has(name));
    const variation = (this.#checked.has(VARIATION) && notes[0]?.marks) || [];
    rebuild(this.switches, names, () => names.map((name) => this.#switch(name)));
    this.legend.replaceChildren(
      ...overlays.map(([name, cells]) => html("p", {}, swatches(cells), ` ${replay.legends[name]}`)),
      ...(variation.length ? [html("p", {}, `① ${VARIATION_LEGEND}`)] : []));
    return [
      ...overlays.flatMap(([, cells]) => overlayPaths(cells, replay.width)),
      ...variation.toReversed().map((mark) => variationMark(replay, mark)),
    ];
  }

  #switch(name) {
    const onchange = () => {
      if (!this.#checked.delete(name)) this.#checked.add(name);
      this.#onChange();
    };
    return html("label", {}, html("input", { type: "checkbox", checked: this.#checked.has(name), onchange }), ` ${name}`);
  }
}
