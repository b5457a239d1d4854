"""How much of an object's skin is unlike sound skin, and where on the object a fault lies."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from pomona.grading.descriptors import COLUMN_OF, LOT_TRAITS, outline_of
from pomona.grading.skin import BANDS, Skin, SkinSettings, bands_of
from pomona.kernels.jit import kernel

LOCAL_FAULTS = ("broken", "cracked", "spotted", "discolored", "pale patches")
"""The others are faults of the whole object."""


@dataclass(frozen=True)
class BlemishSettings:
    median_spreads: float = 2
    """Spreads of the good samples by which an object's median color may differ, beyond the tolerance for a lot."""
    range_factor: float = 1.5
    """Times the range of a sound object's pixels that a pixel may be lighter, or differ in hue or chroma."""


BLEMISHES = BlemishSettings()


@dataclass(frozen=True)
class SoundSkin:
    """The colors of sound skin. Arrays are float32, for lightness, hue and chroma."""

    least_median: np.ndarray
    most_median: np.ndarray
    below: np.ndarray
    """How far a sound pixel may lie below its object's median."""
    above: np.ndarray

    @classmethod
    def of(cls, center: np.ndarray, spread: np.ndarray, tolerance: np.ndarray) -> Self:
        """From the good samples' traits, and what is allowed for another lot."""
        color = LOT_TRAITS[1:]
        leeway = tolerance[color] + BLEMISHES.median_spreads * spread[color]
        # These traits are the logarithms of how far a sound object's own pixels range.
        ranges = np.exp(center + spread)
        tints = BLEMISHES.range_factor * ranges[[COLUMN_OF["hue spread"], COLUMN_OF["chroma spread"]]]
        return cls(
            least_median=(center[color] - leeway).astype(np.float32),
            most_median=(center[color] + leeway).astype(np.float32),
            below=np.array([ranges[COLUMN_OF["darkest part"]], *tints], np.float32),
            above=np.array([BLEMISHES.range_factor * ranges[COLUMN_OF["lightest part"]], *tints], np.float32),
        )

    def blemished_share(self, skin: Skin) -> float:
        return self._excess_of(skin)[1]

    def worst_spot(self, skin: Skin, fault: str, settings: SkinSettings) -> np.ndarray:
        """The (x, y) of a fault of the skin, as shares of the object's box."""
        height, width = skin.planes.shape[:2]
        if fault == "cracked":
            place = skin.core[bands_of(skin, settings)[: BANDS // 2].sum(0).argmin()]
        else:
            excess = self._excess_of(skin)[0]
            blurred = cv2.GaussianBlur(excess, (0, 0), settings.sigmas[BANDS // 2], borderType=cv2.BORDER_CONSTANT)
            place = skin.core[blurred.take(skin.core).argmax()]
        y, x = divmod(place, width)
        return np.array([(x + 0.5) / width, (y + 0.5) / height])

    def _excess_of(self, skin: Skin) -> tuple[np.ndarray, float]:
        return _excess(skin.planes, skin.colors, self.least_median, self.most_median, self.below, self.above)


def deepest_dent(inside: np.ndarray) -> np.ndarray:
    """The (x, y) of the outline's point that lies farthest inside the ellipse with the object's moments."""
    pixels = np.argwhere(inside)[:, ::-1]
    outline = outline_of(inside)
    offsets = outline - pixels.mean(0)
    precision = np.linalg.inv(np.cov(pixels.T, bias=True) + np.eye(2) / 12)
    return outline[np.einsum("ni,ij,nj->n", offsets, precision, offsets).argmin()]


@kernel
def _excess(
    planes: np.ndarray, colors: np.ndarray, least: np.ndarray, most: np.ndarray, below: np.ndarray, above: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each pixel's distance from the object's median, where 1 is the limit of sound skin; and the share past that.

    A median that is not sound itself is replaced by the nearest one that is. All that lies past that one then counts
    as off-color, so a black bean is blemished all over.
    """
    height, width = planes.shape[:2]
    lightness, hue, chroma = np.minimum(np.maximum(colors[:, colors.shape[1] // 2], least), most)
    darker, greener, bluer = np.float32(-1) / below
    lighter, redder, yellower = np.float32(1) / above
    values = planes.reshape(-1)
    excess = np.empty(height * width, np.float32)
    blemished = 0
    for pixel in range(len(excess)):
        at = np.uintp(4 * pixel)
        lightness_gap = values[at] - lightness
        hue_gap = values[at + np.uintp(1)] - hue
        chroma_gap = values[at + np.uintp(2)] - chroma
        low = max(lightness_gap * darker, hue_gap * greener, chroma_gap * bluer)
        high = max(lightness_gap * lighter, hue_gap * redder, chroma_gap * yellower)
        excess[pixel] = max(low, high) * values[at + np.uintp(3)]
        blemished += excess[pixel] > 1
    for plane in range(3):
        median = colors[plane, colors.shape[1] // 2]
        if median < least[plane]:
            blemished = max(blemished, (colors[plane] < least[plane]).sum())
        elif median > most[plane]:
            blemished = max(blemished, (colors[plane] > most[plane]).sum())
    return excess.reshape(height, width), blemished / colors.shape[1]
