"""Dropping the encoder's hidden channels that others can stand in for. It was made for a thousand kinds of things."""

import numpy as np
import torch
from torch import Tensor, nn

from pomona.methods.deep.trunks.pruning import pruned_layer
from training.tray.network import InvertedResidual, ScaledConv, TrayNetwork

_SAMPLED_SIDE = 12  # cells of a picture


@torch.no_grad()
def slim(network: TrayNetwork, photos: Tensor, tolerance: float) -> None:
    """In place. `tolerance` is the share of the variance of each block's output that may be lost."""
    maps = network.stages[0](network.stem_of(photos))
    for stage in network.stages[1:]:
        for block in stage:
            _slim_block(block, _cells(block.expand(maps)), _cells(block(maps)).std(0), tolerance)
            maps = block(maps)


def _cells(maps: Tensor) -> np.ndarray:
    step = max(1, maps.shape[2] // _SAMPLED_SIDE)
    return maps[..., ::step, ::step].movedim(1, -1).flatten(end_dim=-2).numpy()


def _slim_block(block: InvertedResidual, hidden: np.ndarray, spreads: np.ndarray, tolerance: float) -> None:
    project = block.project
    layer = pruned_layer(project.scaled_kernels()[..., 0, 0].numpy(), hidden, spreads + 0.1 * spreads.mean(), tolerance)
    kept = torch.from_numpy(layer.kept)
    for conv in block.expand:
        if isinstance(conv, ScaledConv):
            conv.kernels = nn.Parameter(conv.kernels[kept])
            conv.bias = nn.Parameter(conv.bias[kept])
            conv.scale = conv.scale[kept]
            conv.groups = min(conv.groups, len(kept))
    kernels = torch.from_numpy(layer.weights).float()[..., None, None]
    spread = kernels.square().mean((1, 2, 3)).sqrt().clamp(min=1e-6)
    project.kernels = nn.Parameter(0.1 * kernels / spread[:, None, None, None])
    project.scale = 10 * spread
    project.gate = torch.ones(len(kept))
    project.bias += torch.from_numpy(layer.shift).float()
