"""PPO in one file, in CleanRL's manner. `python cleanrl_ppo.py [STEPS]`; extra: train."""

import sys

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import tron_agents

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
GAMES, ROLLOUT, EPOCHS, MINIBATCH = 256, 32, 3, 1024
GAMMA, LAMBDA, CLIP, ENTROPY = 0.99, 0.9, 0.2, 0.02
VIEW = {"observation": "local", "actions": "relative"}

torch.manual_seed(0)
envs = gymnasium.make_vec(
    "tron_env:Tron-v0", GAMES, opponent=["random", "greedy"], autoreset_mode="SameStep", **VIEW
)
size = envs.single_observation_space.shape[0]
actor = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 4))
critic = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1), nn.Flatten(0))
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=1e-3)


def policy(seen, masks):
    return Categorical(logits=actor(seen).masked_fill(masks == 0, -1e9))


observation, info = envs.reset(seed=0)
for _ in range(max(1, STEPS // (GAMES * ROLLOUT))):
    rows, outcomes = [], []
    with torch.no_grad():
        for _ in range(ROLLOUT):
            seen, masks = torch.from_numpy(observation), torch.from_numpy(info["action_mask"])
            odds = policy(seen, masks)
            action = odds.sample()
            observation, reward, ended, _, info = envs.step(action.numpy())
            rows.append((seen, masks, action, odds.log_prob(action), critic(seen)))
            outcomes.append((torch.from_numpy(reward).float(), torch.from_numpy(~ended)))

        gains, gain, later = [], 0, critic(torch.from_numpy(observation))
        for (*_, value), (reward, goes_on) in zip(rows[::-1], outcomes[::-1], strict=True):
            gain, later = reward + GAMMA * goes_on * (later + LAMBDA * gain) - value, value
            gains.insert(0, gain)

    seen, masks, actions, log_probs, values = map(torch.cat, zip(*rows, strict=True))
    gains = torch.cat(gains)
    returns, gains = gains + values, (gains - gains.mean()) / (gains.std() + 1e-8)
    for _ in range(EPOCHS):
        for part in torch.randperm(len(seen)).split(MINIBATCH):
            odds = policy(seen[part], masks[part])
            ratio = (odds.log_prob(actions[part]) - log_probs[part]).exp()
            gained = torch.min(ratio * gains[part], ratio.clamp(1 - CLIP, 1 + CLIP) * gains[part])
            error = (critic(seen[part]) - returns[part]).square()
            optimizer.zero_grad()
            (error / 2 - gained - ENTROPY * odds.entropy()).mean().backward()
            optimizer.step()

agent = tron_agents.from_function(actor, **VIEW)
print(tron_agents.evaluate(agent, ["random", "greedy"], map="room:15x15", games=1000))
