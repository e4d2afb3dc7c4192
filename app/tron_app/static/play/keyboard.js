// The keys: steering and pausing first, and then the viewer's own.

import { isForeignKey, usesSpace } from "../viewer/playback.js";

export const ARROWS = ["ArrowLeft", "ArrowUp", "ArrowDown", "ArrowRight"];
/** The keys of each person, in the order of their seats. Each set is in the order of ARROWS. */
export const KEY_SETS = [ARROWS, [..."AWSD"], [..."JIKL"], [..."FTGH"]];
const LATE_KEY_MS = 1500;  // Steering keys do nothing until this long after the end, and after each other.

/** The seat that a key belongs to, and the arrow that it stands for. A person alone has the first two sets. */
function meaning(key, people) {
  const name = key.length === 1 ? key.toUpperCase() : key;
  const set = KEY_SETS.slice(0, Math.max(2, people.length)).findIndex((keys) => keys.includes(name));
  return { seat: people[set] ?? people[0], arrow: ARROWS[KEY_SETS[set]?.indexOf(name)] };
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
    const { seat, arrow } = meaning(key, game.people);
    if (!(arrow in game.keys)) return false;
    if (!repeat) this.#held = game.takesMoves ? key : null;
    if (!game.takesMoves) return this.#isLate();
    const counts = !repeat || (key === this.#held && game.waitsFor(seat));
    if (counts && game.peopleLeft.includes(seat)) game.enter(seat, game.keys[arrow]);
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
