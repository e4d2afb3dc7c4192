"""Any function from observations to actions, as an agent."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_agents._agents.policy import Policy
from tron_agents._agents.recurrent import RecurrentStates
from tron_agents._agents.sb3_policy import SB3Policy, env_options, is_sb3
from tron_agents._core.agent import Agent
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._core.turns import Turns
from tron_agents._networks.model import Model
from tron_agents._networks.network import State
from tron_agents._networks.torch_network import TorchNetwork
from tron_agents._user_code.identity import is_module
from tron_env import InputError, Position, States
from tron_env._core.game import View, split_radius, with_radius
from tron_env._core.options import Observation
from tron_env._core.states import layout_of, observe_seats, records_of
from tron_env._core.views import from_view
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.validate import check_array


@dataclass(frozen=True)
class _Stateless:
    """A function from observations [B, ...] and masks [B, A] to actions, in `SB3Policy`'s form."""

    function: Callable[[Array, Array], Any]

    def check(self, view: View) -> None:
        """Nothing is known of what it takes."""

    def initial_state(self, count: int) -> State:
        return ()

    def __call__(self, obs: Array, masks: Array, state: State) -> tuple[Any, State]:
        return self.function(obs, masks), ()


class FunctionAgent(BatchAgent):
    seconds_per_move = 1e-5
    deterministic = True

    def __init__(
        self, policy: _Stateless | SB3Policy, observation: Observation | None, actions: str | None
    ) -> None:
        super().__init__()
        self._policy = policy
        self._observation = observation
        self._actions = actions
        self._recurrent = RecurrentStates()
        self.radius = split_radius(observation)[1]

    def check(self, position: Position) -> None:
        view = layout_of(States([position])).view(self._observation, self._actions)
        with error_context(self.name):
            self._policy.check(view)

    def on_start(self, position: Position, seat: int, seed: int) -> None:
        self._recurrent.restart(seat)

    def action_probs(self, states: States, pairs: Array) -> Array | None:
        if self._policy.initial_state(1):
            return None
        if self.deterministic:
            return self._pure_probs(states, pairs)
        if not isinstance(self._policy, SB3Policy):
            return None
        game = layout_of(states).game
        view = layout_of(states).view(self._observation, self._actions)
        in_view = self._policy.sampling_probs(*observe_seats(states, view, pairs))
        if in_view is None:
            return None
        ids = from_view(game, view, records_of(states), pairs, np.indices(in_view.shape)[1])
        probs = np.take_along_axis(in_view, np.argsort(ids), axis=1).astype(np.float64)
        return np.asarray(probs / probs.sum(axis=1, keepdims=True))

    def choose(self, turns: Turns) -> Array:
        game, states, pairs = turns.game, turns.states, turns.pairs
        view = layout_of(states).view(self._observation, self._actions)
        if not len(pairs):
            return np.zeros(0, np.int64)
        self._policy.check(view)
        state = self._recurrent.load(turns, self._policy.initial_state)
        answer, state = self._policy(*observe_seats(states, view, pairs), state)
        self._recurrent.store(turns, state)
        chosen = check_array(f"the actions of {self.name}", answer, (len(pairs),), np.int64)
        if not 0 <= chosen.min() <= chosen.max() < len(game.action_names):
            last = len(game.action_names) - 1
            raise InputError(f"the actions of {self.name} must be from 0 to {last}")
        return from_view(game, view, records_of(states), pairs, chosen)


def _predict(model: Any, deterministic: bool, obs: Array, masks: Array) -> Any:
    """For a user's object with a `predict` like SB3's."""
    masked = "action_masks" in inspect.signature(model.predict).parameters
    more = {"action_masks": masks} if masked else {}
    return model.predict(obs, deterministic=deterministic, **more)[0]


def from_function(
    function: Any,
    observation: Observation | None = None,
    actions: str | None = None,
    *,
    radius: int | None = None,
    name: str | None = None,
    deterministic: bool = True,
    temperature: float | None = None,
) -> Agent:
    """Make an agent from a policy, which is called once for B games at a time.

    Args:
        function: `function(obs [B, ...], masks bool [B, A]) -> actions int [B]`, in numpy. Or a
            torch module from `obs` to logits [B, A] or to `(logits, value)`, also a recurrent one
            as `tron_train.load_network` describes it: it plays by its masked logits,
            in eval mode and on its own device. Or a Stable-Baselines3 model, which plays with its
            LSTM state and the `VecNormalize`, `VecFrameStack` and `VecTransposeImage` of its env.
        observation: The observation that it takes, a name or a function `f(states)`, whatever the
            environment it plays in uses. By default that of an SB3 model's environment, or else
            the game's first.
        actions: The action mode that it answers in. By default that of an SB3 model's
            environment, or else "absolute".
        radius: The radius of that observation, if it has one.
        name: Its name in results, by default that of the function or of its class.
        deterministic: If false, a torch module or a Stable-Baselines3 model samples its actions.
            Say false also for a function that samples.
        temperature: A torch module samples from its logits divided by this. At 0 it plays its
            best action, and 1 is the same as `deterministic=False`.

    Returns:
        An agent that all games share. That of a torch module has `probabilities(position, seat)`.

    Raises:
        InputError: If `function` is none of these, or if it has no logits for a `temperature`.
    """
    name = name or str(getattr(function, "__name__", type(function).__name__))
    if is_module(function) and not hasattr(function, "predict"):
        if temperature is None:
            temperature = 0 if deterministic else 1
        elif not (temperature or deterministic):
            raise InputError("temperature=0 does not sample; leave out deterministic=False")
        model = Model(TorchNetwork(function), with_radius(observation, radius), actions)
        module_agent = Policy(temperature=temperature).with_model(model)
        module_agent.trusted = False
        module_agent.name = name
        module_agent.made_from = function, observation, actions, radius, temperature
        return module_agent
    if temperature is not None:
        raise InputError("temperature is for a torch module; here say deterministic=False")
    policy: _Stateless | SB3Policy
    if is_sb3(function):
        policy = SB3Policy(function, deterministic)
        trained_with = env_options(getattr(function, "env", None))
        observation = observation or trained_with.get("observation")
        if radius is None and observation == trained_with.get("observation"):
            radius = trained_with.get("radius")
        actions = actions or trained_with.get("actions")
    elif hasattr(function, "predict"):
        policy = _Stateless(functools.partial(_predict, function, deterministic))
    elif callable(function):
        policy = _Stateless(function)
    else:
        raise InputError(f"from_function takes a function, not {type(function).__name__}")
    agent = FunctionAgent(policy, with_radius(observation, radius), actions)
    agent.deterministic = deterministic
    agent.name = name
    source = policy if isinstance(policy, SB3Policy) else function  # A model's env does not pickle.
    agent.made_from = source, observation, actions, radius, deterministic
    return agent


def model_opponent(model: Any, view: View) -> Agent:
    """It samples its actions, and sees what it trained on or, if that is unknown, `view`."""
    if is_sb3(model) and env_options(getattr(model, "env", None)):
        return from_function(model, deterministic=False)
    return from_function(
        model, view.function or view.observation, view.actions, deterministic=False
    )
