// When the next step is due: the pace, pauses and the countdown.

const COUNT_MS = 700;

export class Clock {
  paused = false;
  count = 0;  // what the countdown shows; 0 without one
  #countTimer;
  #stepTimer;
  #lastStep = -Infinity;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get running() { return !this.paused && !this.count; }

  pause() {
    this.#set(true, 0);
  }

  /** Run again, after a countdown from `count`. */
  resume(count = 0) {
    this.#set(false, count);
    if (count) this.#countTimer = setTimeout(() => this.resume(count - 1), COUNT_MS);
  }

  /** Call `step` `interval` ms after the last one. With null it is at once, and keeps the rhythm. */
  schedule(interval, step) {
    const wait = interval === null ? 0 : this.#lastStep + interval - performance.now();
    this.#stepTimer = setTimeout(() => {
      if (interval !== null) this.#lastStep = performance.now();
      step();
    }, Math.max(0, wait));
  }

  cancel() {
    clearTimeout(this.#stepTimer);
  }

  #set(paused, count) {
    clearTimeout(this.#countTimer);
    this.paused = paused;
    this.count = count;
    this.#onChange();
  }
}
