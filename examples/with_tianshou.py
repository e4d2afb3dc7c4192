"""Tianshou: masked DQN against a random player. `python with_tianshou.py [STEPS] [MAP]`.

Extra: tianshou.
"""

import sys

import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm as RandomPlayer
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import tron_agents
import tron_env

steps = int(sys.argv[1]) if sys.argv[1:] else 50_000
room = sys.argv[2] if sys.argv[2:] else "room:15x15"
view = {"observation": "local", "actions": "relative"}


def make_env():
    return PettingZooEnv(tron_env.env(map=room, mask_in_observation=True, **view))


env = make_env()
envs = DummyVectorEnv([make_env] * 8)
envs.seed(0)
torch.manual_seed(0)
np.random.seed(0)  # noqa: NPY002 (Tianshou draws from the global generator.)

shape = env.observation_space["observation"].shape
net = Net(state_shape=shape, action_shape=int(env.action_space.n), hidden_sizes=[64, 64])
policy = DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.1)
# A round of Tron is two steps of the AEC form, so an even horizon ends at the learner's own turn.
learner = DQN(
    policy=policy,
    optim=AdamOptimizerFactory(lr=1e-3),
    n_step_return_horizon=4,
    target_update_freq=100,
)
players = MultiAgentOffPolicyAlgorithm(
    algorithms=[RandomPlayer(env.action_space), learner], env=env
)
collector = Collector(players, envs, VectorReplayBuffer(50_000, 8), exploration_noise=True)
players.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=steps,
        collection_step_num_env_steps=200,
        update_step_num_gradient_steps_per_sample=0.05,
        batch_size=256,
        show_progress=False,
    )
)

agent = tron_agents.from_function(net.model, **view)
print(tron_agents.evaluate(agent, ["random", "greedy"], map=room, games=1000))
