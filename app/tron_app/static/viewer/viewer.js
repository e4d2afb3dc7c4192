// The replay viewer. It knows no rules: a replay's frames hold their shapes and texts, ready to show.

import { Board, endingMark, lastMoveMark, losingMoveMark } from "./board.js";
import { card, html } from "./dom.js";
import { Graph } from "./graph.js";
import { Layers } from "./layers.js";
import { noteTable } from "./notes.js";
import { Playback } from "./playback.js";
import { Sight } from "./sight.js";
import { endingsUntil, outcomeLines, seatRows } from "./summary.js";

/** It sends the event "show" after each redraw. */
export class Viewer extends EventTarget {
  replay = null;
  step = 0;
  board = new Board();
  playback = new Playback(this);
  outcome = card("outcome");
  #seats = card("seats");
  #layers = new Layers(() => this.show());
  #sight = new Sight(() => this.show());
  #graph = new Graph(this);
  #notes = card("notes");

  constructor(root) {
    super();
    const switches = html("div", { className: "switches" }, this.#layers.switches, this.#sight.element);
    root.append(html("div", { className: "viewer" },
      html("div", { className: "stage" }, this.board.element, this.playback.element, switches),
      html("aside", {}, this.outcome, this.#seats, this.#graph.element, this.#notes, this.#layers.legend)));
  }

  get last() { return this.replay.frames.length - 1; }

  load(replay, step = 0) {
    this.replay = replay;
    this.board.load(replay);
    this.seek(step);
  }

  /** Go to a step, and stop there. */
  seek(step) {
    this.playback.stop();
    this.show(step);
  }

  show(step = this.step) {
    this.step = Math.max(0, Math.min(step, this.last));
    const { replay } = this;
    const frame = replay.frames[this.step];
    const notes = replay.commentary?.notes[this.step] ?? [];
    const lost = replay.commentary?.lost;
    const played = new Map(replay.frames[this.step + 1]?.moves);
    this.board.show(this.step);
    this.board.marks.replaceChildren(
      ...this.#layers.show(replay, frame, notes),
      ...this.#sight.show(replay, frame),
      ...frame.paths.filter((points) => points.length).map(lastMoveMark),
      ...endingsUntil(replay, this.step).filter(({ point }) => point).map(({ point }) => endingMark(point)),
      ...(lost?.step === this.step ? [losingMoveMark(lost.points)] : []));
    this.playback.show();
    this.#graph.show();
    this.outcome.replaceChildren(...outcomeLines(replay));
    this.#seats.replaceChildren(...seatRows(replay, this.step));
    this.#notes.replaceChildren(...notes.map((note) => noteTable(replay, note, played.get(note.seat))));
    this.dispatchEvent(new Event("show"));
  }
}
