"""Progressive validation: each block of rows first tests the model, and then trains it."""

from dataclasses import replace

import numpy as np

from qiskit_genbound import bounds
from qiskit_genbound.bounds import Bound
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.learning.methods.base import Job, Method, Options, Proposal

_BLOCKS = 24
_FRESH_START_EVERY = 4
# Bets are tuned to the mean loss so far, which starts from this guess and tends to fall.
_PRIOR_LOSS, _PRIOR_ROWS, _LEARNING = 0.025, 25, 0.7


class Progressive(Method):
    """Certifies the predictor that uses, for each new row, a snapshot picked at random."""

    name = "progressive"

    def uncounted(self, rows: int, preprocessing: bool, has_weights: bool, options: Options) -> int:
        return max(
            1, round(rows / 10), super().uncounted(rows, preprocessing, has_weights, options)
        )

    def check(self, job: Job) -> None:
        if job.weights is not None or not job.uncounted:
            raise GenboundError(
                'method "progressive" trains its own weights, starting on uncounted rows; for '
                'weights trained elsewhere use method="net", or "holdout" with seen=False'
            )

    def propose(self, job: Job) -> Proposal:
        # Early rows teach the most, so early blocks are the shortest.
        edges = np.unique(np.geomspace(job.uncounted, len(job.X), _BLOCKS + 1).round().astype(int))
        found = job.train(slice(edges[0]))
        snapshots = [found.weights]
        for block, edge in enumerate(edges[1:-1], 1):
            fits = [job.train(slice(edge), found.weights)]
            if block % _FRESH_START_EVERY == 0:
                fits.append(job.train(slice(edge)))
            found = min(fits, key=lambda fit: fit.history[-1] if fit.history else -np.inf)
            snapshots.append(found.weights)
        bets, lost = [], 0.0
        for weights, start, stop in zip(snapshots, edges, edges[1:]):
            # A block's bet may use the losses of earlier blocks, and nothing later.
            rate = (lost + _PRIOR_LOSS * _PRIOR_ROWS) / (start - edges[0] + _PRIOR_ROWS)
            bets.append(bounds.best_bet(_LEARNING * rate, job.n, job.delta))
            rows = (job.X[start:stop], job.targets[start:stop])
            lost += job.total_losses(weights[None], *rows)[0] * (stop - start) / job.n
        sizes = np.diff(edges).tolist()
        return Proposal(np.array(snapshots), sizes, bets=bets, history=found.history)

    def bound(self, job: Job, proposal: Proposal, outputs: Array, total_loss: float) -> Bound:
        losses = job.task.losses(outputs, job.targets[job.uncounted :])
        by_block = np.add.reduceat(losses, np.cumsum([0, *proposal.sizes[:-1]]))
        bound = bounds.progressive(by_block, proposal.sizes, proposal.bets, job.delta)
        return replace(bound, terms={**bound.terms, "snapshots": len(proposal.centres)})
