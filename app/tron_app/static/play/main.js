// The page: it switches between the form and the game, and opens and saves games.

import { html } from "../viewer/dom.js";
import { Viewer } from "../viewer/viewer.js";
import { Connection, UserError, readFile } from "./connection.js";
import { Game } from "./game.js";
import { Keyboard } from "./keyboard.js";
import { Panel } from "./panel.js";
import { Setup } from "./setup.js";
import { gameInAddress, recentGames } from "./storage.js";

const $ = (id) => document.getElementById(id);

function showError(message) {
  Object.assign($("error"), { textContent: message, hidden: !message });
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof UserError)) return;
  event.preventDefault();
  showError(event.reason.message);
});

const greeter = new Connection(() => {});
greeter.greeting.then(({ menu }) => {
  greeter.close();
  run(menu);
});

function run(menu) {
  const viewer = new Viewer($("game"));
  const game = new Game(viewer);
  const keyboard = new Keyboard(game, viewer);
  const setup = new Setup(menu, (request, pace) => open(request, { pace }));
  const menuOf = (name) => menu.games.find((entry) => entry.name === name);
  let opening = null;  // the connection of a game that has been asked for, and has not begun
  new Panel(game, viewer);
  game.addEventListener("input", () => showError(""));

  function setOpening(connection) {
    opening = connection;
    $("opening").hidden = !connection;
  }

  function showScreen(screen) {
    opening?.close();
    setOpening(null);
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

  /** Start or open a game. It gets a connection of its own, so that no earlier game's bot can hold it up. */
  async function open(request, settings) {
    if (viewer.replay) game.setShown(false);
    showError("");
    opening?.close();
    const connection = new Connection(showError);
    setOpening(connection);
    try {
      await connection.greeting;
      const answer = await connection.ask(request);
      game.load(connection, answer, { ...settings, keys: menuOf(answer.film.game).keys });
    } catch (error) {
      connection.close();
      if (!$("game").hidden) game.setShown(true);
      throw error;
    } finally {
      setOpening(null);
    }
    showGame();
  }

  /** A stored game goes on with its players, if the server still offers them. */
  function reopen(stored) {
    const agents = menuOf(stored.game)?.agents ?? [];
    const seats = stored.live ? stored.names.map((name) => (agents.includes(name) ? agents.indexOf(name) : null)) : [];
    return open({ type: "open", name: "the stored game", text: stored.file, seats }, { stored });
  }

  function save() {
    game.pauseRealTime();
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
    open() {
      game.pauseRealTime();
      $("replay-file").click();
    },
    pause: () => game.togglePause(),
    undo: () => game.undo(),
    redo: () => reopen(game.undone.stored),
    hint: () => game.hint(),
    analyse: () => game.analyse(),
    save,
  };
  for (const [id, action] of Object.entries(actions)) {
    $(id).onclick = () => {
      showError("");
      return action();
    };
  }
  $("replay-file").onchange = async () => open({ type: "open", ...(await readFile($("replay-file"))) });
  addEventListener("keydown", (event) => {
    if (!$("game").hidden && keyboard.press(event)) event.preventDefault();
  });
  document.addEventListener("visibilitychange", () => document.hidden && game.pauseRealTime());

  const stored = gameInAddress();
  showLobby();
  if (stored) reopen(stored);
}
