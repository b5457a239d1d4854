"""Fitting the `full` method to the traits of good samples and known defects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pomona.grading.descriptors import LEAST_SPREADS, TRAITS, Describer
from pomona.grading.full import FullJudge, FullSettings
from pomona.grading.judge import Fit, held_out_scores, kept_among, robust_deviations
from pomona.kernels.sampling import evenly_at_most


@dataclass(frozen=True)
class FullTraining:
    """Chosen on real coffee and soybeans."""

    shrinkage: float = 0.2
    """The identity's share in the covariance of the standardized traits."""
    most_references: int = 1500
    """Good samples that are kept, and as many defects. This bounds the time per object."""
    outlier_trait: float = 6.0
    """Robust deviations in any one trait, past which a good sample is set aside."""
    outlier_score: float = 4.0
    """The same for its log score."""
    score_offset: float = 0.1
    """Added before the logarithm is taken."""
    least_score_spread: float = 0.05
    """Smaller differences in the log score mean nothing."""


TRAINING = FullTraining()
_SETTINGS = FullSettings()


def fit_full(good: np.ndarray, bad: np.ndarray, bad_kinds: Sequence[str], describer: Describer) -> Fit:
    """`good` and `bad` hold a row of traits for each sample. Plain outliers among the good ones are set aside."""
    bad = evenly_at_most(bad, TRAINING.most_references)
    bad_kinds = tuple(evenly_at_most(bad_kinds, TRAINING.most_references))

    def fitted(rows: np.ndarray) -> FullJudge:
        judge = _around(good[rows], describer)
        return replace(judge, bad=judge.standardized(bad), bad_kinds=bad_kinds)

    def strict_scores(taught: np.ndarray, rest: np.ndarray) -> np.ndarray:
        judgment = _around(good[kept[taught]], describer).judge_traits(good[kept[rest]])
        return judgment.scores if judgment.strict_scores is None else judgment.strict_scores

    deviations = np.maximum(robust_deviations(good, LEAST_SPREADS), _SETTINGS.floors)
    kept = kept_among(np.abs(deviations).max(1) <= TRAINING.outlier_trait)
    log_scores = np.log(held_out_scores(len(kept), strict_scores) + TRAINING.score_offset)
    deviations = robust_deviations(log_scores, TRAINING.least_score_spread)
    kept = kept[kept_among(deviations <= TRAINING.outlier_score)]
    scores = held_out_scores(len(kept), lambda taught, rest: fitted(kept[taught]).judge_traits(good[kept[rest]]).scores)
    return Fit(fitted(kept), kept, scores)


def _around(good: np.ndarray, describer: Describer) -> FullJudge:
    center = np.median(good, axis=0).astype(np.float32)
    spread = np.hypot(good.std(0), LEAST_SPREADS).astype(np.float32)
    standard = np.maximum((good - center) / spread, _SETTINGS.floors).astype(np.float32)
    covariance = (1 - TRAINING.shrinkage) * np.cov(standard.T) + TRAINING.shrinkage * np.eye(len(TRAITS))
    return FullJudge(
        describer=describer,
        settings=_SETTINGS,
        center=center,
        spread=spread,
        whitening=(np.linalg.cholesky(np.linalg.inv(covariance)) / np.sqrt(len(TRAITS))).astype(np.float32),
        good=evenly_at_most(standard, TRAINING.most_references).copy(),
        bad=standard[:0],
    )
