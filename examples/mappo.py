"""MAPPO (Yu et al. 2022) in TorchRL, for a team of two against `greedy`.

`python mappo.py [STEPS] [MAP]`; extra: torchrl. The members share an actor, which sees only the
member's own observation. The critic sees both of those, and the global state.
"""

import sys

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives.multiagent import MAPPOLoss

import tron_agents
import tron_env

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
MAP = sys.argv[2] if sys.argv[2:] else "room:15x15"
NUM_ENVS = 128
NUM_STEPS = 32
EPOCHS = 2
MINIBATCH_SIZE = 512
LEARNING_RATE = 2e-3
TEAM = [0, 2]
VIEW = {"observation": "chambers", "actions": "relative"}

torch.manual_seed(0)
games = tron_env.BatchEnv(NUM_ENVS, map=MAP, teams=2, draw_penalty=0.8, seed=0, **VIEW)
env = tron_agents.with_opponents(games, "greedy", seats=[1, 3])


def team_view(step):
    """[N], with an axis for the members in `observation` and `mask`."""
    observation = torch.from_numpy(step.observation[:, TEAM])
    mask = torch.from_numpy(step.action_mask[:, TEAM])
    # A member that has crashed waits for its partner. With one action, it gets no gradient.
    mask[torch.from_numpy(~step.active[:, TEAM]), 1:] = False
    state = torch.cat([torch.from_numpy(env.state()).flatten(1), observation.flatten(1)], dim=1)
    return TensorDict({"observation": observation, "mask": mask, "state": state}, [NUM_ENVS])


class Critic(nn.Sequential):
    def forward(self, state):
        """The team's value, once for each member."""
        return super().forward(state).unsqueeze(-2).expand(*state.shape[:-1], len(TEAM), 1)


now = team_view(env.reset())
network = nn.Sequential(nn.Linear(now["observation"].shape[-1], 64), nn.Tanh(), nn.Linear(64, 4))
actor = ProbabilisticActor(
    TensorDictModule(network, ["observation"], ["logits"]),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    return_log_prob=True,
    default_interaction_type="random",
)
critic = Critic(nn.Linear(now["state"].shape[-1], 64), nn.ReLU(), nn.Linear(64, 1))
loss = MAPPOLoss(actor, TensorDictModule(critic, ["state"], ["state_value"]), entropy_coeff=0.01)
loss.make_value_estimator(gamma=0.99, lmbda=0.9)
optimizer = torch.optim.Adam(loss.parameters(), lr=LEARNING_RATE)


@torch.no_grad()
def play(now):
    """One step of every game: the transition, and what the team sees next."""
    actions = torch.zeros((NUM_ENVS, 4), dtype=torch.int64)
    actions[:, TEAM] = actor(now)["action"]
    step = env.step(actions.numpy())
    after = team_view(step)
    done = torch.from_numpy(step.done[:, None])
    reward = torch.from_numpy(step.reward[:, :1])  # Both members get the team's.
    now["next"] = after.select("state").update({"reward": reward, "done": done, "terminated": done})
    return now, after


updates = STEPS // (NUM_ENVS * NUM_STEPS)
for update in range(updates):
    optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
    rollout = []
    for _ in range(NUM_STEPS):
        transition, now = play(now)
        rollout.append(transition)
    with torch.no_grad():
        data = loss.value_estimator(torch.stack(rollout, dim=1)).exclude("next").flatten()
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(data)).split(MINIBATCH_SIZE):
            losses = loss(data[batch])
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()

agent = tron_agents.from_function(network, **VIEW)
print(tron_agents.evaluate(agent, ["random", "greedy"], map=MAP, teams=2, games=1000))
