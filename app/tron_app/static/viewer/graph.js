// Each seat's value over the game, and the losing move.

import { card, html, svg } from "./dom.js";

const GRAPH_WIDTH = 280;
const GRAPH_HEIGHT = 70;

export class Graph {
  #viewer;
  #title = html("h3");
  #plot = svg("svg", { class: "graph", viewBox: `0 -4 ${GRAPH_WIDTH} ${GRAPH_HEIGHT + 8}`, role: "img", "aria-label": "Each seat's value" });
  #lost = html("button", { className: "lost" });
  element = card("values", this.#title, this.#plot, this.#lost);

  constructor(viewer) {
    this.#viewer = viewer;
    this.#lost.onclick = () => viewer.seek(viewer.replay.commentary.lost.step);
    this.#plot.onclick = ({ clientX }) => {
      const box = this.#plot.getBoundingClientRect();
      viewer.seek(Math.round((clientX - box.left) / box.width * viewer.last));
    };
  }

  show() {
    const { replay, step, last } = this.#viewer;
    const { graph, lost, by } = replay.commentary ?? {};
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
      ...(lost ? [line(upright(lost.step), "var(--alarm)", { "stroke-dasharray": 3 })] : []));
    Object.assign(this.#lost, { hidden: !lost, textContent: lost?.text ?? "" });
  }
}
