"""`deep` in a fraction of a second: the frozen trunk under a prototype stage in place of the convolutional head."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pomona.core.image import resize, resize_labels, shape_at
from pomona.core.labels import UNLABELED, Example, class_areas
from pomona.core.model import TrainerOptions, TrainingPlan
from pomona.kernels.onnx_runtime import INPUT, open_session
from pomona.kernels.store import LazyList
from pomona.kernels.threads import thread_count
from pomona.methods.deep.features import add_features, feature_graph
from pomona.methods.deep.graph import PHOTOS, Graph
from pomona.methods.deep.model import OUTPUT, SIZE_MULTIPLE, DeepModel
from pomona.methods.deep.training import working_size_for
from pomona.methods.deep.trunks import Trunk, open_trunk
from pomona.methods.fast.prototype_stage import NO_PLANES, PrototypeStage
from pomona.methods.fast.prototype_training import Samples, Schedule, fit_stage
from pomona.methods.fast.pyramid import Pyramid, features_at
from pomona.methods.learning.augmentation import relit

_STRIDES = (4, 8, 16, 32)
_KEPT_VIEWS = 56  # the photos that the app teaches from, and a few on show


@dataclass(frozen=True, kw_only=True)
class QuickDeepSettings:
    samples_per_class: int = 1200
    prototypes_per_class: int = 4
    least_views: int = 4
    """Fewer photos than this are shown again, mirrored and in other light."""
    true_frequency: float = 0.7
    """Where photos are labeled whole, classes are weighted back to this power of their share."""
    schedule: Schedule


SETTINGS = QuickDeepSettings(schedule=Schedule(steps=80, learning_rate=0.04, batch=256, seed_samples=50))


class _Features:
    """A trunk's maps of the latest photos."""

    def __init__(self, trunk: Trunk) -> None:
        self.trunk = trunk
        self._session = open_session(feature_graph(trunk, _STRIDES), thread_count())
        self._kept: dict[tuple[bytes, int], Pyramid] = {}
        self._lock = threading.Lock()

    def of(self, image: np.ndarray, variant: int = 0) -> Pyramid:
        """Variants past the first are in other light, and every other one is mirrored."""
        key = (_digest_of(image), variant)
        with self._lock:
            self._kept[key] = levels = self._kept.pop(key, None) or self._computed(image, variant)
            if len(self._kept) > _KEPT_VIEWS:
                del self._kept[next(iter(self._kept))]
        return levels

    def _computed(self, image: np.ndarray, variant: int) -> Pyramid:
        shown = relit(image[:, :: (-1) ** variant].copy(), np.random.default_rng(variant)) if variant else image
        return [maps[0].transpose(2, 0, 1).copy() for maps in self._session.run(None, {INPUT: shown[None]})]


def _digest_of(image: np.ndarray) -> bytes:
    return hashlib.sha1(image.data, usedforsecurity=False).digest() + repr(image.shape).encode()


@dataclass(frozen=True, kw_only=True)
class _PaintedModel(DeepModel):
    """It answers as its graph does, but from kept features: after each stroke it is shown the same photo again."""

    stage: PrototypeStage = field(repr=False, compare=False)
    features: _Features = field(repr=False, compare=False)

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        return self.stage.scores([(planes, NO_PLANES) for planes in self.features.of(np.ascontiguousarray(pixels))])


class QuickDeepTrainer:
    """It keeps each photo's features, so that only the first fit waits for the trunk."""

    def __init__(self, options: TrainerOptions) -> None:
        self._trunk = open_trunk(options.trunk, options.weights)
        self._while_painting = options.while_painting
        self._adapted: dict[bytes, _Features] = {}

    def fit(self, examples: Sequence[Example], groups: Sequence[Sequence[int]], plan: TrainingPlan) -> list[DeepModel]:
        size = working_size_for(plan.thickness, plan.photo_size)[0]
        images = LazyList(
            plan.store.keep(resize(one.image, shape_at(one.image.shape, size, SIZE_MULTIPLE))) for one in examples
        )
        if (first := _digest_of(images[0])) not in self._adapted:
            self._adapted = {first: _Features(self._trunk.adapted([images[0]]))}
        features = self._adapted[first]
        rng = np.random.default_rng(plan.seed)
        class_count = len(plan.classes.names)
        views = [(view % len(images), view // len(images)) for view in range(max(SETTINGS.least_views, len(images)))]
        grids = [
            resize_labels(one.truth.classes, (len(image) // 4, image.shape[1] // 4))
            for one, image in zip(examples, images, strict=True)
        ]
        areas = sum(class_areas(grids[photo]) for photo, _ in views)
        odds = SETTINGS.samples_per_class / np.maximum(areas, 1) * (np.arange(256) != UNLABELED)
        rows, classes = [], []
        for photo, variant in views:
            labels = grids[photo][:, :: (-1) ** variant]
            ys, xs = np.divmod(np.flatnonzero(rng.random(labels.shape) < odds[labels]), labels.shape[1])
            rows.append(features_at(features.of(images[photo], variant), 0, ys, xs))
            classes.append(labels[ys, xs])
        owners = np.concatenate(classes)
        weights = odds[owners] ** (-SETTINGS.true_frequency * plan.whole_objects)
        samples = Samples(np.vstack(rows), owners, centerness=None, weights=weights.astype(np.float32))
        stage = fit_stage(samples, plan.classes, SETTINGS.prototypes_per_class * class_count, SETTINGS.schedule, rng)
        graph = _graph_of(features.trunk, stage, [len(level) for level in features.of(images[0])])
        if not self._while_painting:
            return [DeepModel(graph, size, _STRIDES[0], has_centerness=False)]
        return [_PaintedModel(graph, size, _STRIDES[0], has_centerness=False, stage=stage, features=features)]


def _graph_of(trunk: Trunk, stage: PrototypeStage, widths: Sequence[int]) -> bytes:
    graph = Graph()
    mapped = None
    features = add_features(graph, trunk, _STRIDES)
    metrics = np.split(stage.metric[:, :-1], np.cumsum(widths)[:-1], axis=1)
    for stride, metric in zip(_STRIDES[::-1], metrics[::-1], strict=True):
        bias = stage.metric[:, -1] * (mapped is None)
        level = graph.conv(graph.add("Concat", *features[stride], axis=1), metric[..., None, None], bias)
        mapped = graph.add("Add", level, graph.doubled(mapped)) if mapped else level
    assert mapped
    votes = graph.softmax(graph.conv(mapped, stage.logits[:, :-1, None, None], stage.logits[:, -1]))
    # A row for each class that sums its prototypes' votes, and a last one of zeros for the centerness.
    owners = np.searchsorted(stage.starts, np.arange(len(stage.prototypes)), side="right") - 1
    pooling = np.arange(len(stage.starts))[:, None] == owners
    graph.add("Identity", graph.conv(votes, pooling[..., None, None], np.zeros(len(pooling))), name=OUTPUT)
    return graph.serialize(PHOTOS, {OUTPUT: ("photos", len(pooling), "rows", "columns")})
