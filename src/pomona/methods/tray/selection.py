"""Which of the things that the network outlined are the sample."""

import cv2
import numpy as np

from pomona.kernels.sampling import quantile
from pomona.methods.tray.detections import Detections
from pomona.methods.tray.settings import SETTINGS


def select_sample(look: Detections) -> tuple[np.ndarray, np.ndarray]:
    """Whether each detection is counted, and whether it is left out in doubt.

    The network judges each by itself. Here the others have a say: what looks like the sure objects needs little
    evidence, and a stone or an off-color bean needs the network to be fairly sure.
    """
    if not (look.sample > 0.5).any():
        return np.zeros(len(look.area), bool), np.zeros(len(look.area), bool)
    size = look.area / look.typical(look.area)
    small_kind = _small_kind(look, size)
    visible = ((size > SETTINGS.dust) | small_kind) & (look.area >= SETTINGS.least_area * look.zoom**2)
    cut = look.shapes["touches_border"]
    smallest, largest = SETTINGS.familiar_areas
    # On an unusual bench the network is less sure of everything, so the limits follow the typical object's score.
    usual_score = min(look.typical(look.score), SETTINGS.sure_score)
    examples = (look.score >= usual_score) & (size > smallest)
    if (examples & ~cut).sum() >= SETTINGS.least_examples:
        examples &= ~cut
    colored = look.colored_like(examples)
    familiar = ((size > smallest) | cut) & (size < largest) & colored
    familiar |= small_kind
    strange_score = max(usual_score - SETTINGS.strange_allowance, 0.5)
    # The edge of the photo hides what would tell a piece of the bench from a strange object.
    least_score = np.where(cut & ~examples, SETTINGS.cut_strange_score, strange_score)
    least_score[cut & ~examples & (size > largest)] = 1
    broken = colored & ~cut & (size > smallest / 2) & (size <= smallest)
    least_score[broken] = min(strange_score, SETTINGS.broken_score)
    shadow = _may_be_shadow(look, visible & ~familiar, beside=examples | familiar)
    least_score[shadow] = SETTINGS.shadow_score
    least_score[familiar] = np.where(cut, SETTINGS.cut_familiar_score, SETTINGS.familiar_score)[familiar]
    counted = visible & (look.score > least_score)
    return counted, visible & ~counted & ~shadow & (look.score > 0.5) & (size > smallest / 2)


def _small_kind(look: Detections, size: np.ndarray) -> np.ndarray:
    """Small seeds among large ones. Unlike crumbs, they are plump and much alike."""
    small = (size > SETTINGS.speck) & (size < 2 * SETTINGS.dust) & (look.sample + look.disk > SETTINGS.small_kind_score)
    plump = small & (look.shapes["solidity"] > SETTINGS.fragment_solidity)
    plump &= look.area > SETTINGS.least_firm_area * look.zoom**2
    if plump.sum() < SETTINGS.least_examples:
        return np.zeros_like(small)
    alike = small & (np.abs(np.log(size.clip(SETTINGS.speck) / quantile(size[plump], 0.5))) < SETTINGS.alike_areas)
    return alike & ((alike & plump).sum() >= max(SETTINGS.least_examples, small.sum() / 2))


def _may_be_shadow(look: Detections, asked: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """It touches one of `beside`, and has the color of the ground around it, only darker."""
    shadow = np.zeros_like(asked)
    is_beside = np.append(False, beside)
    for index in np.flatnonzero(asked & (look.score > 0.5)).tolist():
        window = look.window(index)
        ids = look.ids[window]
        neighbors = ids[cv2.dilate((ids == index + 1).view(np.uint8), None, iterations=2) > 0]
        if ids.all() or not is_beside[neighbors].any():
            continue
        ground = look.ground_in(window)
        own = look.color_of(index)
        dimming = own.sum() / max(ground.sum(), 1)
        shadow[index] = dimming < 1 and np.abs(own - dimming * ground).max() < SETTINGS.shadow_tint
    return shadow
