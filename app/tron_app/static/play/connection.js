// A WebSocket to the server. It serves one game, and answers requests in order.

const MAX_REQUEST_BYTES = 2 ** 20;
const CLOSED = "The server has gone. Run tron play again and reload: your games are kept in this browser.";

/** An error whose message is for the user. */
export class UserError extends Error {}

export class Connection {
  #socket = new WebSocket(`ws://${location.host}/game`);
  #waiting = [];  // { resolve, reject } for each answer that is due
  #whyClosed = CLOSED;
  greeting = this.#nextAnswer();

  /** `onLost` is called with a message for the user, if the server ends the connection. */
  constructor(onLost) {
    this.#socket.onmessage = ({ data }) => {
      const answer = JSON.parse(data);
      const { resolve, reject } = this.#waiting.shift();
      if (answer.error) reject(new UserError(answer.error));
      else resolve(answer);
    };
    this.#socket.onclose = ({ reason }) => {
      this.#whyClosed = reason || CLOSED;
      for (const { reject } of this.#waiting.splice(0)) reject(new UserError(this.#whyClosed));
      onLost(this.#whyClosed);
    };
  }

  get busy() { return this.#waiting.length > 0; }

  async ask(request) {
    const text = JSON.stringify(request);
    if (new Blob([text]).size >= MAX_REQUEST_BYTES) throw new UserError(`${request.name}: larger than the limit of 1 MiB`);
    if (this.#socket.readyState !== WebSocket.OPEN) throw new UserError(this.#whyClosed);
    this.#socket.send(text);
    return this.#nextAnswer();
  }

  /** The server then stops the game's bots. Answers that are due never come. */
  close() {
    Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
  }

  #nextAnswer() {
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }
}

/** The name and text of the file that was chosen. Only as much is read as a request can hold. */
export function readFile(input) {
  const [file] = input.files;
  const reader = new FileReader();
  reader.readAsText(file.slice(0, 2 * MAX_REQUEST_BYTES));
  input.value = "";
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve({ name: file.name.slice(0, 200), text: reader.result });
    reader.onerror = () => reject(new UserError(`${file.name}: ${reader.error.message}`));
  });
}
