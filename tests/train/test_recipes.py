"""Every key of a recipe has its effect, or is named in an error."""

import runpy
from pathlib import Path

import pytest

from tests.train.helpers import stages_of
from tron_env import InputError

STAGED = {
    "env": {"map": "room:9x9", "shaping": 1},
    "ppo": {"epochs": 3},
    "imitation": {"dagger": 0.2, "window": 2},
    "stages": [
        {"method": "alphazero", "samples": 5},
        {"method": "imitation", "env": {"map": "room:7x7"}},
        {"ppo": {"learning_rate": 0.1}, "opponents": {"greedy": 1}},
    ],
}


@pytest.mark.parametrize(
    ("method", "key", "value", "message"),
    [
        ("ppo", "network.channels", 8, "is not used, as it is for the kind conv"),
        ("imitation", "imitation.auxiliary", 5, "is not used"),
        ("alphazero", "imitation.hard", 0.1, "is not used, as alphazero.warmup is 0"),
        ("expert", "imitation.dagger", 0.5, "is for the method imitation"),
        ("treestrap", "env.max_steps", 5, "is for the method ppo or league"),
        ("imitation", "env.shaping", 1, "is for the method ppo or league"),
        ("evolution", "env.observation", "local", "is for the method ppo"),
        ("ppo", "params", {"beta": 1}, "is for the method py:FILE.py:Class"),
        ("league", "opponents", {"greedy": 1}, "is for the method ppo"),
    ],
)
def test_a_key_without_effect_is_an_error(method, key, value, message):
    with pytest.raises(InputError, match=f"{key} {message}"):
        stages_of({"method": method}, {key: value})


def test_a_table_reaches_the_stages_that_read_it():
    search, imitation, ppo = stages_of(STAGED)
    assert (search.imitation.window, imitation.imitation.dagger) == (2, 0.2)
    assert (ppo.ppo.epochs, ppo.ppo.learning_rate, ppo.env.shaping) == (3, 0.1, 1)
    assert imitation.env.options == {"map": "room:7x7"}
    assert len({search.seed, imitation.seed, ppo.seed}) == 3


def test_an_override_holds_in_every_stage_or_is_refused():
    overrides = {"env.map": "room:8x8", "ppo.learning_rate": 0.5, "opponents.random": 2}
    stages = stages_of(STAGED, overrides)
    assert {stage.env.options["map"] for stage in stages} == {"room:8x8"}
    assert (stages[2].ppo.learning_rate, stages[2].opponents) == (0.5, {"greedy": 1, "random": 2})
    assert stages_of(STAGED, {"stages.0.samples": 7})[0].samples == 7
    with pytest.raises(InputError, match=r"stage 0 has its own; set stages\.0\.samples"):
        stages_of(STAGED, {"samples": 7})


def test_a_value_search_is_bounded_by_default_in_all_its_stages():
    stages = stages_of({"stages": [{"method": "imitation"}, {"method": "expert"}]})
    assert [stage.network.bounded for stage in stages] == [True, True]


def test_the_docs_have_the_keys_of_the_config(capsys):
    docs = Path(__file__).parents[2] / "docs"
    runpy.run_path(str(docs / "recipe_keys.py"), run_name="__main__")
    assert capsys.readouterr().out == (docs / "recipes.md").read_text()
