"""Bounding work on long lists."""

from typing import Any


def evenly_at_most(items: Any, count: int) -> Any:
    """Every n-th entry of a list or an array, with the smallest n that leaves at most `count`."""
    return items[:: max(1, -(-len(items) // count))]
