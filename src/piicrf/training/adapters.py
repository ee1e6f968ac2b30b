"""Low-rank adapters (LoRA), which spare each step the gradient and the update of every large matrix."""

import math

import torch
from torch import Tensor, nn


class _Adapted(nn.Module):
    """A linear layer whose weight is frozen, plus a trained product of two thin matrices that starts at zero."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        base.weight.requires_grad_(False)
        self.down = nn.Parameter(torch.randn(rank, base.in_features) / math.sqrt(base.in_features))
        self.up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, hidden: Tensor) -> Tensor:
        rows = hidden.flatten(0, -2)
        return torch.addmm(self.base(rows), rows @ self.down.T, self.up.T).unflatten(0, hidden.shape[:-1])


def add_adapters(encoder: nn.Module, rank: int) -> None:
    """Adapt every linear layer that is not frozen."""
    for name, module in list(encoder.named_modules()):
        if isinstance(module, nn.Linear) and module.weight.requires_grad:
            encoder.set_submodule(name, _Adapted(module, rank))


@torch.no_grad()
def merge_adapters(encoder: nn.Module) -> None:
    """Fold them into the weights, which leaves an ordinary encoder."""
    for name, module in list(encoder.named_modules()):
        if isinstance(module, _Adapted):
            module.base.weight += module.up @ module.down
            encoder.set_submodule(name, module.base)


def is_adapter(parameter_name: str) -> bool:
    return parameter_name.endswith((".down", ".up"))
