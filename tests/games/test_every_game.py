"""What holds for every game on the interface, the one from another package included."""

import functools
import pickle
import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import tron_agents
import tron_env
import tron_train
from tron_env import InputError, Position
from tron_env._core.position import drawing_of, game_of

GAMES = {
    "tron": {"map": "room:7x7"},
    "yinsh": {},
    "paper-hockey": {"width": 7, "height": 7},
    "pile": {"stones": 40},
}
every_game = pytest.mark.parametrize("game", GAMES)
in_turns = pytest.mark.parametrize("game", list(GAMES)[1:])


def random_game(game, seed):
    now, agent = (
        tron_env.new_position(game, seed=seed, **GAMES[game]),
        tron_agents.make("random", seed),
    )
    yield now
    while not now.over:
        yield (now := now.play(*(agent.act(now, seat) for seat in now.active)))


@every_game
def test_positions_are_values_that_survive_text_and_can_be_drawn(game):
    for seed in range(4):
        positions = list(random_game(game, seed))
        assert len({now.key() for now in positions}) == len(set(positions)) == len(positions)
        for now in positions:
            assert Position.from_text(now.to_text().replace("\n", "\r\n")) == now
        assert pickle.loads(pickle.dumps(now)) == now
        assert sum(now.returns) == 0
    assert len({drawing_of(one).pixels().tobytes() for one in positions[:3]}) == len(positions[:3])


@in_turns
def test_masks_legal_actions_and_play_agree(game):
    for now in list(random_game(game, 1))[:-1:3]:
        (seat,), names = now.active, game_of(now).action_names
        assert now.legal(seat) == tuple(np.flatnonzero(now.action_mask(seat)))
        assert now.action_mask(1 - seat).all()
        assert [now.parse(name.swapcase()) for name in names] == list(range(len(names)))
        for action in sorted(set(range(len(names))) - set(now.legal(seat)))[:3]:
            with pytest.raises(InputError, match=f"cannot play {names[action]}: "):
                now.play(action)


@every_game
def test_symmetries_commute_with_playing_and_observing(game):
    rules = game_of(tron_env.new_position(game, **GAMES[game]))
    positions = list(random_game(game, 2))[:-1:5]
    for view in [(o, a) for o in rules.observations for a in rules.action_modes]:
        options = {"observation": view[0], "actions": view[1], **GAMES[game]}
        for symmetry in tron_env.symmetries(game, **options):
            for now in positions:
                image, seat = symmetry.position(now), now.active[-1]
                obs, mask = now.observe(seat, *view), now.action_mask(seat, view[1])
                assert np.allclose(image.observe(seat, *view), symmetry.observation(obs))
                assert np.array_equal(image.action_mask(seat, view[1]), symmetry.per_action(mask))
    for symmetry in tron_env.symmetries(game, **GAMES[game]):
        for now in positions:
            image, step = symmetry.position(now), [now.legal(seat)[-1] for seat in now.active]
            assert image.play(*map(symmetry.action, step)) == symmetry.position(now.play(*step))
            assert image.canonical() == now.canonical()
    for now in positions:
        images = {one.position(now) for one in tron_env.symmetries(game, **GAMES[game])}
        assert now.canonical() in images
    assert len(images) == rules.symmetries


@every_game
def test_a_batch_plays_as_its_positions_do(game):
    env, agent = tron_env.BatchEnv(3, game, seed=0, **GAMES[game]), tron_agents.make("random")
    env.reset()
    for _ in range(150):
        now, actions = env.position(1), agent.act_batch(env)
        after, step = now.play(*actions[1, list(now.active)]), env.step(actions)
        assert (step.done[1], tuple(step.reward[1])) == (after.over, after.returns)
        assert after.over or env.position(1) == after
        assert np.array_equal(step.observation[1, 1], env.position(1).observe(1))
        assert env.observation_space.contains(step.observation[1, 0])


@in_turns
def test_the_standard_apis_conform(game):
    words = game.split("-")
    make = functools.partial(
        pettingzoo.make, "aec", f"tron_env/{'_'.join(words)}-v0", **GAMES[game]
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Observation numpy array is all zeros")
        api_test(make(), num_cycles=100)
    seed_test(make, num_cycles=50)
    name = f"tron_env:{''.join(map(str.capitalize, words))}-v0"
    env = gymnasium.make(name, opponent="greedy", render_mode="rgb_array", **GAMES[game])
    check_env(env.unwrapped)
    _, info, over = *env.reset(seed=0), False
    while not over:
        assert env.unwrapped.position.active == (info["seat"],)
        _, reward, over, _, info = env.step(env.action_space.sample(info["action_mask"]))
    assert reward == env.unwrapped.position.returns[info["seat"]]


@in_turns
def test_an_illegal_action_raises_in_a_batch_and_loses_elsewhere(game):
    now = next(
        p for p in reversed(list(random_game(game, 0))[:-1]) if not p.action_mask(p.active[0]).all()
    )
    (seat,), wrong = now.active, int(now.action_mask(now.active[0]).argmin())
    batch = tron_env.BatchEnv(1, game, **GAMES[game])
    batch.reset(positions=now)
    with pytest.raises(InputError, match="cannot play"):
        batch.step([[wrong, wrong]])
    assert batch.position(0) == now
    env = tron_env.env(game, **GAMES[game])
    env.reset(options={"position": now})
    env.step(wrong)
    assert env.rewards == {f"player_{seat}": -1, f"player_{1 - seat}": 1}


def minimax(now, seat, depth):
    """The return that `seat` can force within `depth` actions; 0 for an open game."""
    if now.over or depth == 0:
        return now.returns[seat]
    (mover,) = now.active
    values = (minimax(now.play(action), seat, depth - 1) for action in now.legal(mover))
    return max(values) if mover == seat else min(values)


@pytest.mark.parametrize(("game", "depth"), [("yinsh", 3), ("paper-hockey", 4), ("pile", 9)])
def test_alphabeta_proves_what_minimax_does(game, depth):
    agent, decided = tron_agents.make(f"alphabeta:depth={depth},selective=false", seed=0), 0
    for seed in range(12):
        now = list(random_game(game, seed))[-4:][0]
        (seat,) = now.active
        found = agent.analyse(now, seat)
        for action in now.legal(seat)[:6]:
            value = minimax(now.play(action), seat, depth - 1)
            assert int(found.values[action]) == value
            assert found.proven[action] or not value
            decided += value != 0
        assert found.values[found.action] == found.values.max()
        assert found.line[0] == (found.action,)
        assert found.values[agent.act(now, seat)] == found.values.max()
    assert decided > 3


@in_turns
def test_searches_beat_random_and_their_games_replay(game, tmp_path):
    agents = ["alphabeta:nodes=2000", "uct:nodes=300", "random"]
    result = tron_agents.tournament(agents, tmp_path, game=game, games=12, **GAMES[game])
    assert min(row.against[2] for row in result.agents[:2]) > 0.7
    assert len(list(tron_agents.load_replays(tmp_path))) == 36


@in_turns
def test_an_illegal_action_is_a_fault_in_the_arena(game):
    last = tron_agents.from_function(lambda obs, masks: [masks.shape[1] - 1] * len(obs))
    result = tron_agents.match(last, "random", game=game, games=40, **GAMES[game]).agents[0]
    assert 0 < result.faults <= result.losses
    assert "cannot play" in result.errors[0]


@pytest.mark.parametrize(
    "settings",
    [
        'method = "league"\nppo = {num_envs = 16, rollout = 16}',
        'method = "imitation"\nteacher = {agent = "alphabeta:depth=1", games = 4, shards = 1}',
        'method = "evolution"\nevolution = {games = 4, population = 4}',
    ],
    ids=["league", "imitation", "evolution"],
)
def test_training_works_unchanged_on_a_plug_in_game(settings, tmp_path):
    game = "pile"
    plan = "evaluation = {times = 1, games = 2, final_games = 2}"
    (tmp_path / "tiny.toml").write_text(f"samples = 20\n{plan}\n{settings}")
    overrides = {"env": {"game": game, **GAMES[game]}}
    tron_train.train(tmp_path / "tiny.toml", tmp_path / "run", overrides=overrides)
    result = tron_agents.match(tmp_path / "run", "random", games=4, **GAMES[game])
    assert (result.facts["game"], result.agents[0].faults) == (game, 0)


SIGNATURES = {
    ("yinsh", "novice"): "e8-c6 f9-d7 c8-f8 d7-d8 c6-c7 g10-g9",
    ("yinsh", "expert"): "i8-g8 f5-j9 j7-h5 j9-h9 h5-e5 i5-g5",
    ("yinsh", "champion"): "b5-d7 c2-d2 b6-c6 b2-d4 c6-d6 d2-e2",
    ("paper-hockey", "novice"): "S SE N SW SW N",
    ("paper-hockey", "expert"): "W NE S S NE N",
    ("paper-hockey", "champion"): "S NE NW S NE W",
}


@pytest.mark.parametrize(("game", "level"), SIGNATURES)
def test_each_level_plays_as_it_always_has(game, level):
    now, agent, moves = tron_env.new_position(game), tron_agents.make(level, seed=0), []
    while not now.over and len(moves) < 16:
        action = agent.act(now, now.active[0])
        now, moves = now.play(action), [*moves, now.name(action)]
    assert " ".join(moves[-6:]) == SIGNATURES[game, level]
