"""`heapq` with Python 2's ordering, in which a tie in `(score, hypothesis)` is no error."""

import heapq
from collections.abc import Callable, Iterable
from functools import cmp_to_key
from typing import Any

from mrgstreams.compat.source.python2.operators import compare, sort_values
from mrgstreams.compat.source.views import ViewSpec


def _heapify(heap: list) -> None:
    try:
        heapq.heapify(heap)
    except TypeError:
        list.sort(heap, key=cmp_to_key(compare))  # a sorted list is a heap


def _push_item(heap: list, item: Any) -> None:
    try:
        heapq.heappush(heap, item)
    except TypeError:  # `item` was appended before the comparison failed
        _heapify(heap)


def _pop_item(heap: list) -> Any:
    smallest = heap[0]
    try:
        heapq.heappop(heap)
    except TypeError:  # `smallest` was removed before the comparison failed
        _heapify(heap)
    return smallest


def _replace_item(heap: list, item: Any) -> Any:
    smallest = _pop_item(heap)
    _push_item(heap, item)
    return smallest


def _push_and_pop_item(heap: list, item: Any) -> Any:
    return _replace_item(heap, item) if heap and compare(heap[0], item) < 0 else item


def _create_selector(select: Callable[..., list], reverse: bool) -> Callable[..., list]:
    """Return `nlargest` or `nsmallest`, whichever `select` is, for items of any types."""

    def select_items(n: int, iterable: Iterable[Any], key: Any = None) -> list:
        items = list(iterable)
        try:
            return select(n, items, key)
        except TypeError:
            return sort_values(items, None, key, reverse)[:n]

    return select_items


VIEWS = {
    "heapq": ViewSpec(
        "heapq",
        {
            "heapify": _heapify,
            "heappop": _pop_item,
            "heappush": _push_item,
            "heappushpop": _push_and_pop_item,
            "heapreplace": _replace_item,
            "nlargest": _create_selector(heapq.nlargest, reverse=True),
            "nsmallest": _create_selector(heapq.nsmallest, reverse=False),
        },
    )
}
