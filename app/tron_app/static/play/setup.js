// The form that starts a game, or seats the players of one that goes on. It chooses by number from the server's menu.

import { html } from "../viewer/dom.js";
import { isOut } from "../viewer/summary.js";
import { readFile } from "./connection.js";

const $ = (id) => document.getElementById(id);
const options = (names, chosen) => names.map((name, value) => html("option", { value, selected: value === chosen }, `${name}`));

/** The choices of the list "Players". */
const lineups = ({ players, teams }) => [
  ...players.map((count) => ({ label: count, count, teams: false })),
  ...(teams ? [{ label: "2 against 2", count: 4, teams: true }] : []),
];

function optionField([name, value]) {
  const field = typeof value === "boolean" ? { type: "checkbox", checked: value } : { type: "number", value, required: true };
  return html("label", {}, name[0].toUpperCase() + name.slice(1), html("input", { name, ...field }));
}

export class Setup {
  #menu;
  #fields = $("setup").elements;
  #mapFiles = [];
  #continued = null;  // the file of the game that goes on

  /** `onStart` is called with the request and the pace. */
  constructor(menu, onStart) {
    const { game, players, pace } = this.#fields;
    this.#menu = menu;
    game.replaceChildren(...options(menu.games.map(({ name }) => name), 0));
    game.onchange = () => this.#showGame();
    players.onchange = () => this.#showSeats(this.#seats());
    $("load-map").onclick = () => $("map-file").click();
    $("map-file").onchange = async () => {
      this.#mapFiles.push(await readFile($("map-file")));
      this.#showMaps(this.#game.maps.length + this.#mapFiles.length - 1);
    };
    $("setup").onsubmit = (event) => {
      event.preventDefault();
      return onStart(this.#request(), $("pace").hidden ? 0 : +pace.value);
    };
    this.#showGame();
  }

  offerNewGame() {
    if (this.#continued) this.#showGame();
    this.#setContinued(null);
  }

  /** Each seat is offered to the agent that had it, if the menu has that one. One that is out keeps its player. */
  offerToContinue(replay, file) {
    const { game, seats, frames } = replay;
    this.#fields.game.value = this.#menu.games.findIndex(({ name }) => name === game);
    this.#showGame();
    const known = seats.map(({ name }) => this.#game.agents.indexOf(name));
    this.#showSeats(known.map((number) => (number < 0 ? undefined : number)), seats.length);
    seats.forEach(({ name }, seat) => {
      if (!isOut(replay, frames.length - 1, seat)) return;
      Object.assign(this.#fields[`seat${seat}`], { disabled: true }).replaceChildren(...options([`${name} (out)`]));
    });
    this.#setContinued(file);
  }

  get #game() { return this.#menu.games[this.#fields.game.value]; }

  get #lineup() { return lineups(this.#game)[this.#fields.players.value]; }

  #setContinued(file) {
    this.#continued = file;
    Object.assign($("rules"), { hidden: !!file, disabled: !!file });
    $("start").textContent = file ? "Play on" : "Start";
  }

  #seats() {
    return [...$("seats").querySelectorAll("select")].map((select) => +select.value);
  }

  #request() {
    const seats = this.#seats();
    if (this.#continued) return { type: "open", name: "the game", text: this.#continued, seats };
    const number = +this.#fields.map.value;
    const map = $("maps").hidden ? {} : this.#mapFiles[number - this.#game.maps.length] ?? { map: number };
    const values = [...$("options").querySelectorAll("input")]
      .map((input) => [input.name, input.type === "checkbox" ? input.checked : +input.value]);
    return { type: "new", game: this.#game.name, seats, teams: this.#lineup.teams, options: Object.fromEntries(values), ...map };
  }

  #showGame() {
    const game = this.#game;
    const { players } = this.#fields;
    players.replaceChildren(...options(lineups(game).map(({ label }) => label), 0));
    players.parentElement.hidden = players.length < 2;
    $("maps").hidden = !game.maps.length;
    $("pace").hidden = !Object.keys(game.keys).length;
    $("options").replaceChildren(...Object.entries(game.options).map(optionField));
    this.#showMaps(0);
    this.#showSeats([]);
  }

  #showMaps(chosen) {
    this.#fields.map.replaceChildren(...options([...this.#game.maps, ...this.#mapFiles.map(({ name }) => name)], chosen));
  }

  #showSeats(chosen, count = this.#lineup.count) {
    const { agents, opponent } = this.#game;
    const field = (seat) => html("label", {}, `Seat ${seat + 1}`,
      html("select", { name: `seat${seat}` }, ...options(agents, chosen[seat] ?? (seat ? opponent : 0))));
    $("seats").replaceChildren(...Array.from({ length: count }, (_, seat) => field(seat)));
  }
}
