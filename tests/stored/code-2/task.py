from torch import nn


class Net(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.layer = nn.Linear(observation_space.shape[0], action_space.n + 1)

    def forward(self, obs):
        out = self.layer(obs)
        return out[:, 1:], out[:, 0]


def observe(states):
    return states.observe("local")[..., :6].copy()


def reward(before, after):
    return 0.01 * after.playing + after.returns * ~after.playing
