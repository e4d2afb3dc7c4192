"""PPO in one file, in the style of CleanRL. `python cleanrl_ppo.py [STEPS] [MAP]`.

Extra: train.
"""

import sys

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import tron_agents

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
MAP = sys.argv[2] if sys.argv[2:] else "room:15x15"
NUM_ENVS = 256
NUM_STEPS = 32
UPDATE_EPOCHS = 3
MINIBATCH_SIZE = 1024
GAMMA = 0.99
GAE_LAMBDA = 0.9
CLIP_COEF = 0.2
ENT_COEF = 0.02
VIEW = {"observation": "local", "actions": "relative"}

torch.manual_seed(0)
envs = gymnasium.make_vec(
    "tron_env:Tron-v0",
    NUM_ENVS,
    map=MAP,
    opponent=["random", "greedy"],
    draw_penalty=0.5,
    autoreset_mode="SameStep",
    **VIEW,
)
size = envs.single_observation_space.shape[0]
actor = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 4))
critic = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1), nn.Flatten(0))
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=1e-3)


def policy(obs, masks):
    return Categorical(logits=actor(obs).masked_fill(masks == 0, -1e9))


next_obs, info = envs.reset(seed=0)
for _ in range(STEPS // (NUM_ENVS * NUM_STEPS)):
    rollout = []
    outcomes = []
    with torch.no_grad():
        for _ in range(NUM_STEPS):
            obs = torch.from_numpy(next_obs)
            masks = torch.from_numpy(info["action_mask"])
            probs = policy(obs, masks)
            action = probs.sample()
            next_obs, reward, terminated, _, info = envs.step(action.numpy())
            rollout.append((obs, masks, action, probs.log_prob(action), critic(obs)))
            outcomes.append((torch.from_numpy(reward).float(), torch.from_numpy(~terminated)))

        # Generalized advantage estimation.
        advantages = []
        advantage = 0
        next_value = critic(torch.from_numpy(next_obs))
        for (*_, value), (reward, nonterminal) in zip(rollout[::-1], outcomes[::-1], strict=True):
            advantage = reward + GAMMA * nonterminal * (next_value + GAE_LAMBDA * advantage) - value
            advantages.insert(0, advantage)
            next_value = value

    obs, masks, actions, log_probs, values = map(torch.cat, zip(*rollout, strict=True))
    advantages = torch.cat(advantages)
    returns = advantages + values
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(UPDATE_EPOCHS):
        for batch in torch.randperm(len(obs)).split(MINIBATCH_SIZE):
            probs = policy(obs[batch], masks[batch])
            ratio = (probs.log_prob(actions[batch]) - log_probs[batch]).exp()
            clipped = ratio.clamp(1 - CLIP_COEF, 1 + CLIP_COEF)
            pg_loss = -torch.min(ratio * advantages[batch], clipped * advantages[batch])
            v_loss = (critic(obs[batch]) - returns[batch]).square() / 2
            optimizer.zero_grad()
            (v_loss + pg_loss - ENT_COEF * probs.entropy()).mean().backward()
            optimizer.step()

agent = tron_agents.from_function(actor, **VIEW)
print(tron_agents.evaluate(agent, ["random", "greedy"], map=MAP, games=1000))
