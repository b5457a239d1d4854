"""Pixel and object agreement between results and labels."""

from dataclasses import astuple, dataclass, replace

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from pomona.core.labels import UNLABELED, Truth

MATCH_IOU = 0.3
"""Boxes match from this overlap. It is loose because fruit is labeled whole although leaves hide part of it."""
MAP_IOU = 0.5
_RECALL_LEVELS = np.linspace(0, 1, 101)  # COCO's
_LEAST_IN_CROWD = 0.5  # of a found object's area
_SLICE = 256


@dataclass(frozen=True)
class Tally:
    """Sums that add up over photos and classes. Pixels count as shares of their photo, so all photos weigh the same."""

    hit: float = 0
    false: float = 0
    missed: float = 0
    rejected: float = 0
    confused: float = 0
    """Object pixels that were given another object class."""
    true_objects: int = 0
    found_objects: int = 0
    matched: int = 0
    true_count: int = 0
    found_count: int = 0
    miscounted: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(ours + theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def figures(self) -> dict[str, float]:
        """Every figure that the sums define."""
        true = self.hit + self.missed + self.confused
        # Finding nothing where there is something has a precision of 0, not an undefined one.
        found = self.hit + self.false + self.confused or self.missed
        ratios = {
            "iou": (self.hit, true + self.false),
            "precision": (self.hit, found),
            "recall": (self.hit, true),
            "fpr": (self.false, self.false + self.rejected),
            "fnr": (self.missed + self.confused, true),
            "pixel_error": (self.false + self.missed + self.confused, true + self.false + self.rejected),
            "f1": (2 * self.matched, self.true_objects + self.found_objects),
            "count_error": (self.miscounted, self.true_count),
        }
        return {name: float(part / whole) for name, (part, whole) in ratios.items() if whole}

    @property
    def count_bias(self) -> float | None:
        """The found total over the true one, less 1. Unlike in the count error, misses and extras cancel."""
        return self.found_count / self.true_count - 1 if self.true_count else None


@dataclass(frozen=True)
class Boxes:
    """The true or the found objects of one photo."""

    xyxy: np.ndarray
    """(n, 4). A true box of no size is a click."""
    classes: np.ndarray
    """(n,) indices from 1, into a list of names that true and found objects share."""
    confidence: np.ndarray
    """(n,) ranks the found objects for the average precision."""

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: np.ndarray) -> "Boxes":
        return Boxes(self.xyxy[rows], self.classes[rows], self.confidence[rows])

    def as_one_class(self) -> "Boxes":
        return replace(self, classes=np.ones(len(self), int))


def true_objects(truth: Truth, counted: np.ndarray) -> Boxes | None:
    """The boxes and clicks of the `counted` classes. None where the labels do not tell objects apart."""
    if truth.boxes is None or truth.box_classes is None:
        return None
    xyxy, classes = truth.boxes, truth.box_classes
    if truth.points is not None and truth.point_classes is not None:
        xyxy = np.vstack([xyxy, np.tile(truth.points, 2)])
        classes = np.append(classes, truth.point_classes)
    return Boxes(xyxy, classes.astype(int), np.ones(len(xyxy)))[counted[classes]]


def tally_pixels(true: np.ndarray, found: np.ndarray, labeled: np.ndarray) -> Tally:
    """Compare boolean masks on the `labeled` pixels."""
    true, found = true & labeled, found & labeled
    hit, all_true, all_found, total = (np.count_nonzero(mask) for mask in (true & found, true, found, labeled))
    return Tally(
        hit=hit / labeled.size,
        false=(all_found - hit) / labeled.size,
        missed=(all_true - hit) / labeled.size,
        rejected=(total - all_true - all_found + hit) / labeled.size,
    )


def pixel_confusion(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """(256, 256) shares of the photo, by true and found uint8 class. Unlabeled pixels are left out."""
    table = cv2.calcHist([true, found], [0, 1], None, [256, 256], [0, 256, 0, 256]).astype(float) / true.size
    table[UNLABELED] = 0
    return table


def tally_pixel_classes(table: np.ndarray, true_classes: np.ndarray, found_classes: np.ndarray) -> Tally:
    """From a `pixel_confusion`. Both (256,) arrays give each value's class in a shared list, or 0 for no object."""
    true, found = true_classes[:, None], found_classes[None]
    return Tally(
        hit=table[(true > 0) & (true == found)].sum(),
        false=table[(true == 0) & (found > 0)].sum(),
        missed=table[(true > 0) & (found == 0)].sum(),
        rejected=table[(true == 0) & (found == 0)].sum(),
        confused=table[(true > 0) & (found > 0) & (true != found)].sum(),
    )


def common_and_union(true: np.ndarray, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Areas, for boxes along the last axis."""
    sides = np.minimum(true[..., 2:], found[..., 2:]) - np.maximum(true[..., :2], found[..., :2])
    common = sides.clip(0).prod(-1)
    true_area, found_area = ((boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (true, found))
    return common, true_area + found_area - common


def _are_clicks(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] == boxes[:, 2:]).all(1)


def close_boxes(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Which of the (n, 4) true boxes overlap which of the (m, 4) found ones enough to match. A click matches the
    boxes that hold it."""
    common, union = common_and_union(true[:, None], found)
    close = common >= MATCH_IOU * union
    if (is_click := _are_clicks(true)).any():
        points = true[is_click, None, :2]
        close[is_click] = ((found[:, :2] <= points) & (points <= found[:, 2:])).all(2)
    return close


def most_matches(close: np.ndarray) -> int:
    """How many pairs can be made one to one."""
    return int(close[linear_sum_assignment(close, maximize=True)].sum())


def _close_pairs(true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """(k, 2) true and found positions. In slices, so that thousands of boxes take little memory."""
    starts = range(0, len(true), _SLICE)
    pairs = [np.argwhere(close_boxes(true[start : start + _SLICE], found)) + np.array([start, 0]) for start in starts]
    return np.vstack([np.empty((0, 2), int), *pairs])


def _one_to_one(pairs: np.ndarray, preferred: np.ndarray | None = None) -> np.ndarray:
    """As many of the pairs as can be kept, and among such choices the one with most of the `preferred` pairs."""
    true, found = pairs.T
    rivaled = (np.bincount(true)[true] > 1) | (np.bincount(found)[found] > 1)
    (true_ids, rows), (found_ids, columns) = (np.unique(ids[rivaled], return_inverse=True) for ids in (true, found))
    weights = np.zeros((len(true_ids), len(found_ids)))
    weights[rows, columns] = 1 if preferred is None else len(true_ids) + 1 + preferred[rivaled]
    rows, columns = linear_sum_assignment(weights, maximize=True)
    chosen = np.column_stack([true_ids[rows], found_ids[columns]])[weights[rows, columns] > 0]
    return np.vstack([pairs[~rivaled], chosen])


def tally_boxes(true: np.ndarray, found: np.ndarray) -> Tally:
    return Tally(true_objects=len(true), found_objects=len(found), matched=len(_one_to_one(_close_pairs(true, found))))


def tally_count(true: int, found: int) -> Tally:
    return Tally(true_count=true, found_count=found, miscounted=abs(true - found))


def in_crowds(true: np.ndarray, found: np.ndarray, areas: np.ndarray, crowds: np.ndarray) -> np.ndarray:
    """Which found boxes are neither right nor wrong: they match no true box, and half their `areas` lie in `crowds`."""
    covered = [np.count_nonzero(crowds[y0:y1, x0:x1]) for x0, y0, x1, y1 in found.round().astype(int).clip(0)]
    inside = np.array(covered) >= _LEAST_IN_CROWD * areas
    pairs = _close_pairs(true, found)
    inside[_one_to_one(pairs, preferred=~inside[pairs[:, 1]])[:, 1]] = False
    return inside


class ObjectAgreement:
    """Sums over photos, in which an object is only right if its class is."""

    tallies: dict[int, Tally]
    """By class index, from 1."""
    confusion: np.ndarray
    """Objects by true class (rows) and found class (columns). Index 0 is none: extras in the row, misses in the
    column."""

    def __init__(self, class_count: int) -> None:
        self.tallies = dict.fromkeys(range(1, class_count + 1), Tally())
        self.confusion = np.zeros((class_count + 1, class_count + 1), int)
        self._ranked: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._has_clicks = False

    def add(self, true: Boxes, found: Boxes) -> None:
        """One photo. Objects of the same class are matched first, and then what is left."""
        pairs = _close_pairs(true.xyxy, found.xyxy)
        alike = pairs[true.classes[pairs[:, 0]] == found.classes[pairs[:, 1]]]
        right = _one_to_one(alike)
        confused = _one_to_one(pairs[~np.isin(pairs[:, 0], right[:, 0]) & ~np.isin(pairs[:, 1], right[:, 1])])
        true_rows, found_rows = np.vstack([right, confused]).T
        table = np.zeros_like(self.confusion)
        np.add.at(table, (true.classes[true_rows], found.classes[found_rows]), 1)
        np.add.at(table[:, 0], np.delete(true.classes, true_rows), 1)
        np.add.at(table[0], np.delete(found.classes, found_rows), 1)
        self.confusion += table
        for index in np.union1d(true.classes, found.classes).tolist():
            true_count, found_count = int(table[index].sum()), int(table[:, index].sum())
            tally = Tally(true_objects=true_count, found_objects=found_count, matched=int(table[index, index]))
            self.tallies[index] += tally + tally_count(true_count, found_count)
        self._ranked.append((found.classes, found.confidence, _greedy_hits(true, found, alike)))
        self._has_clicks |= bool(_are_clicks(true.xyxy).any())

    @property
    def total(self) -> Tally:
        return sum(self.tallies.values(), Tally())

    def average_precisions(self) -> dict[int, float]:
        """COCO's, at an IoU of 0.5 and with no cap on objects, for each class that has true ones. None with clicks."""
        if self._has_clicks or not self._ranked:
            return {}
        classes, confidence, hits = (np.concatenate(column) for column in zip(*self._ranked, strict=True))
        order = np.argsort(-confidence, kind="stable")
        return {
            index: _average_precision(hits[order][classes[order] == index], tally.true_objects)
            for index, tally in self.tallies.items()
            if tally.true_objects
        }


def _greedy_hits(true: Boxes, found: Boxes, pairs: np.ndarray) -> np.ndarray:
    """Which found objects get a true one, when the most confident chooses first."""
    common, union = common_and_union(true.xyxy[pairs[:, 0]], found.xyxy[pairs[:, 1]])
    ious = common / union.clip(1e-9)
    order = np.lexsort((-ious, pairs[:, 1], -found.confidence[pairs[:, 1]]))
    hits, taken = np.zeros(len(found), bool), np.zeros(len(true), bool)
    for true_row, found_row in pairs[order[ious[order] >= MAP_IOU]].tolist():
        if not (hits[found_row] or taken[true_row]):
            hits[found_row] = taken[true_row] = True
    return hits


def _average_precision(ranked_hits: np.ndarray, true_count: int) -> float:
    hits_so_far = ranked_hits.cumsum()
    precision = np.append(hits_so_far / np.arange(1, len(ranked_hits) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return float(best_from_here[np.searchsorted(hits_so_far / true_count, _RECALL_LEVELS)].mean())


def auroc(good: np.ndarray, defective: np.ndarray) -> float:
    """The chance that a defective object scores above a good one. Ties count half."""
    from scipy.stats import mannwhitneyu  # slow to import, and teaching needs the rest of this file

    return float(mannwhitneyu(defective, good, method="asymptotic").statistic / len(good) / len(defective))
