"""One pass of the network over a part of a photo, at one zoom, as separate things."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from pomona.core.image import resize
from pomona.kernels.jit import kernel
from pomona.kernels.sampling import evenly_at_most, quantile
from pomona.methods.tray.network import Prediction, predict
from pomona.methods.tray.plain_ground import Window, firm_up
from pomona.methods.tray.settings import SETTINGS
from pomona.objects.measure import measure
from pomona.objects.split import split

Box = tuple[int, int, int, int]
_MOST_EXAMPLES = 200
_MAYBE = 0.1


@dataclass(frozen=True)
class Detections:
    """Objects and disks. Entry i of each array is for id i + 1, and lengths are in the network's pixels."""

    box: Box
    """The part of the photo, as x0, y0, x1, y1."""
    image: np.ndarray
    """That part as the network saw it."""
    prediction: Prediction
    ids: np.ndarray
    shapes: dict[str, np.ndarray]
    sample: np.ndarray
    """The probability that it belongs to the sample."""
    disk: np.ndarray
    peak: np.ndarray
    """Of its centerness, which is near 1 for a whole object and lower for a fragment or a smudge."""

    @property
    def zoom(self) -> float:
        """The network's pixels to one of the photo's."""
        return self.image.shape[1] / (self.box[2] - self.box[0])

    @property
    def area(self) -> np.ndarray:
        return self.shapes["area_px"]

    @cached_property
    def score(self) -> np.ndarray:
        """How surely each is one whole object of the sample."""
        return self.sample * self.wholeness

    @property
    def wholeness(self) -> np.ndarray:
        return np.minimum(self.peak / SETTINGS.whole_peak, 1)

    @cached_property
    def sure(self) -> np.ndarray:
        return self.score > SETTINGS.sure_score

    @property
    def close_up(self) -> np.ndarray:
        """Whether each fills much of the photo. A part is cut out only where the objects are small."""
        return (self.shapes["width_px"] > SETTINGS.close_up * min(self.ids.shape)) & (self.box[:2] == (0, 0))

    @cached_property
    def votes(self) -> np.ndarray:
        """By width, so that neither many specks nor one large thing can outvote the sample."""
        votes = np.sqrt(self.area) * self.score**4
        others = self.sure & (self.area > SETTINGS.speck * self.area.max(initial=0))
        if others.sum() > 2 and not self.close_up.any():
            votes[votes.argmax()] = np.sort(votes)[-2]
        return votes

    def typical(self, values: np.ndarray) -> float:
        return quantile(values, 0.5, self.votes)

    @cached_property
    def typical_size(self) -> float:
        """The width, and more for long grains, whose long seams show at a coarser zoom."""
        length = self.shapes["length_px"].clip(1)
        # That of an ellipse with the same area, which is right for bent grains too.
        width = 4 / np.pi * self.area / length
        return self.typical(width * np.minimum(length / width.clip(1), 4) ** SETTINGS.length_share)

    def colored_like(self, examples: np.ndarray) -> np.ndarray:
        """Whether each has about the color of one of these."""
        # Lightness counts half, because light and shade change it most.
        colors = np.column_stack([self.shapes["lab_l"] / 2, self.shapes["lab_a"], self.shapes["lab_b"]])
        matched = examples.copy()
        differences = colors[~examples, None] - evenly_at_most(colors[examples], _MOST_EXAMPLES)
        matched[~examples] = np.linalg.norm(differences, axis=2).min(1, initial=np.inf) < SETTINGS.familiar_color
        return matched

    def window(self, index: int, margin: int = 3) -> Window:
        """Around one of them."""
        x0, y0, x1, y1 = (self.shapes[name][index] for name in ("x0_px", "y0_px", "x1_px", "y1_px"))
        return np.s_[max(y0 - margin, 0) : y1 + margin, max(x0 - margin, 0) : x1 + margin]

    def ground_in(self, window: Window) -> np.ndarray:
        """The median color where nothing was detected."""
        return np.median(self.image[window][self.ids[window] == 0], axis=0)

    def color_of(self, index: int) -> np.ndarray:
        return np.array([self.shapes[name][index] for name in ("red", "green", "blue")])

    def in_photo(self, points: np.ndarray) -> np.ndarray:
        """From and to (n, 2) x and y."""
        x0, y0, x1, y1 = self.box
        steps = np.array([x1 - x0, y1 - y0]) / self.ids.shape[::-1]
        return ((points + 0.5) * steps - 0.5 + (x0, y0)).astype(np.float32)


def detect(
    photo: np.ndarray, box: Box, zoom: float, disks: Sequence[np.ndarray] = (), finer: Prediction | None = None
) -> Detections:
    """`disks` are outlines in the photo, of what another look has judged to be disks.

    A `finer` prediction of the same box has a say in the classes, since two looks seldom slip in the same place.
    """
    x0, y0, x1, y1 = box
    image = resize(photo[y0:y1, x0:x1], (max(1, round((y1 - y0) * zoom)), max(1, round((x1 - x0) * zoom))))
    image = np.ascontiguousarray(image)
    prediction = predict(image)
    if finer:
        for own, other in ((prediction.sample, finer.sample), (prediction.disk, finer.disk)):
            own += SETTINGS.finer_say * (resize(other, (own.shape[0], own.shape[1])) - own)
    for outline in disks:
        known = np.zeros(image.shape[:2], np.uint8)
        cv2.fillConvexPoly(known, ((outline - (x0, y0)) * zoom).round().astype(np.int32), 1)
        cv2.add(prediction.disk, prediction.sample, prediction.disk, mask=known)
        prediction.sample[known > 0] = 0
    look = separated(box, image, prediction)
    firm = (look.sample + look.disk) * look.wholeness > SETTINGS.firm_score
    doubted = ~firm & (look.area > SETTINGS.least_firm_area / 2)
    if (doubted.any() or not firm.any()) and firm_up(prediction, image, np.append(False, firm)[look.ids]):
        return separated(box, image, prediction)
    return look


def separated(box: Box, image: np.ndarray, prediction: Prediction) -> Detections:
    inside = (cv2.add(prediction.sample, prediction.disk) > 0.5).view(np.uint8)
    ids, peaks = split(inside, prediction.centerness, SETTINGS.prominence, 0.0, SETTINGS.least_peak)
    return described(box, image, prediction, ids, len(peaks) - 1)


def described(box: Box, image: np.ndarray, prediction: Prediction, ids: np.ndarray, count: int) -> Detections:
    weight, sample, disk, peak = _sums(ids, count + 1, prediction)[:, 1:]
    shapes = measure(ids, count, image)
    # The network has a poor eye for roundness, so it is measured. One pixel of any size is the grid's.
    is_round = shapes["width_px"] + 1 > SETTINGS.disk_roundness * shapes["length_px"]
    is_round &= shapes["solidity"] + 1 / shapes["width_px"].clip(1) > SETTINGS.disk_solidity
    is_round |= shapes["touches_border"]
    sample = (sample + disk * ~is_round) / weight
    look = Detections(box, image, prediction, ids, shapes, sample=sample, disk=disk * is_round / weight, peak=peak)
    if not (look.disk > _MAYBE).any():
        return look
    either = look.sample + look.disk
    seeds = _round_seeds(look)
    look = replace(look, sample=np.where(seeds, either, sample), disk=look.disk * ~seeds)
    coins = is_round & _like_the_disks(look)
    return replace(look, sample=look.sample * ~coins, disk=np.where(coins, either, look.disk))


def _like_the_disks(look: Detections) -> np.ndarray:
    """Things of a disk's size or color that are larger than the sample's: labs often lay several coins."""
    if not look.sure.any():
        return look.sure
    log_areas = np.log(look.area.clip(1))
    as_large = np.abs(log_areas[:, None] - log_areas[look.disk > 0.5]) < np.log(SETTINGS.equal_disks)
    return (as_large.any(1) | look.colored_like(look.disk > 0.5)) & (
        look.area > SETTINGS.familiar_areas[1] * look.typical(look.area)
    )


def _round_seeds(look: Detections) -> np.ndarray:
    """Of the things that may be disks, those that the rest of the photo shows to be the sample."""
    asked = look.disk > _MAYBE
    close_up = look.close_up
    examples = (look.sample > 0.5) & (look.area > SETTINGS.dust * look.area[asked].min())
    if not close_up[asked].any():
        examples |= look.sure
    if examples.any():
        size = look.area / look.typical(look.area)
        usual = np.abs(np.log(size.clip(0.01))) < np.log(SETTINGS.clump_areas[0])
        # A mixed sample has several usual sizes.
        ratios = look.area[asked, None].clip(1) / evenly_at_most(look.area[examples], _MOST_EXAMPLES)
        usual[asked] |= (np.abs(np.log(ratios)) < SETTINGS.alike_areas).sum(1) >= SETTINGS.least_examples - 1
        return asked & ((usual & look.colored_like(examples)) | (size < SETTINGS.dust))
    for index in np.flatnonzero(asked & ~close_up):
        x, y, width = (look.shapes[name][index] for name in ("x_px", "y_px", "width_px"))
        middle = cv2.getRectSubPix(look.image, (int(width / 2) + 1,) * 2, (x, y))
        asked[index] = middle.std((0, 1)).max() < SETTINGS.plain_disk
    return asked


@kernel
def _sums(ids: np.ndarray, count: int, prediction: Prediction) -> np.ndarray:
    """Weighted by centerness, since the rim of any object is in doubt."""
    weights, samples, disks, peaks = sums = np.full((4, count), 1e-9)
    for y in range(ids.shape[0]):
        for x in range(ids.shape[1]):
            number = ids[y, x]
            if number:
                weight = prediction.centerness[y, x]
                weights[number] += weight
                samples[number] += weight * prediction.sample[y, x]
                disks[number] += weight * prediction.disk[y, x]
                peaks[number] = max(peaks[number], weight)
    return sums
