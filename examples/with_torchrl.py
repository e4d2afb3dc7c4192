"""TorchRL: PPO on its PettingZoo wrapper. `python with_torchrl.py [STEPS] [MAP]`.

Extra: torchrl.
"""

import sys

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import tron_agents
import tron_env

steps = int(sys.argv[1]) if sys.argv[1:] else 30_000
room = sys.argv[2] if sys.argv[2:] else "room:15x15"
view = {"observation": "local", "actions": "relative"}
batch = 500

torch.manual_seed(0)
game = tron_env.parallel_env(map=room, draw_penalty=0.5, **view)
env = PettingZooWrapper(game, use_mask=True, done_on_any=False, seed=0)
OBS, MASK, ACTION, LOGITS, VALUE, REWARD = (
    ("player", key) for key in ("observation", "action_mask", "action", "logits", "value", "reward")
)
size = env.observation_spec[OBS].shape[-1]
network = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 4))
actor = ProbabilisticActor(
    TensorDictModule(network, [OBS], [LOGITS]),
    in_keys={"logits": LOGITS, "mask": MASK},
    out_keys=[ACTION],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
    default_interaction_type="random",
)
critic = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1))
loss = ClipPPOLoss(actor, TensorDictModule(critic, [OBS], [VALUE]))
loss.set_keys(
    reward=REWARD,
    action=ACTION,
    value=VALUE,
    done=("player", "done"),
    terminated=("player", "terminated"),
)
loss.make_value_estimator(ValueEstimators.GAE, gamma=0.99, lmbda=0.9)
optimizer = torch.optim.Adam(loss.parameters(), lr=2e-3)

for _ in range(steps // batch):
    with torch.no_grad():
        data = loss.value_estimator(env.rollout(batch, actor, break_when_any_done=False))
    for _ in range(4):
        for minibatch in torch.randperm(batch).split(125):
            losses = loss(data[minibatch])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()

agent = tron_agents.from_function(network, **view)
print(tron_agents.evaluate(agent, ["random", "greedy"], map=room, games=1000))
