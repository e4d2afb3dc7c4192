// The recent games, kept in the browser as replay files. The address names this tab's game.

const PREFIX = "tron-env game v1 ";
const MAX_GAMES = 30;

export const newId = () => crypto.randomUUID().slice(0, 8);

/** The newest first. */
export function recentGames() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => JSON.parse(localStorage.getItem(key))).sort((a, b) => b.time - a.time);
}

export const storedGame = (id) => JSON.parse(localStorage.getItem(PREFIX + id));
export const gameInAddress = () => location.hash && storedGame(location.hash.slice(1));

/** `id`, unless another tab has stored something else than `file` under it. The game then forks. */
export const ownId = (id, file) => ((storedGame(id)?.file ?? file) === file ? id : newId());

/** Returns whether the browser allowed it. */
export function storeGame(game) {
  if (location.hash !== `#${game.id}`) history.replaceState(null, "", `#${game.id}`);
  try {
    if (!storedGame(game.id)) makeRoom();
    localStorage.setItem(PREFIX + game.id, JSON.stringify({ ...game, time: Date.now() }));
    return true;
  } catch (error) {
    if (error instanceof DOMException) return false;
    throw error;
  }
}

/** Games with no moves go first, then finished ones, each oldest first. */
function makeRoom() {
  const priority = ({ steps, outcome }) => (!steps ? 0 : outcome ? 1 : 2);
  const games = recentGames().sort((a, b) => priority(b) - priority(a));
  for (const { id } of games.slice(MAX_GAMES - 1)) localStorage.removeItem(PREFIX + id);
}
