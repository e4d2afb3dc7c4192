// A tournament's cross table. It is one tab stop, and the arrow keys move among its cells.

const CELL_STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** The nearest button from a cell in one direction, if there is one. */
function nextButton(table, cell, [down, right]) {
  const next = table.rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + right];
  return next && (next.querySelector("button") ?? nextButton(table, next, [down, right]));
}

/** `onChoose` is called with the numbers of a cell's games, and its description. */
export function connectCrossTable(onChoose) {
  const table = document.querySelector("table.cross");
  const buttons = [...table?.querySelectorAll("button") ?? []];
  const makeTabStop = (chosen) => buttons.forEach((button) => { button.tabIndex = button === chosen ? 0 : -1; });
  makeTabStop(buttons[0]);
  for (const button of buttons) {
    button.onfocus = () => makeTabStop(button);
    button.onclick = () => onChoose(JSON.parse(button.dataset.games), button.title);
    button.onkeydown = (event) => {
      if (!(event.key in CELL_STEPS)) return;
      event.preventDefault();
      nextButton(table, button.parentElement, CELL_STEPS[event.key])?.focus();
    };
  }
}
