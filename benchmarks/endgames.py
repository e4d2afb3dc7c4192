"""`python -m benchmarks.endgames FILE`: the solver at one second, on cases with known optima."""

import json
import sys
from pathlib import Path

import tron_agents
import tron_env


def main() -> None:
    cases = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    optimal = proven = falsely_proven = 0
    for case in cases:
        position = tron_env.new_position(map=tron_env.Map.from_text(case["map"]))
        solution = tron_agents.solve(position, ms=1000)
        is_optimal = len(solution.moves) == case["longest"]
        optimal, proven = optimal + is_optimal, proven + solution.proven
        falsely_proven += solution.proven and not is_optimal
    print(f"of {len(cases)}: {optimal} optimal, {proven} proven, {falsely_proven} falsely")


if __name__ == "__main__":
    main()
