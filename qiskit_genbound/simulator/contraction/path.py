"""The order in which to contract a network, searched for with cotengra.

The search is seeded and its effort is counted, not timed, so a circuit always gets the same order.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

lazy from cotengra import ContractionTree
lazy from cotengra.pathfinders.path_basic import ContractionProcessor

from qiskit_genbound.simulator.contraction.tensors import OUTPUT_LEG, Tensor, leg_sizes
from qiskit_genbound.simulator.pauli_set import TooWideError

# Tensors are numbered in turn, and the product of each pair takes the next number.
Pair = tuple[int, int]
Legs = frozenset[int]

# Writing a number takes about as long as this many multiply-adds.
_OBJECTIVE = "combo-8"
# In visits to a tensor, for all the networks of a plan: each is worth about a second.
_GREEDY_VISITS, _ANNEALING_VISITS = 16_000, 200_000
_MOST_TRIALS, _TEMPERATURES, _MOST_SWEEPS = 16, 10, 100
# One more sweep at each temperature for this many multiply-adds a tensor.
_COST_OF_A_SWEEP = 200
# Annealing seldom gains more than this factor.
_MOST_GAIN = 100
# In multiply-adds. Past this the search gives up, with `TooWideError`.
_FORECAST_LIMIT = 10**30


def find_path(tensors: Sequence[Tensor], effort: float, to_beat: float) -> list[Pair]:
    """Pairs that leave one tensor. `effort` is this network's share of the search, from 0 to 1.

    Little is spent on a network that cannot come in under `to_beat` multiply-adds.
    """
    sizes = leg_sizes(tensors)
    pairs, left = _absorb(tensors, sizes)

    def join(first: int, second: int) -> int:
        pairs.append((first, second))
        return len(tensors) + len(pairs) - 1

    numbers = [k for k, legs in left.items() if legs]
    for first, second in _search([sorted(left[k]) for k in numbers], sizes, effort, to_beat):
        numbers.append(join(numbers[first], numbers[second]))
    root, *factors = [*numbers[-1:], *(k for k, legs in left.items() if not legs)]
    for factor in factors:
        root = join(root, factor)
    return pairs


def _search(
    inputs: list[list[int]], sizes: dict[int, int], effort: float, to_beat: float
) -> Sequence[Pair]:
    if len(inputs) <= 2:
        return [(0, 1)] if len(inputs) == 2 else []
    network = (inputs, [OUTPUT_LEG] if OUTPUT_LEG in sizes else [], sizes)
    trials = min(_MOST_TRIALS, round(effort * _GREEDY_VISITS / len(inputs)))
    found = [_in_turn(inputs, sizes)]
    found += _greedy(network, trials, found[0][0])
    cost, pairs = found[-1]
    if cost >= _FORECAST_LIMIT:
        raise TooWideError
    if cost > _MOST_GAIN * to_beat:
        return pairs
    allowed = min(effort * _ANNEALING_VISITS / _TEMPERATURES, cost / _COST_OF_A_SWEEP)
    if not (sweeps := min(_MOST_SWEEPS, int(allowed / len(inputs)))):
        return pairs
    greedy = ContractionTree.from_path(*network, ssa_path=pairs)
    annealed = greedy.simulated_anneal(
        tstart=0.5, tfinal=0.02, tsteps=_TEMPERATURES, numiter=sweeps, minimize=_OBJECTIVE, seed=0
    )
    return min(greedy, annealed, key=ContractionTree.total_flops).get_ssa_path()


def _in_turn(inputs: list[list[int]], sizes: dict[int, int]) -> tuple[int, list[Pair]]:
    """Multiply-adds and pairs of one sweep along the wires. On a chain, greedy orders can fail."""
    cost, front = 0, set(inputs[0])
    for legs in inputs[1:]:
        cost += math.prod(sizes[leg] for leg in front.union(legs))
        front.symmetric_difference_update(legs)
        if cost >= _FORECAST_LIMIT:
            return _FORECAST_LIMIT, []
    return cost, [(0, 1), *((len(inputs) + k - 2, k) for k in range(2, len(inputs)))]


def _greedy(network: Any, trials: int, to_beat: int) -> Iterator[tuple[int, list[Pair]]]:
    """Random greedy orders, each cheaper than the last.

    cotengra's own loop cannot be given a cost to beat, and a hopeless trial is the slowest kind.
    """
    start = ContractionProcessor(*network, track_flops=True, flops_limit=to_beat)
    chance = random.Random(0)
    for _ in range(trials):
        attempt = start.copy()
        weight, temperature = chance.uniform(1, 4), 10 ** chance.uniform(-3, -0.5)
        if attempt.optimize_greedy(weight, temperature, seed=chance):
            attempt.optimize_remaining_by_size()
            if attempt.flops < start.flops_limit:
                start.flops_limit = attempt.flops
                yield attempt.flops, attempt.ssa_path


def _absorb(tensors: Sequence[Tensor], sizes: dict[int, int]) -> tuple[list[Pair], dict[int, Legs]]:
    """Folds vectors and matrices into each other, and then into any tensor that does not grow.

    Returns those pairs, and the legs of the tensors that are left, by number and in their order.
    """
    left = {k: frozenset(tensor.legs) for k, tensor in enumerate(tensors)}
    holders = defaultdict(set)
    for k, legs in left.items():
        for leg in legs:
            holders[leg].add(k)

    def size(legs: Legs) -> int:
        return math.prod(sizes[leg] for leg in legs)

    def grows(first: Legs, second: Legs) -> bool:
        return size(first ^ second) > max(size(first), size(second))

    pairs: list[Pair] = []
    places = list(left)
    for most_legs in (2, math.inf):
        waiting = list(left)
        for k in waiting:
            if k not in left or len(left[k]) > 2:
                continue
            neighbours = sorted({j for leg in left[k] for j in holders[leg]} - {k})
            fits = [
                j for j in neighbours if len(left[j]) <= most_legs and not grows(left[k], left[j])
            ]
            if fits:
                j, product = min(fits, key=lambda j: size(left[j])), len(tensors) + len(pairs)
                left[product] = left.pop(k) ^ left.pop(j)
                for leg in left[product]:
                    holders[leg] = holders[leg] - {j, k} | {product}
                pairs.append((k, j))
                places.append(places[j])
                waiting.append(product)
    return pairs, {k: left[k] for k in sorted(left, key=places.__getitem__)}
