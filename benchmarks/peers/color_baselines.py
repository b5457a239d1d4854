"""Red-fruit masks by the recipes that Fan et al. compare, and by the usual OpenCV script."""

from itertools import product

import cv2
import numpy as np
from skimage.morphology import reconstruction
from skimage.segmentation import watershed
from sklearn.cluster import KMeans

HSV_RANGES = list(product((8, 12, 18), (50, 80, 120)))
"""Half the hue range in OpenCV's units, and the least saturation."""


def published_with_kmeans(image: np.ndarray) -> np.ndarray:
    """Fan et al. written plainly, with a patch matrix and scikit-learn."""
    chroma = image.astype(np.float32) - image.mean(2, keepdims=True, dtype=np.float32)
    red = np.float32([2, -1, -1]) / np.float32(6**0.5)
    feature = chroma * (chroma @ red >= np.cos(np.radians(30)) * np.linalg.norm(chroma, axis=2))[..., None]
    framed = np.pad(feature, ((1, 1), (1, 1), (0, 0)), mode="edge")
    patches = np.lib.stride_tricks.sliding_window_view(framed, (3, 3), (0, 1)).reshape(-1, 27)
    means = KMeans(2, n_init=1, random_state=0).fit(patches)
    fruit = (means.cluster_centers_.reshape(2, 3, 9).mean(2) @ red).argmax()
    return (means.labels_ == fruit).reshape(image.shape[:2])


def hsv_range(image: np.ndarray, hue: int, saturation: int) -> np.ndarray:
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)
    mask = cv2.inRange(hsv, (0, saturation, 30), (hue, 255, 255)) | cv2.inRange(
        hsv, (180 - hue, saturation, 30), (180, 255, 255)
    )
    disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    return cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_OPEN, disk), cv2.MORPH_CLOSE, disk) > 0


def fuzzy_entropy(image: np.ndarray) -> np.ndarray:
    """Fuzzy 2-partition entropy on CIELAB a*, by exhaustive search over the ramp of the membership function."""
    redness = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[..., 1]
    shares = np.bincount(redness.ravel(), minlength=256) / redness.size
    low, high = (ends[:, None] + redness.min() for ends in np.triu_indices(int(np.ptp(redness)) + 2, 1))
    upper = ((np.arange(256) - low) / (high - low)).clip(0, 1)
    entropy = 0
    for membership in (upper, 1 - upper):
        within = membership * shares / ((membership @ shares)[:, None] + 1e-12)
        entropy -= (within * np.log(within + 1e-12)).sum(1)
    best = np.argmax(entropy)
    return redness > (low[best, 0] + high[best, 0]) / 2


def superpixel_fuzzy_c_means(image: np.ndarray, clusters: int = 3) -> np.ndarray:
    """SFFCM: watershed superpixels of a reconstructed gradient, clustered by mean color. The reddest cluster wins."""
    lab = cv2.cvtColor(cv2.GaussianBlur(image, (5, 5), 0), cv2.COLOR_RGB2Lab).astype(np.float32)
    gradient = np.sqrt((cv2.Sobel(lab, -1, 1, 0) ** 2 + cv2.Sobel(lab, -1, 0, 1) ** 2).sum(2))
    relief = np.zeros_like(gradient)
    for radius in (2, 3, 4):
        disk = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        relief = np.maximum(relief, reconstruction(cv2.dilate(gradient, disk), gradient, "erosion"))
    regions = watershed(relief) - 1
    sizes = np.bincount(regions.ravel())
    colors = np.column_stack([np.bincount(regions.ravel(), lab[..., channel].ravel()) / sizes for channel in range(3)])
    centers = colors[np.argsort(colors[:, 1])[np.linspace(0, len(colors) - 1, clusters).astype(int)]]
    for _ in range(50):
        closeness = 1 / (np.square(colors[:, None] - centers).sum(2) + 1e-9)
        weights = sizes[:, None] * (closeness / closeness.sum(1, keepdims=True)) ** 2
        centers = weights.T @ colors / weights.sum(0)[:, None]
    return (closeness.argmax(1) == centers[:, 1].argmax())[regions]
