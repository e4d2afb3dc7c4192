"""Self-play PPO on a BatchEnv in one file, in the style of CleanRL, that writes a run folder.

It takes simultaneous and turn-based games, and teams. Extra: train.

    python self_play_ppo.py --out runs/mine [--game codingame] [--teams 2]
    tron match runs/mine:network=self_play_ppo.py:Net greedy
"""

import argparse

import numpy as np
import torch
from torch import nn

import tron_env
import tron_train

NUM_ENVS = 256
NUM_STEPS = 32
MINIBATCH_SIZE = 512
LEARNING_RATE = 3e-3
GAMMA = 0.995
GAE_LAMBDA = 0.9
CLIP_COEF = 0.2
ENT_COEF = 0.02
VF_COEF = 0.5
MAX_GRAD_NORM = 0.5


class Net(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        size = observation_space.shape[0]
        self.body = nn.Sequential(nn.Linear(size, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU())
        self.actor = nn.Linear(64, action_space.n)
        self.critic = nn.Linear(64, 1)

    def forward(self, obs):
        features = self.body(obs)
        return self.actor(features), self.critic(features).squeeze(1)


def policy(net, obs, masks):
    logits, value = net(obs)
    return logits.masked_fill(~masks, -1e9).log_softmax(1), value


@torch.no_grad()
def rollout(net, env, step):
    """One row for each decision. Only the active seats act, so a step has any number of rows."""
    shape = NUM_STEPS + 1, env.num_envs, env.players
    rewards, values = np.zeros((2, *shape), np.float32)
    active, terminated = np.zeros((2, *shape), bool)
    rows = []
    for t in range(NUM_STEPS + 1):
        active[t] = step.active
        obs = torch.from_numpy(step.observation[step.active]).float()
        masks = torch.from_numpy(step.action_mask[step.active])
        log_probs, value = policy(net, obs, masks)
        values[t, step.active] = value.numpy()
        if t < NUM_STEPS:  # The last values only bootstrap the returns.
            action = log_probs.exp().multinomial(1)
            rows.append((obs, masks, action, log_probs.gather(1, action)[:, 0], value))
            actions = np.zeros(shape[1:], int)
            actions[step.active] = action[:, 0].numpy()
            step = env.step(actions)
            rewards[t], terminated[t] = step.reward, step.terminated

    # A decision earns all rewards up to its seat's next one, also while the seat waits.
    advantages, valid = tron_train.advantages(
        rewards[:-1], values, active, terminated[:-1], GAMMA, GAE_LAMBDA, teams=env.states().teams
    )
    columns = [*map(torch.cat, zip(*rows, strict=True)), torch.from_numpy(advantages[active[:-1]])]
    return [column[valid[active[:-1]]] for column in columns], step


def update(net, optimizer, obs, masks, actions, old_log_probs, old_values, advantages):
    returns = advantages + old_values
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for rows in torch.randperm(len(obs)).tensor_split(max(1, len(obs) // MINIBATCH_SIZE)):
        log_probs, value = policy(net, obs[rows], masks[rows])
        ratio = (log_probs.gather(1, actions[rows])[:, 0] - old_log_probs[rows]).exp()
        clipped = ratio.clamp(1 - CLIP_COEF, 1 + CLIP_COEF)
        policy_loss = -torch.min(ratio * advantages[rows], clipped * advantages[rows]).mean()
        value_loss = (value - returns[rows]).square().mean()
        entropy = -(log_probs.exp() * log_probs).sum(1).mean()
        optimizer.zero_grad()
        (policy_loss + VF_COEF * value_loss - ENT_COEF * entropy).backward()
        nn.utils.clip_grad_norm_(net.parameters(), MAX_GRAD_NORM)
        optimizer.step()
    return {
        "losses/policy_loss": policy_loss,
        "losses/value_loss": value_loss,
        "losses/entropy": entropy,
    }


def main(argv=None):
    parser = argparse.ArgumentParser()
    parser.add_argument("--out", default="runs/self-play")
    parser.add_argument("--game", default="tron")
    parser.add_argument("--map")
    parser.add_argument("--teams", type=int)
    parser.add_argument("--samples", type=int, default=5_000_000)
    parser.add_argument("--games", type=int, default=1000, help="for each final opponent")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)

    view = {"observation": "local", "actions": "relative"}
    options = {"game": args.game, **({"observation": "flat"} if args.game == "yinsh" else view)}
    options |= {key: getattr(args, key) for key in ("map", "teams") if getattr(args, key)}
    options["draw_penalty"] = 0.5  # Without it, two heads learn to meet in the middle.
    evaluation = {"times": 4, "games": args.games // 5, "final_games": args.games}
    recipe = {"seed": args.seed, "samples": args.samples, "env": options, "evaluation": evaluation}

    torch.manual_seed(args.seed)
    env = tron_env.BatchEnv(NUM_ENVS, seed=args.seed * NUM_ENVS, copy=False, **options)
    net = Net(env.observation_space, env.action_space)
    optimizer = torch.optim.Adam(net.parameters(), eps=1e-5)
    step = env.reset()
    with tron_train.Run(args.out, recipe, network=Net) as run:
        updates = 0
        while run.samples < args.samples:
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - run.samples / args.samples)
            batch, step = rollout(net, env, step)
            run.log(run.samples + len(batch[0]), update(net, optimizer, *batch))
            updates += 1
            if updates % 25 == 0 or run.samples >= args.samples:
                run.save(net)
    print(run.result.evaluation)
    return run.result


if __name__ == "__main__":
    main()
