// Who plays, and how the game ended.

import { badge, html } from "./dom.js";

/** Each seat with its last move, or with its result once it is out. */
export function seatRows(replay, step) {
  const frame = replay.frames[step];
  const moves = new Map(frame.moves);
  const teamLabel = (team) => (team ? [html("span", { className: "team" }, `team ${team}`)] : []);
  const rows = replay.seats.map(({ name, team }, seat) => html("div", { className: "seat" },
    badge(replay, seat),
    html("span", { className: "name" }, name),
    ...teamLabel(team),
    frame.results[seat]
      ? html("strong", { className: "result" }, frame.results[seat])
      : html("span", { className: "move" }, isOut(replay, step, seat) ? "out" : moves.get(seat) ?? "")));
  return [html("h3", {}, [replay.game, replay.map].filter(Boolean).join(" · ")), ...rows];
}

/** The endings of the frames up to `step`. */
export const endingsUntil = (replay, step) => replay.frames.slice(0, step + 1).flatMap((frame) => frame.endings);

/** A member of a team can be out before it has a result. */
export const isOut = (replay, step, seat) =>
  replay.frames[step].returns[seat] !== null || endingsUntil(replay, step).some((ending) => ending.seat === seat);

/** The result of the whole game and its reasons, whichever step is shown. */
export function outcomeLines(replay) {
  const last = replay.frames.length - 1;
  const headline = replay.frames[last].outcome ?? (replay.live ? null : "The game is unfinished.");
  const reasons = endingsUntil(replay, last).map(({ text }) => html("p", {}, text));
  return headline ? [html("strong", {}, headline), ...reasons] : reasons;
}
