"""The tables of a recipe. docs/recipes.md is made from their defaults and docstrings."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from tron_agents._storage.schema import StrictModel
from tron_agents._user_code.code_ref import CodeRef
from tron_env._core.game import DEFAULT_GAME, find_game

Fraction = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1000)]
Rate = Annotated[float, Field(gt=0, le=1)]
Minibatch = Annotated[int, Field(ge=2, le=1 << 24)]
Games = Annotated[int, Field(ge=1, le=1_000_000)]
Reuse = Annotated[float, Field(gt=0, le=1000)]


class GameConfig(StrictModel):
    model_config = ConfigDict(extra="allow")

    game: str = DEFAULT_GAME
    """The game. Further keys are its own options, such as `map` and `players`."""

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def arguments(self) -> dict[str, Any]:
        """The other options of a `BatchEnv`, with the user's functions in place."""
        return {k: v.function if isinstance(v, CodeRef) else v for k, v in self if k != "game"}


class ViewConfig(GameConfig):
    observation: str | CodeRef | None = None
    """One of the game's, by default its first; or your own function, as `py:FILE.py:name`."""
    radius: int | None = None
    """How far a seat sees, with the observation `ego`."""
    actions: str | None = None
    """The action mode: `absolute`, the default, or `relative`."""


class EpisodeConfig(ViewConfig):
    max_steps: int | None = None
    """Truncates the training games. Evaluations always play whole ones."""


class SelfPlayConfig(EpisodeConfig):
    draw_penalty: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Subtracted from the reward of a draw, or from its value in `alphazero`'s search."""


class EnvConfig(EpisodeConfig):
    reward: CodeRef | None = None
    """Your own reward function, as `py:FILE.py:name`."""
    shaping: float = 0.0
    """The weight of potential-based reward shaping."""
    draw_penalty: float = 0.0
    """Subtracted from the reward of a draw, or from its value in `alphazero`'s search."""

    def value_meaning(self, players: int) -> Literal["return", "reward"]:
        """What a search gets from a critic of this reward, as `ModelSpec.value` records it.

        Where two seats move at once, the penalty lowers both values alike, and the search centres
        them to add up to 0.
        """
        cancels = players == 2 and find_game(self.game).simultaneous
        return "reward" if self.reward or (self.draw_penalty and not cancels) else "return"


class OptimizerConfig(StrictModel):
    kind: Literal["muon", "adam", "adamw", "rmsprop", "sgd"] = "adam"
    """Also `muon`, `adamw`, `rmsprop`, or `sgd` with a momentum of 0.9."""
    weight_decay: Weight = 0.0
    """As in torch's optimiser of that kind."""
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    """How the learning rate decays to 0 at the end of the budget."""


class EvaluationConfig(StrictModel):
    times: Annotated[int, Field(ge=0, le=10_000)] = 10
    """How often the agent is evaluated while it trains, on fair openings."""
    against: Annotated[list[str], Field(min_length=1)] = ["random", "greedy"]
    """The opponents. `start` is the agent as the run began."""
    games: Games = 200
    """The games against each."""
    final_against: list[str] = []
    """The opponents at the end, by default the same."""
    final_games: Games = 1000
    """The games against each of those."""
    map: Any = None
    """The maps of all scores that the run reports, by default `env.map`."""
    exploit: bool | str = False
    """`true`, or a map of its own: each evaluation also measures exploitability."""


class PpoConfig(StrictModel):
    num_envs: Annotated[int, Field(ge=1, le=65_536)] = 512
    """The parallel games."""
    rollout: Annotated[int, Field(ge=8, le=4096)] = 32
    """The steps of each game in one update: CleanRL's `num_steps`."""
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    """The passes over each rollout."""
    minibatch: Minibatch = 2048
    """The decisions in one gradient step."""
    learning_rate: Rate = 3e-3
    """At the start of `optimizer.schedule`."""
    gamma: Fraction = 0.995
    """The discount for each step of the game, also in shaping."""
    gae_lambda: Fraction = 0.9
    """GAE's lambda, for each decision."""
    clip: Rate = 0.2
    """CleanRL's `clip_coef`."""
    entropy: Weight = 0.03
    """CleanRL's `ent_coef`."""
    value: Weight = 0.5
    """CleanRL's `vf_coef`."""
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5
    """Gradients are clipped to this norm."""


class LeagueConfig(StrictModel):
    ladder: Annotated[list[str], Field(max_length=64)] = []
    """Baselines, weakest first. By default those of `tron eval`, without `champion`."""
    promotion: Fraction = 0.55
    """The score against one at which the next joins."""
    past: Annotated[int, Field(ge=0, le=64)] = 6
    """Snapshots of the learner, which join at even intervals of the run."""
    self_play: Fraction = 0.3
    """The fraction of games in self-play."""


class TargetConfig(StrictModel):
    hard: Fraction = 0.5
    """The weight of the teacher's action in the policy's target."""
    temperature: Annotated[float, Field(ge=1e-4)] = 0.03
    """The rest of that target is a softmax of the teacher's values at this temperature."""


class KickstartConfig(TargetConfig):
    agent: str = "alphabeta:nodes=400"
    """The teacher: any search agent."""
    weight: Weight = 1.0
    """The weight of the distillation loss at the start."""
    until: Rate = 0.5
    """The fraction of the run by which that has fallen to 0. Labelling stops there."""
    share: Rate = 0.25
    """The fraction of the learner's decisions that are labelled."""


class TeacherConfig(StrictModel):
    agent: str = "alphabeta:nodes=400"
    """Any search agent."""
    games: Annotated[int, Field(ge=1, le=4096)] = 128
    """The games in a shard, which is one job."""
    shards: Annotated[int, Field(ge=1, le=10_000)] = 8
    """The shards in one update."""
    explore: Fraction = 0.03
    """Epsilon: the probability of a random move."""
    resign: Fraction = 1.0
    """The resignation threshold: a game stops when all absolute values are above it."""
    td_lambda: Fraction = 0.8
    """The value's target is a TD(lambda) return. A move that is not the teacher's cuts it."""
    auxiliary: str | None = None
    """A second observation, which the network learns to predict."""


class ReplayConfig(TargetConfig):
    window: Annotated[int, Field(ge=1)] = 20
    """The replay window, in updates."""
    reuse: Reuse = 4.0
    """The replay ratio: training samples per newly labelled position."""
    minibatch: Minibatch = 512
    """The positions in one gradient step."""
    learning_rate: Rate = 2e-3
    """At the start of `optimizer.schedule`."""
    policy: Weight = 1.0
    """The weight of the policy's loss."""
    value: Weight = 1.0
    """The weight of the value's loss."""
    auxiliary: Weight = 1.0
    """The weight of the loss for `teacher.auxiliary`."""
    store: bool = True
    """Whether all shards are kept in `data/`. `false` holds the window in memory: much faster."""


class ImitationConfig(ReplayConfig):
    data: str | None = None
    """A run's folder: learn from its shards, and label nothing."""
    dagger: Fraction = 0.5
    """After the first update, the fraction of seats that the learner plays."""


class ExpertConfig(StrictModel):
    nodes: Annotated[int, Field(ge=1, le=10**9)] = 400
    """The budget of the search."""
    games: Games = 200
    """The games of the gating match after each update."""


class AlphaZeroConfig(StrictModel):
    nodes: Annotated[int, Field(ge=2, le=100_000)] = 16
    """The simulations for a move."""
    c_puct: Weight = 1.5
    """The weight of exploration."""
    warmup: Annotated[int, Field(ge=0)] = 0
    """The first updates, in which `teacher.agent` plays and labels instead: 1 if that is named."""


class TreeStrapConfig(StrictModel):
    nodes: Annotated[int, Field(ge=1, le=10**6)] = 100
    """The budget of each search."""
    positions: Annotated[int, Field(ge=1, le=10**7)] = 100_000
    """The positions that one update labels."""
    jobs: Annotated[int, Field(ge=1, le=10_000)] = 1
    """The jobs among which those are shared."""
    options: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=1000)] = [{}]
    """Tables of the game's options, which share the games. Repeat one to give it more."""
    explore: Fraction = 0.1
    """The probability of a random move. The search over whole turns draws it by its visits."""
    inner: Fraction = 0.4
    """The fraction of a tree's inner nodes that become samples."""
    td_lambda: Fraction = 0.8
    """The target of a root is a TD(lambda) return."""
    window: Annotated[int, Field(ge=1, le=1000)] = 16
    """The replay window, in updates. It is held in memory."""
    reuse: Reuse = 3.0
    """The replay ratio."""
    minibatch: Minibatch = 2048
    """The positions in one gradient step."""
    learning_rate: Rate = 5e-4
    """In paper hockey, four times the default kills half of the first layer's units."""


class EvolutionConfig(StrictModel):
    agent: str = "greedy"
    """`greedy` or `alphabeta`, with any budget, `heuristic` and starting values."""
    tune: list[str] = []
    """The parameters that may change, by default all."""
    sigma: Annotated[float, Field(gt=0, le=1000)] = 0.4
    """The initial step size, as a fraction of each parameter's starting or default size."""
    population: Annotated[int, Field(ge=4, le=1024)] = 12
    """The candidates in a generation."""
    games: Games = 100
    """The games of each."""
