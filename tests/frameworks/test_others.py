import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tron_agents
import tron_env
from tron_env import InputError
from tron_env._core.position import record_of

pytestmark = pytest.mark.filterwarnings("ignore")  # The frameworks warn of their own parts.


@pytest.mark.parametrize(
    "options",
    [
        {"players": 4, "observation": "planes"},
        {"game": "paper-hockey", "mask_in_observation": False},
    ],
)
def test_rllib_observes_only_for_active_agents_and_rewards_each_once(options):
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    from tron_agents.rllib import _Env

    check_multiagent_environments(env := _Env(options))
    obs, infos = env.reset(seed=0)
    first = env._env.position.observe(0, options.get("observation", "flat"))
    assert np.array_equal(obs["player_0"], np.moveaxis(first, 0, -1))
    returns = dict.fromkeys(env.possible_agents, 0)
    out = {}
    while not out.get("__all__"):
        asked = [agent for agent in obs if not out.get(agent)]
        assert tuple(map(env.possible_agents.index, asked)) == env._env.position.active
        assert all(env.observation_spaces[agent].contains(obs[agent]) for agent in obs)
        obs, rewards, out, _, infos = env.step({a: infos[a]["action_mask"].argmax() for a in asked})
        returns = {agent: total + rewards.get(agent, 0) for agent, total in returns.items()}
    assert tuple(returns.values()) == pytest.approx(env._env.position.returns)


def test_rllib_gets_every_last_observation_at_a_truncation():
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    from tron_agents.rllib import _Env

    env = _Env({"game": "paper-hockey", "max_steps": 2, "mask_in_observation": True})
    check_multiagent_environments(env)
    obs, _ = env.reset(seed=0)
    for is_last in (False, True):
        actions = {agent: own["action_mask"].argmax() for agent, own in obs.items()}
        obs, _, terminated, truncated, _ = env.step(actions)
        assert list(truncated.values()) == [is_last] * 3 and not any(terminated.values())
        assert len(obs) == 1 + is_last
        assert all(env.observation_spaces[agent].contains(obs[agent]) for agent in obs)


@pytest.mark.parametrize("game", ["tron", "yinsh", "paper-hockey"])
def test_rllib_shows_the_mask_by_default_where_an_action_can_be_illegal(game):
    from tron_agents.rllib import _Env

    env = _Env({"game": game})
    obs = env.reset(seed=0)[0]["player_0"]
    assert isinstance(obs, dict) == (game != "tron")
    if isinstance(obs, dict):
        assert np.array_equal(obs["action_mask"], env._env.position.action_mask(0))


def test_supersuit_skips_frames():
    import supersuit

    env = supersuit.frame_skip_v0(tron_env.parallel_env(map="room:15x15"), 2)
    plain = tron_env.parallel_env(map="room:15x15")
    env.reset(seed=0)
    plain.reset(seed=0)
    actions = {"player_0": 1, "player_1": 3}
    plain.step(actions)
    assert np.array_equal(env.step(actions)[0]["player_0"], plain.step(actions)[0]["player_0"])


def test_rllib_shapes_an_agents_own_steps_as_the_aec_form_does():
    from tron_agents.rllib import _Env

    options = {"game": "paper-hockey", "shaping": 1, "shaping_gamma": 0.5, "max_steps": 5}
    env, aec = _Env(options), tron_env.env(**options)
    env.reset(seed=0)
    aec.reset(seed=0)
    for _ in range(5):
        agent = aec.agent_selection
        action = aec.infos[agent]["action_mask"].argmax()
        aec.step(action)
        assert env.step({agent: action})[1] == aec.rewards
    assert all(aec.rewards.values())


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (tron_env.parallel_env, {"map": "open:6x6", "players": 4}),
        (tron_env.parallel_env, {"game": "codingame", "map": "open:6x6", "players": 3}),
        (tron_env.parallel_env, {"map": "open:6x6", "mask_in_observation": True}),
        (tron_env.env, {"game": "paper-hockey"}),
    ],
)
def test_torchrl_plays_to_the_end_through_deaths_and_turns(make, options):
    import torch
    from torchrl.envs import PettingZooWrapper, check_env_specs
    from torchrl.modules import MaskedCategorical

    env = PettingZooWrapper(make(**options), use_mask=True, done_on_any=False, seed=0)
    check_env_specs(env)

    def policy(step):
        """`(group, "action_mask")` is where `MaskedCategorical` and `ActionMask` are pointed."""
        for group, agents in env.group_map.items():
            for mask, agent in zip(step[group, "action_mask"], agents, strict=True):
                seat = env.possible_agents.index(agent)
                if seat in env.position.active:
                    assert mask.tolist() == env.position.action_mask(seat).tolist()
            logits = torch.zeros(step[group, "action_mask"].shape)
            masked = MaskedCategorical(logits, mask=step[group, "action_mask"])
            step[group, "action"] = masked.sample()
        return step

    torch.manual_seed(0)
    assert env.rollout(500, policy, trust_policy=True)["next", "done"][-1].all()


def test_a_minari_dataset_holds_each_seats_game(tmp_path, monkeypatch):
    import minari

    from tron_agents.minari import export

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    replays = tron_agents.match("greedy", "random", map="room:9x9", games=2).replays
    export("tron/mine-v0", replays, agent="greedy", actions="relative")
    dataset = minari.load_dataset("tron/mine-v0")
    assert dataset.recover_environment().spec.kwargs == {
        **{"game": "tron", "map": "room:9x9", "players": 2, "starts": "symmetric"},
        **{"actions": "relative", "opponent": "random"},
    }
    for seat, (episode, replay) in enumerate(zip(dataset, replays, strict=True)):
        assert np.array_equal(
            episode.observations, [now.observe(seat) for now in replay.positions()]
        )
        turns = np.diff(
            [step[seat] for step in replay.moves],
            prepend=record_of(replay.start)["heading"][0, seat],
        )
        assert np.array_equal(episode.actions, turns % 4)
        assert (episode.rewards.sum(), episode.terminations[-1]) == (replay.end.returns[seat], True)
    for episode in export("short-v0", replays, max_steps=2, mask_in_observation=True):
        assert episode.truncations.tolist() == [False, True] and not episode.terminations.any()
        assert np.array_equal(episode.observations["action_mask"], episode.infos["action_mask"])
    for name, more, message in [
        ("b-v0", {"reward": print}, "cannot be a function"),
        ("tron/mine-v0", {}, "exists"),
        ("b-v0", {"agent": "x"}, "no move"),
    ]:
        with pytest.raises(InputError, match=message):
            export(name, replays, **more)


@pytest.mark.parametrize("name_the_file", [False, True])
def test_a_minari_dataset_recovers_the_environment_that_made_it(
    name_the_file, tmp_path, monkeypatch
):
    import minari

    from tron_agents.minari import export

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "map.txt").write_text("1  #   \n       \n  #    \n      2\n")
    rival = "greedy:seed=1"
    tron_agents.match("random", rival, map="~/map.txt", games=2, save=tmp_path / "games")
    more = {"map": Path("~/map.txt")} if name_the_file else {}
    export("mine-v0", "~/games", agent="random", seat=0, shaping=0.5, **more)
    (tmp_path / "map.txt").unlink()
    dataset = minari.load_dataset("mine-v0")
    (episode,) = dataset
    env = dataset.recover_environment()
    assert env.spec.kwargs["opponent"] == rival
    moves = iter(next(tron_agents.load_replays(tmp_path / "games")).moves)
    env.unwrapped.set_opponent(tron_agents.from_function(lambda obs, masks: [next(moves)[1]]))
    assert np.array_equal(env.reset()[0], episode.observations[0])
    obs, rewards, *_ = zip(*map(env.step, episode.actions), strict=True)
    assert np.array_equal(obs, episode.observations[1:])
    assert rewards == pytest.approx(episode.rewards)


def test_a_minari_dataset_takes_no_code_from_a_replay(tmp_path, monkeypatch):
    from tron_agents.minari import export

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    replay = tron_agents.match("random", "greedy", map="room:9x9", games=2).replays[0]
    replay = dataclasses.replace(replay, agents=("py:bot.py", "greedy:heuristic=mine.py"))
    with pytest.warns(UserWarning, match="`opponent` for greedy:heuristic=mine.py, py:bot.py"):
        dataset = export("mine-v0", [replay])
    assert (dataset.env_spec, dataset.total_episodes) == (None, 2)
    assert export("named-v0", [replay], opponent="hugger").env_spec.kwargs["opponent"] == "hugger"


def test_a_minari_dataset_has_only_the_opponents_and_maps_that_its_agent_met(tmp_path, monkeypatch):
    from tron_agents.minari import export

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    pairings = [("greedy", "random", 7), ("greedy", "greedy", 7), ("hugger", "random", 9)]
    replays = [
        tron_agents.match(a, b, map=f"room:{side}x{side}", games=2).replays[0]
        for a, b, side in pairings
    ]
    replays[1] = dataclasses.replace(replays[1], agents=("greedy", "greedy"))
    options = export("mine-v0", replays, agent="greedy").env_spec.kwargs
    assert (options["opponent"], options["map"]) == (["greedy", "random"], "room:7x7")


def test_a_minari_dataset_has_the_draw_penalty(tmp_path, monkeypatch):
    from tron_agents.minari import export

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    start = tron_env.new_position(map=tron_env.Map(["1   2"]))
    head_on = tron_agents.Replay(start, ("random", "random"), 0, ((1, 3), (1, 3)))
    dataset = export("mine-v0", [head_on], draw_penalty=0.25)
    assert [episode.rewards.tolist() for episode in dataset] == [[0, -0.25]] * 2


def test_rllib_copies_of_a_seeded_environment_play_different_games():
    from ray.rllib.env.env_context import EnvContext
    from ray.tune.registry import ENV_CREATOR, _global_registry

    from tron_agents.rllib import register

    name = register(seed=0, starts="random")
    starts = set()
    for worker in (1, 2):
        create = _global_registry.get(ENV_CREATOR, name)
        for _ in range(2):
            starts.add(create(EnvContext({}, worker)).reset()[0]["player_0"].tobytes())
    assert len(starts) == 4


EXTRAS = [
    ("tron_agents.sb3", "stable_baselines3", "sb3"),
    ("tron_agents.rllib", "ray", "rllib"),
    ("tron_agents.minari", "minari", "minari"),
    ("tron_agents.openspiel", "pyspiel", "openspiel"),
    ("tron_train", "torch", "train"),
    ("tron_app._web.server", "uvicorn", "web"),
]
IMPORT_EACH = f"""
import sys
sys.modules.update((absent, None) for _, absent, _ in {EXTRAS})
for module, _, _ in {EXTRAS}:
    try:
        __import__(module)
    except ImportError as error:
        print(repr(str(error)))
"""


def test_a_missing_extra_gets_its_install_line():
    done = subprocess.run([sys.executable, "-c", IMPORT_EACH], capture_output=True, text=True)
    for line, (_, absent, extra) in zip(done.stdout.splitlines(), EXTRAS, strict=True):
        assert f"for the extra {extra!r}, run: {sys.executable} -m pip install " in line
        package = {"pyspiel": "open-spiel"}.get(absent, absent.replace("_", "-"))
        assert package in line.rpartition("pip install")[2]
