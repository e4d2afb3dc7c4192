import json
import re
import shlex
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pytest
import typer
from PIL import Image

from tron_agents._neural.checkpoint import Checkpoint
from tron_app._cli.commands import app

ROOT = Path(__file__).parents[2]
CONFIG = """
samples = 6000
checkpoint_seconds = 0
env = { map = "room:9x9", observation = "local", actions = "relative" }
ppo = { num_envs = 64, rollout = 16, minibatch = 256 }
evaluation = { times = 2, games = 10, final_games = 10 }
"""
SCORE_KEYS = {"name", "wins", "draws", "losses", "score", "ci95", "faults", "openings"}


def test_match_prints_one_json_object_or_a_table(tron):
    arguments = "match", "greedy", "random", "--games", 21, "--maps", "room:9x9", "--seed", 3
    result = json.loads(tron(*arguments, "--json").stdout)
    first, second = result["agents"]
    assert (result["games"], result["seed"], first["name"]) == (22, 3, "greedy")
    assert first.keys() >= SCORE_KEYS
    assert first["score"] == pytest.approx((first["wins"] + first["draws"] / 2) / 22)
    assert first["score"] + second["score"] == pytest.approx(1)
    assert re.search(
        rf"greedy +{first['score']:.3f} +{first['ci95'][0]:.3f} to", tron(*arguments).stdout
    )


def test_eval_uses_the_suite_and_gives_a_row_across_agents(tron):
    done = tron("eval", "hugger", "greedy", "--against", "random", "--games", 20, "--json")
    result = json.loads(done.stdout)
    scores = [run["opponents"][0]["score"] for run in result["runs"]]
    assert result["suite"] == 1
    assert scores[0] != scores[1]
    assert result["opponents"][0]["score"] == pytest.approx(sum(scores) / 2)


def test_eval_plays_every_contest_map(tron, shared):
    done = tron(
        "eval", "hugger", "--against", "random", "--maps", shared / "maps/official", "--json"
    )
    result = json.loads(done.stdout)
    assert (len(result["maps"]), result["games"], result["suite"]) == (23, 138, None)


def test_a_tournament_keeps_names_as_text_and_leads_to_its_games(tron, tmp_path):
    names = "<script>", "=1+1"
    for folder in ("tron_plugins", "maps"):
        (tmp_path / folder).mkdir()
    for name in names:
        (tmp_path / f"tron_plugins/{name}.py").write_text(
            "import tron_agents\nclass Bot(tron_agents.Agent):\n"
            "    def act(self, position, seat):\n        raise ValueError('<img src=x>')\n"
        )
        (tmp_path / f"maps/{name}.txt").write_text("1    \n     \n    2\n")
    done = tron("tournament", *names, "greedy", "--maps", "maps", "--games", 8, "--out", "t")
    assert re.search(r"1 +greedy +\d+ +\d+ to \d+ +1.000 +0 +1.00 +1.00", done.stdout)
    page = (tmp_path / "t/report.html").read_text()
    assert not re.search("<script>|<img", page)
    assert (page.count("<svg"), "ValueError: &lt;img src=x&gt;" in page) == (2, True)
    for table in ("ratings", "cross", "maps"):
        text = (tmp_path / f"t/{table}.csv").read_text("utf-8-sig")
        assert text.count("=1+1") == text.count("'=1+1") > 0
    games = json.loads(tron("replay", "t", "--json").stdout)["games"]
    assert len(games) == json.loads((tmp_path / "t/results.json").read_text())["games"] == 24


def test_a_saved_match_replays_as_a_gif(tron, tmp_path):
    done = tron("match", "greedy", "random", "--sprt", "--save", "games")
    assert "SPRT: greedy is stronger than random" in done.stdout
    games = json.loads(tron("replay", "games", "--gif", "a.gif", "--number", 2, "--json").stdout)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == games["games"][1]["steps"] + 1


def test_the_losses_of_an_evaluation_can_be_watched(tron, tmp_path):
    arguments = "hugger", "--against", "random", "--against", "greedy", "--maps", "room:9x9"
    scores = json.loads(tron("eval", *arguments, "--save", "games", "--json").stdout)["opponents"]
    done = tron("replay", "games", "--lost-by", "hugger", "--gif", "lost.gif", "--json")
    lost = json.loads(done.stdout)["games"]
    assert len(lost) == sum(score["losses"] for score in scores) > 0
    assert {game["returns"][game["agents"].index("hugger")] for game in lost} == {-1}
    assert "did you mean 'hugger'" in tron("replay", "games", "--lost-by", "huger", status=2).stderr


def test_agents_lists_the_specs(tron):
    assert re.search(r"alphabeta .* ms, nodes, depth", tron("agents").stdout)


def test_version(tron):
    assert tron("--version").stdout == f"tron-env {version('tron-env')}\n"


def test_solve(tron, tmp_path):
    (tmp_path / "map.txt").write_text(" 1  #2\n")
    result = json.loads(tron("solve", "map.txt", "--ms", 500, "--json").stdout)
    assert (result["moves"], result["proven"]) == ("EE", True)


def test_a_bot_keeps_its_stdout_clean_and_does_not_import_torch(tron, tmp_path):
    (tmp_path / "chatty.py").write_text(
        "import sys, tron_agents\n"
        "class Chatty(tron_agents.Agent):\n"
        "    def act(self, position, seat):\n"
        "        print('torch' in sys.modules)\n"
        "        return 1\n"
    )
    done = tron("bot", "py:chatty.py", "--protocol", "2010", stdin="3 1\n1 2\n" * 2)
    assert (done.stdout, done.stderr.count("False")) == ("2\n2\n", 2)


def test_help_imports_neither_numba_nor_torch():
    command = [sys.executable, "-X", "importtime", "-m", "tron_app", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "match" in done.stdout
    assert not re.search("numba|torch", done.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("match gredy random", "did you mean 'greedy'"),
        ("match random random --maps [bold]absent.txt", "[bold]absent.txt"),
        ("match random random --option seed=1", "not an option of the game"),
        ("eval . ", "checkpoint.safetensors: no such file"),
        ("match random random --sprt-elo 9", "--sprt-elo works only with --sprt"),
        ("replay games --number 2", "--number works only with --gif or --html"),
        ("match alphabeta:contempt=0 random --game yinsh", "contempt"),
        ("train quik", "did you mean 'quick'"),
    ],
)
def test_bad_input_gets_status_2_and_one_line(tron, arguments, message):
    done = tron(*arguments.split(), status=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_train_ends_with_a_table_and_a_self_contained_report(tron, tmp_path):
    (tmp_path / "tiny.toml").write_text(CONFIG)
    assert re.search(r"greedy +0\.\d{3}", tron("train", "tiny.toml", "--out", "<script>").stdout)
    page = (tmp_path / "<script>/report.html").read_text()
    assert page.count("<svg") == 2 + 6  # scores, and training figures
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script>|<link|src=|href=\"[^#]", page)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes(tron, tmp_path, how, status):
    (tmp_path / "tiny.toml").write_text(CONFIG)
    folder = tmp_path / "runs/tiny"
    command = [sys.executable, "-m", "tron_app", "train", "tiny.toml", "--set", "samples=999999999"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            while not (
                list(folder.glob("*.safetensors")) and Checkpoint(folder).metadata.standing.samples
            ):
                assert process.poll() is None
                time.sleep(0.1)
            process.send_signal(how)
            assert process.wait(60) == status
        finally:
            process.kill()
    stopped = Checkpoint(folder).metadata.standing
    tron("train", "tiny.toml", "--resume", "--set", f"samples={stopped.samples + 1}")
    assert Checkpoint(folder).metadata.standing.updates == stopped.updates + 1


PAGES = [
    p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in p.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_in_the_docs_runs(page, tmp_path):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    (tmp_path / "page.py").write_text(code)
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)


def test_the_commands_in_the_docs_parse():
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    lines = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)).splitlines()
    typed = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tron ")]
    assert len(typed) > 15
    for name, *arguments in typed:
        typer.main.get_command(app).commands[name].make_context(name, arguments)
