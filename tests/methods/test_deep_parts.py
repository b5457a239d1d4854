import cv2
import numpy as np
import pytest
from helpers import assert_gradients
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, special

from pomona.core.labels import Classes, Truth
from pomona.kernels.onnx_runtime import INPUT, open_session
from pomona.methods.deep import distilling
from pomona.methods.deep.convolution import Convolution, resample
from pomona.methods.deep.crops import Cropper, crop_source
from pomona.methods.deep.graph import PHOTOS, Graph
from pomona.methods.deep.head import Nodes, Tape, Value, answer_of, run_head
from pomona.methods.deep.loss import Loss
from pomona.methods.deep.trunks import pruning
from pomona.methods.deep.trunks.dinov2 import Transformer
from pomona.methods.deep.trunks.mobilenet import IMAGENET_MEAN, IMAGENET_SPREAD
from pomona.methods.learning.augmentation import TrainingImage


@given(st.integers(0, 10**6), st.sampled_from([1, 3]), st.integers(1, 3), st.integers(1, 20), st.integers(1, 20))
def test_convolution_and_its_gradients_match_sliding_windows(seed, size, batch, height, width):
    rng = np.random.default_rng(seed)
    maps, by_output = (rng.standard_normal((batch, height, width, channels), np.float32) for channels in (16, 32))
    weights, bias = rng.standard_normal((size, size, 16, 32), np.float32), rng.standard_normal(32, np.float32)

    def windows(array):
        framed = np.pad(array, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])
        return np.lib.stride_tricks.sliding_window_view(framed, (size, size), (1, 2))

    convolution = Convolution(maps, weights, bias)
    np.testing.assert_allclose(
        convolution.output, np.einsum("bhwcyx,yxco->bhwo", windows(maps), weights) + bias, atol=1e-3
    )
    expected = (
        np.einsum("bhwcyx,bhwo->yxco", windows(maps), by_output),
        by_output.sum((0, 1, 2)),
        np.einsum("bhwoyx,yxco->bhwc", windows(by_output), weights[::-1, ::-1]),
    )
    for ours, theirs in zip(convolution.backward(by_output), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_doubling_is_bilinear_and_backward_is_its_transpose(rng):
    coarse, probe = rng.random((2, 3, 5, 16), np.float32), rng.random((2, 6, 10, 16), np.float32)
    doubled, back = np.zeros_like(probe), np.zeros_like(coarse)
    resample(coarse, doubled, False)
    resample(back, probe, True)
    np.testing.assert_allclose(
        doubled, ndimage.zoom(coarse, (1, 2, 2, 1), order=1, mode="nearest", grid_mode=True), atol=1e-6
    )
    assert (doubled * probe).sum() == pytest.approx((coarse * back).sum())


def test_loss_gradient_matches_finite_differences(rng):
    answer = rng.normal(size=(1, 3, 4, 10))
    targets = np.concatenate([rng.dirichlet([1] * 4, (1, 3, 4))[..., :3], rng.random((1, 3, 4, 6))], axis=3)
    targets[0, 0, :, -1] = 0
    is_object = np.array([False, True, True])
    asked = Loss(is_object=is_object, class_areas=np.array([900, 300, 20]), with_centerness=True, with_extents=True)

    def both():
        loss, gradient = asked.with_gradient(answer, targets)
        return loss, {"answer": gradient}

    assert_gradients(both, {"answer": answer})


def test_a_student_comes_to_answer_as_its_heads_do_together(rng, monkeypatch):
    monkeypatch.setattr(distilling, "SETTINGS", distilling.DistillingSettings(steps=200))
    features = {stride: rng.standard_normal((12, 32 // stride, 32 // stride, 8), np.float32) for stride in (8, 4)}
    loss = Loss(is_object=np.array([False, True]), class_areas=np.ones(2), with_centerness=True, with_extents=True)

    def answer(parameters):
        return answer_of(parameters, features, loss.outputs, rng)[1].data[..., : loss.outputs]

    def misses(parameters):
        errors = answer(parameters) - together
        return np.abs([errors[..., 0] - errors[..., 1], errors[..., 2], errors[..., 5]]).mean((1, 2, 3))

    heads = [{}, {}, {}]
    together = np.mean([answer(parameters) for parameters in heads], axis=0)
    assert (misses(distilling.distilled(heads, features, loss, seed=0)) < 0.6 * misses(heads[0])).all()


@pytest.fixture
def head(rng):
    features = {
        stride: rng.integers(0, 3, (1, 64 // stride, 96 // stride, 8), np.uint8) for stride in (32, 16, 8, 4, 2)
    }
    parameters = {}

    def run():
        tape = Tape(parameters, rng)
        return tape, run_head(
            tape, {stride: Value(maps.astype("f4"), fixed=True) for stride, maps in features.items()}, 3
        )

    run()
    for values in parameters.values():
        values += rng.normal(0, 0.05, values.shape)
    return features, parameters, run


def test_head_gradients_match_finite_differences(head, rng):
    _, parameters, run = head
    tape, answer = run()
    answer.gradient = probe = rng.random(answer.data.shape, np.float32)
    for name, gradient in tape.gradients().items():
        # The kernels are float32, so the step goes along the gradient, where the change is largest.
        step = 0.003 * gradient / np.linalg.norm(gradient)
        parameters[name] += step
        above = (run()[1].data * probe).sum(dtype=float)
        parameters[name] -= 2 * step
        below = (run()[1].data * probe).sum(dtype=float)
        parameters[name] += step
        assert (above - below) / 0.006 == pytest.approx(np.linalg.norm(gradient), rel=0.03), name


def test_the_graph_computes_what_was_taught(head):
    features, parameters, run = head
    graph = Graph()
    planes = {s: graph.add("Cast", graph.add("Transpose", f"in{s}", perm=[0, 3, 1, 2]), to=1) for s in features}
    output = run_head(Nodes(graph, parameters), planes, 3)
    session = open_session(graph.serialize({f"in{s}": maps.shape for s, maps in features.items()}, {output: None}), 1)
    [logits] = session.run(None, {f"in{stride}": maps for stride, maps in features.items()})
    np.testing.assert_allclose(logits.transpose(0, 2, 3, 1), run()[1].data[..., :3], atol=1e-4)


def test_a_crop_has_the_boxes_of_what_it_shows(rng):
    ids = np.zeros((300, 400), np.int32)
    ids[100:140, 150:230] = 1
    truth = Truth(ids.astype(np.uint8), ids, np.array([[150.0, 100, 230, 140]]), np.ones(1, np.uint8))
    whole = TrainingImage(np.dstack([255 * truth.classes] * 3), truth.classes, None)
    counted = Classes(("background", "fruit")).counted
    source = crop_source(lambda: whole, lambda: truth, counted)
    cropper = Cropper(
        side=192, stride=4, working_size=400, thickness=0.1, counted=counted, pastes=False, with_extents=True
    )
    errors = []
    for crop in (cropper.crop([source], rng) for _ in range(40)):
        pieces = ndimage.label(crop.classes)[0]
        spans = np.array([(xs.start, ys.start, xs.stop, ys.stop) for ys, xs in ndimage.find_objects(pieces)])
        owners = pieces[2::4, 2::4]
        if (shown := (owners > 0) & (crop.emphasis > 0)).any():
            errors.append(np.abs(crop.boxes[shown] - spans[owners[shown] - 1]).max())
    assert len(errors) > 25
    assert np.quantile(errors, 0.75) < 1.5  # in the rest, two objects meet at a seam


def test_pruning_drops_what_other_inputs_stand_in_for(rng):
    inputs = rng.normal(size=(2000, 32)) @ rng.normal(size=(32, 80)) + rng.normal(0, 0.01, (2000, 80)) + 3
    weights = rng.normal(size=(8, 80))
    outputs = inputs @ weights.T
    layer = pruning.pruned_layer(weights, inputs, outputs.std(0))
    assert 32 <= len(layer.kept) <= 48
    errors = (inputs[:, layer.kept] @ layer.weights.T + layer.shift - outputs) / outputs.std(0)
    assert np.square(errors).mean() < pruning.SETTINGS.tolerance
    unlike = rng.normal(size=(2000, 32))
    assert len(pruning.pruned_layer(weights[:, :32], unlike, (unlike @ weights[:, :32].T).std(0)).kept) == 32


def test_the_transformer_matches_its_definition(rng):
    width = 12
    shapes = {"embeddings.cls_token": (1, 1, width), "embeddings.position_embeddings": (1, 26, width)}
    layers = {"embeddings.patch_embeddings.projection": (width, 3, 14, 14), "layernorm": (width,)}
    for name in (f"encoder.layer.{layer}" for layer in range(12)):
        shapes |= {f"{name}.layer_scale{step}.lambda1": (width,) for step in (1, 2)}
        layers |= {f"{name}.norm{step}": (width,) for step in (1, 2)}
        parts = ("attention.query", "attention.key", "attention.value", "output.dense")
        layers |= {f"{name}.attention.{part}": (width, width) for part in parts}
        layers |= {f"{name}.mlp.fc1": (20, width), f"{name}.mlp.fc2": (width, 20)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    weights = {name: rng.normal(0, 0.4, shape).astype(np.float32) for name, shape in shapes.items()}
    weights["embeddings.patch_embeddings.projection.weight"] /= 20

    def linear(tokens, name):
        return tokens @ weights[f"{name}.weight"].reshape(-1, tokens.shape[1]).T + weights[f"{name}.bias"]

    def normalized(tokens, name):
        standard = (tokens - tokens.mean(1, keepdims=True)) / np.sqrt(tokens.var(1, keepdims=True) + 1e-6)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    photos = rng.integers(0, 256, (2, 64, 96, 3), np.uint8)
    colors = (cv2.resize(photos[1].astype(np.float32), (84, 56)) - IMAGENET_MEAN) / IMAGENET_SPREAD
    patches = colors.reshape(4, 14, 6, 14, 3).transpose(0, 2, 4, 1, 3).reshape(24, -1)
    table = weights["embeddings.position_embeddings"][0]
    positions = cv2.resize(table[1:].reshape(5, 5, width), (6, 4), interpolation=cv2.INTER_CUBIC).reshape(24, width)
    embedded = linear(patches, "embeddings.patch_embeddings.projection") + positions
    tokens = np.vstack([weights["embeddings.cls_token"][0] + table[0], embedded])
    expected = []
    for name in (f"encoder.layer.{layer}" for layer in range(12)):
        query, key, value = (
            linear(normalized(tokens, f"{name}.norm1"), f"{name}.attention.attention.{part}").reshape(25, 6, 2)
            for part in ("query", "key", "value")
        )
        shares = special.softmax(np.einsum("qhc,khc->hqk", query, key) / np.sqrt(2), axis=2)
        heard = linear(np.einsum("hqk,khc->qhc", shares, value).reshape(25, width), f"{name}.attention.output.dense")
        tokens = tokens + heard * weights[f"{name}.layer_scale1.lambda1"]
        hidden = linear(normalized(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        tokens += linear(hidden * special.ndtr(hidden), f"{name}.mlp.fc2") * weights[f"{name}.layer_scale2.lambda1"]
        expected.append(normalized(tokens, "layernorm")[1:].T.reshape(width, 4, 6))
    graph = Graph()
    outputs = Transformer(graph, weights).maps()
    maps = open_session(graph.serialize(PHOTOS, dict.fromkeys(outputs)), 1).run(None, {INPUT: photos})
    np.testing.assert_allclose([both[1] for both in maps], expected[5::3], atol=1e-3)
