"""How well a color ellipse matches a reference, after Kim, Kwak and Ko."""

import numpy as np

from pomona.grading.ellipses import Ellipse


def ellipse_accuracy(found: Ellipse, reference: Ellipse) -> float:
    """1 - (under + over), at least 0: the shares of the reference that are missed and of `found` that are extra."""
    colors = np.indices((256, 256)).reshape(2, -1).T
    ours, theirs = found.holds(colors), reference.holds(colors)
    common = np.count_nonzero(ours & theirs)
    return max(0.0, float(common / max(theirs.sum(), 1) + common / max(ours.sum(), 1) - 1))
