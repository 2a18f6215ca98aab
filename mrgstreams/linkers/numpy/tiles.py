"""Partitions large arrays into cache-sized tiles, and processes the tiles in threads.

The tiles depend on the shape alone, so no result depends on the number of threads.
"""

import itertools
import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

from mrgstreams.engine.forks import register_after_fork
from mrgstreams.engine.kernel import get_default_thread_count

TILE_SIZE = 2**16  # elements; a few temporaries of this size fit in the L2 cache
MIN_TILED_SIZE = 2 * TILE_SIZE
# Each ufunc call holds the GIL for about a tenth of its time on a tile, so more would only wait.
MAX_THREAD_COUNT = 8

type Tile = tuple[slice, ...]


@cache
def _get_pool() -> tuple[ThreadPoolExecutor, int]:
    """Return the pool, and the number of threads that it adds to the caller's."""
    worker_count = min(get_default_thread_count(), MAX_THREAD_COUNT) - 1
    return ThreadPoolExecutor(max(worker_count, 1), "mrgstreams"), worker_count


register_after_fork(_get_pool.cache_clear)  # a forked child inherits no thread


def run_in_threads[T](function: Callable[[T], object], items: Sequence[T]) -> None:
    """Call `function` on each of `items`, in any order, ignoring floating-point errors."""
    remaining = iter(items)

    def process_items() -> None:
        with np.errstate(all="ignore"):
            for item in remaining:
                function(item)

    pool, worker_count = _get_pool()
    futures = []
    try:
        for _ in range(min(worker_count, len(items) - 1)):
            futures.append(pool.submit(process_items))
    except RuntimeError:  # the interpreter is exiting, but an exit handler may call a function
        pass
    try:
        process_items()
    finally:
        for _ in remaining:  # after an error, leave the workers nothing more to do
            pass
        futures = [future for future in futures if not future.cancel()]
        wait(futures)
    for future in futures:
        future.result()


@cache
def _get_blas() -> tuple[ThreadpoolController, threading.Lock]:
    return ThreadpoolController().select(user_api="blas"), threading.Lock()


register_after_fork(_get_blas.cache_clear)  # another thread may have held the lock


def run_products_in_threads[T](function: Callable[[T], object], items: Sequence[T]) -> None:
    """Like `run_in_threads`, for a `function` that multiplies matrices.

    BLAS is limited to one thread meanwhile, so that the copies between the products run in
    parallel too. The limit is global, so concurrent calls wait for each other.
    """
    if len(items) == 1:
        function(items[0])
        return
    blas, lock = _get_blas()
    with lock, blas.limit(limits=1):
        run_in_threads(function, items)


@lru_cache(maxsize=1024)
def list_tiles(shape: tuple[int, ...], tile_size: int = TILE_SIZE) -> list[Tile]:
    """Partition an array of `shape` into C-contiguous tiles of at most `tile_size` elements."""
    axis = next(a for a in range(len(shape)) if math.prod(shape[a + 1 :]) <= tile_size)
    tile_count = -(-shape[axis] // (tile_size // math.prod(shape[axis + 1 :])))
    steps = *[1] * axis, -(-shape[axis] // tile_count)
    slices = (
        [slice(start, start + step) for start in range(0, length, step)]
        for length, step in zip(shape, steps, strict=False)
    )
    return list(itertools.product(*slices))


def select_tile(x: np.ndarray, tile: Tile) -> np.ndarray:
    """Return the part of `x` that broadcasts against `tile` of a larger array."""
    lengths = x.shape[: len(tile)]
    if 1 not in lengths:
        return x[tile]
    return x[tuple([slice(1) if n == 1 else part for n, part in zip(lengths, tile, strict=True)])]
