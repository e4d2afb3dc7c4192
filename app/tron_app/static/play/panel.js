// The card beside the board: whose turn it is, and the controls for moving.

import { badge, html, rebuild } from "../viewer/dom.js";
import { ARROWS, KEY_SETS } from "./keyboard.js";
import { Targets } from "./targets.js";

const $ = (id) => document.getElementById(id);
const GLYPHS = { ArrowLeft: "←", ArrowUp: "↑", ArrowDown: "↓", ArrowRight: "→" };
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
    this.#targets = new Targets(viewer.board.targets, (name) => game.enter(game.asked, name), () => game.tell(""));
    viewer.outcome.after($("turn"));
    viewer.board.element.after($("curtain"));
    game.addEventListener("change", () => this.#show());
    viewer.board.element.onclick = () => this.#explainClick();
    addEventListener("keydown", ({ key }) => key === "Escape" && this.#targets.reset(), { capture: true });
    $("typed").onsubmit = (event) => {
      event.preventDefault();
      game.type($("move").value);
      $("move").value = "";
    };
  }

  /** A person's buttons. Where there are several people, each row shows its seat and its keys. */
  #padRow(seat) {
    const { people, replay, keys } = this.#game;
    const letters = KEY_SETS[people.indexOf(seat)];
    const buttons = ARROWS.map((arrow, index) => {
      const label = letters === ARROWS ? GLYPHS[arrow] : `${GLYPHS[arrow]} ${letters[index]}`;
      const press = () => this.#game.enter(seat, keys[arrow]);
      // It acts as soon as it is touched. The keyboard's clicks have no pointer, and a `detail` of 0.
      return html("button", { value: keys[arrow], ariaLabel: keys[arrow], onpointerdown: press, onclick: ({ detail }) => detail || press() }, label);
    });
    return html("div", { className: "row", role: "group", ariaLabel: `Seat ${seat + 1}` },
      ...(people.length > 1 ? [badge(replay, seat)] : []), ...buttons);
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
    rebuild($("choices"), names, () => names.map((name) => html("button", { onclick: () => game.enter(game.asked, name) }, name)));
    const steering = game.steered ? game.peopleLeft : [];
    rebuild($("pad"), [steering, game.people, game.keys], () => steering.map((seat) => this.#padRow(seat)));
    $("pad").hidden = !steering.length;
    $("typed").hidden = !playing || game.steered;
    $("move").disabled = !game.takesMoves;
    rebuild($("legal-moves"), choices.map(({ name }) => name), () => choices.map(({ name }) => html("option", { value: name })));
    const direction = game.realTime && game.people.length === 1 && game.moves.next(game.people[0]);
    for (const button of $("pad").querySelectorAll("button")) {
      button.disabled = !game.takesMoves;
      button.classList.toggle("current", button.value === direction);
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

  /** People who steer share a screen, so it says only that one has chosen, and not what. */
  #queued() {
    const { realTime, steered, asked, task, people, peopleLeft, moves, turn } = this.#game;
    if (realTime) return "";
    if (steered && people.length > 1) {
      const counts = peopleLeft.map((seat) => [seat, moves.queued(seat).length]).filter(([, count]) => count);
      return counts.map(([seat, count]) => `Seat ${seat + 1} has chosen${count > 1 ? ` ${count} moves` : ""}.`).join(" ");
    }
    const aboutToMove = asked === undefined && !task && people.some((seat) => seat in turn.choices);
    const names = aboutToMove ? [] : [...peopleLeft.flatMap((seat) => moves.queued(seat)), ...moves.lines];
    return names.length ? `Queued: ${names.join(" ")}. Esc cancels.` : "";
  }

  #status(seat) {
    const game = this.#game;
    if (game.task in TASKS) return TASKS[game.task];
    if (!game.replay.live) return "A replay. The arrow keys step through it.";
    if (game.over) return "The game is over.";
    if (!game.atLastStep) return "An earlier step. Go to the last to play on.";
    if (game.clock.paused) return "Paused. Press P to resume.";
    const several = game.people.length > 1;
    if (game.realTime) return `Steer with ${several ? "the keys in your seat's row" : "the arrow keys"}. P pauses.`;
    if (seat === undefined) return this.#thinking();
    if (game.steered) return `Press ${several ? "a key in your seat's row" : "an arrow key"} to move.`;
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
