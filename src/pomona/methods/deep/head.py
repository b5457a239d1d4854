"""The taught head, written once: it runs on arrays with gradients for teaching, and as ONNX nodes for finding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pomona.core.model import Arrays
from pomona.kernels.lanes import padded
from pomona.methods.deep.convolution import Convolution, resample
from pomona.methods.deep.graph import Graph

_WIDTHS = {32: 48, 16: 48, 8: 32, 4: 16, 2: 16, 1: 16}  # channels, by stride
_REFINED_STRIDES = (8, 16)


class _Operations(Protocol):
    def conv(self, name: str, source: Any, size: int, width: int) -> Any: ...

    def rectified(self, source: Any, other: Any = None, *, doubled: bool = False) -> Any:
        """max(0, source + other), where `other` may be `doubled` in size first."""


def run_head(operations: _Operations, features: Mapping[int, Any], outputs: int) -> Any:
    """From coarse to fine, each level adds its features to what the level above passes down."""
    passed = None
    for stride in sorted(features, reverse=True):
        width = _WIDTHS[stride]
        maps = operations.rectified(operations.conv(f"read{stride}", features[stride], 1, width), passed, doubled=True)
        if stride in _REFINED_STRIDES:
            maps = operations.rectified(operations.conv(f"refine{stride}", maps, 3, width), maps)
        passed = operations.conv(f"pass{stride}", maps, 3 if stride >= 4 else 1, _WIDTHS[max(1, stride // 2)])
    return operations.conv("answer", operations.rectified(passed), 1, outputs)


@dataclass
class Value:
    data: np.ndarray
    gradient: np.ndarray | None = None
    fixed: bool = False

    def receive(self, gradient: np.ndarray) -> None:
        self.gradient = gradient if self.gradient is None else self.gradient + gradient


class Tape:
    """Runs the head on arrays and remembers how to go back. Missing parameters are drawn from `rng`."""

    def __init__(self, parameters: Arrays, rng: np.random.Generator) -> None:
        self._parameters = parameters
        self._rng = rng
        self._steps: list[Callable[[Arrays], None]] = []

    def conv(self, name: str, source: Value, size: int, width: int) -> Value:
        if name not in self._parameters:
            shape = (size, size, source.data.shape[3], padded(width))
            self._parameters[name] = (self._rng.uniform(-1, 1, shape) / np.sqrt(np.prod(shape[:3]))).astype(np.float32)
            self._parameters[f"{name}.bias"] = np.zeros(shape[3], np.float32)
        convolution = Convolution(source.data, self._parameters[name], self._parameters[f"{name}.bias"])
        result = Value(convolution.output)

        def back(gradients: Arrays) -> None:
            assert result.gradient is not None
            gradients[name], gradients[f"{name}.bias"], by_source = convolution.backward(
                result.gradient, to_input=not source.fixed
            )
            if by_source is not None:
                source.receive(by_source)

        self._steps.append(back)
        return result

    def rectified(self, source: Value, other: Value | None = None, *, doubled: bool = False) -> Value:
        total = np.ascontiguousarray(source.data)  # nothing else reads a convolution's output
        if other is not None and doubled:
            resample(np.ascontiguousarray(other.data), total, False)
        elif other is not None:
            total += other.data
        result = Value(np.maximum(total, np.float32(0), out=total))

        def back(gradients: Arrays) -> None:
            assert result.gradient is not None
            source.gradient = np.multiply(result.gradient, total > 0, order="C")
            if other is not None and doubled:
                other.gradient = np.zeros(other.data.shape, np.float32)
                resample(other.gradient, source.gradient, True)
            elif other is not None:
                other.receive(source.gradient)

        self._steps.append(back)
        return result

    def gradients(self) -> Arrays:
        """By each parameter, once the head's answer has received its gradient."""
        gradients: Arrays = {}
        while self._steps:
            self._steps.pop()(gradients)
        return gradients


def answer_of(
    parameters: Arrays, features: Mapping[int, np.ndarray], outputs: int, rng: np.random.Generator
) -> tuple[Tape, Value]:
    tape = Tape(parameters, rng)
    return tape, run_head(tape, {stride: Value(maps, fixed=True) for stride, maps in features.items()}, outputs)


@dataclass(frozen=True)
class Nodes:
    """Writes the head into a graph. A level's features may be several maps, as if joined."""

    graph: Graph
    parameters: Arrays

    def conv(self, name: str, source: str | list[str], size: int, width: int) -> str:
        if isinstance(source, list):
            source = self.graph.add("Concat", *source, axis=1) if len(source) > 1 else source[0]
        kernels = self.parameters[name].transpose(3, 2, 0, 1)
        return self.graph.conv(source, kernels[:width], self.parameters[f"{name}.bias"][:width])

    def rectified(self, source: str, other: str | None = None, *, doubled: bool = False) -> str:
        if other and doubled:
            other = self.graph.doubled(other)
        return self.graph.add("Relu", self.graph.add("Add", source, other) if other else source)
