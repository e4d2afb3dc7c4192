"""The observations `ego` and `pixels`, against `planes` and the position's text."""

import numpy as np
import pytest

import tron_agents
import tron_env
from tests import reference
from tron_env import InputError, Position

SETTINGS = [
    {"map": "open:16x16", "starts": "random"},
    {"game": "codingame", "map": "open:30x20"},
]


def positions(options, seed=0):
    now = tron_env.new_position(seed=seed, **options)
    agent = tron_agents.make("random", seed)
    while not now.over:
        yield now
        now = now.play(*(agent.act(now, seat) for seat in now.active))
    yield now


def cropped_planes(position, seat, actions, radius):
    words = position.to_text().splitlines()[seat - position.players].split()
    x, y = map(int, words[5].split(","))
    blocked, *others = position.observe(seat)
    padded = [np.pad(blocked, radius, constant_values=1), *(np.pad(p, radius) for p in others)]
    window = np.stack(padded)[:, y : y + 2 * radius + 1, x : x + 2 * radius + 1]
    return np.rot90(window, "NESW".index(words[7]) if actions == "relative" else 0, (1, 2))


@pytest.mark.parametrize("options", [*SETTINGS, {"map": "open:64x64", "starts": "random"}])
def test_ego_is_the_square_of_planes_around_the_head(options):
    for now in [*positions(options)][::-7]:
        for seat in range(now.players):
            whole = max(now.observe(seat).shape[1:]) - 1
            for radius in (1, 5, 7, 8, 16, 63, None):
                obs = now.observe(seat, "ego", "relative", radius=radius)
                assert np.array_equal(obs, cropped_planes(now, seat, "relative", radius or whole))


@pytest.mark.parametrize("options", SETTINGS)
def test_ego_shows_every_heading_and_corner_of_an_uneven_map(options):
    game = options.get("game", "tron")
    width = 13 if game == "tron" else 21
    for seed in range(25):
        start = tron_env.new_position(game, map=reference.random_map(seed, width, 6, 2))
        now = reference.wander(start, seed, seed % 7)
        for radius in (8, 9, None):
            expected = cropped_planes(now, 0, "relative", radius or width - 1)
            assert np.array_equal(now.observe(0, "ego", "relative", radius=radius), expected)


def corridor(row, last_seat):
    seats = [
        "seat 0: start 1,0 head 1,0 heading N active",
        "seat 1: start 3,0 head 3,0 heading N active",
        f"seat 2: start 7,0 head {row.index('3')},0 heading N {last_seat}",
    ]
    return Position.from_text("\n".join(["tron", "8 1", row, *seats]))


def test_nothing_outside_the_radius_reaches_the_observation_or_the_info():
    env = tron_env.parallel_env(
        map="open:8x1", players=3, starts="random", observation="ego", radius=2
    )

    def shown(position):
        obs, infos = env.reset(options={"position": position})
        return obs["player_0"].tolist(), repr(infos["player_0"])

    plain = shown(corridor(".1.2...3", "active"))
    assert shown(corridor(".1.23ccc", "active")) == plain
    assert shown(corridor(".1.2##.3", "return -1.000")) == plain
    assert shown(corridor(".1#2...3", "active")) != plain


def test_pixels_show_each_cell_in_the_viewers_colours():
    colours = {".": (0, 0, 0), "#": (128, 128, 128)}
    colours |= {"2": (0, 255, 0), "b": (0, 128, 0), "1": (255, 0, 0), "a": (128, 0, 0)}
    env = tron_env.BatchEnv(1, map="room:9x7", observation="pixels", seed=0)
    agent = tron_agents.make("random", 0)
    step = env.reset()
    assert (env.observation_space.shape, env.observation_space.high.min()) == ((3, 42, 54), 255)
    for _ in range(60):
        rows = env.position(0).to_text().splitlines()[2:9]
        cells = np.array([[colours[cell] for cell in row] for row in rows]).transpose(2, 0, 1)
        assert np.array_equal(step.observation[0, 1], cells.repeat(6, 1).repeat(6, 2))
        step = env.step(agent.act_batch(env))


def test_a_radius_is_a_keyword_or_part_of_the_name():
    now = list(positions(SETTINGS[0]))[3]
    obs = now.observe(1, "ego:radius=3")
    assert np.array_equal(obs, cropped_planes(now, 1, "absolute", 3))
    for symmetry in tron_env.symmetries(observation="ego", radius=3):
        images = tron_env.States([symmetry.position(now)])
        assert np.array_equal(images.observe("ego", radius=3)[0, 1], symmetry.observation(obs))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 3}, "radius works only with"),
        ({"observation": "ego:radius=2", "radius": 3}, "radius works only with"),
        ({"observation": "local", "radius": 3}, "takes no radius"),
        ({"observation": "ego", "radius": 0}, "radius must be a whole number"),
        ({"observation": "ego", "radius": 64}, "from 1 to 63"),
        ({"game": "yinsh", "observation": "planes", "radius": 3}, "leave out the radius"),
    ],
)
def test_a_bad_radius_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        tron_env.BatchEnv(1, **options)


def test_a_match_says_who_sees_the_whole_state():
    def first_open(obs, masks):
        assert obs.shape[1:] == (3, 5, 5)
        return masks.argmax(1)

    near = tron_agents.from_function(first_open, "ego", radius=2, name="near")
    result = tron_agents.match(near, "greedy", map=["room:7x7", "room:9x9"], games=4)
    assert (result.facts["radius"], result.agents[0].faults) == ({"near": 2, "greedy": None}, 0)
    note = "the whole state is seen by greedy, but not by near (radius 2)"
    assert note in result.facts["warnings"]
    assert note in str(result)
    assert "whole state" not in str(tron_agents.match(near, near, games=2))
