// The form that starts a game. Its choices are places in the server's menu.

import { html } from "./viewer.js";

const $ = (id) => document.getElementById(id);
const options = (names, chosen) => names.map((name, value) => html("option", { value, selected: value === chosen }, `${name}`));

/** The text of a file as editors save it: UTF-8, or UTF-16 with its mark. */
export async function read(input) {
  const [file] = input.files;
  const bytes = new Uint8Array(await file.slice(0, 2 ** 20).arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2)] ?? "utf-8";
  input.value = "";
  return { name: file.name.slice(0, 200), text: new TextDecoder(encoding).decode(bytes) };
}

/** `start` is called with the request, the game's entry in the menu and the pace. */
export function offer(menu, start) {
  const { game, map, players, pace } = $("setup").elements;
  const about = () => menu.games[game.value];
  const files = [];

  const showSeats = () => {
    const chosen = [...$("seats").querySelectorAll("select")].map((select) => +select.value);
    $("seats").replaceChildren(...Array.from({ length: about().players[players.value] }, (_, seat) =>
      html("label", {}, `Seat ${seat + 1}`,
        html("select", { name: `seat${seat}` }, ...options(about().agents, chosen[seat] ?? (seat && about().opponent))))));
  };
  const showMaps = (chosen) => map.replaceChildren(...options([...about().maps, ...files.map((file) => file.name)], chosen));
  const showGame = () => {
    showMaps(0);
    players.replaceChildren(...options(about().players, 0));
    $("maps").hidden = !about().maps.length;
    players.parentElement.hidden = about().players.length < 2;
    $("pace").hidden = !Object.keys(about().keys).length;
    $("options").replaceChildren(...Object.entries(about().options).map(([name, value]) =>
      html("label", {}, name[0].toUpperCase() + name.slice(1), html("input",
        typeof value === "boolean" ? { name, type: "checkbox", checked: value } : { name, type: "number", value, required: true }))));
    $("seats").replaceChildren();
    showSeats();
  };

  game.replaceChildren(...options(menu.games.map(({ name }) => name), 0));
  [game.onchange, players.onchange] = [showGame, showSeats];
  $("load-map").onclick = () => $("map-file").click();
  $("map-file").onchange = async () => showMaps(about().maps.length + files.push(await read($("map-file"))) - 1);
  $("setup").onsubmit = (event) => {
    event.preventDefault();
    const given = [...$("options").querySelectorAll("input")];
    const request = {
      type: "new",
      game: about().name,
      seats: [...$("seats").querySelectorAll("select")].map((select) => +select.value),
      options: Object.fromEntries(given.map((input) => [input.name, input.type === "checkbox" ? input.checked : +input.value])),
      ...($("maps").hidden ? {} : files[map.value - about().maps.length] ?? { map: +map.value }),
    };
    start(request, about(), $("pace").hidden ? 0 : +pace.value);
  };
  showGame();
  $("setup").hidden = false;
}
