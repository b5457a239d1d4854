"""Teaching the `deep` method."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pomona.core.image import resize, shape_at
from pomona.core.labels import Example, class_areas
from pomona.core.model import MAX_WORKING_SIZE, Arrays, TrainerOptions, TrainingPlan
from pomona.core.pixel_map import EXTENT_PLANES
from pomona.kernels.lanes import padded
from pomona.kernels.onnx_runtime import INPUT, open_session
from pomona.kernels.sampling import evenly_at_most
from pomona.kernels.store import bounded_map
from pomona.kernels.threads import parallel_map
from pomona.methods.deep.crops import CROPPING, Cropper, CropSource, crop_source
from pomona.methods.deep.distilling import distilled
from pomona.methods.deep.features import STRIDES, add_features, feature_graph, noisy_batch
from pomona.methods.deep.graph import PHOTOS, Graph
from pomona.methods.deep.head import Nodes, Tape, Value, answer_of, run_head
from pomona.methods.deep.loss import Loss
from pomona.methods.deep.model import OUTPUT, SIZE_MULTIPLE, DeepModel
from pomona.methods.deep.trunks import Trunk, open_trunk
from pomona.methods.learning.augmentation import training_images
from pomona.methods.learning.optimizer import Adam

_CHUNK = 10  # crops that go through the trunk at once


@dataclass(frozen=True)
class CropCounts:
    side: int
    """In pixels."""
    count: int
    batch: int
    """Crops in one step."""


@dataclass(frozen=True)
class DeepSettings:
    """They shape teaching only. A taught graph holds all that finding needs."""

    usual_thickness: int = 80
    """Working pixels across a typical object, if `usual_sizes` allow."""
    usual_sizes: tuple[int, int] = (640, 704)
    """The least and the largest working size, for objects that are not thin."""
    least_thickness: int = 26
    """Working pixels across a typical object; thinner ones get a larger working size."""
    least_cells: float = 5.5
    """Cells across a typical object; thinner ones get a finer stride."""
    adapting_photos: int = 6
    """How many photos the trunk is adapted on."""
    adapting_side: int = 1024
    """The most pixels of them that it sees along a side."""
    pruning_pixels: int = 3_000_000
    """In the crops that it is pruned on."""
    crops: dict[int, CropCounts] = field(
        default_factory=lambda: {
            4: CropCounts(side=192, count=1200, batch=4),
            2: CropCounts(side=128, count=1000, batch=3),
            1: CropCounts(side=96, count=600, batch=2),
        }
    )
    """By the stride of the cells."""
    steps: int = 2000
    fold_steps: int = 900
    """For a head that is fitted without some photos."""
    learning_rate: float = 0.005
    weight_decay: float = 0.5


SETTINGS = DeepSettings()


def working_size_for(thickness: float, photo_size: int) -> tuple[int, int]:
    """The working size, and the stride of the cells. Things that stay thin at full size get finer cells."""
    usual = np.clip(SETTINGS.usual_thickness / thickness, *SETTINGS.usual_sizes)
    wanted = max(usual, SETTINGS.least_thickness / thickness)
    size = min(wanted, max(photo_size, SETTINGS.usual_sizes[0]), MAX_WORKING_SIZE)
    stride = next((stride for stride in (4, 2) if thickness * size / stride >= SETTINGS.least_cells), 1)
    return SIZE_MULTIPLE * round(size / SIZE_MULTIPLE), stride


class DeepTrainer:
    def __init__(self, options: TrainerOptions) -> None:
        self._trunk = open_trunk(options.trunk, options.weights)

    def largest_side(self, thickness: float, photo_size: int) -> float:
        return float(working_size_for(thickness, photo_size)[0] * np.exp(CROPPING.zoom / 2))

    def fit(self, examples: Sequence[Example], groups: Sequence[Sequence[int]], plan: TrainingPlan) -> list[DeepModel]:
        return _fit(examples, groups, plan, self._trunk)


@dataclass(frozen=True)
class _CropFeatures:
    """Crops after the trunk, which is frozen and so sees each of them only once."""

    features: dict[int, np.ndarray]
    """By stride, standardized."""
    centers: dict[int, np.ndarray]
    spreads: dict[int, np.ndarray]
    targets: np.ndarray
    photos: list[set[int]]
    """What each crop may show."""


def _fit(
    examples: Sequence[Example], groups: Sequence[Sequence[int]], plan: TrainingPlan, trunk: Trunk
) -> list[DeepModel]:
    """A model per group of examples. The last group has them all; the others are taught less long."""
    counted = plan.classes.counted
    class_count = len(plan.classes.names)
    size, stride = working_size_for(plan.thickness, plan.photo_size)
    crops = SETTINGS.crops[stride]
    shown = evenly_at_most(examples, SETTINGS.adapting_photos)
    working = (resize(one.image, shape_at(one.image.shape, size, SIZE_MULTIPLE)) for one in shown)
    corner = slice(SETTINGS.adapting_side)
    trunk = trunk.adapted([np.ascontiguousarray(image[corner, corner]) for image in working])
    images = training_images(examples, plan)
    sources = bounded_map(
        lambda photo: crop_source(partial(images.__getitem__, photo), lambda: examples[photo].truth, counted),
        range(len(examples)),
        pixels=examples[0].truth.classes.size,
    )
    strides = [level for level in STRIDES if level >= stride]
    cropper = Cropper(
        side=crops.side,
        stride=stride,
        working_size=size,
        thickness=plan.thickness,
        counted=counted,
        pastes=plan.whole_objects and stride == 4,
        with_extents=plan.with_extents,
    )
    trunk = trunk.pruned(_pruning_crops(cropper, sources, plan.seed))
    pool = _crop_features(trunk, strides, cropper, sources, groups, plan)

    def fit(group: Sequence[int]) -> Arrays:
        rng = np.random.default_rng([plan.seed, *group])
        usable = [crop for crop, photos in enumerate(pool.photos) if photos.issubset(group)]
        steps = SETTINGS.steps if len(group) == len(examples) else SETTINGS.fold_steps
        head = _fit_head(pool, rng.choice(usable, (steps, crops.batch)), plan, rng)
        plan.on_fitted()
        return head

    def model_of(head: Arrays) -> DeepModel:
        graph = _whole_graph(trunk, _on_raw_features(head, pool), strides, plan)
        return DeepModel(graph, size, stride, plan.with_centerness, plan.with_extents)

    *fold_heads, last = parallel_map(fit, groups)
    # The folds' heads have a say in the final one, unless they missed a class.
    seen = [class_areas(example.truth.classes)[:class_count] > 0 for example in examples]
    voters = [
        head
        for head, group in zip(fold_heads, groups, strict=False)
        if np.any([seen[photo] for photo in group], axis=0).all()
    ]
    if voters and stride == 4:
        last = distilled([last, *voters], pool.features, _loss_on(pool, range(crops.count), plan), plan.seed)
    return [model_of(head) for head in (*fold_heads, last)]


def _pruning_crops(cropper: Cropper, sources: Sequence[CropSource], seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return np.stack([cropper.crop(sources, rng).image for _ in range(SETTINGS.pruning_pixels // cropper.side**2)])


def _crop_features(
    trunk: Trunk,
    strides: Sequence[int],
    cropper: Cropper,
    sources: Sequence[CropSource],
    groups: Sequence[Sequence[int]],
    plan: TrainingPlan,
) -> _CropFeatures:
    session = open_session(feature_graph(trunk, strides), threads=1)
    count = SETTINGS.crops[strides[-1]].count
    # A crop only mixes photos that are in the same groups, so that held-out photos stay held out.
    companions = [
        {other for other in range(len(sources)) if all((other in group) == (photo in group) for group in groups)}
        for photo in range(len(sources))
    ]
    photos = [companions[crop % len(sources)] for crop in range(count)]
    class_count = len(plan.classes.names)
    blank = session.run(None, {INPUT: np.zeros((1, cropper.side, cropper.side, 3), np.uint8)})
    channels = {stride: maps.shape[3] for stride, maps in zip(strides, blank, strict=True)}
    sides = {stride: (count, cropper.side // stride, cropper.side // stride) for stride in strides}
    features = {stride: np.zeros((*sides[stride], padded(channels[stride], 8)), np.float32) for stride in strides}
    targets = np.empty((*sides[strides[-1]], _outputs(plan) + plan.with_extents), np.float32)

    def fill(start: int) -> None:
        rng = np.random.default_rng([plan.seed, start])
        chunk = slice(start, start + _CHUNK)
        crops = [cropper.crop([sources[photo] for photo in sorted(allowed)], rng) for allowed in photos[chunk]]
        targets[chunk] = [cropper.targets(crop, class_count) for crop in crops]
        levels = session.run(None, {INPUT: np.stack([crop.image for crop in crops])})
        for stride, maps in zip(strides, levels, strict=True):
            features[stride][chunk, ..., : channels[stride]] = maps

    parallel_map(fill, range(0, count, _CHUNK))
    centers, spreads = {}, {}

    def standardize(stride: int) -> None:
        sample = features[stride][:100, ::2, ::2]
        center = sample.mean((0, 1, 2), dtype=float)
        spread = sample.std((0, 1, 2), dtype=float)
        spread += 0.1 * spread.mean() + 1e-6
        features[stride] -= center.astype(np.float32)
        features[stride] /= spread.astype(np.float32)
        centers[stride] = center[: channels[stride]]
        spreads[stride] = spread[: channels[stride]]

    parallel_map(standardize, strides)
    return _CropFeatures(features, centers, spreads, targets, photos)


def _loss_on(pool: _CropFeatures, crops: Iterable[int], plan: TrainingPlan) -> Loss:
    class_count = len(plan.classes.names)
    return Loss(
        is_object=plan.classes.counted[:class_count],
        class_areas=np.sum([pool.targets[crop, ..., :class_count].sum((0, 1)) for crop in crops], axis=0),
        with_centerness=plan.with_centerness,
        with_extents=plan.with_extents,
    )


def _fit_head(pool: _CropFeatures, batches: np.ndarray, plan: TrainingPlan, rng: np.random.Generator) -> Arrays:
    parameters: Arrays = {}
    loss = _loss_on(pool, np.unique(batches), plan)

    def answer(crops: np.ndarray) -> tuple[Tape, Value]:
        return answer_of(parameters, noisy_batch(pool.features, crops, rng), loss.outputs, rng)

    answer(batches[0])  # draws the parameters
    parameters["answer.bias"][1 : len(plan.classes.names) + 1] = -2  # most cells are background
    optimizer = Adam(parameters, SETTINGS.learning_rate, SETTINGS.weight_decay, len(batches))
    for crops in batches:
        tape, logits = answer(crops)
        logits.gradient = loss.with_gradient(logits.data, pool.targets[crops])[1]
        optimizer.step(tape.gradients())
    return parameters


def _on_raw_features(head: Arrays, pool: _CropFeatures) -> Arrays:
    """The standardizing goes into the layers that read the features."""
    head = dict(head)
    for stride, center in pool.centers.items():
        reading = head[f"read{stride}"][:, :, : len(center)] / pool.spreads[stride][:, None]
        head[f"read{stride}"] = reading
        head[f"read{stride}.bias"] = head[f"read{stride}.bias"] - (center[:, None] * reading[0, 0]).sum(0)
    return head


def _outputs(plan: TrainingPlan) -> int:
    return len(plan.classes.names) + 1 + EXTENT_PLANES * plan.with_extents


def _whole_graph(trunk: Trunk, head: Arrays, strides: Sequence[int], plan: TrainingPlan) -> bytes:
    graph = Graph()
    class_count = len(plan.classes.names)
    outputs = _outputs(plan)
    features = add_features(graph, trunk, strides)
    logits = run_head(Nodes(graph, head), features, outputs)
    classes, centerness = (graph.planes(logits, *span) for span in ((0, class_count), (class_count, class_count + 1)))
    extents = [graph.planes(logits, class_count + 1, outputs)] if plan.with_extents else []
    graph.add("Concat", graph.softmax(classes), graph.add("Sigmoid", centerness), *extents, axis=1, name=OUTPUT)
    return graph.serialize(PHOTOS, {OUTPUT: ("photos", outputs, "rows", "columns")})
