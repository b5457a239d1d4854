"""One head that answers as several do together, at a fraction of their cost for each photo.

Heads err in different places, so their mean is better than each. On the plain crops they all agree with the labels,
so it is the noise in the features that lets the student see where they differ.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from pomona.core.model import Arrays
from pomona.kernels.threads import parallel_map
from pomona.methods.deep.features import noisy_batch
from pomona.methods.deep.head import answer_of
from pomona.methods.deep.loss import SETTINGS as LOSS
from pomona.methods.deep.loss import Loss, as_cells, as_planes, softmax
from pomona.methods.learning.optimizer import Adam


@dataclass(frozen=True)
class DistillingSettings:
    """Chosen on six orchard sets."""

    steps: int = 500
    batch: int = 4
    learning_rate: float = 0.003
    weight_decay: float = 0.05
    centerness: float = 3.0
    """Its weight, beside 1 for the classes."""


SETTINGS = DistillingSettings()


def distilled(heads: Sequence[Arrays], features: Mapping[int, np.ndarray], loss: Loss, seed: int) -> Arrays:
    """It starts as the first head. `features` are those of the crops by stride, standardized."""
    rng = np.random.default_rng(seed)
    student = {name: values.copy() for name, values in heads[0].items()}
    optimizer = Adam(student, SETTINGS.learning_rate, SETTINGS.weight_decay, SETTINGS.steps)
    for crops in rng.integers(min(map(len, features.values())), size=(SETTINGS.steps, SETTINGS.batch)):
        noisy = noisy_batch(features, crops, rng)
        (tape, own), *taught = parallel_map(
            partial(answer_of, features=noisy, outputs=loss.outputs, rng=rng), [student, *heads]
        )
        own.gradient = _imitation_gradient(own.data, np.mean([answer.data for _, answer in taught], axis=0), loss)
        optimizer.step(tape.gradients())
    return student


def _imitation_gradient(answer: np.ndarray, wanted: np.ndarray, loss: Loss) -> np.ndarray:
    """Of the log loss of the classes and the centerness, and the Huber loss of the extents where objects are."""
    classes = len(loss.is_object)
    own = as_planes(answer, loss.outputs)
    taught = as_planes(wanted, loss.outputs)
    probabilities = softmax(taught[:classes])
    by_logits = np.empty_like(own)
    by_logits[:classes] = softmax(own[:classes]) - probabilities
    by_logits[classes] = SETTINGS.centerness * (expit(own[classes]) - expit(taught[classes]))
    slopes = ((own[classes + 1 :] - taught[classes + 1 :]) / LOSS.extent_bend).clip(-1, 1)
    by_logits[classes + 1 :] = LOSS.extents * slopes * probabilities[loss.is_object].sum(0)
    by_logits[classes] *= loss.with_centerness
    return as_cells(by_logits / own.shape[1], answer)
