"""The Python side of the kernel: its table of distributions, `Spec`, and its settings."""

import os
import struct
import threading
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrgstreams.engine import _kernel
from mrgstreams.engine._kernel import (
    INSTRUCTION_SETS,
    TYPES,
    BroadcastError,
    cache_plans,
    check,
    check_broadcast,
    draw,
    draw_sample,
)
from mrgstreams.engine.forks import register_after_fork

__all__ = [
    "DISTRIBUTIONS",
    "INSTRUCTION_SETS",
    "TYPES",
    "BroadcastError",
    "Source",
    "Spec",
    "cache_plans",
    "check",
    "check_broadcast",
    "configure",
    "draw",
    "draw_sample",
    "find_distribution",
    "pack",
]

type Array = NDArray[Any]

MAX_THREADS = 1024
DEFAULT_NSTREAMS = 256


class Parameter(NamedTuple):
    name: str
    dtype: str  # the type in which the kernel reads it
    core_ndim: int  # the number of trailing axes that belong to one sample and do not broadcast


class Distribution(NamedTuple):
    """An entry of the table that csrc/distributions/list.h generates."""

    name: str
    table_index: int
    dtype: str  # the type in which it computes samples, before conversion to the output
    parameters: tuple[Parameter, ...]


DISTRIBUTIONS = {
    name: Distribution(name, table_index, dtype, tuple(map(Parameter._make, parameters)))
    for table_index, (name, dtype, parameters) in enumerate(_kernel.DISTRIBUTIONS)
}


class Source(IntEnum):
    """The contents of the state array of a call, and whether the call advances it."""

    ADVANCE = 0  # a table of substreams, advanced in place
    PEEK = 1  # a table of substreams, not modified
    STREAM = 2  # the start of a stream, not modified
    NEXT_STREAM = 3  # the start of a stream, advanced in place to the next stream
    SEED = 4  # two 64-bit integers as four int32, which are hashed to the start of a stream


class Strictness(IntEnum):
    """How the kernel validates parameter values."""

    LENIENT = 0  # accept what Theano did: any avg, std, mask probability or order of bounds
    EXACT = 1
    UP_TO_ROUNDING = 2  # accept a std, mask probability or order of bounds that is off by 1e-5


class Spec(NamedTuple):
    """Everything about a call that is not an array."""

    distribution: str
    dtype: str
    theano: str | None = None  # to follow Theano's conventions, the floatX that it would have had
    batch_ndim: int = 0  # the leading axes of the output that index independent rows
    source: Source = Source.NEXT_STREAM
    nstreams: int = DEFAULT_NSTREAMS  # ignored if the state is a table
    threads: int = 0  # 0 for the process's setting
    strict: Strictness = Strictness.EXACT

    @property
    def entry(self) -> Distribution:
        """The entry of the kernel's table that executes this draw."""
        return find_distribution(self.distribution, self.dtype, self.theano)


@lru_cache(maxsize=1024)
def find_distribution(name: str, dtype: str, theano: str | None = None) -> Distribution:
    """Return the entry for `name` and `dtype`. Theano's discrete draws use uniforms of floatX."""
    precision = dtype if f"{name}_f64" in DISTRIBUTIONS else theano
    sized = f"{name}_f64" if precision == "float64" else f"{name}_f32"
    return (
        (DISTRIBUTIONS.get(f"theano_{sized}") if theano else None)
        or DISTRIBUTIONS.get(sized)
        or DISTRIBUTIONS[name]
    )


def get_spec_fields(spec: Spec) -> tuple[int, ...]:
    """Return the fields of `mrg_spec` in csrc/plan/call.h."""
    return spec.entry.table_index, TYPES.index(spec.dtype), *map(int, spec[3:])


@lru_cache(maxsize=1024)
def pack(spec: Spec) -> bytes:
    """Return `spec` as the bytes that `draw` and `check` take."""
    return struct.pack("7q", *get_spec_fields(spec))


def broadcast_shapes(shapes: Collection[tuple[int, ...]]) -> tuple[int, ...]:
    """Return the size of a draw whose parameters have these `shapes`."""
    if len(shapes) < 2:
        return next(iter(shapes), ())
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise BroadcastError(f"parameters of shapes {listed} do not broadcast together") from None


def get_default_thread_count() -> int:
    setting = os.environ.get("MRGSTREAMS_NUM_THREADS", "").strip()
    if not setting:
        return getattr(os, "process_cpu_count", os.cpu_count)() or 1  # Python 3.12 lacks it
    if not (setting.isdecimal() and 1 <= int(setting) <= MAX_THREADS):
        raise ValueError(
            f"MRGSTREAMS_NUM_THREADS is {setting!r}; "
            f"set it to an integer from 1 to {MAX_THREADS}, or unset it"
        )
    return int(setting)


def configure(instruction_set: str = INSTRUCTION_SETS[-1], threads: int | None = None) -> None:
    """Select the instruction set and thread count. Neither changes any result."""
    _kernel.configure(
        INSTRUCTION_SETS.index(instruction_set), threads or get_default_thread_count()
    )


configure()

# A long draw runs signal handlers, which only the main thread may do.
_kernel.set_main_thread(threading.main_thread().ident)
register_after_fork(lambda: _kernel.set_main_thread(threading.get_ident()))
