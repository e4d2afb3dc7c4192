import torch
from bot_helper import pick

import tron_agents


class Picker(tron_agents.Agent):
    def __init__(self, place=0):
        self.place = place

    def act(self, position, seat):
        return pick(position.action_mask(seat), self.place)


def picker(place=0):
    return Picker(place)


def module():
    net = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 7 * 7, 4, bias=False))
    net[1].weight.data = (torch.arange(4 * 147) ** 2 % 61).reshape(4, 147) / 64
    return tron_agents.from_function(net, observation="planes")
