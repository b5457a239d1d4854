"""Naming each object's kind: a linear discriminant on its traits and pretrained features, and a test for strangers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from pomona.core.model import Arrays, stored_floats, stored_number, stored_starts
from pomona.core.objects import Objects
from pomona.errors import PomonaError
from pomona.grading.descriptors import LOT_TRAITS, TRAITS
from pomona.grading.embedding import SIDES, Embedder

GOOD = "good"
UNKNOWN = "unknown"
_COLORS = LOT_TRAITS[1:]


class Confusion(BaseModel, frozen=True):
    """How the teaching samples were named by models that were taught without them."""

    kinds: tuple[str, ...]
    counts: tuple[tuple[NonNegativeInt, ...], ...]
    """A row for each true kind. The columns are the kinds that were named, and then "unknown"."""
    by_photo: bool
    """Whether whole photos were held out. A kind with one photo is held out in parts, which flatters it."""

    @property
    def recalls(self) -> dict[str, float]:
        """The share of each kind that was named right."""
        return {kind: row[at] / sum(row) for at, (kind, row) in enumerate(zip(self.kinds, self.counts, strict=True))}

    @property
    def accuracy(self) -> float:
        """The mean of the recalls, so that every kind weighs the same."""
        return sum(self.recalls.values()) / len(self.kinds)

    def table(self) -> str:
        """As text. Columns are numbered like the rows."""
        width = max(map(len, self.kinds))
        digits = max(2, len(str(max(map(max, self.counts))))) + 1
        numbers = "".join(f"{name:>{digits}}" for name in [*range(1, len(self.kinds) + 1), "?"])
        lines = [f"{'':{width + 3}}{numbers}  right"]
        for number, ((kind, recall), row) in enumerate(zip(self.recalls.items(), self.counts, strict=True), 1):
            cells = "".join(f"{count or '.':>{digits}}" for count in row)
            lines.append(f"{number:>2} {kind:{width}}{cells}{recall:7.0%}")
        return "\n".join(lines)


class Names(NamedTuple):
    kinds: np.ndarray
    confidences: np.ndarray
    """The chance that the kind is right, were all kinds equally common; NaN for "unknown"."""


@dataclass(frozen=True)
class Discriminant:
    """Arrays are float32, but for `starts`. Inputs are rows of traits and then features."""

    center: np.ndarray
    weights: np.ndarray
    """(inputs, kinds)"""
    biases: np.ndarray
    spread: np.ndarray
    """Of each trait within a kind."""
    references: np.ndarray
    """The teaching samples' traits in such spreads, kind by kind."""
    starts: np.ndarray
    reaches: np.ndarray
    """(kinds, distances): the most that the `distances` of an object of each kind may be."""
    whitening: np.ndarray | None = None
    """Of all samples' first inputs: the traits, and the features that hold texture. A saved grader may lack it."""

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        # Not by BLAS, whose sums depend on the thread count.
        return np.einsum("ni,ik->nk", inputs - self.center, self.weights) + self.biases

    def distances(self, inputs: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        """From each object to the nearest sample of the given kind, as root mean squares: over all the traits, and
        over the colors alone, which are too few to stand out among them. Then from the center of all samples, whitened:
        varied kinds span so much that a stranger can be usual in each input, and odd only in how they go together."""
        nearest = np.empty((len(inputs), 2))
        for at, (point, kind) in enumerate(zip(inputs[:, : len(TRAITS)] / self.spread, kinds, strict=True)):
            squares = np.square(self.references[self.starts[kind] : self.starts[kind + 1]] - point)
            nearest[at] = [part.mean(1).min(initial=np.inf) for part in (squares, squares[:, _COLORS])]
        if self.whitening is None:
            return np.sqrt(nearest)
        whitened = np.einsum("ni,ij->nj", (inputs - self.center)[:, : len(self.whitening)], self.whitening)
        return np.sqrt(np.column_stack([nearest, np.square(whitened).mean(1)]))


def input_widths(embedder: Embedder | None) -> list[int]:
    """How many inputs each group holds. The traits come first."""
    return [len(TRAITS), *(embedder.widths() if embedder else [])]


def early_inputs(widths: Sequence[int]) -> int:
    """All but the network's late features, which tell strangers less well than they tell kinds."""
    return sum(widths[:-1]) or len(TRAITS)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


@dataclass(frozen=True)
class Namer:
    discriminant: Discriminant
    embedder: Embedder | None
    """None where the pretrained network could not be had; the traits alone then name the kinds."""
    held_out: Confusion
    rejects_only: bool
    """Whether accepted objects are just called good, which spares a belt the network's time."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return self.held_out.kinds

    def name(self, image: np.ndarray, objects: Objects, traits: np.ndarray) -> Names:
        if not len(objects):
            return Names(np.empty(0, str), np.empty(0))
        inputs = np.hstack([traits, self.embedder.features(image, objects)]) if self.embedder else traits
        chances = softmax(self.discriminant.logits(inputs))
        best = chances.argmax(1)
        known = (self.discriminant.distances(inputs, best) <= self.discriminant.reaches[best]).all(1)
        return Names(np.where(known, np.array(self.kinds)[best], UNKNOWN), np.where(known, chances.max(1), np.nan))

    def state(self) -> tuple[dict[str, Any], Arrays]:
        settings = {"held_out": self.held_out.model_dump(), "rejects_only": self.rejects_only}
        arrays = {name: array for name, array in vars(self.discriminant).items() if array is not None}
        if self.embedder:
            settings["side"] = self.embedder.side
            arrays["graph"] = np.frombuffer(self.embedder.graph, np.uint8)
        return settings, arrays

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: Arrays) -> Self:
        held_out = Confusion.model_validate(settings["held_out"])
        kinds = len(held_out.kinds)
        if np.shape(held_out.counts) != (kinds, kinds + 1) or not all(map(sum, held_out.counts)):
            raise PomonaError("its confusion table is damaged")
        embedder = None
        if "side" in settings:
            embedder = Embedder(arrays["graph"].tobytes(), stored_number(settings, "side", SIDES[0], SIDES[-1]))
        widths = input_widths(embedder)
        inputs = sum(widths)
        early = early_inputs(widths)
        whitening = stored_floats(arrays, "whitening", early, early) if "whitening" in arrays else None
        references = stored_floats(arrays, "references", None, len(TRAITS))
        discriminant = Discriminant(
            center=stored_floats(arrays, "center", inputs),
            weights=stored_floats(arrays, "weights", inputs, kinds),
            biases=stored_floats(arrays, "biases", kinds),
            spread=stored_floats(arrays, "spread", len(TRAITS)),
            references=references,
            starts=stored_starts(arrays, "starts", kinds, len(references)),
            reaches=stored_floats(arrays, "reaches", kinds, 2 if whitening is None else 3),
            whitening=whitening,
        )
        return cls(discriminant, embedder, held_out, bool(settings["rejects_only"]))
