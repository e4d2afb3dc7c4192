// The buttons, slider and keys that move through a game.

import { html, svg } from "./dom.js";

const ICONS = {
  First: "M2 2h2v12H2zM14 2v12L5 8z",
  Back: "M11.5 2 5.5 8l6 6-1.5 1.5L2.5 8 10 .5z",
  Play: "M3 1v14l12-7z",
  Stop: "M3 2h4v12H3zM9 2h4v12H9z",
  Forward: "M4.5 2l6 6-6 6L6 15.5 13.5 8 6 .5z",
  Last: "M12 2h2v12h-2zM2 2v12l9-6z",
};
const STEPS_PER_SECOND = [1, 2, 4, 8, 16, 48];

function setIcon(button, name) {
  Object.assign(button, { ariaLabel: name, title: name });
  button.replaceChildren(svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: ICONS[name] })));
  return button;
}

export class Playback {
  #viewer;
  #timer = null;
  #toggle = setIcon(html("button", { onclick: () => this.#play(!this.#timer) }), "Play");
  #slider = html("input", { type: "range", min: 0, ariaLabel: "Step", oninput: () => this.#viewer.seek(+this.#slider.value) });
  #counter = html("output", { ariaLive: "off" });
  #speed = html("select", { ariaLabel: "Steps a second", onchange: () => this.#play(!!this.#timer) },
    ...STEPS_PER_SECOND.map((rate) => html("option", { value: rate, selected: rate === 8 }, `${rate}/s`)));

  constructor(viewer) {
    this.#viewer = viewer;
    const button = (name, target) => setIcon(html("button", { onclick: () => viewer.seek(target()) }), name);
    this.element = html("div", { className: "controls" },
      button("First", () => 0), button("Back", () => viewer.step - 1), this.#toggle,
      button("Forward", () => viewer.step + 1), button("Last", () => viewer.last),
      this.#counter, this.#speed, this.#slider);
  }

  /** Milliseconds from one step to the next. */
  get interval() { return 1000 / this.#speed.value; }

  show() {
    const { step, last } = this.#viewer;
    Object.assign(this.#slider, { max: last, value: step });
    this.#counter.value = `${step} / ${last}`;
  }

  stop() {
    if (this.#timer) this.#play(false);
  }

  /** Returns whether the key was used. A list keeps all its keys but left and right. */
  press({ key, target }) {
    const { step, last } = this.#viewer;
    const jumps = target.matches("select") ? {} : { Home: 0, End: last };
    const targets = { ArrowLeft: step - 1, ArrowRight: step + 1, ...jumps };
    if (key in targets) this.#viewer.seek(targets[key]);
    else if (key === " " && !usesSpace(target)) this.#play(!this.#timer);
    else return false;
    return true;
  }

  #play(on) {
    const viewer = this.#viewer;
    const advance = () => (viewer.step + 1 < viewer.last ? viewer.show(viewer.step + 1) : viewer.seek(viewer.last));
    clearInterval(this.#timer);
    if (on && viewer.step === viewer.last) viewer.show(0);
    this.#timer = on ? setInterval(advance, this.interval) : null;
    setIcon(this.#toggle, on ? "Stop" : "Play");
  }
}

export const usesSpace = (element) => element.matches("button, input, select, summary");

/** Whether a key belongs to the browser, or to a field that is being typed in. */
export const isForeignKey = ({ ctrlKey, metaKey, altKey, target }) =>
  ctrlKey || metaKey || altKey || target.matches("input[type=text], input[type=number]");
