// The page: it switches between the form and the game, and opens and saves games.

import { html } from "../viewer/dom.js";
import { Viewer } from "../viewer/viewer.js";
import { Connection, UserError, readFile } from "./connection.js";
import { Game } from "./game.js";
import { Keyboard } from "./keyboard.js";
import { Panel } from "./panel.js";
import { Setup } from "./setup.js";
import { gameInAddress, recentGames, storedGame } from "./storage.js";

const $ = (id) => document.getElementById(id);
const PERSON = 0;  // in the menu of agents

function showError(message) {
  Object.assign($("error"), { textContent: message, hidden: !message });
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof UserError)) return;
  event.preventDefault();
  showError(event.reason.message);
});

const connection = new Connection();
connection.greeting.then(({ menu }) => {
  connection.onClose(showError);
  run(menu);
});

function run(menu) {
  const viewer = new Viewer($("game"));
  const game = new Game(connection, viewer);
  const keyboard = new Keyboard(game, viewer);
  const setup = new Setup(menu, (request, pace) => open(request, { pace }));
  const menuOf = (name) => menu.games.find((entry) => entry.name === name);
  new Panel(game, viewer);

  function showScreen(screen) {
    for (const id of ["lobby", "game"]) $(id).hidden = id !== screen;
    $("another").hidden = screen !== "game";
    $("back").hidden = screen === "game" || !viewer.replay;
    showError("");
  }

  function showGame() {
    showScreen("game");
    viewer.board.element.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  function showLobby() {
    const games = recentGames().filter(({ steps }) => steps > 0);
    $("recent").hidden = !games.length;
    $("recent-games").replaceChildren(...games.map(recentGameButton));
    showScreen("lobby");
    if (viewer.replay) game.setShown(false);
    $("setup").querySelector("select:enabled").focus();
  }

  function recentGameButton(stored) {
    const { game: name, names, steps, outcome, time } = stored;
    const details = `${outcome ?? "Unfinished."} Step ${steps}, ${new Date(time).toLocaleString()}`;
    return html("button", { onclick: () => reopen(stored) }, `${name}: ${names.join(" vs ")}`, html("small", {}, details));
  }

  /** Start or open a game. One with `seats` in its request is played, and any other is watched. */
  async function open(request, settings) {
    if (viewer.replay) game.setShown(false);
    $("start").disabled = true;
    try {
      const answer = await connection.ask(request);
      const people = (request.seats ?? []).flatMap((agent, seat) => (agent === PERSON ? [seat] : []));
      game.load(answer, { ...settings, people, keys: menuOf(answer.film.game).keys });
      showGame();
    } catch (error) {
      if (!$("game").hidden) game.setShown(true);
      throw error;
    } finally {
      $("start").disabled = false;
    }
  }

  /** A stored game goes on with its players, if the server still offers them all. */
  function reopen({ id, file, game: name, names, live, pace }) {
    const agents = menuOf(name)?.agents ?? [];
    const seats = names.map((agent) => agents.indexOf(agent));
    const players = live && !seats.includes(-1) ? { seats } : {};
    return open({ type: "open", name: "the stored game", text: file, ...players }, { id, pace, resumed: true });
  }

  function save() {
    const href = URL.createObjectURL(new Blob([game.file]));
    html("a", { href, download: `${game.replay.game}.jsonl` }).click();
    URL.revokeObjectURL(href);
  }

  const actions = {
    another() {
      setup.offerNewGame();
      showLobby();
    },
    back() {
      showGame();
      game.setShown(true);
    },
    "play-on"() {
      setup.offerToContinue(game.replay, game.file);
      showLobby();
    },
    open: () => $("replay-file").click(),
    pause: () => game.togglePause(),
    undo: () => game.undo(),
    redo: () => reopen(storedGame(game.undone.id)),
    hint: () => game.hint(),
    analyse: () => game.analyse(),
    save,
  };
  for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
  $("replay-file").onchange = async () => open({ type: "open", ...(await readFile($("replay-file"))) });
  addEventListener("keydown", (event) => {
    if (!$("game").hidden && keyboard.press(event)) event.preventDefault();
  });
  document.addEventListener("visibilitychange", () => document.hidden && viewer.replay && game.pauseRealTime());

  const stored = gameInAddress();
  showLobby();
  if (stored) reopen(stored);
}
