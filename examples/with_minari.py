"""Minari: export games, then behaviour cloning. `python with_minari.py [GAMES] [MAP]`.

Extras: minari and train. The dataset goes to Minari's own folder, or to MINARI_DATASETS_PATH.
"""

import re
import sys
import tempfile

import minari
import numpy as np
import torch
from torch import nn

import tron_agents
from tron_agents.minari import export

games = int(sys.argv[1]) if sys.argv[1:] else 400
room = sys.argv[2] if sys.argv[2:] else "room:15x15"
name = f"tron/greedy-{games}-{re.sub('[^a-z0-9]', '', room)}-v0"
view = {"observation": "local", "actions": "relative"}

if name not in minari.list_local_datasets():
    with tempfile.TemporaryDirectory() as folder:
        tron_agents.match("greedy", "hugger", map=room, games=games, save=f"{folder}/games")
        export(name, f"{folder}/games", agent="greedy", **view)

episodes = list(minari.load_dataset(name))
obs = torch.from_numpy(np.concatenate([episode.observations[:-1] for episode in episodes]))
actions = torch.from_numpy(np.concatenate([episode.actions for episode in episodes]))
torch.manual_seed(0)
network = nn.Sequential(nn.Linear(obs.shape[1], 64), nn.ReLU(), nn.Linear(64, 4))
optimizer = torch.optim.Adam(network.parameters(), lr=3e-3)
for _ in range(10):
    for batch in torch.randperm(len(obs)).split(256):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(obs[batch]), actions[batch]).backward()
        optimizer.step()

agent = tron_agents.from_function(network, **view)
print(tron_agents.evaluate(agent, ["random", "greedy"], map=room, games=1000))
