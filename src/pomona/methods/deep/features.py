"""The maps of any trunk, at the strides that the head reads."""

from collections.abc import Mapping, Sequence

import numpy as np

from pomona.kernels.onnx_runtime import INPUT
from pomona.methods.deep.graph import PHOTOS, Graph
from pomona.methods.deep.trunks import Trunk

STRIDES = (32, 16, 8, 4, 2, 1)
# Standard deviations of a channel's gain and offset in one crop, for standardized maps. Chosen on six orchard sets.
_GAIN_NOISE = 0.2
_OFFSET_NOISE = 0.3


def add_features(graph: Graph, trunk: Trunk, strides: Sequence[int]) -> dict[int, list[str]]:
    """Maps at each of `strides`. One of another stride, such as 14, is resized to the nearest of `STRIDES`.
    A stride at which the trunk has nothing gets the photo's colors."""
    features: dict[int, list[str]] = {stride: [] for stride in strides}
    for own, maps in trunk.add_to(graph).items():
        nearest = STRIDES[np.abs(np.log(np.divide(STRIDES, own))).argmin()]
        if nearest in features:
            features[nearest] += maps if own == nearest else [_resized(graph, one, nearest) for one in maps]
    return {stride: maps or [_colors(graph, stride)] for stride, maps in features.items()}


def feature_graph(trunk: Trunk, strides: Sequence[int]) -> bytes:
    """Gives the (photos, h, w, channels) features at each stride."""
    graph = Graph()
    joined = [graph.add("Concat", *maps, axis=1) for maps in add_features(graph, trunk, strides).values()]
    return graph.serialize(PHOTOS, dict.fromkeys(graph.add("Transpose", maps, perm=[0, 2, 3, 1]) for maps in joined))


def noisy_batch(
    features: Mapping[int, np.ndarray], crops: np.ndarray, rng: np.random.Generator
) -> dict[int, np.ndarray]:
    """Some crops' maps by stride, with each channel a little off, as another camera or season would leave it."""
    batch = {stride: maps.take(crops, axis=0) for stride, maps in features.items()}
    for maps in batch.values():
        gains, offsets = rng.standard_normal((2, len(maps), 1, 1, maps.shape[3]), np.float32)
        maps *= 1 + _GAIN_NOISE * gains
        maps += _OFFSET_NOISE * offsets
    return batch


def _resized(graph: Graph, maps: str, stride: int) -> str:
    sides = graph.add("Div", graph.add("Shape", INPUT, start=1, end=3), np.array(stride))
    shape = graph.add("Concat", graph.add("Shape", maps, end=2), sides, axis=0)
    return graph.add("Resize", maps, "", "", shape, mode="linear")


def _colors(graph: Graph, stride: int) -> str:
    return graph.add("AveragePool", graph.photo_planes(), kernel_shape=[stride] * 2, strides=[stride] * 2)
