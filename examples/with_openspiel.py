"""OpenSpiel: CFR+ on a tiny board, and its policy as one of our agents. Extra: openspiel."""

import sys
from pathlib import Path

import pyspiel
from open_spiel.python.algorithms import cfr, exploitability

import tron_agents
import tron_agents.openspiel

iterations = int(sys.argv[1]) if len(sys.argv) > 1 else 100
Path("tiny.txt").write_text("4 3\n1   \n  2 \n    \n")

tron_agents.openspiel.register()
game = pyspiel.convert_to_turn_based(pyspiel.load_game("tron_env_tron", {"map": "tiny.txt"}))
solver = cfr.CFRPlusSolver(game)
for _ in range(iterations):
    solver.evaluate_and_update_policy()
policy = solver.average_policy()

print(f"OpenSpiel: exploitability {exploitability.exploitability(game, policy):.4f}")
print(tron_agents.exploit(tron_agents.openspiel.from_policy(policy, game), map="tiny.txt"))
