"""Collecting rollouts: in self-play, against other agents, or in a mix of both."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tron_agents._core.seating import CALLER
from tron_agents._envs.opposition import Opposition
from tron_agents._networks.network import State
from tron_agents._parallel.pool import cores
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of
from tron_env._core.states import active_pairs
from tron_env._core.views import sample_bytes
from tron_env._jit import Array
from tron_env._util.memory import check_memory
from tron_train._algorithm import Stage, make_env
from tron_train._config.methods import SELF_PLAY, PolicyGradient
from tron_train._learner import CRITIC, Learner, log_softmax
from tron_train._ppo.advantages import advantages
from tron_train._ppo.batch import Batch, Rollout
from tron_train._ppo.episodes import EpisodeStats, RecurrentState
from tron_train._ppo.opponents import Opponents
from tron_train._ranks import threads_each

GAME_RETURNS = "game_returns"  # in `Batch.extras`, where the reward is not the game's
Annotate = Callable[[BatchEnv, Array, Tensor], Mapping[str, Any]]
_STEP_BYTES = 64  # for each seat: its reward, value, action, advantage and the like
_LABEL_BYTES = 8  # for each action: a float32, and its copy while the steps are joined
_STILL_PLAYING = 2  # above every return


class Collector:
    """Each new game samples its opponent. The learner has all seats in self-play, else a team.

    Rewards and values have an axis H in front: the learner's own, and then the game's if those
    differ and the network has a head for each.
    """

    def __init__(
        self,
        stage: Stage[PolicyGradient],
        learner: Learner,
        opponents: Opponents,
        annotate: Annotate,
    ) -> None:
        config = stage.config
        self._ppo = ppo = config.ppo
        self._learner = learner
        self._opponents = opponents
        self._annotate = annotate
        threads = config.threads or min(torch.get_num_threads(), threads_each(config.workers))
        options = {"shaping_gamma": ppo.gamma, "threads": min(threads, cores())}
        games = stage.ranks.share(ppo.num_envs)
        self._env = env = make_env(config.env, games, skip_masks=True, **options)
        self._engine = engine = engine_of(env)
        self._partners = np.zeros((env.players, env.players), bool)  # Each seat is its own too.
        for team in engine.states.teams:
            self._partners[np.ix_(team, team)] = True
        self._opposition = Opposition(env, self._partners, hide_opponents=False)
        self._stats = EpisodeStats(games, env.players, len(opponents.agents))
        self._state = RecurrentState(learner, games * env.players)

        capacity = (ppo.rollout + 1) * games * env.players
        row_bytes = sample_bytes(engine.game, engine.view) + int(env.action_space.n) + _STEP_BYTES
        if config.kickstart:
            row_bytes += _LABEL_BYTES * int(env.action_space.n)
        check_memory("a rollout", capacity * row_bytes, "lower ppo.num_envs or ppo.rollout")
        obs = np.empty((capacity, *engine.view.shape), engine.view.dtype)
        self._obs = torch.empty_like(torch.from_numpy(obs), device=learner.device)
        self._size = 0  # the rows of `_obs` that are in use

    def reset(self, seed: int) -> None:
        self._opposition.set_mix(self._opponents.agents, self._opponents.weights())
        first_game = int(np.random.default_rng(seed).integers(1 << 60))
        self._opposition.start(self._engine.all_games, first_game)

    @torch.no_grad()
    def collect(self) -> Rollout:
        """Play `ppo.rollout` steps of every game."""
        ppo, env, opposition = self._ppo, self._env, self._opposition
        opposition.set_mix(self._opponents.agents, self._opponents.weights())
        self._size = 0
        start_state = self._state.copy()
        shape = ppo.rollout + 1, env.num_envs, env.players
        heads = 1 + (CRITIC in self._learner.heads)
        reward, value, final_value = np.zeros((3, heads, *shape), np.float32)
        active, terminated, truncated = np.zeros((3, *shape), bool)
        steps, estimates, extras = [], [], []
        for t in range(ppo.rollout + 1):
            pairs = active_pairs(self._engine.states, opposition.agent_ids == CALLER)
            games, seats = pairs.T
            masks, log_probs, values, state = self._forward(pairs)
            active[t, games, seats] = True
            estimates.append(values)
            if t == ppo.rollout:  # The last values only bootstrap the returns.
                break
            actions = _sample(log_probs)
            steps.append((masks, actions, log_probs.gather(1, actions[:, None])[:, 0]))
            if len(pairs):
                extras.append(self._annotate(env, active[t], masks))
            self._size += len(pairs)
            self._state.write(games * env.players + seats, state)

            opposition.act(self._engine.all_games)  # A GPU is still running the network meanwhile.
            opposition.actions[games, seats] = actions.cpu().numpy()
            opposition.advance(self._engine.all_games)
            reward[0, t], terminated[t], truncated[t] = opposition.outcome
            if heads > 1:
                reward[1, t] = np.where(terminated[t], self._engine.states.returns, 0)
            if truncated[t].any():
                final_value[:, t] = self._final_values(truncated[t], heads)
            self._state.reset((terminated[t] | truncated[t]).ravel())
            self._restart(opposition.status.ended.copy())

        value[:, active] = torch.cat(estimates, dim=1).cpu().numpy()
        targets = []
        for head in range(heads):
            advantage, valid = advantages(
                reward[head, :-1],
                value[head],
                active,
                terminated[:-1],
                ppo.gamma,
                ppo.gae_lambda,
                truncated=truncated[:-1],
                final_value=final_value[head, :-1],
                teams=self._engine.states.teams,
            )
            targets.append([advantage, advantage + value[head, :-1]])

        def rows(array: Array) -> Tensor:
            return torch.from_numpy(array[active[:-1]]).to(self._obs.device)

        columns = self._joined(extras) | ({GAME_RETURNS: rows(targets[1][1])} if heads > 1 else {})
        masks, actions, log_probs = map(torch.cat, zip(*steps, strict=True))
        gains, returns = map(rows, targets[0])
        batch = Batch(self._obs[: self._size], masks, actions, log_probs, gains, returns, columns)
        ended = (terminated | truncated)[:-1]
        names = [SELF_PLAY, *(agent.name for agent in self._opponents.agents)]
        metrics = self._stats.report(reward[0, :-1], active[:-1], ended, names)
        return Rollout(batch, rows(valid).nonzero()[:, 0], metrics, active[:-1], ended, start_state)

    def _forward(self, pairs: Array) -> tuple[Tensor, Tensor, Tensor, State]:
        """Masks, log-probabilities, values [H, B] and states. The observations go to the buffer."""
        learner = self._learner
        obs, masks = map(torch.from_numpy, self._engine.observe(pairs))
        if is_pinned := self._obs.is_cuda:
            obs, masks = map(Tensor.pin_memory, (obs, masks))
        obs = self._obs[self._size : self._size + len(pairs)].copy_(obs, non_blocking=is_pinned)
        masks = masks.to(obs.device, non_blocking=is_pinned)
        state = self._state.read(pairs[:, 0] * self._env.players + pairs[:, 1])
        has_critic = CRITIC in learner.heads
        if not len(pairs):  # A user's network need not take an empty batch.
            return masks, masks.float(), masks.float().new_zeros(1 + has_critic, 0), state
        output = learner.forward(obs, state)
        values = output.value[None]
        if has_critic:
            values = torch.cat([values, learner.game_values(output)[None]])
        return masks, log_softmax(output.logits, masks), values, output.state

    def _final_values(self, seats: Array, heads: int) -> Array:
        """[H, N, P] for `seats`, but NaN for one that waits: the network never learns its value."""
        pairs = active_pairs(self._engine.states, seats)
        values = np.full((heads, *seats.shape), np.nan, np.float32)
        values[:, pairs[:, 0], pairs[:, 1]] = self._forward(pairs)[2].cpu().numpy()
        return values

    def _restart(self, ended: Array) -> None:
        """Count the results of the games that have ended for the learner, and start new ones."""
        if not len(games := np.flatnonzero(ended)):
            return
        states, opposition = self._engine.states, self._opposition
        seats = opposition.side[games]  # whose outcome counts in self-play
        places = np.where(states.playing[games], _STILL_PLAYING, states.returns[games])
        ours = places[np.arange(len(games)), seats]
        theirs = np.where(self._partners[seats], -1, places).max(axis=1)
        opponent_ids = opposition.agent_ids[games].max(axis=1)
        self._stats.add_outcomes(opponent_ids - CALLER, ours, theirs)
        rated = opponent_ids != CALLER
        self._opponents.record(opponent_ids[rated], (states.returns[games, seats][rated] + 1) / 2)
        opposition.start(ended)

    def _joined(self, steps: list[Mapping[str, Any]]) -> dict[str, Tensor]:
        columns = {}
        for name in steps[0] if steps else ():
            column = torch.cat([torch.as_tensor(step[name]) for step in steps])
            if len(column) != self._size:
                raise InputError(f"annotate must give {name!r} a row for each of the seats")
            is_double = column.dtype == torch.float64
            columns[name] = (column.float() if is_double else column).to(self._obs.device)
        return columns


def _sample(log_probs: Tensor) -> Tensor:
    """One action for each row, by the Gumbel-max trick, which is faster than `Categorical`."""
    gumbel = -torch.empty_like(log_probs).exponential_().clamp_(min=1e-20).log_()
    return (log_probs + gumbel).argmax(dim=1)
