"""The output of `tron eval`: each agent's results, and their mean across agents."""

from collections.abc import Sequence

from tron_agents import Evaluation, Regret, TaskResult
from tron_app import _output as output
from tron_app._reports.across import across, panel_score


def print_evaluations(
    results: Sequence[Evaluation], regrets: Sequence[Regret | None], as_json: bool
) -> None:
    first = results[0]
    columns = list(zip(*(result.opponents for result in results), strict=True))
    if on_task := [panel_score(one.to_dict()) for one in results if isinstance(one, TaskResult)]:
        columns.append(tuple(on_task))
    rows = list(map(across, columns)) if len(results) > 1 else []
    if as_json:
        runs = [
            {**result.to_dict(), "regret": regret and regret.to_dict()}
            for result, regret in zip(results, regrets, strict=True)
        ]
        together = {**first.facts, "games": first.games, "opponents": rows, "runs": runs}
        output.print_json(together if rows else runs[0])
        for result in results:
            output.warn(result.facts)
        return
    for result, regret in zip(results, regrets, strict=True):
        output.print_evaluation(result)
        if regret:
            output.write(str(regret))
    if rows:
        output.print_table(
            f"Across the {len(results)} agents",
            ("Against", "Mean score", "95% interval"),
            [(row["name"], *output.with_interval(row["score"], row["ci95"])) for row in rows],
        )
