"""RLlib: one shared policy, with remote runners. `python with_rllib.py [STEPS] [PLAYERS]`.

Extra: rllib.
"""

import sys

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig

import tron_agents
from tron_agents.rllib import register

steps = int(sys.argv[1]) if sys.argv[1:] else 60_000
players = int(sys.argv[2]) if sys.argv[2:] else 2
view = {"observation": "local", "actions": "relative"}
batch = min(3000, steps // 2)

ray.init(num_cpus=3, include_dashboard=False)
algorithm = (
    PPOConfig()
    .environment(register(players=players, **view))
    .env_runners(num_env_runners=2, num_envs_per_env_runner=8)
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *args, **kwargs: "shared")
    .rl_module(model_config={"fcnet_hiddens": [64, 64]})
    .training(
        train_batch_size_per_learner=batch, minibatch_size=256, num_epochs=4, lr=1e-3, lambda_=0.9
    )
    .debugging(seed=0)
    .build_algo()
)
for _ in range(steps // batch):
    print("mean length of a game:", algorithm.train()["env_runners"]["episode_len_mean"])
module = algorithm.get_module("shared")
algorithm.stop()
ray.shutdown()


def act(obs, masks):
    logits = module.forward_inference({"obs": torch.from_numpy(obs)})["action_dist_inputs"]
    return logits.masked_fill(~torch.from_numpy(masks), -torch.inf).argmax(dim=1)


agent = tron_agents.from_function(act, **view)
print(
    tron_agents.evaluate(agent, ["random", "greedy"], map="room:15x15", players=players, games=1000)
)
