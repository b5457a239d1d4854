"""Finding with a taught graph."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from pomona.core.image import resize, shape_at
from pomona.core.model import MAX_WORKING_SIZE, Arrays, stored_number, widened_size
from pomona.core.pixel_map import EXTENT_PLANES, Scores
from pomona.errors import PomonaError
from pomona.kernels.onnx_runtime import INPUT, open_session
from pomona.kernels.threads import thread_count

OUTPUT = "scores"
SIZE_MULTIPLE = 32
TILE = 1280
"""A tile's own pixels along a side."""
MARGIN = 256
"""How far a tile looks past them."""


@dataclass(frozen=True)
class DeepModel:
    method: ClassVar[str] = "deep"

    graph: bytes = field(repr=False)
    """From uint8 photos whose sides are multiples of 32 to class probabilities, the centerness and any extents."""
    working_size: int
    stride: int
    """Pixels of the working photo along a cell's side."""
    has_centerness: bool
    has_extents: bool = False
    _sessions: dict[tuple[int, int], Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return DeepModel, (self.graph, self.working_size, self.stride, self.has_centerness, self.has_extents)

    def predict(self, image: np.ndarray) -> Scores:
        scores = self._tiled(resize(image, shape_at(image.shape, self.working_size, SIZE_MULTIPLE)))
        last = len(scores) - 1 - EXTENT_PLANES * self.has_extents
        centerness = scores[last] if self.has_centerness else None
        return Scores(scores[:last], centerness, scores[last + 1 :] if self.has_extents else None)

    def _tiled(self, working: np.ndarray) -> np.ndarray:
        """Tiles are joined as scores, before there are objects, so none can be cut or counted twice."""
        if max(working.shape) <= TILE + MARGIN:
            return self._run(working)
        height, width = working.shape[:2]
        scores = None
        for top, left in product(range(0, height, TILE), range(0, width, TILE)):
            above, before = min(top, MARGIN), min(left, MARGIN)
            tile = self._run(working[top - above : top + TILE + MARGIN, left - before : left + TILE + MARGIN])
            if scores is None:
                scores = np.empty((len(tile), height // self.stride, width // self.stride), np.float32)
            scores[:, self._cells(top), self._cells(left)] = tile[:, self._cells(above), self._cells(before)]
        assert scores is not None
        return scores

    def _cells(self, start: int) -> slice:
        return slice(start // self.stride, (start + TILE) // self.stride)

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        key = (os.getpid(), thread_count())  # a forked child has none of its parent's threads
        if key not in self._sessions:
            self._sessions[key] = open_session(self.graph, thread_count())
        return self._sessions[key].run([OUTPUT], {INPUT: np.ascontiguousarray(pixels)[None]})[0][0]

    def to_onnx(self, class_count: int, metadata: Mapping[str, str]) -> bytes:
        from pomona.methods.deep.export import standalone_graph  # finding does without the onnx package

        return standalone_graph(self, class_count, metadata)

    def widened(self, factor: float) -> Self:
        wide = replace(self, working_size=widened_size(self.working_size, factor))
        object.__setattr__(wide, "_sessions", self._sessions)  # opening one takes longer than a photo
        return wide

    def describe(self) -> dict[str, Any]:
        return {"working_size": self.working_size, "grid_size": self.working_size // self.stride}

    def state(self) -> tuple[dict[str, Any], Arrays]:
        settings = {"working_size": self.working_size, "stride": self.stride, "has_cue": self.has_centerness}
        settings["has_extents"] = self.has_extents
        return settings, {"graph": np.frombuffer(self.graph, np.uint8)}

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: Arrays, class_count: int) -> Self:
        model = cls(
            graph=arrays["graph"].tobytes(),
            working_size=stored_number(settings, "working_size", SIZE_MULTIPLE, MAX_WORKING_SIZE),
            stride=stored_number(settings, "stride", 1, 4),
            has_centerness=bool(settings["has_cue"]),
            has_extents=bool(settings.get("has_extents")),
        )
        trial = model._run(np.zeros((SIZE_MULTIPLE, SIZE_MULTIPLE, 3), np.uint8))
        cells = SIZE_MULTIPLE / model.stride
        planes = class_count + 1 + EXTENT_PLANES * model.has_extents
        if trial.shape != (planes, cells, cells) or trial.dtype != np.float32:
            raise PomonaError("its graph does not fit its classes")
        return model
