// The analysis of one position: for each active seat, a table of its best moves and the one that it played.

import { badge, html } from "./dom.js";

const PROVEN_RESULTS = { "1": "wins", "0": "draws", "-1": "loses" };
const BEST_MOVES = 6;
const PROBABILITY_COLUMNS = { mix: "mix", chance: "policy" };  // the title for each field of a move

const percent = (probability) => `${Math.round(100 * probability)}%`;
const tableRow = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
const valueText = (value, proven) => (proven && PROVEN_RESULTS[value]) || value.toFixed(2);

function valueBar(value, colour) {
  return html("div", { className: "bar", style: { width: percent((value + 1) / 2), background: colour } });
}

/** `played` is the name of the move that followed, if any did. */
export function noteTable(replay, { seat, value, exact, depth, moves, line, policy, by }, played) {
  const columns = Object.keys(PROBABILITY_COLUMNS).filter((field) => moves[0][field] !== null);
  const isMixed = moves.filter(({ mix }) => mix > 0).length > 1;
  const head = tableRow("th", [badge(replay, seat), `depth ${depth}`, "value", ...columns.map((field) => PROBABILITY_COLUMNS[field])]);
  const row = (move) => Object.assign(tableRow("td", [
    move.name === played ? `${move.name} · played` : move.name,
    valueBar(move.value, replay.seats[seat].colour),
    valueText(move.value, move.proven && (move.value !== 0 || !isMixed)),
    ...columns.map((field) => percent(move[field])),
  ]), { className: move.name === played ? "played" : "" });
  const rows = moves.filter(({ name }, rank) => rank < BEST_MOVES || name === played).map(row);
  const remarks = [
    by && `By ${by}, which sees further than the analyst.`,
    exact && `Exact value: ${value.toFixed(2)}.`,
    isMixed && "Best play picks at random, as in the column mix.",
    line && `Expects ${line}.`,
    policy && `The column policy is that of ${policy}.`,
  ];
  return html("div", { className: "note" }, html("table", {}, head, ...rows), html("p", {}, remarks.filter(Boolean).join(" ")));
}
