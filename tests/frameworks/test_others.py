import subprocess
import sys

import numpy as np
import pytest

import tron_agents
import tron_env
from tron_env import InputError
from tron_env._core.position import record_of

pytestmark = pytest.mark.filterwarnings("ignore")  # The frameworks warn of their own parts.


@pytest.mark.parametrize(
    "options", [{"players": 4, "observation": "planes"}, {"game": "paper-hockey"}]
)
def test_rllib_observes_only_for_active_agents_and_rewards_each_once(options):
    from ray.rllib.utils.pre_checks.env import check_multiagent_environments

    from tron_agents.rllib import _Env

    check_multiagent_environments(env := _Env(options))
    obs, infos = env.reset(seed=0)
    returns = dict.fromkeys(env.possible_agents, 0)
    out = {}
    while not out.get("__all__"):
        asked = [agent for agent in obs if not out.get(agent)]
        assert tuple(map(env.possible_agents.index, asked)) == env._env.position.active
        assert all(env.observation_spaces[agent].contains(obs[agent]) for agent in obs)
        obs, rewards, out, _, infos = env.step({a: infos[a]["action_mask"].argmax() for a in asked})
        returns = {agent: total + rewards.get(agent, 0) for agent, total in returns.items()}
    assert tuple(returns.values()) == pytest.approx(env._env.position.returns)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (tron_env.parallel_env, {"map": "open:6x6", "players": 4}),
        (tron_env.parallel_env, {"game": "codingame", "map": "open:6x6", "players": 4}),
        (tron_env.env, {"game": "paper-hockey"}),
    ],
)
def test_torchrl_plays_to_the_end_through_deaths_and_turns(make, options):
    from torchrl.envs import PettingZooWrapper, check_env_specs

    env = PettingZooWrapper(make(**options), use_mask=True, done_on_any=False, seed=0)
    check_env_specs(env)
    assert env.rollout(200)["next", "done"][-1].all()


def test_a_minari_dataset_holds_each_seats_game(tmp_path, monkeypatch):
    import minari

    from tron_agents.minari import export

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    replays = tron_agents.match("greedy", "random", map="room:9x9", games=2).replays
    export("tron/mine-v0", replays, agent="greedy", map="room:9x9", actions="relative")
    dataset = minari.load_dataset("tron/mine-v0")
    assert dataset.recover_environment().observation_space == dataset.observation_space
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
    for name, more, message in [
        ("tron/mine-v0", {}, "exists"),
        ("b-v0", {"agent": "x"}, "no move"),
    ]:
        with pytest.raises(InputError, match=message):
            export(name, replays, **more)


@pytest.mark.parametrize(
    ("module", "absent", "extra"),
    [
        ("tron_agents.sb3", "stable_baselines3", "sb3"),
        ("tron_agents.rllib", "ray", "rllib"),
        ("tron_agents.minari", "minari", "minari"),
        ("tron_train", "torch", "train"),
        ("tron_app._web.server", "uvicorn", "web"),
    ],
)
def test_a_missing_extra_gets_its_install_line(module, absent, extra):
    code = f"import sys; sys.modules[{absent!r}] = None; import {module}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f'pip install "tron-env[{extra}]"' in done.stderr
