// Who plays, and how the game ended.

import { badge, html } from "./dom.js";

/** Each seat with its last move, or with its result once it is out. */
export function seatRows(replay, frame) {
  const moves = new Map(frame.moves);
  const rows = replay.seats.map(({ name }, seat) => html("div", { className: "seat" },
    badge(replay, seat),
    html("span", { className: "name" }, name),
    frame.results[seat]
      ? html("strong", { className: "result" }, frame.results[seat])
      : html("span", { className: "move" }, moves.get(seat) ?? "")));
  return [html("h3", {}, [replay.game, replay.map].filter(Boolean).join(" · ")), ...rows];
}

/** The endings of the frames up to `step`. */
export const endingsUntil = (replay, step) => replay.frames.slice(0, step + 1).flatMap((frame) => frame.endings);

/** The result of the whole game and its reasons, whichever step is shown. */
export function outcomeLines(replay) {
  const last = replay.frames.length - 1;
  const headline = replay.frames[last].outcome ?? (replay.live ? null : "The game is unfinished.");
  const reasons = endingsUntil(replay, last).map(({ text }) => html("p", {}, text));
  return headline ? [html("strong", {}, headline), ...reasons] : reasons;
}
