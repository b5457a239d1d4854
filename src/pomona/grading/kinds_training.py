"""Fitting a Namer, and measuring it on samples that it was not taught."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from pomona.core.model import class_starts
from pomona.core.objects import Objects
from pomona.grading.descriptors import LEAST_SPREADS, LOT_TRAITS, TRAITS
from pomona.grading.embedding import Embedder, Patch, patches
from pomona.grading.full import FullSettings
from pomona.grading.judge import FOLDS
from pomona.grading.kinds import Confusion, Discriminant, Namer, early_inputs, input_widths, softmax


@dataclass(frozen=True)
class KindTraining:
    """Chosen by cross-validation on real coffee defects and nutmegs, unless another origin is given."""

    ridge: float = 0.15
    """Added to the scatter within kinds, where the inputs' variances sum to 1."""
    views: int = 12
    """Of each sample, turned all the way round. A round object lies level at any angle."""
    cast: float = 0.02
    exposure: float = 0.04
    zoom: float = 0.04
    """These three are the spreads, as shares, by which the views differ in each color, in light and in size."""
    lot_share: float = 0.15
    """Of the grader's tolerance for another lot, added to the spread of each kind's size and color."""
    feature_noise: float = 0.05
    """What measuring adds to a pretrained feature, as a share of its spread over all kinds."""
    nearly_all: float = 0.9
    """The share of the held-out samples that `reach` speaks of."""
    reach: tuple[float, float, float] = (1.5, 1.5, 1.3)
    """For each of a Discriminant's distances: times that within which nearly all held-out samples lie. Past it an
    object is unknown. The first two were chosen by hand, and the last on strangers from other sets."""
    least_distances: tuple[float, float, float] = (0.5, 2.5, 0.8)
    """The least that those of the held-out samples are taken to be. Another lot's colors reach 2."""
    whitening_ridge: float = 0.1
    """Added to the variance of each standardized input before it is whitened."""
    most_samples: int = 200
    """Of each kind. This bounds the time that teaching takes."""


TRAINING = KindTraining()
_LOT_SPREADS = np.zeros(len(TRAITS))
_LOT_SPREADS[LOT_TRAITS] = FullSettings().lot_tolerance


class KindSamples(NamedTuple):
    """An entry for each sample, kind by kind and photo by photo."""

    inputs: np.ndarray
    """(samples, views, inputs), where the first view is the plain one."""
    kinds: np.ndarray
    """Positions in the list of kinds."""
    photos: np.ndarray

    def at(self, rows: np.ndarray) -> "KindSamples":
        return KindSamples(*(values[rows] for values in self))


def views_of(image: np.ndarray, one: Objects, side: int, seed: int) -> list[Patch]:
    """The object's plain patch, and others that are turned, mirrored, and a little nearer or otherwise lit."""
    rng = np.random.default_rng(seed)
    views = patches(image, one, side)
    for number in range(1, TRAINING.views):
        turn = 360 * (number + rng.uniform(-0.5, 0.5)) / TRAINING.views
        ((pixels, weights),) = patches(image, one, side, turn, np.exp(rng.normal(0, TRAINING.zoom)))
        gains = rng.normal(0, TRAINING.cast, 3) + rng.normal(0, TRAINING.exposure)
        pixels = cv2.convertScaleAbs(pixels * (1 + weights[..., None] * np.float32(gains / 255)))
        views.append(Patch(cv2.flip(pixels, 1), cv2.flip(weights, 1)) if number % 2 else Patch(pixels, weights))
    return views


def fit_namer(
    samples: KindSamples, names: Sequence[str], embedder: Embedder | None, *, rejects_only: bool
) -> tuple[Namer, np.ndarray]:
    """The namer, and the kind that each sample was given when held out; one past the last kind means unknown."""
    widths = input_widths(embedder)
    folds, by_photo = _folds(samples)
    logits = np.zeros((len(folds), len(names)))
    to_named = np.full((len(folds), len(TRAINING.reach)), np.inf)
    to_own = to_named.copy()
    for fold in np.unique(folds):
        if (held := folds == fold).all():
            continue
        taught = _discriminant(samples.at(~held), len(names), widths)
        inputs = samples.inputs[held, 0]
        logits[held] = taught.logits(inputs)
        to_named[held] = taught.distances(inputs, logits[held].argmax(1))
        to_own[held] = taught.distances(inputs, samples.kinds[held])
    seen = np.isfinite(to_own[:, 0])  # not so for the only sample of a kind
    reaches = _reaches(to_own[seen], samples.kinds[seen], len(names))
    named = np.where((to_named <= reaches[logits.argmax(1)]).all(1), logits.argmax(1), len(names))
    counts = np.zeros((len(names), len(names) + 1), int)
    np.add.at(counts, (samples.kinds, named), 1)
    sharpness = _sharpness(logits[seen], samples.kinds[seen])
    whole = _discriminant(samples, len(names), widths)
    calibrated = replace(whole, weights=whole.weights * sharpness, biases=whole.biases * sharpness, reaches=reaches)
    held_out = Confusion(kinds=tuple(names), counts=tuple(map(tuple, counts.tolist())), by_photo=by_photo)
    return Namer(calibrated, embedder, held_out, rejects_only), named


def _folds(samples: KindSamples) -> tuple[np.ndarray, bool]:
    """Consecutive photos of each kind share a fold, because they often show one tray or even one seed."""
    folds = np.empty(len(samples.kinds), int)
    by_photo = True
    for kind in np.unique(samples.kinds):
        groups = np.unique(samples.photos[samples.kinds == kind], return_inverse=True)[1]
        if not groups.any():
            groups = np.arange(len(groups))
            by_photo = False
        folds[samples.kinds == kind] = groups * FOLDS // (groups.max() + 1)
    return folds, by_photo


def _discriminant(samples: KindSamples, count: int, widths: Sequence[int]) -> Discriminant:
    """With equal priors. Each group of inputs in `widths` weighs the same, however many it holds."""
    inputs, kinds, _ = samples
    sizes = np.bincount(kinds, minlength=count)
    center = inputs.mean((0, 1))
    means = np.array([inputs[kinds == kind].mean((0, 1)) if size else center for kind, size in enumerate(sizes)])
    residuals = (inputs - means[kinds, None]).reshape(-1, len(center))
    total_spread = inputs.std((0, 1))
    # Variance that the samples do not show: that of another lot, and what measuring itself adds.
    unseen = np.square(TRAINING.feature_noise * total_spread + 1e-6)
    unseen[: len(TRAITS)] = np.square(TRAINING.lot_share * _LOT_SPREADS) + np.square(LEAST_SPREADS)
    scale = np.sqrt((residuals.var(0) + unseen) * np.repeat(widths, widths))
    scale *= max(np.linalg.norm(total_spread / scale), 1)
    residuals /= scale
    covariance = residuals.T @ residuals / len(residuals) + np.diag(unseen / scale**2 + TRAINING.ridge / len(inputs))
    means = (means - center) / scale
    weights = np.linalg.solve(covariance, means.T)
    traits = inputs[:, 0, : len(TRAITS)]
    within = (residuals.std(0) * scale)[: len(TRAITS)]
    spread = np.hypot(within, np.maximum(LEAST_SPREADS, _LOT_SPREADS / 2))
    return Discriminant(
        center=center.astype(np.float32),
        weights=(weights / scale[:, None]).astype(np.float32),
        biases=np.where(sizes > 0, -0.5 * (means * weights.T).sum(1), -1e9).astype(np.float32),
        spread=spread.astype(np.float32),
        references=(traits / spread).astype(np.float32),
        starts=class_starts(kinds, count),
        reaches=np.zeros((count, len(TRAINING.reach)), np.float32),
        whitening=_whitening(inputs[..., : early_inputs(widths)]),
    )


def _whitening(inputs: np.ndarray) -> np.ndarray:
    """Of all views of all samples, with room for another lot's size and color."""
    rows = inputs.reshape(-1, inputs.shape[-1])
    unseen = np.full(rows.shape[1], 1e-12)
    unseen[: len(TRAITS)] = np.square(np.maximum(LEAST_SPREADS, _LOT_SPREADS / 2))
    spread = np.sqrt(rows.var(0) + unseen)
    standard = (rows - rows.mean(0)) / spread
    covariance = standard.T @ standard / len(rows) + np.diag(unseen / spread**2 + TRAINING.whitening_ridge)
    return (np.linalg.cholesky(np.linalg.inv(covariance)) / spread[:, None]).astype(np.float32)


def _reaches(distances: np.ndarray, kinds: np.ndarray, count: int) -> np.ndarray:
    """A kind's few samples may happen to be alike, so none reaches less far than the kinds do together."""
    within = partial(np.quantile, q=TRAINING.nearly_all, axis=0)
    usual = np.maximum(within(distances), TRAINING.least_distances)
    own = [within(distances[kinds == kind]) if kind in kinds else usual for kind in range(count)]
    return (TRAINING.reach * np.maximum(own, usual)).astype(np.float32)


def _sharpness(logits: np.ndarray, kinds: np.ndarray) -> np.float32:
    """The factor on held-out logits at which the mean confidence is the share named right, each kind weighing the
    same. By Laplace's rule that share is never 1."""
    weights = 1 / np.bincount(kinds)[kinds]
    right = (np.average(logits.argmax(1) == kinds, weights=weights) * len(kinds) + 1) / (len(kinds) + 2)
    factors = np.geomspace(1e-4, 1, 200)
    stated = np.array([np.average(softmax(factor * logits).max(1), weights=weights) for factor in factors])
    return np.float32(factors[np.abs(stated - right).argmin()])
