import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest
import torch
from stable_baselines3 import PPO

import tron_agents
import tron_env
from tests.agents.test_specs import HEURISTIC
from tests.release import cases
from tron_agents import load_replays, make, match, tournament
from tron_agents._arena.stats import sprt
from tron_agents._parallel.pool import cores
from tron_env import InputError, Map

SMALL = {"map": ["room:9x9", "room:8x7"], "games": 20}
# It plays as `hugger` does, but the first process to ask it after `trap` is laid dies.
MORTAL = """
import os, time, tron_agents, helper

class Mortal(tron_agents.Agent):
    def __init__(self, trap="", pause=0):
        self.trap, self.pause = trap, pause

    def act(self, position, seat):
        time.sleep(self.pause)
        try:
            os.remove(self.trap)
        except OSError:
            return helper.first_open(position, seat)
        os._exit(1)
"""
HELPER = "def first_open(position, seat):\n    return position.action_mask(seat).argmax()\n"


def test_a_round_robin_is_made_of_matches():
    names = ["random", "greedy", "hugger"]
    result = tournament(names, **SMALL)
    assert (result.games, result.anchor, result.facts["warnings"]) == (60, None, [])
    assert result.agents[1].against[0] == pytest.approx(
        match("random", "greedy", **SMALL).agents[1].score
    )
    assert np.mean([row.elo for row in result.agents]) == pytest.approx(1500)
    assert max(result.agents, key=lambda row: row.elo).name == "greedy"
    duel = tournament(names[::2], **SMALL).agents[0]
    scores = match(*names[::2], **SMALL).agents[0].openings
    assert duel.by_map == pytest.approx([np.mean(scores[0::2]), np.mean(scores[1::2])])


def test_a_gauntlet_anchored_on_the_middle_level():
    result = tournament(["random", "intermediate", "random"], gauntlet=True, **SMALL)
    _, anchor, twin = result.agents
    assert (anchor.elo, anchor.ci95, twin.name) == (1500, (1500, 1500), "random #2")
    assert (result.games, anchor.against[2]) == (40, None)


def test_two_agents_take_the_spare_seats_in_turn(tmp_path):
    tournament(["greedy", "random"], tmp_path, players=4, map="room:11x11", games=4)
    assert [game.agents.count("greedy") for game in load_replays(tmp_path)] == [3] * 4 + [1] * 4


def test_a_free_for_all():
    result = tournament(["greedy", *["random"] * 4], players=4, map="room:11x11", games=60)
    assert result.games == 5 * 72
    assert all(result.agents[0].elo > other.elo for other in result.agents[1:])


def test_repeated_games_get_a_warning():
    result = match("hugger", "chaser", map=Map(["1  #  2"]), games=20)
    (warning,) = result.facts["warnings"]
    assert re.match(r"1\d of the 20 games of hugger and chaser repeat another", warning)


def test_the_sprt_stops_early_and_at_the_same_game_with_any_workers():
    one, two = (
        match("greedy", "hugger", sprt=30, games=4000, map=SMALL["map"], workers=w) for w in (1, 2)
    )
    assert (one.sprt, one.agents) == (two.sprt, two.agents)
    assert one.sprt.stronger
    assert one.games == 2 * one.sprt.openings < 400
    assert sprt.decide(np.array(one.agents[0].openings[:-1]), 30).stronger is None
    assert match("random", "greedy", sprt=30).sprt.stronger is False
    assert match("random", "random", sprt=5, games=4).sprt.stronger is None


def test_a_folder_is_resumed_only_as_it_was(tmp_path):
    first = tournament(["random", "hugger"], tmp_path, **SMALL)
    assert len(list(load_replays(tmp_path))) == 20
    with pytest.raises(InputError, match="add --resume"):
        tournament(["random", "hugger"], tmp_path, **SMALL)
    with pytest.raises(InputError, match="other agents"):
        tournament(["random", "greedy"], tmp_path, resume=True, **SMALL)
    plan = (tmp_path / "tournament.json").read_text()
    (tmp_path / "tournament.json").write_text(plan.replace('"}', '",}'))
    with pytest.raises(InputError, match=r"tournament.json: .*line 1 column \d+"):
        tournament(["random", "hugger"], tmp_path, resume=True, **SMALL)
    (tmp_path / "tournament.json").write_text(plan, "utf-8-sig")
    job = next(tmp_path.glob("games/*"))
    job.write_bytes(job.read_bytes()[:-50])
    with pytest.raises(InputError, match="damaged"):
        tournament(["random", "hugger"], tmp_path, resume=True, **SMALL)
    job.unlink()
    assert tournament(["random", "hugger"], tmp_path, resume=True, **SMALL) == first


def test_three_seats_resume_in_every_permutation(tmp_path):
    stored = cases.TOURNAMENTS["tournament-three-seats-1"]
    options = {**stored, "agents": ["hugger", "greedy", "random"], "map": ["open:5x4", "open:4x5"]}
    whole = tournament(out=tmp_path / "new", **options)
    next(tmp_path.glob("new/games/*")).unlink()
    assert tournament(out=tmp_path / "new", resume=True, **options) == whole
    games = list(load_replays(tmp_path / "new"))
    assert (len(games), len({game.agents for game in games})) == (12, 6)
    returns = [game.end.returns[game.agents.index("greedy")] for game in games]
    assert (np.mean(returns) + 1) / 2 == pytest.approx(whole.agents[1].score)


def test_a_tournament_of_format_1_keeps_its_games_and_plays_the_missing_seatings(tmp_path):
    old = shutil.copytree(cases.STORED / "tournament-three-seats-1", tmp_path / "old")
    kept = set(load_replays(old))
    resume = functools.partial(
        tournament, out=old, resume=True, **cases.TOURNAMENTS["tournament-three-seats-1"]
    )
    result = resume()
    games = list(load_replays(old))
    assert kept < set(games)
    assert len({(game.start, game.agents) for game in games}) == len(games) == result.games == 24
    returns = [game.end.returns[game.agents.index("greedy")] for game in games]
    assert (np.mean(returns) + 1) / 2 == pytest.approx(result.agents[1].score)
    assert json.loads((old / "tournament.json").read_text())["version"] == 3
    assert resume() == result
    (old / "games/0-1-2_00000000.npz").unlink()
    assert resume().games == len(list(load_replays(old))) == 24


def test_a_tournament_that_began_on_the_first_maps_ends_on_them(tmp_path):
    maps = [f"room:{side}x9" for side in range(5, 13)]
    first = tournament(["random", "hugger"], tmp_path, map=maps[:2], games=4)
    plan = json.loads((tmp_path / "tournament.json").read_text())
    for key in ("version", "games_per_opening", "map_numbers", "weights_version"):
        del plan[key]
    (tmp_path / "tournament.json").write_text(json.dumps({**plan, "format": 2}))
    next(tmp_path.glob("games/*")).unlink()
    assert tournament(["random", "hugger"], map=maps, games=4).facts["maps"] != maps[:2]
    resumed = tournament(["random", "hugger"], tmp_path, resume=True, map=maps, games=4)
    assert resumed.agents == first.agents


LAZY = """
import tron_agents

class Lazy(tron_agents.Agent):
    def __init__(self, table=None):
        pass

    def act(self, position, seat):
        return 0

    def unused(self):
        from parts import deep
"""


@pytest.mark.parametrize(
    ("spec", "edited"),
    [
        ("py:lazy.py", "lazy.py"),
        ("py:lazy.py", "parts/deep.py"),
        ("lazy.py,table=table.csv", "table.csv"),
        ("plugged", "tron_plugins/plugged.py"),
        ("exec:./bot.sh", "bot.sh"),
        ("exec:sh bot.sh", "bot.sh"),
        ("run", "run/checkpoint.safetensors"),
    ],
)
def test_resuming_with_an_edited_agent_is_refused(spec, edited, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copytree(cases.STORED / "imitation-1", "run")
    files = {"lazy.py": LAZY, "tron_plugins/plugged.py": LAZY, "bot.sh": "#!/bin/sh\n"}
    for name in [*files, "parts/deep.py", "table.csv", "unrelated.py"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(files.get(name, ""))
    Path("bot.sh").chmod(0o755)

    def play():
        return tournament([spec, "random"], "t", resume=True, map="room:7x7", games=2)

    first = play()
    Path("unrelated.py").write_text("# edited")
    assert play() == first
    if spec == "run":
        shutil.copy(cases.STORED / "expert-1/checkpoint.safetensors", edited)
    else:
        Path(edited).write_text(Path(edited).read_text() + "# edited")
    with pytest.raises(InputError, match=f"changed after .*{Path(edited).name}"):
        play()


class Counting(tron_agents.Agent):
    """All games share it, so that playing changes it."""

    def __init__(self, weights):
        self.weights = weights
        self.calls = 0

    def act_batch(self, env, seats=None):
        self.calls += 1
        return (self.weights * env.states().action_mask()).argmax(-1)


def test_an_agent_is_the_same_after_it_played_but_not_with_other_weights(tmp_path):
    agent = Counting(np.arange(1.0, 5))
    play = functools.partial(tournament, out=tmp_path, resume=True, **SMALL)
    first = play([agent, "random"])
    assert agent.calls and not first.agents[0].faults
    assert play([agent, "random"]) == play([Counting(agent.weights), "random"]) == first
    agent.weights[0] = 9
    with pytest.raises(InputError, match="Counting changed after"):
        play([agent, "random"])


@pytest.mark.parametrize("specs", [("uct:nodes=5", "uct:nodes=6"), ("imitation-1", "ppo-1")])
def test_a_new_name_hides_no_change(specs, tmp_path, monkeypatch):
    monkeypatch.chdir(cases.STORED)
    first, second = map(make, specs)
    first.name = second.name = "mine"
    tournament([first, "random"], tmp_path, map="room:7x7", games=2)
    with pytest.raises(InputError, match="mine changed after"):
        tournament([second, "random"], tmp_path, resume=True, map="room:7x7", games=2)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    shutil.copytree(cases.STORED / "imitation-1", "home/run")
    tournament(["~/run", "random"], "~/t", map="room:7x7", games=2)
    tron_agents.save_replays("~/games", load_replays("~/t"))
    assert len(list(load_replays("home/games"))) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.fixture
def mortal(tmp_path, monkeypatch):
    (tmp_path / "code").mkdir()
    for name, source in {"mortal": MORTAL, "helper": HELPER, "hungry": HEURISTIC}.items():
        (tmp_path / f"code/{name}.py").write_text(source)
    monkeypatch.setattr(sys, "path", [*sys.path])
    return f"py:{tmp_path}/code/mortal.py,trap={tmp_path}/trap"


def test_a_killed_tournament_resumes_to_the_same_result(tmp_path, tron, mortal):
    arguments = [
        "tournament",
        f"{mortal},pause=0.002",
        "random",
        "hugger",
        "--games",
        "20",
        "--maps",
        "room:9x9",
        "--workers",
        "1",
    ]
    command = [sys.executable, "-m", "tron_app", *arguments, "--out", "cut"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while process.poll() is None and not list(tmp_path.glob("cut/games/[!.]*")):
            time.sleep(0.01)
        process.kill()
    stored = {file: file.stat().st_mtime_ns for file in tmp_path.glob("cut/games/[!.]*")}
    assert 0 < len(list(load_replays(tmp_path / "cut"))) < 60
    resumed = tron(*arguments, "--out", "cut", "--resume", "--json").stdout
    assert json.loads(resumed) == json.loads(tron(*arguments, "--out", "whole", "--json").stdout)
    assert list(load_replays(tmp_path / "cut")) == list(load_replays(tmp_path / "whole"))
    assert stored == {file: file.stat().st_mtime_ns for file in stored}


def test_workers_give_the_same_result_even_when_one_dies(tmp_path, mortal):
    agents = [make(mortal), make(f"greedy:heuristic={tmp_path}/code/hungry.py")]
    agents.append(
        tron_agents.from_function(lambda obs, masks: masks.argmax(1), "local", "relative")
    )
    shutil.rmtree(tmp_path / "code")
    alone = tournament(agents, **SMALL)
    (tmp_path / "trap").touch()
    assert tournament(agents, workers=2, **SMALL) == alone
    assert not (tmp_path / "trap").exists()
    assert not any(row.faults for row in alone.agents)


UNGUARDED = """
import os, tron_agents

class Local(tron_agents.Agent):
    def act(self, position, seat):
        assert os.getpid() != PARENT and os.environ["OMP_NUM_THREADS"] == "1"
        return 0

PARENT = os.getpid()
result = tron_agents.match(Local(), "random", map=["room:9x9", "room:8x7"], games=4, workers=2)
print(result.games, result.agents[0].faults)
"""


def test_a_script_needs_no_main_guard_and_its_workers_use_one_thread(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED)
    command = [sys.executable, tmp_path / "script.py"]
    assert subprocess.check_output(command, env={**os.environ, "OMP_NUM_THREADS": "2"}) == b"4 0\n"


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_workers_and_their_bots_end_with_the_parent(how, status):
    arguments = "match", "exec:sleep 900", "random", "--move-ms", "900000", "--maps", "room:9x9"
    with psutil.Popen([sys.executable, "-m", "tron_app", *arguments, "--workers", "2"]) as parent:
        try:
            wait_until(lambda: sum(len(worker.children()) for worker in parent.children()) >= 2)
            descendants = parent.children(recursive=True)
        finally:
            parent.send_signal(how)
        assert parent.wait(60) == status
    wait_until(lambda: not any(map(is_running, descendants)))


ON_RAY = """
import os, pathlib, sys, ray, tron_agents
from tron_agents._parallel.ray import on_loopback

class Homely(tron_agents.Agent):
    def act(self, position, seat):
        assert [os.environ.get(name) for name in NAMES] == [BEFORE.get(name) for name in NAMES]
        return position.action_mask(seat).argmax()

def check_the_driver(done, total):
    assert ray.nodes()[0]["NodeManagerAddress"] == "127.0.0.1"
    assert BEFORE.items() <= os.environ.items()

def lose_a_node(done, total):
    if nodes and 3 * done > total:
        cluster.remove_node(nodes.pop(), allow_graceful=False)

NAMES = "HOME", "NUMBA_CACHE_DIR", "RAY_USAGE_STATS_ENABLED"
BEFORE = dict(os.environ)
SMALL = {"map": ["room:9x9", "room:8x7"], "games": 8}
agents = [Homely(), tron_agents.make(sys.argv[2]), "random"]
folder = pathlib.Path(sys.argv[1])
(folder / "code").rename(folder / "gone")
alone = tron_agents.tournament(agents, **SMALL)
assert not any(row.faults for row in alone.agents)

with on_loopback():
    from ray.cluster_utils import Cluster

    cluster = Cluster(True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    nodes = [cluster.add_node(num_cpus=1)]
    try:
        assert cluster.address.startswith("127.0.0.1:")
        (folder / "trap").touch()
        found = tron_agents.tournament(agents, ray=cluster.address, progress=lose_a_node, **SMALL)
        assert found == alone and not nodes and not (folder / "trap").exists()
    finally:
        cluster.shutdown()

# The second cluster of a process has another home folder.
assert tron_agents.tournament(agents, ray="local", progress=check_the_driver, **SMALL) == alone
assert dict(os.environ) == BEFORE, os.environ.items() ^ BEFORE.items()
"""


def test_ray_gives_the_same_result_when_a_worker_and_a_node_die_and_stays_local(tmp_path, mortal):
    subprocess.run([sys.executable, "-c", ON_RAY, tmp_path, mortal], check=True, timeout=600)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it needs Linux")
def test_the_default_workers_respect_the_cpu_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_torch_module_and_an_sb3_model_are_agents_in_one_line():
    now = tron_env.new_position(map=Map(["1  2", "    "]))
    module = torch.nn.Linear(417, 4)
    module.bias.data = torch.tensor([400.0, 100, 200, 300])
    assert tron_agents.from_function(module, "local").act(now, 0) == 2
    model = PPO("MlpPolicy", gymnasium.make("tron_env:Tron-v0", observation="local"), device="cpu")
    expected = model.predict(now.observe(1, "local"), deterministic=True)[0]
    assert tron_agents.from_function(model, "local").act(now, 1) == expected


def test_a_function_is_asked_for_many_games_at_once():
    sizes = []

    def first_open(obs, masks):
        sizes.append(len(obs))
        return masks.argmax(1)

    match(tron_agents.from_function(first_open), "random", games=200)
    assert sizes[0] == 200
