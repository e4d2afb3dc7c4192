"""The whole recipe of one stage: a model for each method, with just the keys that it reads."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from tron_agents._networks.spec import NetworkConfig
from tron_agents._parallel.pool import MAX_WORKERS
from tron_agents._storage.schema import StrictModel
from tron_agents._user_code.code_ref import CodeRef
from tron_train._config import tables

SELF_PLAY = "self"
START = "start"  # as an opponent in evaluations: the agent as the run began


def _check_weights(opponents: dict[str, float]) -> dict[str, float]:
    if not any(opponents.values()):
        raise ValueError("give at least one a weight above 0")
    return opponents


Opponents = Annotated[dict[str, tables.Weight], AfterValidator(_check_weights)]


class Config(StrictModel):
    method: Any = "ppo"
    """One of the methods, or your own subclass of `PPO` as `py:FILE.py:Class`."""
    task: str | None = None
    """A [task of the benchmark](benchmark.md): it fixes `env`, the budget and the evaluation."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Decides the initial weights and the games."""
    samples: Annotated[int, Field(ge=1, le=10**15)] = 1_000_000
    """The budget: decisions in PPO, games in evolution, and else labelled positions."""
    seconds: Annotated[float, Field(gt=0)] | None = None
    """A budget in place of `samples`, or beside it. Evaluations do not count; compiling does."""
    clock: Literal["wall", "cpu"] = "wall"
    """What `seconds` and the logs count. `cpu` is for one worker, on a shared machine."""
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    """Also `cpu`, `cuda:N` or `mps`. `auto` is CUDA if that works. Games always run on the CPU."""
    threads: Annotated[int, Field(ge=0, le=1024)] = 0
    """Each worker's threads, for torch and for PPO's games. With 0 the workers share the cores."""
    workers: Annotated[int, Field(ge=1, le=MAX_WORKERS)] = 1
    """Processes, or `auto`: PPO's ranks. In other methods they play, and change no result."""
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 20.0
    """The time between checkpoints."""
    env: tables.GameConfig = tables.GameConfig()
    evaluation: tables.EvaluationConfig = tables.EvaluationConfig()

    def agent_specs(self) -> list[str]:
        """The agents that it learns against, and last any that it learns from."""
        return []

    def has_teacher(self) -> bool:
        """Whether a network learns from a search."""
        return False

    def unused_keys(self) -> dict[str, str]:
        """The keys that its other settings leave without effect, each with the reason."""
        return {}


class Jobs(Config):
    ray: str | None = None
    """A Ray address, on which the games are played."""


class Learning(Config):
    keep_checkpoints: Annotated[int, Field(ge=0, le=10_000)] = 0
    """How many agents to keep in `checkpoints/`, evenly spaced over the budget."""


class NetworkLearning(Learning):
    start_from: str | None = None
    """A run or checkpoint with the same network and observation, whose weights it begins with."""
    bptt: Annotated[int, Field(ge=1)] | None = None
    """For a recurrent network, the decisions that a gradient flows back through; by default 32."""
    env: tables.ViewConfig = tables.ViewConfig()
    network: NetworkConfig = NetworkConfig()
    optimizer: tables.OptimizerConfig = tables.OptimizerConfig()

    def unused_keys(self) -> dict[str, str]:
        return {f"network.{key}": reason for key, reason in self.network.unused_keys().items()}


class PolicyGradient(NetworkLearning):
    env: tables.EnvConfig = tables.EnvConfig()
    ppo: tables.PpoConfig = tables.PpoConfig()
    kickstart: tables.KickstartConfig | None = None

    def pool(self) -> Opponents | tables.LeagueConfig:
        raise NotImplementedError

    def agent_specs(self) -> list[str]:
        pool = self.pool()
        opponents = pool.ladder if isinstance(pool, tables.LeagueConfig) else list(pool)
        return [*opponents, *([self.kickstart.agent] if self.kickstart else [])]

    def has_teacher(self) -> bool:
        return self.kickstart is not None


class Ppo(PolicyGradient):
    opponents: Opponents = {SELF_PLAY: 1.0}
    """A sampling weight for each spec. Against `self` the network plays every seat."""

    def pool(self) -> Opponents | tables.LeagueConfig:
        return self.opponents


class League(PolicyGradient):
    league: tables.LeagueConfig = tables.LeagueConfig()

    def pool(self) -> tables.LeagueConfig:
        return self.league


class OwnPpo(Ppo):
    method: CodeRef
    league: tables.LeagueConfig | None = None
    params: dict[str, Any] = {}
    """The settings of your own method, which it reads as `self.params`."""

    def pool(self) -> Opponents | tables.LeagueConfig:
        return self.league or self.opponents

    def unused_keys(self) -> dict[str, str]:
        league = {"opponents": "the league chooses them"} if self.league else {}
        return super().unused_keys() | league


class Teacher(Jobs):
    env: tables.EpisodeConfig = tables.EpisodeConfig()
    teacher: tables.TeacherConfig = tables.TeacherConfig()

    def agent_specs(self) -> list[str]:
        return [self.teacher.agent]


class Taught(Teacher, NetworkLearning):
    env: tables.EpisodeConfig = tables.EpisodeConfig()
    imitation: tables.ReplayConfig = tables.ReplayConfig()

    def has_teacher(self) -> bool:
        return True

    def unused_keys(self) -> dict[str, str]:
        weight = {} if self.teacher.auxiliary else {"imitation.auxiliary": "the teacher has none"}
        return super().unused_keys() | weight


class Imitation(Taught):
    imitation: tables.ImitationConfig = tables.ImitationConfig()


class Expert(Taught):
    expert: tables.ExpertConfig = tables.ExpertConfig()


class AlphaZero(Taught):
    env: tables.SelfPlayConfig = tables.SelfPlayConfig()
    alphazero: tables.AlphaZeroConfig = tables.AlphaZeroConfig()

    def unused_keys(self) -> dict[str, str]:
        keys = "teacher.agent", "imitation.hard", "imitation.temperature"
        unused = {} if self.alphazero.warmup else dict.fromkeys(keys, "alphazero.warmup is 0")
        return super().unused_keys() | unused


class TreeStrap(Jobs, NetworkLearning):
    env: tables.ViewConfig = tables.ViewConfig()
    treestrap: tables.TreeStrapConfig = tables.TreeStrapConfig()


class Evolution(Jobs, Learning):
    evolution: tables.EvolutionConfig = tables.EvolutionConfig()

    def agent_specs(self) -> list[str]:
        return [self.evolution.agent]


class OwnLoop(Learning):
    """What a `Run` records of the user's loop."""

    env: tables.EnvConfig = tables.EnvConfig()
    network: NetworkConfig = NetworkConfig()
    params: dict[str, Any] = {}

    def unused_keys(self) -> dict[str, str]:
        keys = [f"network.{key}" for key, _ in self.network if key != "factory"]
        keys += ["seconds", "clock", "device", "threads", "workers"]
        return dict.fromkeys(keys, "the loop is yours; record it under params")


OWN = "py:FILE.py:Class"
OWN_LOOP = "Run"
# The union of all recipes, by the `method` that tells them apart.
METHODS: dict[str, type[Config]] = {
    "ppo": Ppo,
    "league": League,
    OWN: OwnPpo,
    "teacher": Teacher,
    "imitation": Imitation,
    "expert": Expert,
    "alphazero": AlphaZero,
    "treestrap": TreeStrap,
    "evolution": Evolution,
    OWN_LOOP: OwnLoop,
}
