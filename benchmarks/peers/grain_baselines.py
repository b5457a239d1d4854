"""The usual scripts for counting grain and for finding defects."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage
from skimage.color import rgb2gray
from skimage.filters import threshold_otsu
from skimage.measure import regionprops_table

from benchmarks.peers.pixel_classifier import split_by_distance

_MEASURES = ("bbox", "centroid", "area", "perimeter", "axis_major_length", "axis_minor_length", "solidity")
_MEAN, _SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def otsu_watershed(image: np.ndarray, radius: float) -> np.ndarray:
    """Boxes of whichever side of Otsu's threshold does not hold the border."""
    gray = rgb2gray(image)
    mask = gray > threshold_otsu(gray)
    mask = ndimage.binary_opening(mask != (np.mean([*mask[0], *mask[-1]]) > 0.5))
    table = regionprops_table(split_by_distance(mask, radius), properties=_MEASURES)
    return np.column_stack([table[f"bbox-{index}"] for index in (1, 0, 3, 2)]).astype(float)


class PatchCore:
    """ResNet-50 patch features at 224 pixels, and the distance of the worst patch to a bank of good ones."""

    def __init__(self, good: Sequence[np.ndarray]) -> None:
        import faiss
        from transformers import AutoModel

        self._trunk = AutoModel.from_pretrained("microsoft/resnet-50").eval()
        patches = np.vstack([self._patches(image) for image in good])
        self._bank = faiss.IndexFlatL2(patches.shape[1])
        # A random 2% stands in for the greedy coreset, which is as large and as slow to search.
        self._bank.add(np.random.default_rng(0).permutation(patches)[: len(patches) // 50])

    def _patches(self, image: np.ndarray) -> np.ndarray:
        import torch
        from torch.nn.functional import avg_pool2d, interpolate

        pixels = (cv2.resize(image, (224, 224), interpolation=cv2.INTER_AREA) / np.float32(255) - _MEAN) / _SPREAD
        with torch.inference_mode():
            stages = self._trunk.encoder.stages
            second = stages[1](stages[0](self._trunk.embedder(torch.from_numpy(pixels).permute(2, 0, 1)[None])))
            joined = torch.cat(
                [avg_pool2d(second, 3, 1, 1), interpolate(avg_pool2d(stages[2](second), 3, 1, 1), (28, 28))], 1
            )
        return np.ascontiguousarray(joined[0].flatten(1).T.numpy())

    def score(self, image: np.ndarray) -> float:
        return float(self._bank.search(self._patches(image), 1)[0].max())
