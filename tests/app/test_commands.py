import inspect
import json
import os
import re
import resource
import runpy
import shlex
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import platformdirs
import pytest
import typer
from PIL import Image

import tron_agents
from tests.agents.test_specs import BOT
from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._registry.built_in import BUILT_IN
from tron_agents._registry.specs import catalogue
from tron_app._cli.commands import app

ROOT = Path(__file__).parents[2]
CONFIG = """
samples = 6000
checkpoint_seconds = 0
env = { map = "room:9x9", observation = "local", actions = "relative" }
ppo = { num_envs = 64, rollout = 16, minibatch = 256 }
evaluation = { times = 2, games = 10, final_games = 10, against = ["random", "greedy"] }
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
    flags = "--games", 4, "--games=2e1", "--seed", 2**53 + 1, "--json"
    done = tron("eval", "hugger", "greedy", "--against", "random", *flags)
    result = json.loads(done.stdout)
    assert (result["games"], result["seed"]) == (20, 2**53 + 1)
    assert "--games is given more than once; only the last, 20, is used" in done.stderr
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
    assert "<svg" in page and "ValueError: &lt;img src=x&gt;" in page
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


def test_agents_works_without_docstrings(monkeypatch):
    monkeypatch.setattr(BUILT_IN["random"], "__doc__", None)
    monkeypatch.setattr(inspect, "getdoc", lambda kind: kind.__doc__)  # as under `python -OO`
    assert catalogue()[0].name == "random"


def test_version(tron):
    assert tron("--version").stdout == f"tron-env {version('tron-env')}\n"


def test_solve(tron, tmp_path):
    (tmp_path / "map.txt").write_text(" 1  #2\n")
    result = json.loads(tron("solve", "map.txt", "--ms", 500, "--json").stdout)
    assert (result["moves"], result["proven"]) == ("EE", True)


CHATTY = """
import atexit, ctypes, os, sys, tron_agents
SLOW = {"torch", "tron_agents._storage.schema", "scipy.special", "filelock"}
print("on import")
atexit.register(print, "at exit", file=sys.__stdout__)

class Chatty(tron_agents.Agent):
    def __init__(self, quits=False):
        self.quits = quits

    def act(self, position, seat):
        print("loaded", SLOW & {*sys.modules})
        ctypes.CDLL(None).puts(b"from C")
        os.system("echo from a child; cat > /dev/null")
        return os._exit(0) if self.quits else 1
"""


def test_a_bot_keeps_its_pipes_to_itself_and_imports_no_slow_library(tron, tmp_path):
    (tmp_path / "chatty.py").write_text(CHATTY)
    board = "3 1\n1 2\n" + "\n" * 20_000  # more than Python reads ahead
    done = tron("bot", "py:chatty.py", "--protocol", "2010", stdin=board * 2)
    assert (done.stdout, done.stderr.count("loaded set()")) == ("2\n2\n", 2)
    done = tron("bot", "py:chatty.py,quits=true", stdin=board, status=2)
    assert "an agent or a plug-in exited" in done.stderr


@pytest.mark.parametrize(("settings", "workers", "faults"), [("", 2, 0), (",quits=true", 1, 4)])
def test_an_agent_that_prints_or_exits_leaves_json_whole(tron, tmp_path, settings, workers, faults):
    (tmp_path / "chatty.py").write_text(CHATTY)
    (tmp_path / "maps").mkdir()
    for name in "ab":  # a job for each worker
        (tmp_path / f"maps/{name}.txt").write_text("1    \n     \n    2\n")
    flags = "--maps", "maps", "--games", 4, "--workers", workers, "--json"
    done = tron("match", f"chatty.py{settings}", "random", *flags, stdin="")
    assert json.loads(done.stdout)["agents"][0]["faults"] == faults
    assert "from a child" in done.stderr


def test_a_match_is_saved_although_its_pipes_are_closed(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "tron_app", "match", "greedy", "random", "--save"]
    done = subprocess.run([*command, tmp_path / "a"], stdout=writer, stderr=subprocess.PIPE)
    assert done.stderr.endswith(b"error: cannot write to stdout: Broken pipe\n")
    (tmp_path / "prints.py").write_text(
        "import tron_agents\nclass Bot(tron_agents.Agent):\n    def act(self, position, seat):\n"
        "        print(seat)\n        return 0\n"
    )
    command[command.index("greedy")] = tmp_path / "prints.py"
    both = subprocess.run([*command, tmp_path / "b", "--workers=1"], stdout=writer, stderr=writer)
    subprocess.run([*command, tmp_path / "c", "--workers=2"], stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == both.returncode == 2
    games = [game for name in "bc" for game in tron_agents.load_replays(tmp_path / name)]
    assert len(games) == 200
    assert not any(game.faults for game in games)


def test_a_report_that_does_not_fit_is_one_line_after_the_results(tmp_path):
    tron_agents.match("greedy", "random")  # The limit is not meant for the kernel cache.
    command = [sys.executable, "-m", "tron_app", "tournament", "greedy", "random", "--out=~/t"]
    done = subprocess.run(
        [*command, "--games", "20", "--json"],
        capture_output=True,
        text=True,
        env={**os.environ, "HOME": str(tmp_path), "XDG_CACHE_HOME": platformdirs.user_cache_dir()},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, json.loads(done.stdout)["games"]) == (2, 20)
    assert re.search(r"\nerror: .*File too large.*--resume\n$", done.stderr)
    assert len(list(tron_agents.load_replays(tmp_path / "t"))) == 20


def test_a_gif_reads_only_its_own_game(tron, tmp_path):
    (game, _) = tron_agents.match("greedy", "random", games=2).replays
    tron_agents.save_replays(tmp_path / "games", [game])
    header, line = (tmp_path / "games").read_text().splitlines()
    (tmp_path / "games").write_text("\n".join([header, "{damaged", line, "{damaged"]))
    done = tron("replay", "games", "--gif", "a.gif", "--number", 2)
    assert re.search(r"\n *2 .* greedy vs random", done.stdout)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == len(game.moves) + 1


def test_stderr_stays_the_stream_that_python_opened(tron, tmp_path):
    """On Windows only that one writes to the console."""
    check = "import sys; assert sys.stderr.buffer is sys.stdout.buffer is sys.__stderr__.buffer\n"
    (tmp_path / "bot.py").write_text(check + BOT)
    assert tron("bot", "bot.py", stdin="3 1\n1 2\n").stdout == "1\n"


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
        ("match random random --maps a --option map=b", "disagree"),
        ("match quits.py random --json", "importing it raised SystemExit"),
        ("exploit quits.py", "SystemExit: 0 (quits.py, line 1)"),
        ("eval . ", "checkpoint.safetensors: no such file"),
        ("match random random --sprt-elo 9", "--sprt-elo works only with --sprt"),
        ("replay games --number 2", "--number works only with --gif or --html"),
        ("match alphabeta:contempt=0 random --game yinsh", "contempt"),
        ("train quik", "did you mean 'quick'"),
    ],
)
def test_bad_input_gets_status_2_and_one_line(tron, tmp_path, arguments, message):
    (tmp_path / "quits.py").write_text("import os; os._exit(0)")
    done = tron(*arguments.split(), status=2)
    assert message in done.stderr
    lines = [line for line in done.stderr.splitlines() if "compiling kernels" not in line]
    assert (done.stdout, len(lines)) == ("", 1)


def test_train_ends_with_a_table_and_a_self_contained_report(tron, tmp_path):
    (tmp_path / "tiny.toml").write_text(CONFIG)
    assert re.search(r"greedy +0\.\d{3}", tron("train", "tiny.toml", "--out", "<script>").stdout)
    page = (tmp_path / "<script>/report.html").read_text()
    assert page.count("<svg") >= page.count("<figure>") > 8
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


NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?"


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_in_the_docs_runs_and_prints_the_numbers_in_its_comments(
    page, tmp_path, monkeypatch
):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))

    def check(*values, **_):
        line = code.splitlines()[inspect.currentframe().f_back.f_lineno - 1]
        comment = re.sub(r"seat \d|\[.*?]", "", line.partition("  # ")[2])
        printed = list(map(float, re.findall(NUMBER, " ".join(map(str, values)))))
        for number in map(float, re.findall(NUMBER, comment)):
            assert pytest.approx(number, abs=1e-4) in printed, line

    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text(code)
    runpy.run_path(str(tmp_path / "page.py"), {"print": check}, "__main__")


def test_the_commands_in_the_docs_parse():
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    lines = "".join(re.findall(r"```sh\n(.*?)```", pages, re.DOTALL)).splitlines()
    typed = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tron ")]
    assert len(typed) > 15
    for name, *arguments in typed:
        typer.main.get_command(app).commands[name].make_context(name, arguments)
