// The moves that people have entered and the server has not yet played, by their names.

export class Moves {
  lines = [];  // of text that was typed: each is for the person whose turn comes next
  #queues = new Map();  // by seat
  #directions = new Map();  // by seat, in real time: the move that repeats while its queue is empty

  queued(seat) { return this.#queues.get(seat) ?? []; }

  next(seat) { return this.queued(seat)[0] ?? this.#directions.get(seat); }

  push(seat, ...names) {
    this.#queues.set(seat, [...this.queued(seat), ...names]);
  }

  drop(seat) {
    this.#queues.delete(seat);
  }

  /** Queue a change of direction, so that two within one step are both played. */
  turn(seat, name) {
    if (name !== (this.queued(seat).at(-1) ?? this.#directions.get(seat))) this.push(seat, name);
  }

  setDirection(seat, name) {
    this.drop(seat);
    this.#directions.set(seat, name);
  }

  /** Set a direction, unless the seat has one. */
  setFirstDirection(seat, name) {
    if (!this.#directions.has(seat)) this.#directions.set(seat, name);
  }

  /** Remove and return a seat's next move. */
  take(seat) {
    const name = this.next(seat);
    this.#queues.set(seat, this.queued(seat).slice(1));
    if (this.#directions.has(seat)) this.#directions.set(seat, name);
    return name;
  }

  clearQueues() {
    this.#queues.clear();
    this.lines = [];
  }
}
