"""A CRF's log partition function for training: forward-backward as scaled matrix products.

Probabilities multiply faster than their logarithms add, but they can underflow. So each factor is first raised to a
floor, above which nothing does. Only the paths through a raised factor gain by that, and the marginals bound their
share. If the share is negligible the result is exact; if not, `Underflow` is raised.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

# In logarithms, below the best factor of its kind. A product of three such factors still fits float64.
_FLOOR = -200.0
_NEGLIGIBLE = 1e-10


class Underflow(ArithmeticError):
    """The scores are too far apart for scaled products, or are not numbers."""


def log_partition(scores: Tensor, moves: Tensor, mask: Tensor) -> Tensor:
    """(batch,): the log of the summed weights of all paths. Scores are float64, on the CPU, and may be -inf.

    `scores` are (batch, length, tags) emissions that include the start and end scores, and `moves` are (from, to).
    `mask` is padded on the right and has no empty row.
    """
    return _LogPartition.apply(scores, moves, mask)


class _LogPartition(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, moves: Tensor, mask: Tensor) -> Tensor:
        lengths, padding = mask.sum(1), ~mask[..., None]
        scores = scores.masked_fill(padding, 0)
        peaks, move_peak = scores.amax(-1, keepdim=True), moves.max()
        scores, moves = scores - peaks, moves - move_peak
        factors, steps = scores.clamp(min=_FLOOR).exp_(), moves.clamp(min=_FLOOR).exp_()

        # The backward sweep is a forward one over each text reversed, so one loop makes both.
        reverse = torch.arange(len(mask))[:, None], (lengths[:, None] - 1 - torch.arange(mask.shape[1])) % mask.shape[1]
        weights, totals = _sweep(torch.stack([factors, factors[reverse]]), torch.stack([steps, steps.T]))
        alpha, beta = weights[0], weights[1][reverse]  # (batch, length, tags); both include the position's own factor

        marginals = beta.clone()
        marginals[:, 1:] *= alpha[:, :-1] @ steps
        norms = marginals.sum(-1, keepdim=True).masked_fill_(padding, torch.inf)
        marginals /= norms
        move_counts = steps * (alpha[:, :-1].mT @ (beta / norms)[:, 1:])  # (batch, from, to)

        raised, raised_moves = scores < _FLOOR, moves < _FLOOR
        if not (marginals * raised).sum() + (move_counts.sum(0) * raised_moves).sum() < _NEGLIGIBLE:
            raise Underflow
        ctx.save_for_backward(marginals.masked_fill_(raised, 0), move_counts.masked_fill_(raised_moves, 0))
        return (totals[0].log() + peaks).masked_fill_(padding, 0).sum((1, 2)) + (lengths - 1) * move_peak

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        marginals, move_counts = ctx.saved_tensors
        return gradient[:, None, None] * marginals, torch.tensordot(gradient, move_counts, 1), None


def _sweep(factors: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
    """The forward weights of (direction, batch, length, tags) factors, scaled to sum to one, and the sums they had.

    The loop is in NumPy, whose calls on small arrays cost a fraction of PyTorch's.
    """
    weights, matrices = factors.numpy().transpose(2, 0, 1, 3).copy(), steps.numpy()  # time first
    totals = np.empty((*weights.shape[:-1], 1))
    ones, arriving = np.ones((weights.shape[-1], 1)), np.ones_like(weights[0])
    for weight, total in zip(weights, totals, strict=True):
        weight *= arriving
        weight /= np.matmul(weight, ones, out=total)
        np.matmul(weight, matrices, out=arriving)
    return torch.from_numpy(weights).permute(1, 2, 0, 3), torch.from_numpy(totals).permute(1, 2, 0, 3)
