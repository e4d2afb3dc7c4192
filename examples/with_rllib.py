"""RLlib: one shared policy with action masks.

`python with_rllib.py [STEPS] [PLAYERS] [MAP] [RUNNERS]`; extra: rllib.
"""

import sys

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

import tron_agents
from tron_agents.rllib import register

steps = int(sys.argv[1]) if sys.argv[1:] else 60_000
players = int(sys.argv[2]) if sys.argv[2:] else 2
room = sys.argv[3] if sys.argv[3:] else "room:15x15"
runners = int(sys.argv[4]) if sys.argv[4:] else 2
view = {"observation": "local", "actions": "relative"}
batch = 1000

name = register(map=room, players=players, mask_in_observation=True, draw_penalty=0.5, **view)

ray.init("local", num_cpus=runners + 1, include_dashboard=False)
algorithm = (
    PPOConfig()
    .environment(name)
    .env_runners(num_env_runners=runners, num_envs_per_env_runner=8)
    .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *args, **kwargs: "shared")
    .rl_module(
        rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule),
        model_config={"fcnet_hiddens": [64, 64]},
    )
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
    masked = {"observations": torch.from_numpy(obs), "action_mask": torch.from_numpy(masks).float()}
    return module.forward_inference({"obs": masked})["action_dist_inputs"].argmax(dim=1)


agent = tron_agents.from_function(act, **view)
print(tron_agents.evaluate(agent, ["random", "greedy"], map=room, players=players, games=1000))
