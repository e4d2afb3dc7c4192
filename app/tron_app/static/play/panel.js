// The card beside the board: whose turn it is, and the controls for moving.

import { badge, html, rebuild } from "../viewer/dom.js";
import { steer } from "./keyboard.js";
import { Targets } from "./targets.js";

const $ = (id) => document.getElementById(id);
const ARROWS = { ArrowLeft: "←", ArrowUp: "↑", ArrowDown: "↓", ArrowRight: "→" };
const COMPILING = "The first time, it may take a while to compile.";
const TASKS = { hint: `Searching… ${COMPILING}`, analyse: `Analysing… ${COMPILING}`, undo: "Going back…" };
const NO_CHOICES = [];

export class Panel {
  #game;
  #viewer;
  #targets;

  constructor(game, viewer) {
    this.#game = game;
    this.#viewer = viewer;
    this.#targets = new Targets(viewer.board.targets, (name) => game.enter(name), () => game.tell(""));
    viewer.outcome.after($("turn"));
    viewer.board.element.after($("curtain"));
    game.addEventListener("change", () => this.#show());
    viewer.board.element.onclick = () => this.#explainClick();
    addEventListener("keydown", ({ key }) => key === "Escape" && this.#targets.reset(), { capture: true });
    $("pad").append(...Object.keys(ARROWS).map((key) => this.#arrowButton(key)));
    $("typed").onsubmit = (event) => {
      event.preventDefault();
      for (const name of $("move").value.split(/\s+/).filter(Boolean)) game.enter(name);
      $("move").value = "";
    };
  }

  /** It acts as soon as it is touched. The keyboard's clicks have no pointer, and a `detail` of 0. */
  #arrowButton(key) {
    const press = () => steer(this.#game, key);
    return html("button", { value: key, onpointerdown: press, onclick: ({ detail }) => detail || press() }, ARROWS[key]);
  }

  #explainClick() {
    const game = this.#game;
    if (!game.takesMoves || game.realTime) return;
    game.tell(game.asked === undefined ? "It is not your turn yet." : "Click a marked point, or a button.");
  }

  #show() {
    const game = this.#game;
    const hadFocus = $("turn").contains(document.activeElement);
    const seat = game.takesMoves ? game.asked : undefined;
    const choices = game.turn.choices[seat] ?? NO_CHOICES;
    this.#targets.offer(choices, game.replay.seats[seat]?.colour);
    this.#showMoveControls(choices);
    this.#showButtons();
    const status = this.#status(seat);
    rebuild($("status"), [seat, status], () => (seat === undefined ? [status] : [badge(game.replay, seat), ` ${status}`]));
    $("notice").textContent = game.notice || this.#queued();
    $("warnings").replaceChildren(...game.turn.warnings.map((text) => html("p", {}, text)));
    $("undone").hidden = !game.undone;
    $("undone-result").textContent = `Before the undo: ${game.undone?.text}`;
    $("curtain").textContent = game.clock.count || (game.clock.paused && game.canPause && game.atLastStep ? "Paused" : "");
    const focused = document.activeElement;
    const usable = $("turn").contains(focused) && !focused.disabled && !focused.closest("[hidden]");
    if (hadFocus && !usable) this.#viewer.board.element.focus({ preventScroll: true });
  }

  #showMoveControls(choices) {
    const game = this.#game;
    const playing = game.peopleLeft.length > 0;
    const names = choices.filter(({ clicks, captures }) => !clicks.length || captures.length > 1).map(({ name }) => name);
    rebuild($("choices"), names, () => names.map((name) => html("button", { onclick: () => game.enter(name) }, name)));
    $("pad").hidden = !playing || !game.steered;
    $("typed").hidden = !playing || game.steered;
    $("move").disabled = !game.takesMoves;
    rebuild($("legal-moves"), choices.map(({ name }) => name), () => choices.map(({ name }) => html("option", { value: name })));
    for (const button of $("pad").children) {
      const name = game.keys[button.value];
      Object.assign(button, { ariaLabel: name, disabled: !game.takesMoves });
      button.classList.toggle("current", game.realTime && name === game.moves.next(game.people[0]));
    }
  }

  #showButtons() {
    const game = this.#game;
    const { live } = game.replay;
    Object.assign($("pause"), { hidden: !game.canPause, textContent: game.clock.paused ? "Resume" : "Pause" });
    Object.assign($("undo"), { hidden: !game.people.length, disabled: !game.turn.can_undo });
    $("play-on").hidden = live || game.over;
    $("hint").hidden = game.over;
  }

  #queued() {
    const game = this.#game;
    const waiting = game.realTime || (game.asked === undefined && !game.task && game.people.some((seat) => seat in game.turn.choices));
    const names = waiting ? [] : game.peopleLeft.flatMap((seat) => game.moves.queued(seat));
    return names.length ? `Queued: ${names.join(" ")}. Esc cancels.` : "";
  }

  #status(seat) {
    const game = this.#game;
    if (game.task in TASKS) return TASKS[game.task];
    if (!game.replay.live) return "A replay. The arrow keys step through it.";
    if (game.over) return "The game is over.";
    if (!game.atLastStep) return "An earlier step. Go to the last to play on.";
    if (game.clock.paused) return "Paused. Press P to resume.";
    if (game.realTime) return `Steer with the arrow keys${game.people.length > 1 ? ", and with W, A, S and D" : ""}. P pauses.`;
    if (seat === undefined) return this.#thinking();
    if (game.steered) return "Press an arrow key to move.";
    return this.#targets.clicked.length ? "Now click one of the marked points, or press Esc." : `Your turn: ${game.turn.prompt}.`;
  }

  #thinking() {
    const { frame, people, replay } = this.#game;
    const bots = frame.active.filter((seat) => !people.includes(seat)).map((seat) => replay.seats[seat].name);
    if (!bots.length) return "Moving…";
    const first = this.#viewer.last < replay.seats.length ? ` ${COMPILING}` : "";
    return `${bots.join(" and ")} ${bots.length > 1 ? "are" : "is"} thinking…${first}`;
  }
}
