// Each seat's value over the game, the losing move, and the large drops before it.

import { card, html, rebuild, svg } from "./dom.js";

const GRAPH_WIDTH = 280;
const GRAPH_HEIGHT = 70;

export class Graph {
  #viewer;
  #title = html("h3");
  #plot = svg("svg", { class: "graph", viewBox: `0 -4 ${GRAPH_WIDTH} ${GRAPH_HEIGHT + 8}`, role: "img", "aria-label": "Each seat's value" });
  #findings = html("div", { className: "findings" });
  element = card("values", this.#title, this.#plot, this.#findings);

  constructor(viewer) {
    this.#viewer = viewer;
    this.#plot.onclick = ({ clientX }) => {
      const box = this.#plot.getBoundingClientRect();
      viewer.seek(Math.round((clientX - box.left) / box.width * viewer.last));
    };
  }

  show() {
    const { replay, step, last } = this.#viewer;
    const { graph, lost, drops = [], remark, by } = replay.commentary ?? {};
    this.element.hidden = !graph;
    if (!graph) return;
    const x = (at) => at / Math.max(1, last) * GRAPH_WIDTH;
    const y = (value) => (1 - value) / 2 * GRAPH_HEIGHT;
    const line = (d, stroke, more) => svg("path", { d, fill: "none", stroke, "stroke-width": 1.5, ...more });
    const curve = (points) => points.map(([at, value], index) => `${index ? "L" : "M"}${x(at)} ${y(value)}`).join("");
    const upright = (at) => `M${x(at)} 0v${GRAPH_HEIGHT}`;
    this.#title.textContent = `Values from −1 to 1, by ${by}`;
    this.#plot.replaceChildren(
      ...[1, 0, -1].map((value) => line(`M0 ${y(value)}h${GRAPH_WIDTH}`, "var(--rule)", { "stroke-width": 1 })),
      ...graph.map((points, seat) => line(curve(points), replay.seats[seat].colour)),
      line(upright(step), "var(--ink)"),
      ...drops.map((drop) => line(upright(drop.step), "var(--faint)", { "stroke-dasharray": "1 3" })),
      ...(lost ? [line(upright(lost.step), "var(--alarm)", { "stroke-dasharray": 3 })] : []));
    rebuild(this.#findings, [lost, remark, drops], () => [
      ...(lost ? [this.#link("lost", lost)] : []),
      ...(remark ? [html("p", {}, remark)] : []),
      ...drops.map((drop) => this.#link("drop", drop)),
    ]);
  }

  #link(className, { step, text }) {
    return html("button", { className, onclick: () => this.#viewer.seek(step) }, text);
  }
}
