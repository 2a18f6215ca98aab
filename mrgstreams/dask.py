"""The interface to Dask arrays, whose values do not depend on chunks, scheduler or workers."""

import copy
import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.layers import ArrayBlockwiseDep, ArraySliceDep

from mrgstreams.distributions.request import (
    Conventions,
    Options,
    Request,
    RequestBuilder,
    build_request,
)
from mrgstreams.distributions.rows import get_batch_shape, require_elementwise
from mrgstreams.distributions.values import (
    Shape,
    get_lengths,
    is_graph_variable,
    is_symbolic,
)
from mrgstreams.engine import kernel
from mrgstreams.engine.arrays import collapse_broadcast_axes, get_numpy_dtype
from mrgstreams.engine.device import parse_device
from mrgstreams.engine.kernel import Array, Source, Spec
from mrgstreams.sequential import SequentialSampler

type Chunks = tuple[tuple[int, ...], ...]

# Between runs of fewer elements than this, drawing the gap is faster than jumping over it,
_MIN_RUN_LENGTH = 64
_MAX_OVERDRAW_FACTOR = 16  # which is done if it takes at most this multiple of the chunk's memory


class Generator(SequentialSampler[da.Array]):
    """The elementwise draws of `mrgstreams.Generator`, bit for bit, as Dask arrays.

    Each takes `chunks=` in any form that Dask accepts. Parameters may be Dask arrays. A Dirichlet
    or multivariate normal vector is never split between chunks.
    """

    def __repr__(self) -> str:
        return f"<mrgstreams.dask.Generator at stream {self.sequence.start.tolist()}>"

    def _draw(
        self,
        request_builder: RequestBuilder,
        size: Any,
        arguments: tuple[Any, ...],
        options: Options,
    ) -> da.Array:
        self._validate_options(options, "chunks", "name")
        if parse_device(options.get("target")) is not None:
            raise NotImplementedError("Dask draws run on the CPU; omit target")
        if any(map(is_symbolic, get_lengths(size))) or any(map(is_graph_variable, arguments)):
            raise TypeError(
                "a Dask draw needs a concrete size, and arrays or Dask arrays as parameters"
            )
        request = build_request(request_builder, Conventions(), size, arguments, options)
        require_elementwise(request, "drawing in chunks")
        request.check()

        declared = request.spec.entry.parameters
        core_ndims = [parameter.core_ndim for parameter in declared]
        bound_arguments = list(
            map(_Argument, arguments, core_ndims if any(core_ndims) else itertools.repeat(0))
        )
        batch, dtype = get_batch_shape(request), get_numpy_dtype(request.spec.dtype)
        chunks = _normalize_chunks(request, options.get("chunks"), bound_arguments)
        # One thread for each task, since Dask already runs a task on every core.
        spec = request.spec._replace(source=Source.STREAM, threads=1)
        with self.sequence.reserve_streams() as start:
            fill = partial(_fill_chunk, request_builder, spec, start, batch, dtype)
            label = options.get("name") or spec.distribution
            return _map_chunks(
                fill, label, chunks, request.size[len(batch) :], dtype, bound_arguments
            )


class _Argument(NamedTuple):
    value: Any
    core_ndim: int  # the number of trailing axes, which every chunk needs in full

    @property
    def batch(self) -> Shape:
        # With query planning, NumPy's functions do not take a Dask array.
        shape = self.value.shape if is_symbolic(self.value) else np.shape(self.value)
        return shape[: -self.core_ndim or None]


def _normalize_chunks(request: Request, chunks: Any, arguments: list[_Argument]) -> Chunks:
    """Return the chunks of the batch axes. `chunks` may include the unsplit axis of a vector."""
    batch, dtype = get_batch_shape(request), get_numpy_dtype(request.spec.dtype)
    if chunks is None:
        candidates = (
            a.value.chunks for a in arguments if is_symbolic(a.value) and a.batch == batch
        )
        chunks = next((candidate[: len(batch)] for candidate in candidates), "auto")
    if not (isinstance(chunks, tuple | list) and len(chunks) == len(request.size)):
        sample_bytes = dtype.itemsize * max(math.prod(request.size[len(batch) :]), 1)
        return da.core.normalize_chunks(chunks, batch, dtype=np.dtype((np.void, sample_bytes)))
    chunks = da.core.normalize_chunks(chunks, request.size, dtype=dtype)
    if any(len(parts) > 1 for parts in chunks[len(batch) :]):
        raise ValueError("chunks cannot split a vector; pass chunks for the axes of size only")
    return chunks[: len(batch)]


class _ParameterSlices(ArrayBlockwiseDep):
    """The slice of a NumPy parameter for each chunk.

    Two such parameters as Dask arrays would make Dask materialize every task before culling.
    """

    def __init__(self, chunks: Chunks, argument: _Argument) -> None:
        array, ndim = np.asarray(argument.value), len(argument.batch)
        collapsed = collapse_broadcast_axes(array).copy()
        self.array = np.broadcast_to(collapsed, collapsed.shape[:ndim] + array.shape[ndim:])
        self.chunks, self.slices, self.batch = chunks, ArraySliceDep(chunks), collapsed.shape[:ndim]
        self.numblocks, self.produces_tasks = self.slices.numblocks, False

    def __dask_tokenize__(self) -> Any:
        return tokenize(type(self).__name__, self.chunks, self.array)

    def __getitem__(self, index: tuple[int, ...]) -> Array:
        region = self.slices[index][len(index) - len(self.batch) :]
        return self.array[
            tuple(slice(1) if n == 1 else part for n, part in zip(self.batch, region, strict=True))
        ]


def _map_chunks(
    fill: Callable[..., Array],
    label: str,
    chunks: Chunks,
    core: Shape,
    dtype: np.dtype[Any],
    arguments: list[_Argument],
) -> da.Array:
    """Apply `fill` in one blockwise layer, so that a chunk that is not computed costs nothing."""
    axes = tuple(range(len(chunks)))
    indexed = [ArraySliceDep(chunks), axes]
    fresh_axes = itertools.count(len(axes))
    for argument in arguments:
        value, batch = argument.value, argument.batch
        if is_symbolic(value):
            batch_axes = axes[len(axes) - len(batch) :]
            core_axes = tuple(itertools.islice(fresh_axes, value.ndim - len(batch)))
            parts = [(1,) if n == 1 else chunks[a] for n, a in zip(batch, batch_axes, strict=True)]
            value = value.rechunk((*parts, *[-1] * len(core_axes)))
            # With query planning, Dask plans only what it is given as an expression.
            indexed += getattr(value, "expr", value), batch_axes + core_axes
        elif batch:
            indexed += _ParameterSlices(chunks, argument), axes
        else:
            indexed += np.array(value) if np.ndim(value) else copy.copy(value), None
    new_axes = {next(fresh_axes): length for length in core}
    return da.blockwise(
        fill,
        (*axes, *new_axes),
        *indexed,
        token=label,
        align_arrays=False,
        concatenate=bool(core) or None,
        new_axes=new_axes,
        meta=np.empty((0,) * (len(chunks) + len(core)), dtype),
    )


def _fill_chunk(
    request_builder: RequestBuilder,
    spec: Spec,
    start: Array,
    size: tuple[int, ...],
    dtype: np.dtype[Any],
    region: tuple[slice, ...],
    *arguments: Any,
) -> Array:
    """Draw `region`, which is a set of runs of the flattened draw. The kernel jumps to each."""
    shape = tuple(part.stop - part.start for part in region)
    # The request is built again, since a Dask parameter now has values.
    request = request_builder(shape, dtype, Conventions(), *arguments)
    parameters, core = request.parameters, request.size[len(shape) :]
    split_axis = max((axis for axis, n in enumerate(shape) if n != size[axis]), default=0)
    run_length = math.prod(shape[split_axis:])
    if (
        split_axis
        and run_length < _MIN_RUN_LENGTH
        and size[split_axis] <= _MAX_OVERDRAW_FACTOR * shape[split_axis]
        and not any(map(np.ndim, parameters))
    ):
        wider_region = (*region[:split_axis], slice(0, size[split_axis]), *region[split_axis + 1 :])
        wider = _fill_chunk(request_builder, spec, start, size, dtype, wider_region, *arguments)
        return wider.take(range(size[split_axis])[region[split_axis]], axis=split_axis)

    starts = np.zeros((), np.int64)
    for axis, part in enumerate(region[: split_axis + 1]):
        indices = part.start if axis == split_axis else np.arange(part.start, part.stop)
        starts = np.asarray(np.add.outer(starts, indices * math.prod(size[axis + 1 :])))
    out, flat = np.empty(request.size, dtype), (math.prod(size), *core)
    # A binomial whose n has evaluated to 1 becomes a Bernoulli.
    spec = spec._replace(distribution=request.spec.distribution)
    return kernel.draw(kernel.pack(spec), start, flat, parameters, starts, out) if out.size else out
