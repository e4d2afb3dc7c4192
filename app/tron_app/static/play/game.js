// The game in this tab. The server knows the rules; this decides when to ask it for a step.

import { isOut } from "../viewer/summary.js";
import { Clock } from "./clock.js";
import { Moves } from "./moves.js";
import { newId, ownId, storeGame } from "./storage.js";

const COUNTDOWN = 3;
const BOT_MOVE_MS = 350;  // so that each of a bot's moves in a turn can be seen
const COMPILING_MS = 1500;  // a first move that takes longer is followed by another countdown
const NOT_STORED = "This browser does not store the game, so save it before you leave.";

/** The analysis of the steps up to `last`. */
function truncated({ notes, graph, by }, last) {
  return { notes: notes.slice(0, last + 1), graph: graph?.map((points) => points.filter(([step]) => step <= last)), by };
}

/** It sends the event "change" whenever there is something new to show, and "input" at a person's move. */
export class Game extends EventTarget {
  id;
  file;  // the game so far, as a replay file
  pace = 0;  // milliseconds for a step in real time; 0 for move by move
  keys = {};  // the move of each steering key
  people = [];  // their seats
  peopleLeft = [];  // those of them who are not out
  turn = { choices: {}, prompt: "", warnings: [] };
  moves = new Moves();
  clock = new Clock(() => this.#update());
  notice = "";  // about the last input
  task = "";  // the type of the request that is being answered
  undone = null;  // the finished game that an undo went back from: { stored, text }
  endedAt = -Infinity;  // when the last person went out
  #shown = false;
  #storedFile;  // what this tab last stored under `id`, or found there
  #connection;
  #viewer;

  constructor(viewer) {
    super();
    this.#viewer = viewer;
    viewer.addEventListener("show", () => {
      this.peopleLeft = this.people.filter((seat) => !isOut(this.replay, viewer.last, seat));
      if (this.realTime && !this.atLastStep) this.clock.pause();
      else this.#update();
    });
  }

  get replay() { return this.#viewer.replay; }
  get frame() { return this.replay.frames.at(-1); }
  get over() { return !this.frame.active.length; }
  get atLastStep() { return this.#viewer.step === this.#viewer.last; }
  get realTime() { return this.pace > 0 && this.peopleLeft.length > 0; }
  get steered() { return Object.keys(this.keys).length > 0; }
  get takesMoves() { return this.#shown && this.atLastStep && this.peopleLeft.length > 0; }
  get canPause() { return this.replay.live && !this.over && (this.realTime || !this.peopleLeft.length || this.clock.paused); }

  /** The first person whose move is missing, if any. */
  get asked() { return this.#movers.find((seat) => this.waitsFor(seat)); }

  waitsFor(seat) {
    return seat in this.turn.choices && !["step", "read"].includes(this.task) && !this.moves.next(seat);
  }

  get #movers() { return Object.keys(this.turn.choices).map(Number); }

  /** Take over a connection, with its answer to "new" or "open". A game that was `stored` starts paused in real time. */
  load(connection, { film, people, turn, file }, { keys, stored, pace = stored?.pace ?? 0 }) {
    this.#shown = false;
    this.#connection?.close();
    this.#connection = connection;
    this.#storedFile = stored?.file;
    Object.assign(this, { id: stored?.id ?? newId(), file, turn, pace, keys, people, notice: "", undone: null });
    this.#viewer.load(film, film.live ? Infinity : 0);
    this.moves = new Moves();
    this.#store();
    this.#shown = true;
    if (stored && this.realTime) this.clock.pause();
    else this.#resume();
  }

  /** Nothing moves while the game is out of sight. */
  setShown(shown) {
    this.#shown = shown;
    this.#viewer.playback.stop();
    if (this.realTime) this.clock.pause();
    else this.#update();
  }

  pauseRealTime() {
    if (this.realTime) this.clock.pause();
  }

  togglePause() {
    if (!this.clock.paused) return this.clock.pause();
    this.#viewer.seek(Infinity);
    this.#resume();
  }

  /** Take a seat's move by its name: now if it is this seat's turn, or else when that comes. */
  enter(seat, name) {
    if (!this.realTime) this.moves.push(seat, name);
    else if (this.clock.running) this.moves.turn(seat, name);
    else this.moves.setDirection(seat, name);
    this.#onInput();
  }

  /** Take a line of typed moves. They are all one person's. */
  type(line) {
    this.moves.lines.push(line);
    this.#onInput();
  }

  cancelMoves() {
    this.moves.clearQueues();
    this.tell("");
  }

  tell(notice) {
    this.notice = notice;
    this.#update();
  }

  undo() {
    this.pauseRealTime();
    return this.#ask({ type: "undo" }, ({ film, turn, file }) => {
      const { commentary } = this.replay;
      if (this.over) {
        const reasons = this.frame.endings.map(({ text }) => text);
        this.undone = { stored: this.#record, text: [this.frame.outcome, ...reasons].join(" ") };
        this.id = newId();
      }
      Object.assign(this, { turn, file, notice: "" });
      const last = film.frames.length - 1;
      this.#viewer.load({ ...film, commentary: commentary && truncated(commentary, last) }, last);
      this.moves = new Moves();
      this.#store();
      if (this.realTime) this.clock.pause();
      else this.#resume();
    });
  }

  hint() {
    this.pauseRealTime();
    return this.#ask({ type: "hint" }, ({ hint }) => {
      this.replay.commentary ??= { notes: [] };
      this.replay.commentary.notes[this.#viewer.last] = hint;
      this.#viewer.seek(Infinity);
    });
  }

  analyse() {
    this.pauseRealTime();
    return this.#ask({ type: "analyse" }, ({ commentary }) => {
      this.replay.commentary = commentary;
      this.#viewer.show();
    });
  }

  #resume() {
    this.clock.resume(this.realTime ? COUNTDOWN : 0);
  }

  #onInput() {
    this.dispatchEvent(new Event("input"));
    this.tell("");
  }

  #choice(seat, name) {
    return this.turn.choices[seat].find((choice) => choice.name === name);
  }

  /** In real time, a person who has not steered goes straight on if that is safe, or else heads for the middle. */
  #setFirstDirections() {
    const [width, height] = this.replay.box;
    const distance = ({ clicks: [[x, y] = [0, 0]] }) => Math.hypot(x - width / 2, y - height / 2);
    const lastMoves = new Map(this.replay.frames.flatMap(({ moves }) => moves));
    for (const seat of this.#movers) {
      const safe = this.turn.choices[seat].filter((choice) => choice.safe);
      const straight = safe.find(({ name }) => name === lastMoves.get(seat));
      this.moves.setFirstDirection(seat, (straight ?? safe.sort((a, b) => distance(a) - distance(b))[0]).name);
    }
  }

  #dropIllegalMoves() {
    const names = this.#movers.map((seat) => [seat, this.moves.next(seat)]);
    const [, illegal] = names.find(([seat, name]) => name && !this.#choice(seat, name)) ?? [];
    if (!illegal) return;
    this.notice = `${illegal} is not a legal move here.`;
    this.moves = new Moves();
  }

  /** What is left of a typed line is not played once another person has the turn. */
  #dropSurplusMoves() {
    if (this.steered || !this.#movers.length) return;
    for (const seat of this.people.filter((one) => !this.#movers.includes(one) && this.moves.next(one))) {
      this.notice = `Seat ${seat + 1}'s turn ended before ${this.moves.queued(seat).join(" ")}.`;
      this.moves.drop(seat);
    }
  }

  #update() {
    this.clock.cancel();
    if (!this.#shown) return;
    if (!this.#connection.busy) {
      this.task = "";
      this.#dropSurplusMoves();
      this.#dropIllegalMoves();
      if (this.realTime) this.#setFirstDirections();
      const due = this.replay.live && !this.over && this.atLastStep && this.clock.running;
      if (due && this.asked === undefined) this.clock.schedule(this.#interval(), () => this.#step());
      else if (due && this.moves.lines.length) this.#read(this.asked);
    }
    this.dispatchEvent(new Event("change"));
  }

  #interval() {
    if (!this.peopleLeft.length) return this.#viewer.playback.interval;
    if (this.#movers.length) return this.pace * this.#movers.length / this.peopleLeft.length;
    return this.steered ? null : BOT_MOVE_MS;
  }

  /** Only the server knows the game's notation. */
  #read(seat) {
    return this.#ask({ type: "read", text: this.moves.lines.shift() }, ({ names }) => this.moves.push(seat, ...names));
  }

  async #step() {
    const actions = Object.fromEntries(this.#movers.map((seat) => [seat, this.#choice(seat, this.moves.take(seat)).action]));
    const began = performance.now();
    await this.#ask({ type: "step", actions }, ({ frame, turn, file }) => {
      const following = this.atLastStep;
      const hadPeople = this.peopleLeft.length > 0;
      this.replay.frames.push(frame);
      Object.assign(this, { turn, file, notice: "" });
      if (this.over) this.undone = null;
      this.#store();
      this.#viewer.show(following ? Infinity : this.#viewer.step);
      if (hadPeople && !this.peopleLeft.length) this.endedAt = performance.now();
      const compiled = this.#viewer.last <= this.replay.seats.length && performance.now() - began > COMPILING_MS;
      if (compiled && this.clock.running) this.#resume();
    });
  }

  async #ask(request, apply) {
    const answer = this.#connection.ask(request);
    this.task ||= request.type;
    this.#update();
    try {
      apply(await answer);
    } catch (error) {
      if (request.type === "step") this.clock.pause();  // or else it would be asked for again at once
      throw error;
    } finally {
      this.#update();
    }
  }

  get #record() {
    const { game, seats, live } = this.replay;
    const { id, file, pace, frame } = this;
    return { id, file, pace, game, names: seats.map(({ name }) => name), live, steps: this.#viewer.last, outcome: frame.outcome };
  }

  #store() {
    this.id = ownId(this.id, this.#storedFile);
    if (storeGame(this.#record)) this.#storedFile = this.file;
    else this.notice = NOT_STORED;
  }
}
