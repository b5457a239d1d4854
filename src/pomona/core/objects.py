"""The one result type."""

from collections.abc import Iterator, Mapping
from typing import Any, overload

import numpy as np

from pomona.core.set_aside import SetAside
from pomona.errors import PomonaError

GRADE_COLUMNS = ("score", "verdict", "reason", "fault")


def boxes_in(columns: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.column_stack([columns[name] for name in ("x0_px", "y0_px", "x1_px", "y1_px")])


def _check_lengths(columns: Mapping[str, np.ndarray], count: int) -> None:
    for name, values in columns.items():
        if len(values) != count:
            raise PomonaError(f"column {name} has {len(values)} values for {count} objects")


class Objects:
    """The objects of one photo: an id image, and a column of values for each measure.

    `objects.area_px` and `objects["class"]` are arrays with one entry per object. Indexing with a boolean mask,
    a slice or positions gives those objects, and iterating gives them one at a time. They keep their numbers.
    A selection draws its own id image only when `ids` is first read.

    Parameters
    ----------
    ids : (H, W) int32 array or None
        The `object` number of each pixel, or 0. None makes a table that belongs to no one photo.
    columns : mapping of str to (n,) array
        It must hold `object`, the objects' numbers.
    mm_per_px : float, optional
        The scale at the photo's center.

    Attributes
    ----------
    set_aside : tuple
        What was seen and not counted, each with a convex `outline` and a `kind`: "disk", "clutter" or "doubtful".
    widen : float or None
        The factor by which a taught finder widened itself for this photo, if it was free to choose.
    whole_xyxy : (n, 4) array or None
        From a `deep` finder that learned them, boxes that include what leaves hide. NaN where unknown.

    Examples
    --------
    >>> objects = Objects(np.array([[1, 1, 0, 2]]), {"object": np.array([1, 2]), "area_px": np.array([2, 1])})
    >>> small = objects[objects.area_px < 2]
    >>> small.object.tolist(), small.ids.tolist()
    ([2], [[0, 0, 0, 2]])
    """

    columns: dict[str, np.ndarray]
    mm_per_px: float | None
    """At the photo's center, if there is a scale."""
    set_aside: tuple[SetAside, ...] = ()
    corrected_image: np.ndarray | None = None
    """With a color card, the corrected photo, in which the objects were measured."""
    color_error: float | None = None
    """With a color card, the mean CIE76 difference that is left on its patches."""
    widen: float | None = None
    whole_xyxy: np.ndarray | None = None

    def __init__(
        self, ids: np.ndarray | None, columns: Mapping[str, np.ndarray], mm_per_px: float | None = None
    ) -> None:
        _check_lengths(columns, len(columns["object"]))
        self.columns = dict(columns)
        self.mm_per_px = mm_per_px
        # An id image and, while it is still that of the objects these were selected from, each row's number in it.
        # One attribute, so that threads which share a selection never see half of a change.
        self._drawing: tuple[np.ndarray | None, np.ndarray | None] = (ids, None)

    @property
    def ids(self) -> np.ndarray:
        """(H, W) int32: the `object` number of each pixel, or 0."""
        ids, numbers_there = self._drawing
        if ids is None:
            raise PomonaError("these objects are a table without an id image")
        if numbers_there is not None:
            table = np.zeros(numbers_there.max(initial=0) + 2, np.int32)
            table[numbers_there] = self.columns["object"]
            ids = self.ids = table.take(ids, mode="clip")  # higher numbers land on the last entry, which is 0
        return ids

    @ids.setter
    def ids(self, ids: np.ndarray) -> None:
        self._drawing = (ids, None)

    def __len__(self) -> int:
        return len(self.columns["object"])

    def __iter__(self) -> Iterator["Objects"]:
        return (self[row] for row in range(len(self)))

    def __getattr__(self, name: str) -> np.ndarray:
        try:
            return self.__dict__["columns"][name]
        except KeyError:
            raise AttributeError(f"Objects has no column {name!r}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.columns]

    @overload
    def __getitem__(self, key: str) -> np.ndarray: ...

    @overload
    def __getitem__(self, key: int | slice | list[Any] | np.ndarray) -> "Objects": ...

    def __getitem__(self, key: Any) -> "np.ndarray | Objects":
        if isinstance(key, str):
            return self.columns[key]
        rows = np.array([key]) if type(key) is int else np.atleast_1d(np.arange(len(self))[key])
        return self.renumbered(rows, self.columns["object"][rows])

    def __repr__(self) -> str:
        ids = self._drawing[0]
        return f"<{len(self)} objects" + (">" if ids is None else f" in {ids.shape[1]}x{ids.shape[0]} pixels>")

    @property
    def xyxy(self) -> np.ndarray:
        """(n, 4) boxes. The right and bottom edges lie just outside the object."""
        return boxes_in(self.columns)

    def with_columns(self, columns: Mapping[str, np.ndarray], *, mm_per_px: float | None = None) -> "Objects":
        """A copy with these columns added or replaced. It shares the id image and the other columns.

        Parameters
        ----------
        columns : mapping of str to (n,) array
            If it holds `object`, the id image takes the new numbers too.
        mm_per_px : float, optional
            A new scale. By default the scale stays.

        Returns
        -------
        Objects

        Examples
        --------
        >>> objects = Objects(None, {"object": np.array([1, 2]), "area_px": np.array([20, 10])})
        >>> objects.with_columns({"large": objects.area_px > 15}).large.tolist()
        [True, False]
        """
        _check_lengths(columns, len(self))
        copy = self.renumbered(np.arange(len(self)), columns["object"]) if "object" in columns else self._copy()
        copy.columns = self.columns | dict(columns)
        if mm_per_px is not None:
            copy.mm_per_px = mm_per_px
        return copy

    def photo(self, image: np.ndarray) -> np.ndarray:
        """The RGB photo that they were found in, as they were measured in it."""
        return image if self.corrected_image is None else self.corrected_image

    def number_at(self, x: float, y: float) -> int:
        """Of the object at these shares of the photo's width and height, or 0."""
        height, width = self.ids.shape
        return int(self.ids[int(y * height), int(x * width)]) if 0 <= x < 1 and 0 <= y < 1 else 0

    def where(self, keep: np.ndarray) -> "Objects":
        """The objects where `keep` is true, numbered from 1 again."""
        rows = np.flatnonzero(keep)
        return self if len(rows) == len(self) else self.renumbered(rows, np.arange(1, len(rows) + 1))

    def renumbered(self, rows: np.ndarray, numbers: np.ndarray) -> "Objects":
        """The objects at these positions, with these numbers."""
        ids, numbers_there = self._drawing
        selection = self._copy()
        selection.columns = {name: values[rows] for name, values in self.columns.items()}
        selection._drawing = (ids, selection.columns["object"] if numbers_there is None else numbers_there[rows])
        selection.columns["object"] = numbers
        if self.whole_xyxy is not None:
            selection.whole_xyxy = self.whole_xyxy[rows]
        return selection

    def _copy(self) -> "Objects":
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy
