"""The value targets that a search gives, where it assumes the worst of several rivals."""

import numpy as np

import tron_agents
from tron_train._config.tables import TeacherConfig, ViewConfig
from tron_train._distil.labelling import LabelJob, label


def values_by_seat(**options):
    """Four lists for each game, of the search's own values with no lookahead by TD(lambda)."""
    env = ViewConfig(map="open:12x10", players=4, **options)
    teacher = tron_agents.make("alphabeta:depth=1,table_mb=1")
    shard = label(LabelJob(env, TeacherConfig(games=16, td_lambda=0), teacher), 0)
    return [
        [shard.value[shard.episode == 4 * game + seat] for seat in range(4)] for game in range(16)
    ]


def test_partners_share_a_value_and_their_rivals_have_its_negation():
    for game in values_by_seat(teams=2):
        assert np.any(game[0])
        for first, second in [(0, 1), (0, 3), (2, 1), (2, 3)]:
            steps = min(len(game[first]), len(game[second]))
            assert np.allclose(game[first][:steps], -game[second][:steps], atol=1e-6)


def test_values_of_four_seats_that_take_turns_average_zero():
    early = [seat[1:5] for game in values_by_seat(game="codingame") for seat in game]
    assert abs(np.concatenate(early).mean()) < 0.02
