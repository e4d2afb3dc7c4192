import pytest

import tron_agents
import tron_env
from tron_agents._networks import shipped
from tron_env import InputError


# Each bound is a little under what the network scores here; the docs have the long matches.
@pytest.mark.parametrize(
    ("spec", "game", "options", "least"),
    [
        ("policy", "tron", {"map": "generated:size=15-25"}, 0.7),
        ("policy", "tron", {"map": "generated:size=50-64", "games": 20}, 0.7),
        ("policy", "codingame", {"starts": "symmetric"}, 0.81),
        ("policy", "yinsh", {}, 0.82),
        ("policy", "paper-hockey", {}, 0.97),
        ("policy", "paper-hockey", {"width": 21, "height": 15}, 0.97),
        ("neural:nodes=300", "tron", {"map": "generated:size=9-14"}, 0.65),
        ("neural:nodes=100", "codingame", {"starts": "symmetric"}, 0.89),
        ("neural:nodes=2000", "tron", {"map": "generated:size=9-14", "teams": 2}, 0.6),
        ("neural:nodes=300", "codingame", {"map": "open:12x10", "players": 4}, 0.65),
        ("neural:nodes=100", "yinsh", {}, 0.87),
        ("neural:nodes=30,table_mb=1", "paper-hockey", {"width": 7, "height": 9}, 0.92),
    ],
)
def test_they_keep_their_strength_against_greedy(spec, game, options, least):
    result = tron_agents.match(spec, "greedy", game=game, **{"games": 120, **options})
    assert result.agents[0].score >= least


def test_they_are_small_and_say_what_they_play():
    assert max(file.stat().st_size for file in shipped.FOLDER.rglob("*.safetensors")) < 2e6
    for spec in ("policy:version=1", "neural:version=1"):
        with pytest.raises(InputError, match="no weights for yinsh; leave out version"):
            tron_agents.make(spec).act(tron_env.new_position("yinsh"), 0)


def test_probabilities_go_by_the_games_own_actions():
    now, agent = (
        tron_env.new_position(map=tron_env.Map(["1  #", "  # ", "   2"])),
        tron_agents.make("policy"),
    )
    now = now.play(now.parse("S"), now.parse("W"))
    chances = agent.probabilities(now, 0)
    assert (chances.sum(), chances.argmax()) == (pytest.approx(1), agent.act(now, 0))
    assert not chances[~now.action_mask(0)].any()
