"""OpenSpiel's games, states and policies survive copying, and other processes."""

import copy
import pickle
import subprocess
import sys

import pyspiel
import pytest
from open_spiel.python.policy import UniformRandomPolicy

import tron_agents
from tron_agents import openspiel

openspiel.register()


def played(game):
    state = game.new_initial_state()
    if state.is_simultaneous_node():
        state.apply_actions([state.legal_actions(seat)[0] for seat in (0, 1)])
    else:
        for _ in range(3):
            state.apply_action(state.legal_actions()[0])
    return state


@pytest.mark.parametrize("in_turns", [False, True])
@pytest.mark.parametrize("source", ["generated:size=9,style=caves", "my map (1), 100%=.txt"])
def test_a_state_is_copied_whatever_the_map_is_called(source, in_turns, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my map (1), 100%=.txt").write_text("1    \n     \n    2\n")
    game = pyspiel.load_game("tron_env_tron", {"map": source, "seed": 3})
    state = played(pyspiel.convert_to_turn_based(game) if in_turns else game)
    for twin in (copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert (str(twin), twin.history()) == (str(state), state.history())
        assert twin.legal_actions(1) == state.legal_actions(1)
        assert str(twin.clone()) == str(state)


def test_a_new_process_needs_no_register():
    game = pyspiel.load_game("tron_env_tron", {"map": "generated:size=9,style=caves"})
    state = played(game)
    turns = pyspiel.convert_to_turn_based(game)
    agent = openspiel.from_policy(UniformRandomPolicy(turns), turns)
    code = (
        "import pickle, sys, tron_agents; state, agent = pickle.load(sys.stdin.buffer); "
        "print(state, tron_agents.match(agent, 'random', map='room:7x7', games=8).agents[0])"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps((state, agent)), capture_output=True
    )
    here = tron_agents.match(agent, "random", map="room:7x7", games=8).agents[0]
    assert done.stdout.decode() == f"{state} {here}\n", done.stderr.decode()
    assert not here.faults
