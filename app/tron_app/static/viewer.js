// The replay viewer. It knows no rules: a replay holds each frame's shapes, ready to draw.

const SVG = "http://www.w3.org/2000/svg";
const PALETTE = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00"];
const ICONS = {
  "First": "M2 2h2v12H2zM14 2v12L5 8z",
  "Back": "M11.5 2 5.5 8l6 6-1.5 1.5L2.5 8 10 .5z",
  "Play": "M3 1v14l12-7z",
  "Pause": "M3 2h4v12H3zM9 2h4v12H9z",
  "Forward": "M4.5 2l6 6-6 6L6 15.5 13.5 8 6 .5z",
  "Last": "M12 2h2v12h-2zM2 2v12l9-6z",
};
const LINE = "Expected line";
const PLACES = ["1st", "2nd", "3rd", "4th"];

/** An element. Strings among its children stay text. */
export function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function shape(markup) {
  const holder = svg("g");
  holder.innerHTML = markup;
  return holder.firstChild;
}

function painted(element, style) {
  Object.assign(element.style, style);
  return element;
}

const icon = (name) => svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: ICONS[name] }));

/** A letter for each cell: a digit fills it with that colour, and x marks it. */
function overlay(cells, width) {
  const paths = {};
  [...cells].forEach((letter, index) => {
    const [x, y] = [index % width, Math.floor(index / width)];
    const outline = letter === "x" ? `M${x + 0.5} ${y + 0.2}l.3 .3-.3 .3-.3-.3z` : `M${x} ${y}h1v1h-1z`;
    if (letter !== ".") paths[letter] = (paths[letter] ?? "") + outline;
  });
  return Object.entries(paths).map(([letter, d]) =>
    svg("path", { d, fill: PALETTE[letter] ?? "#fff", opacity: letter === "x" ? 0.9 : 0.3 }));
}

function result(returns, seat) {
  const value = returns[seat];
  const tied = returns.filter((other) => other === value).length;
  if (returns.length === 2) return value > 0 ? "won" : value < 0 ? "lost" : "draw";
  const place = Math.round((1 - value) * (returns.length - 1) / 2 - (tied - 1) / 2);
  return (tied > 1 ? "tied " : "") + PLACES[place];
}

export class Viewer extends EventTarget {
  #shapes = [];  // the elements of frame #built
  #built = -1;
  #timer = null;
  #layers = new Set([LINE]);
  step = 0;
  hint = null;  // notes on the last frame

  constructor(root) {
    super();
    const button = (name, onclick) => html("button", { ariaLabel: name, title: name, onclick }, icon(name));
    this.pieces = svg("g");
    this.marks = svg("g", { "pointer-events": "none" });
    this.targets = svg("g");
    this.board = svg("svg", { class: "board", role: "img", "aria-label": "The board" }, this.pieces, this.marks, this.targets);
    this.toggle = button("Play", () => this.play(!this.#timer));
    this.slider = html("input", { type: "range", min: 0, ariaLabel: "Step", oninput: () => this.seek(+this.slider.value) });
    this.counter = html("output");
    this.speed = html("select", { ariaLabel: "Steps a second", onchange: () => this.play(!!this.#timer) },
      ...[1, 2, 4, 8, 16, 48].map((rate) => html("option", { value: rate, selected: rate === 8 }, `${rate}/s`)));
    const controls = html("div", { className: "controls" },
      button("First", () => this.seek(0)), button("Back", () => this.seek(this.step - 1)), this.toggle,
      button("Forward", () => this.seek(this.step + 1)), button("Last", () => this.seek(Infinity)),
      this.slider, this.counter, this.speed);
    [this.seats, this.switches, this.graph, this.notes] =
      ["", "layers", "", "notes"].map((name) => html("div", { className: `card ${name}` }));
    this.panel = html("aside", {}, this.seats, this.switches, this.graph, this.notes);
    root.append(html("div", { className: "viewer" }, html("div", {}, this.board, controls), this.panel));
  }

  get last() { return this.replay.frames.length - 1; }

  load(replay, step = 0) {
    this.replay = replay;
    [this.#built, this.hint] = [-1, null];
    this.board.setAttribute("viewBox", `0 0 ${replay.box.join(" ")}`);
    painted(this.board, { background: replay.background, aspectRatio: replay.box.join("/") });
    this.board.style.setProperty("--shape", replay.box[0] / replay.box[1]);
    this.seek(step);
  }

  /** Go to a step, and stop there. */
  seek(step) {
    this.play(false);
    this.show(step);
  }

  play(on) {
    clearInterval(this.#timer);
    if (on && this.step === this.last) this.show(0);
    const advance = () => (this.step + 1 >= this.last ? this.seek(this.last) : this.show(this.step + 1));
    this.#timer = on ? setInterval(advance, 1000 / this.speed.value) : null;
    const name = on ? "Pause" : "Play";
    Object.assign(this.toggle, { ariaLabel: name, title: name }).replaceChildren(icon(name));
  }

  /** Whether the key was one of the viewer's. */
  press({ key, target }) {
    const steps = { ArrowLeft: this.step - 1, ArrowRight: this.step + 1, Home: 0, End: Infinity };
    if (key in steps) this.seek(steps[key]);
    else if (key === " " && !target.matches("button, input, summary")) this.play(!this.#timer);
    else return false;
    return true;
  }

  show(step) {
    this.step = Math.max(0, Math.min(step, this.last));
    const frame = this.replay.frames[this.step];
    const notes = (this.step === this.last && this.hint) || this.replay.commentary?.notes[this.step] || [];
    Object.assign(this.slider, { max: this.last, value: this.step });
    this.counter.value = `${this.step} / ${this.last}`;
    this.#drawPieces();
    this.#drawMarks(frame, notes);
    this.#drawSeats(frame);
    this.#drawSwitches([...Object.keys(frame.overlays), ...(this.replay.commentary || this.hint ? [LINE] : [])]);
    this.#drawGraph(this.replay.commentary);
    this.notes.replaceChildren(...notes.flatMap((note) => this.#note(note)));
    this.dispatchEvent(new Event("show"));
  }

  badge(seat) {
    return painted(html("span", { className: "badge" }, `${seat + 1}`), { background: this.replay.seats[seat].colour });
  }

  #drawPieces() {
    if (this.#built < 0 || this.#built > this.step) [this.#shapes, this.#built] = [[], -1];
    while (this.#built < this.step) {
      const { drop, add } = this.replay.frames[++this.#built];
      for (const place of drop.toReversed()) this.#shapes.splice(place, 1);
      for (const entry of add) this.#shapes.splice(entry[0], 0, entry);
    }
    this.pieces.replaceChildren(...this.#shapes.map((entry) => (entry[2] ??= shape(entry[1]))));
  }

  #drawMarks(frame, notes) {
    const shown = Object.entries(frame.overlays).filter(([name]) => this.#layers.has(name));
    this.marks.replaceChildren(...shown.flatMap(([, cells]) => overlay(cells, this.replay.width)));
    const marks = this.#layers.has(LINE) ? notes[0]?.marks ?? [] : [];
    for (const [seat, number, ...points] of marks.toReversed()) {
      const [x, y] = points.slice(-2);
      const stroke = { stroke: this.replay.seats[seat].colour, "stroke-width": 0.05 };
      const centred = { "font-size": 0.36, "text-anchor": "middle", "dominant-baseline": "central" };
      this.marks.append(
        svg("polyline", { points: points.join(" "), fill: "none", "stroke-dasharray": 0.1, ...stroke }),
        svg("circle", { cx: x, cy: y, r: 0.27, fill: this.replay.background, ...stroke }),
        svg("text", { x, y, fill: "#fff", ...centred }, `${number}`));
    }
  }

  #drawSeats(frame) {
    const moves = new Map(frame.moves);
    const rows = this.replay.seats.map(({ name }, seat) => html("div", { className: "seat" },
      this.badge(seat), html("span", { className: "name" }, name),
      frame.returns[seat] === null
        ? html("span", { className: "move" }, moves.get(seat) ?? "")
        : html("strong", { className: "result" }, result(frame.returns, seat))));
    this.seats.replaceChildren(html("h3", {}, `${this.replay.game} · ${this.replay.map}`), ...rows);
  }

  #drawSwitches(names) {
    if (this.switches.dataset.names === `${names}`) return;
    this.switches.dataset.names = names;
    const flip = (name) => {
      if (!this.#layers.delete(name)) this.#layers.add(name);
      this.show(this.step);
    };
    this.switches.replaceChildren(...names.map((name) => html("label", {},
      html("input", { type: "checkbox", checked: this.#layers.has(name), onchange: () => flip(name) }), ` ${name}`)));
  }

  #drawGraph(commentary) {
    this.graph.replaceChildren();
    if (!commentary) return;
    const [width, height, { graph, lost, by }] = [280, 90, commentary];
    const x = (step) => step / Math.max(1, this.last) * width;
    const y = (value) => (1 - value) / 2 * height;
    const line = (d, stroke, more) => svg("path", { d, fill: "none", stroke, "stroke-width": 1.5, ...more });
    const picture = svg("svg", { class: "graph", viewBox: `0 -4 ${width} ${height + 8}`, role: "img", "aria-label": "Each seat's value" },
      line(`M0 0h${width}M0 ${y(0)}h${width}M0 ${height}h${width}`, "var(--rule)", { "stroke-width": 1 }),
      ...graph.map((points, seat) => line(`M${points.map(([step, value]) => `${x(step)} ${y(value)}`).join("L")}`, this.replay.seats[seat].colour)),
      line(`M${x(this.step)} 0v${height}`, "var(--ink)"));
    picture.onclick = ({ clientX }) => {
      const box = picture.getBoundingClientRect();
      this.seek(Math.round((clientX - box.left) / box.width * this.last));
    };
    this.graph.append(html("h3", {}, `Values from −1 to 1, by ${by}`), picture);
    if (!lost) return;
    const move = new Map(this.replay.frames[lost.step + 1].moves).get(lost.seat);
    picture.append(line(`M${x(lost.step)} 0v${height}`, "var(--alarm)", { "stroke-dasharray": 3 }));
    this.graph.append(html("button", { className: "lost", onclick: () => this.seek(lost.step) },
      `Seat ${lost.seat + 1} lost it with ${move} after step ${lost.step}`));
  }

  #note({ seat, depth, moves, line }) {
    const cells = (tag, ...items) => html("tr", {}, ...items.map((item) => html(tag, {}, item)));
    const rows = moves.map(({ name, value, proven, chance }) => cells("td", name,
      painted(html("div", { className: "bar" }), { width: `${50 * (value + 1)}%`, background: this.replay.seats[seat].colour }),
      proven ? { 1: "wins", 0: "draws", "-1": "loses" }[value] ?? value.toFixed(2) : value.toFixed(2),
      chance === null ? "" : `${Math.round(100 * chance)}%`));
    const head = cells("th", this.badge(seat), `depth ${depth}`, "value", moves[0].chance === null ? "" : "policy");
    return [html("table", {}, head, ...rows), html("p", {}, `Expects ${line}`)];
  }
}

/** Show replays that were packed as gzip and base64. A cross table's cells then choose among them. */
export async function gallery(root, packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const replays = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const list = html("select", { className: "gallery", ariaLabel: "Game", hidden: replays.length < 2 });
  root.append(list);
  const viewer = new Viewer(root);
  list.onchange = () => viewer.load(replays[list.value]);
  const offer = (chosen) => {
    list.replaceChildren(...chosen.map((replay, place) => html("option", { value: replays.indexOf(replay) },
      `${place + 1}. ${replay.seats.map(({ name }, seat) => `${name} (${result(replay.frames.at(-1).returns, seat)})`).join(" vs ")}`)));
    list.onchange();
  };
  offer(replays);
  addEventListener("keydown", (event) => {
    const box = root.getBoundingClientRect();
    const inSight = box.top < innerHeight / 2 && box.bottom > innerHeight / 4;
    if (inSight && !event.target.matches("select") && viewer.press(event)) event.preventDefault();
  });
  for (const cell of document.querySelectorAll("[id^=cell-]")) {
    const pair = cell.id.split("-").slice(1).map(Number);
    const chosen = replays.filter((replay) => pair.every((rank) => replay.ranks.includes(rank)));
    if (!chosen.length) continue;
    painted(Object.assign(cell, { tabIndex: 0, role: "button", ariaLabel: "Show these games" }), { cursor: "pointer" });
    cell.onclick = () => { offer(chosen); root.scrollIntoView(); };
    cell.onkeydown = ({ key }) => { if (key === "Enter") cell.onclick(); };
  }
}
