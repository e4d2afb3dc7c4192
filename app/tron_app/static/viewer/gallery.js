// A list of games with one viewer, for pages that stand alone.

import { connectCrossTable } from "./cross-table.js";
import { html } from "./dom.js";
import { isForeignKey } from "./playback.js";
import { Viewer } from "./viewer.js";

/** JSON that was packed as gzip and base64. */
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function gameTitle({ number, seats, frames }) {
  const { results } = frames.at(-1);
  return `${number}. ${seats.map(({ name }, seat) => `${name} (${results[seat] ?? "unfinished"})`).join(" vs ")}`;
}

/** Keys go to the viewer if it has the focus, or if nothing has and it is in the middle of the window. */
function takesKeys(root, target) {
  const { top, bottom } = root.getBoundingClientRect();
  return root.contains(target) || (target === document.body && top < innerHeight / 2 && bottom > innerHeight / 4);
}

export async function gallery(root, packed) {
  const replays = await unpack(packed);
  const caption = html("p", { className: "caption" });
  const list = html("select", { className: "gallery", ariaLabel: "Game", hidden: replays.length < 2 });
  root.replaceChildren(caption, list);
  const viewer = new Viewer(root);
  const offer = (chosen) => {
    list.replaceChildren(...chosen.map((replay) => html("option", { value: replays.indexOf(replay) }, gameTitle(replay))));
    viewer.load(chosen[0]);
  };
  list.onchange = () => viewer.load(replays[list.value]);
  offer(replays);
  addEventListener("keydown", (event) => {
    if (takesKeys(root, event.target) && !isForeignKey(event) && viewer.playback.press(event)) event.preventDefault();
  });
  connectCrossTable((numbers, text) => {
    caption.textContent = text;
    offer(replays.filter(({ number }) => numbers.includes(number)));
    list.focus({ preventScroll: true });
    root.scrollIntoView();
  });
}
