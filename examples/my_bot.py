"""A bot of your own. Run this file, or `tron match py:my_bot.py greedy`."""

import tron_agents


class Cautious(tron_agents.Agent):
    """For two players: one-ply minimax on territory, the cells that a player reaches first."""

    def act(self, position, seat):
        moves, replies = (position.action_mask(s).nonzero()[0] for s in (seat, 1 - seat))
        return max(moves, key=lambda move: min(value(position, seat, move, r) for r in replies))


def value(position, seat, move, reply):
    after = position.play(move, reply) if seat == 0 else position.play(reply, move)
    if after.over:
        return 1000 * after.returns[seat]
    owner = tron_agents.voronoi(after)
    return (owner == seat).sum() - (owner == 1 - seat).sum()


if __name__ == "__main__":
    print(tron_agents.evaluate(Cautious(), ["random", "greedy"], map="room:15x15", games=40))
