"""The keys of a training recipe, with their defaults and ranges."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, InstanceOf

from tron_agents._networks.spec import NetworkConfig
from tron_agents._parallel.pool import MAX_WORKERS
from tron_agents._storage.schema import StrictModel, validated
from tron_agents._user_code.functions import FunctionName
from tron_env._core.game import DEFAULT_GAME

SELF_PLAY = "self"
START = "start"  # as an opponent in evaluations: the agent as the run began
_SEED_STRIDE = 1_000_003  # between stages, so that they play different games
Fraction = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0, le=1000)]
Rate = Annotated[float, Field(gt=0, le=1)]
Minibatch = Annotated[int, Field(ge=2, le=1 << 24)]
Games = Annotated[int, Field(ge=1, le=1_000_000)]


class EnvConfig(StrictModel):
    """Further keys are the game's own options, which the game checks."""

    model_config = ConfigDict(extra="allow")

    game: str = DEFAULT_GAME
    observation: InstanceOf[str] | None = None
    radius: int | None = None
    actions: str | None = None
    reward: InstanceOf[str] | None = None
    max_steps: int | None = None
    shaping: float = 0.0

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def arguments(self) -> dict[str, Any]:
        """For `BatchEnv`, with the user's functions in place of their names."""
        return {k: v.function if isinstance(v, FunctionName) else v for k, v in self}


class PpoConfig(StrictModel):
    num_envs: Annotated[int, Field(ge=1, le=65_536)] = 512
    rollout: Annotated[int, Field(ge=8, le=4096)] = 32
    epochs: Annotated[int, Field(ge=1, le=100)] = 2
    minibatch: Minibatch = 2048
    learning_rate: Rate = 1e-3
    anneal: bool = True
    gamma: Fraction = 0.995
    gae_lambda: Fraction = 0.9
    clip: Rate = 0.2
    entropy: Weight = 0.01
    value: Weight = 0.5
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5


class KickstartConfig(StrictModel):
    agent: str = "alphabeta:nodes=400"
    weight: Weight = 1.0
    until: Rate = 0.5  # the fraction of the run by which the weight has decayed to 0
    share: Rate = 0.25  # of the learner's decisions that the teacher labels
    temperature: Annotated[float, Field(ge=1e-4)] = 0.03
    hard: Fraction = 0.5


class LeagueConfig(StrictModel):
    ladder: Annotated[list[str], Field(max_length=64)] = []  # the game's own when empty
    promotion: Fraction = 0.55
    past: Annotated[int, Field(ge=0, le=64)] = 6
    self_play: Fraction = 0.3


class TeacherConfig(StrictModel):
    agent: str = "alphabeta:nodes=400"
    games: Annotated[int, Field(ge=1, le=4096)] = 128
    shards: Annotated[int, Field(ge=1, le=10_000)] = 8
    explore: Fraction = 0.03
    resign: Fraction = 1.0
    td_lambda: Fraction = 0.8
    auxiliary: str | None = None  # a second observation, which the network learns to predict


class ImitationConfig(StrictModel):
    data: str | None = None
    dagger: Fraction = 0.5
    window: Annotated[int, Field(ge=1)] = 20
    reuse: Annotated[float, Field(gt=0, le=1000)] = 4.0
    minibatch: Minibatch = 512
    learning_rate: Rate = 2e-3
    temperature: Annotated[float, Field(ge=1e-4)] = 0.03
    hard: Fraction = 0.5  # the share of the teacher's action in the policy's target
    policy: Weight = 1.0
    value: Weight = 1.0
    auxiliary: Weight = 1.0
    store: bool = True  # whether its own shards go to the run's folder, or stay in memory


class ExpertConfig(StrictModel):
    nodes: Annotated[int, Field(ge=1, le=10**9)] = 400
    games: Games = 200


class TreeStrapConfig(StrictModel):
    nodes: Annotated[int, Field(ge=1, le=10**6)] = 100
    positions: Annotated[int, Field(ge=1, le=10**7)] = 100_000  # for each update
    jobs: Annotated[int, Field(ge=1, le=10_000)] = 1  # among which those are shared
    options: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=1000)] = [{}]
    explore: Fraction = 0.1
    inner: Fraction = 0.4
    td_lambda: Fraction = 0.8
    window: Annotated[int, Field(ge=1, le=1000)] = 16
    reuse: Annotated[float, Field(gt=0, le=1000)] = 3.0
    minibatch: Minibatch = 2048
    learning_rate: Rate = 5e-4  # Four times that kills half of the first layer's units.


class AlphaZeroConfig(StrictModel):
    nodes: Annotated[int, Field(ge=2, le=100_000)] = 32
    c_puct: Weight = 1.5
    warmup: Annotated[int, Field(ge=0)] = 0  # the first updates, in which `teacher.agent` labels


class EvolutionConfig(StrictModel):
    agent: str = "greedy"
    tune: list[str] = []  # all parameters when empty
    sigma: Annotated[float, Field(gt=0, le=1000)] = 0.4
    population: Annotated[int, Field(ge=4, le=1024)] = 12
    games: Games = 100


class OptimizerConfig(StrictModel):
    kind: Literal["adam", "adamw", "rmsprop", "sgd"] = "adam"
    weight_decay: Weight = 0.0
    schedule: Literal["linear", "cosine", "constant"] = "linear"


class EvaluationConfig(StrictModel):
    times: Annotated[int, Field(ge=0, le=10_000)] = 10
    against: Annotated[list[str], Field(min_length=1)] = ["random", "greedy"]
    games: Games = 200
    final_against: list[str] = []  # the same as `against` when empty
    final_games: Games = 1000
    map: Any = None  # held-out maps, in place of `env.map`
    exploit: bool | str = False  # whether to log exploitability, or on which map


NETWORK_METHODS = ("ppo", "league", "imitation", "expert", "treestrap", "alphazero")
# The keys that only some methods read.
METHODS_BY_KEY = {
    "start_from": NETWORK_METHODS,
    "network": NETWORK_METHODS,
    "optimizer": NETWORK_METHODS,
    "bptt": NETWORK_METHODS,
    "keep_checkpoints": (*NETWORK_METHODS, "evolution"),
    "ray": ("teacher", "imitation", "expert", "treestrap", "alphazero", "evolution"),
    "ppo": ("ppo", "league"),
    "kickstart": ("ppo", "league"),
    "opponents": ("ppo",),
    "league": ("league",),
    "teacher": ("teacher", "imitation", "expert", "alphazero"),
    "imitation": ("imitation", "expert", "alphazero"),
    "expert": ("expert",),
    "treestrap": ("treestrap",),
    "alphazero": ("alphazero",),
    "evolution": ("evolution",),
}
METHODS_BY_ENV_KEY = {
    "shaping": METHODS_BY_KEY["ppo"],
    "reward": METHODS_BY_KEY["ppo"],
    "radius": (*NETWORK_METHODS, "teacher"),
    "max_steps": (*METHODS_BY_KEY["ppo"], *METHODS_BY_KEY["teacher"]),
}


class Config(StrictModel):
    method: Literal[
        "ppo", "league", "teacher", "imitation", "expert", "treestrap", "alphazero", "evolution"
    ] = "ppo"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    samples: Annotated[int, Field(ge=1, le=10**15)] = 1_000_000
    seconds: Annotated[float, Field(gt=0)] | None = None
    clock: Literal["wall", "cpu"] = "wall"  # that `seconds` and the logs go by
    start_from: str | None = None
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] = 1
    ray: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    threads: Annotated[int, Field(ge=0, le=1024)] = 0  # 0 leaves it to torch
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 20.0
    keep_checkpoints: Annotated[int, Field(ge=0, le=10_000)] = 0
    bptt: Annotated[int, Field(ge=1)] | None = None
    env: EnvConfig = EnvConfig()
    network: NetworkConfig = NetworkConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    ppo: PpoConfig = PpoConfig()
    kickstart: KickstartConfig | None = None
    opponents: dict[str, Weight] = {SELF_PLAY: 1.0}
    league: LeagueConfig = LeagueConfig()
    teacher: TeacherConfig = TeacherConfig()
    imitation: ImitationConfig = ImitationConfig()
    expert: ExpertConfig = ExpertConfig()
    treestrap: TreeStrapConfig = TreeStrapConfig()
    alphazero: AlphaZeroConfig = AlphaZeroConfig()
    evolution: EvolutionConfig = EvolutionConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    stages: Annotated[list[dict[str, Any]], Field(max_length=1000)] = []

    def stage_configs(self) -> list["Config"]:
        """The whole recipe of each stage. A recipe without stages is its own only one."""
        return [self._stage(index) for index in range(len(self.stages))] or [self]

    def is_data_parallel(self) -> bool:
        methods = {stage.method for stage in self.stage_configs()}
        return self.workers > 1 and not methods.isdisjoint(METHODS_BY_KEY["ppo"])

    def _stage(self, index: int) -> "Config":
        data = {**dict(self), "stages": [], "seed": (self.seed + index * _SEED_STRIDE) % 2**32}
        if index:
            data["start_from"] = None
        for key, value in self.stages[index].items():
            is_table = isinstance(data.get(key), StrictModel) and isinstance(value, dict)
            data[key] = {**dict(data[key]), **value} if is_table else value
        return validated(Config, data, f"stages.{index}")
