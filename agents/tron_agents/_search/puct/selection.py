"""The rules that choose an edge: PUCT, and Gumbel with sequential halving."""

import math

from tron_agents._search.puct.tree import NONE
from tron_env._core.hooks import MAX_SEATS
from tron_env._core.rng import randint
from tron_env._jit import Array, Record, inline, widen

_FPU_REDUCTION = 0.2
_TIE_NOISE = 1e-2  # Without it, seats that move at once would try their actions in lockstep.
_MAX_CONSIDERED = 16
_VISIT_OFFSET = 50  # c_visit of Danihelka et al. 2022
_UNIFORM_STEPS = 1 << 24


@inline
def uniform(stream: Record) -> float:
    """In the open interval (0, 1)."""
    return (randint(stream, _UNIFORM_STEPS) + 0.5) / _UNIFORM_STEPS


@inline
def is_lost(edge: Record) -> bool:
    return bool(edge.solved and edge.q == -1)


@inline
def mixed_value(node: Record, own: Array, seat: int) -> float:
    """The estimate for unvisited edges: the network's value, mixed with that of the others."""
    weighted = weight = 0.0
    for edge in own:
        if edge.visits:
            weighted += edge.prior * edge.q
            weight += edge.prior
    searched = weighted / weight if weight > 0 else 0.0
    return float((node.value[seat] + node.visits * searched) / (1 + node.visits))


@inline
def select_puct(settings: Record, node: Record, own: Array, seat: int, stream: Record) -> int:
    """The index in `own` of the edge with the highest upper bound."""
    explored = 0.0
    for edge in own:
        explored += edge.prior if edge.visits else 0.0
    first_play = mixed_value(node, own, seat) - _FPU_REDUCTION * math.sqrt(explored)
    exploration = settings.c_puct * math.sqrt(1 + node.visits)
    is_simultaneous = len(own) < node.first_edge[MAX_SEATS] - node.first_edge[0]
    best = 0
    best_score = -math.inf
    for k in range(len(own)):
        edge = own[k]
        q = edge.q if edge.visits else first_play
        score = q + exploration * edge.prior / (1 + edge.visits)
        if is_simultaneous:
            score += _TIE_NOISE * uniform(stream)
        if score > best_score and not is_lost(edge):
            best = k
            best_score = score
    return best


@inline
def q_weight(settings: Record, own: Array) -> float:
    """The logits that one unit of value is worth, which grows with the visits."""
    most = 0
    for edge in own:
        most = max(most, widen(edge.visits))
    return float((_VISIT_OFFSET + most) * settings.value_scale)


@inline
def improved_logit(edge: Record, unvisited: float, weight: float) -> float:
    """The logit of the improved policy, from the completed Q-value."""
    return float(math.log(edge.prior) + weight * (edge.q if edge.visits else unvisited))


@inline
def halving_visits(actions: int, simulations: int, done: int) -> int:
    """In sequential halving, the visits that the next edge to be searched has had so far."""
    considered = min(actions, _MAX_CONSIDERED)
    if considered < 2:
        return done
    phases = math.ceil(math.log2(considered))
    visits = 0
    while True:
        each = max(1, simulations // (phases * considered))
        if done < each * considered:
            return visits + done // considered
        done -= each * considered
        visits += each
        considered = max(2, considered // 2)


@inline
def select_gumbel(settings: Record, node: Record, own: Array, seat: int, visits: int) -> int:
    """The best by noise and improved logit, of the edges with this many visits, or of all."""
    unvisited = mixed_value(node, own, seat)
    weight = q_weight(settings, own)
    best = 0
    best_score = -math.inf
    for k in range(len(own)):
        score = own[k].gumbel + improved_logit(own[k], unvisited, weight)
        if score > best_score and (visits == NONE or own[k].visits == visits):
            best = k
            best_score = score
    return best


@inline
def most_visited(own: Array) -> int:
    """A proven win comes first and a proven loss last. Ties go to the value, then to the prior."""
    best = 0
    best_rank = (-2, 0, 0.0, 0.0)
    for k in range(len(own)):
        edge = own[k]
        proof = int(edge.q) if edge.solved else 0
        rank = (proof, widen(edge.visits), float(edge.q), float(edge.prior))
        if rank > best_rank:
            best = k
            best_rank = rank
    return best
