"""The `bits` command: raw 32-bit words for statistical test batteries."""

import errno
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mrgstreams.engine.kernel import Array
from mrgstreams.generator import Generator

SMALL_DRAW_SIZE = 32
GENERATOR_COUNT = 256
_BLOCK_SIZE = 2**18
_CLOSED_PIPE_ERRORS = errno.EPIPE, errno.EINVAL  # Windows reports EINVAL

type Method = Callable[..., Array]


def _draw_leading_bits(generator: Generator, size: Any, **options: Any) -> Array:
    return (generator.uniform(size, **options) * 2**16).astype(np.uint16)


def _iterate_one_draw(method: Method, seed: int) -> Iterator[Array]:
    for row in itertools.count():
        yield method(Generator(seed), (2**38, _BLOCK_SIZE), rows=row)


def _iterate_small_draws(method: Method, seed: int) -> Iterator[Array]:
    generator = Generator(seed)
    while True:
        yield np.concatenate(
            [method(generator, SMALL_DRAW_SIZE) for _ in range(_BLOCK_SIZE // SMALL_DRAW_SIZE)]
        )


def _iterate_seeds(method: Method, seed: int) -> Iterator[Array]:
    generators = [Generator(seed + i) for i in range(GENERATOR_COUNT)]
    while True:
        yield np.stack([method(g, _BLOCK_SIZE // GENERATOR_COUNT) for g in generators]).ravel(
            order="F"
        )


METHODS: dict[str, Method] = {"bits": Generator.bits, "uniform": _draw_leading_bits}
LAYOUTS = {
    "one-draw": _iterate_one_draw,
    "small-draws": _iterate_small_draws,
    "seeds": _iterate_seeds,
}


def run(layout: str, method: str, seed: int, count: int | None) -> int:
    """Write `count` words to stdout, or until the pipe closes if `count` is None."""
    if sys.stdout.isatty():
        sys.exit("the words are binary; pipe them to a program or redirect them to a file")
    try:
        _write_words(LAYOUTS[layout](METHODS[method], seed), count)
    except OSError as error:
        if error.errno not in _CLOSED_PIPE_ERRORS:
            raise
    return 0


def _write_words(blocks: Iterator[Array], count: int | None) -> None:
    # A separate buffer leaves sys.stdout nothing to flush to a closed pipe at exit.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        for block in blocks:
            words = block.view(np.uint32)[:count]
            output.write(words.data)
            if count is not None and not (count := count - len(words)):
                break
