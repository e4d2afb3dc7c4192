// Playing against the server, one request at a time. It says what is legal; this page only asks.

import { offer, read } from "./setup.js";
import { Viewer, html, svg } from "./viewer.js";

const $ = (id) => document.getElementById(id);
const ARROWS = { ArrowLeft: "←", ArrowUp: "↑", ArrowDown: "↓", ArrowRight: "→" };
const LETTERS = { a: "ArrowLeft", w: "ArrowUp", s: "ArrowDown", d: "ArrowRight" };
const MAX_REQUEST_BYTES = 2 ** 20;

const socket = new WebSocket(`ws://${location.host}/game`);
const viewer = new Viewer($("table"));
let game = { keys: {}, pace: 0, people: [], live: false };
let turn = { choices: {}, prompt: "" };
let chosen = {};  // by seat, its action. In real time it stays until the next key.
let clicked = [];  // the first points of an action that takes several
let pending = null;  // what to do with the answer that is awaited
let timer = null;
let lastStep = 0;

function showError(message) {
  Object.assign($("error"), { textContent: message ?? "", hidden: !message });
}

function ask(request, then = () => {}) {
  const text = JSON.stringify(request);
  if (new Blob([text]).size >= MAX_REQUEST_BYTES) return showError(`${request.name}: larger than the limit of 1 MiB`);
  if (pending) return void (timer = setTimeout(() => ask(request, then), 20));
  clearTimeout(timer);
  pending = then;
  socket.send(text);
  showTurn();
}

socket.onclose = () => showError($("error").textContent || "The server has gone. Run tron play again, and reload.");
socket.onmessage = ({ data }) => {
  const [answer, then] = [JSON.parse(data), pending];
  pending = null;
  showError(answer.error ?? answer.turn?.faults.join(" "));
  if (answer.menu) return offer(answer.menu, start);
  if (answer.turn) [turn, clicked, chosen] = [answer.turn, [], game.pace && answer.frame ? chosen : {}];
  if (!answer.error) then(answer);
  showTurn();
  if (!answer.error) goOn();
};

function begin({ film: replay, live }, settings) {
  game = { ...settings, live };
  [$("setup").hidden, $("table").hidden, $("another").hidden] = [true, false, false];
  viewer.panel.prepend(Object.assign($("turn"), { hidden: false }));
  viewer.load(replay, live ? Infinity : 0);
}

function start(request, { keys }, pace) {
  const people = request.seats.flatMap((choice, seat) => (choice === 0 ? [seat] : []));
  ask(request, (answer) => begin(answer, { keys, pace, people }));
}

const running = () => game.live && !$("table").hidden && viewer.step === viewer.last && viewer.replay.frames.at(-1).active.length > 0;
/** The person whose choice is still missing. */
const asked = () => Object.keys(turn.choices).map(Number).find((seat) => !(seat in chosen));

/** Ask for the next step once every person has chosen, and it is time. */
function goOn() {
  clearTimeout(timer);
  if (pending || !running() || asked() !== undefined) return;
  const anyoneLeft = game.people.some((seat) => viewer.replay.frames.at(-1).returns[seat] === null);
  const botsPause = Object.keys(game.keys).length ? 0 : 350;  // so that each of their moves can be seen
  const pause = !anyoneLeft ? 1000 / viewer.speed.value : Object.keys(turn.choices).length ? game.pace : botsPause;
  timer = setTimeout(() => {
    if (pause || !game.pace) lastStep = performance.now();
    ask({ type: "step", actions: chosen }, ({ frame }) => {
      const following = viewer.step === viewer.last;
      viewer.replay.frames.push(frame);
      viewer.replay.commentary = viewer.hint = null;
      viewer.show(following ? Infinity : viewer.step);
    });
  }, lastStep + pause - performance.now());
}

function choose(seat, action) {
  if (!running() || (pending && !game.pace)) return;
  [chosen, clicked] = [{ ...chosen, [seat]: action }, []];
  showTurn();
  goOn();
}

function steer(seat, key) {
  const choices = turn.choices[seat] ?? game.lastChoices?.[seat] ?? [];
  const choice = choices.find(({ name }) => name === game.keys[key]);
  if (choice) choose(seat, choice.action);
}

/** A mark on each point that can be clicked next. */
function showTargets(seat) {
  const begins = ({ clicks }) => clicked.every((point, place) => `${point}` === `${clicks[place]}`);
  const open = turn.choices[seat].filter((choice) => choice.safe && choice.clicks.length);
  const [onward, fill] = [clicked.length ? open.filter(begins) : [], viewer.replay.seats[seat].colour];
  const target = ({ clicks, action }, place, paint) => {
    const [cx, cy] = clicks[place];
    const mark = svg("g", { class: "target" },
      svg("circle", { cx, cy, r: 0.48, fill: "transparent" }), svg("circle", { cx, cy, ...paint }));
    mark.onclick = () => {
      if (place + 1 === clicks.length) return choose(seat, action);
      clicked = clicks.slice(0, place + 1);
      showTurn();
    };
    return [`${clicks[place]}`, mark];
  };
  const dot = { r: 0.15, fill, "fill-opacity": 0.6, stroke: "#fff", "stroke-width": 0.04 };
  const first = (choice) => (clicked.length ? { r: 0.15, fill: begins(choice) ? "#fff" : "none" } : dot);
  const marks = new Map([...open.map((choice) => target(choice, 0, first(choice))), ...onward.map((choice) => target(choice, clicked.length, dot))]);
  viewer.targets.append(...marks.values());
}

function showTurn() {
  if (!viewer.replay) return;
  game.lastChoices = { ...game.lastChoices, ...turn.choices };
  const seat = running() && !pending ? asked() : undefined;
  const steering = running() && Object.keys(game.keys).length > 0 && game.people.length > 0;
  const buttons = steering
    ? Object.entries(ARROWS).map(([key, arrow]) => html("button", { ariaLabel: game.keys[key], onpointerdown: () => press(key) }, arrow))
    : (turn.choices[seat] ?? []).filter(({ clicks }) => !clicks.length)
      .map(({ name, action }) => html("button", { onclick: () => choose(seat, action) }, name));
  $("choices").replaceChildren(...buttons);
  viewer.targets.replaceChildren();
  if (seat !== undefined) showTargets(seat);
  $("status").replaceChildren(...status(seat));
  $("undo").disabled = !game.people.length || viewer.last === 0;
  $("hint").disabled = seat === undefined;
}

function status(seat) {
  if (!game.live) return [pending ? "Thinking…" : "A replay. The arrow keys step through it."];
  if (viewer.step < viewer.last) return ["An earlier step. Go to the last to play on."];
  if (!running()) return [pending ? "Thinking…" : "The game is over."];
  if (seat === undefined) return [viewer.last < 2 ? "Thinking… A bot's first move may take a while to compile." : game.pace ? "Steer with the arrow keys." : "Thinking…"];
  const keys = game.pace && seat === game.people[1] ? "W, A, S or D" : "an arrow key";
  return [viewer.badge(seat), Object.keys(game.keys).length ? ` Press ${keys} to ${game.pace ? "start" : "move"}.` : ` Your turn: ${turn.prompt}.`];
}

/** In real time the arrows are the first person's and the letters the second's. */
function press(key) {
  const person = game.people[key in LETTERS ? 1 : 0] ?? game.people[0];
  steer(game.pace ? person : asked(), LETTERS[key] ?? key);
}

addEventListener("keydown", (event) => {
  if ($("table").hidden || event.target.matches("select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const steers = running() && game.people.length && (LETTERS[event.key] ?? event.key) in game.keys;
  if (steers) press(event.key);
  if (steers || (!event.repeat || !game.live) && viewer.press(event)) event.preventDefault();
});
viewer.addEventListener("show", () => { showTurn(); goOn(); });

$("another").onclick = () => {
  clearTimeout(timer);
  viewer.play(false);
  [$("setup").hidden, $("table").hidden, $("another").hidden] = [false, true, true];
};
$("open").onclick = () => $("replay-file").click();
$("replay-file").onchange = async () =>
  ask({ type: "open", ...(await read($("replay-file"))) }, (answer) => begin(answer, { keys: {}, pace: 0, people: [] }));
$("undo").onclick = () => ask({ type: "undo" }, ({ film: replay }) => viewer.load(replay, Infinity));
$("hint").onclick = () => ask({ type: "hint" }, ({ hint }) => {
  viewer.hint = hint;
  viewer.show(viewer.step);
});
$("analyse").onclick = () => ask({ type: "analyse" }, ({ commentary }) => {
  viewer.replay.commentary = commentary;
  viewer.show(viewer.step);
});
$("save").onclick = () => ask({ type: "save" }, ({ file }) => {
  const href = URL.createObjectURL(new Blob([file]));
  html("a", { href, download: `${viewer.replay.game}.jsonl` }).click();
  URL.revokeObjectURL(href);
});
