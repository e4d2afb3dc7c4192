// The keys: steering and pausing first, and then the viewer's own.

import { isForeignKey, usesSpace } from "../viewer/playback.js";

const LETTERS = { a: "ArrowLeft", w: "ArrowUp", s: "ArrowDown", d: "ArrowRight" };
const LATE_KEY_MS = 1500;  // Steering keys do nothing until this long after the end, and after each other.

/** In real time the arrows are the first person's, and the letters the second's. */
export function steer(game, arrow, byLetter = false) {
  const owner = game.people[byLetter ? 1 : 0];
  const seat = game.peopleLeft.includes(owner) ? owner : game.peopleLeft[0];
  if (!game.realTime) game.enter(game.keys[arrow]);
  else if (seat === owner || game.people.length === 1) game.enter(game.keys[arrow], seat);
}

export class Keyboard {
  #game;
  #viewer;
  #held = null;  // the key that steered last, while it repeats
  #lastLateKey = -Infinity;

  constructor(game, viewer) {
    this.#game = game;
    this.#viewer = viewer;
  }

  /** Returns whether the key was used. */
  press(event) {
    const game = this.#game;
    if (event.key === "Escape") game.cancelMoves();
    if (isForeignKey(event)) return false;
    return this.#steer(event) || this.#pause(event) || this.#viewer.playback.press(event);
  }

  #steer({ key, repeat }) {
    const game = this.#game;
    const letter = LETTERS[key.toLowerCase()];
    const arrow = letter ?? key;
    if (!(arrow in game.keys)) return false;
    if (!repeat) this.#held = game.takesMoves ? key : null;
    if (!game.takesMoves) return this.#isLate();
    if (!repeat || (key === this.#held && game.asked !== undefined)) steer(game, arrow, !!letter);
    return true;
  }

  #isLate() {
    const now = performance.now();
    const late = !this.#game.peopleLeft.length && now - Math.max(this.#game.endedAt, this.#lastLateKey) < LATE_KEY_MS;
    if (late) this.#lastLateKey = now;
    return late;
  }

  #pause({ key, repeat, target }) {
    const pauses = this.#game.canPause && (key.toLowerCase() === "p" || (key === " " && !usesSpace(target)));
    if (pauses && !repeat) this.#game.togglePause();
    return pauses;
  }
}
