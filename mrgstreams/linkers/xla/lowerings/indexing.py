"""Indexing, with NumPy's bounds checks, which XLA lacks, and with traced slice offsets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from pytensor.graph.basic import Apply, Constant
from pytensor.tensor.basic import ARange
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
    indices_from_subtensor,
)

from mrgstreams.linkers.xla.tracing import (
    DynamicValueError,
    GraphTracer,
    PaddedArray,
    Value,
    is_static,
    register_lowering,
)


class Window(NamedTuple):
    """The block of an array that holds an index's elements, and the index within that block.

    `starts` may be traced. `entries` are static slices, and non-negative integers or arrays.
    """

    starts: list[Any]
    shape: list[int]
    entries: list[Any]

    def read(self, x: Value) -> jax.Array:
        if tuple(self.shape) == x.shape:
            return jnp.asarray(x)
        if all(map(is_static, self.starts)):
            return lax.slice(x, self.starts, np.add(self.starts, self.shape).tolist())
        return lax.dynamic_slice(x, self.starts, self.shape, allow_negative_indices=False)

    def write(self, x: Value, block: jax.Array) -> jax.Array:
        if tuple(self.shape) == x.shape:
            return block
        return lax.dynamic_update_slice(x, block, self.starts, allow_negative_indices=False)


def normalize_index(tracer: GraphTracer, index: Value, length: Any) -> Any:
    """Check that `index` is in bounds for an axis of `length`, and wrap its negative entries."""
    index = index.astype(np.int64)
    tracer.check((index >= -length) & (index < length))
    return (np if is_static(index) and is_static(length) else jnp).where(
        index < 0, index + length, index
    )


def _clip_bound(bound: Value, length: int, step: int) -> jax.Array:
    bound = bound.astype(np.int64)
    return jnp.clip(jnp.where(bound < 0, bound + length, bound), -(step < 0), length - (step < 0))


def _resolve_slice(tracer: GraphTracer, entry: slice, length: int) -> tuple[Any, int, int]:
    """Return the first index, which may be traced, the element count and the step of `entry`."""

    def get_range(*bounds: Any) -> range:
        return range(length)[slice(*(x if x is None else int(x) for x in bounds))]

    (step,) = (1,) if entry.step is None else tracer.specialize_integers(entry.step)
    bounds = entry.start, entry.stop
    if tracer.is_host_computable(*bounds):
        count = tracer.specialize(lambda *xs: len(get_range(*xs, step)), *bounds)
    else:  # a window that moves with the steps of a loop, such as x[t : t + 3]
        predicted = tracer.predict(lambda *xs: get_range(*xs, step), *bounds)
        start = (
            predicted.start if is_static(entry.start) else _clip_bound(entry.start, length, step)
        )
        stop = predicted.stop if is_static(entry.stop) else _clip_bound(entry.stop, length, step)
        tracer.check(stop - start == predicted.stop - predicted.start)
        count = len(predicted)
    if is_static(entry.start):
        return get_range(entry.start, None, step).start, count, step
    return _clip_bound(entry.start, length, step), count, step


def find_window(
    tracer: GraphTracer, node: Apply, shape: Sequence[int], inputs: Sequence[Value]
) -> Window:
    """Return the window that the index `inputs`, the last inputs of `node`, select in `shape`."""
    entries = indices_from_subtensor(inputs, node.op.idx_list)
    is_basic = isinstance(node.op, Subtensor | IncSubtensor)
    axes: list[tuple[Any, int, Any]] = []
    for entry in entries:
        length = shape[len(axes)]
        if isinstance(entry, slice):
            first, count, step = _resolve_slice(tracer, entry, length)
            span = (count - 1) * abs(step) + 1 if count else 0
            start = (first if step > 0 else first - span + 1) if count else 0
            axes.append((start, span, slice(None, None, step)))
        elif entry.dtype == bool:
            if not is_static(entry):
                raise NotImplementedError("a shape depends on the values of a boolean mask")
            lengths = tuple(shape[len(axes) : len(axes) + entry.ndim])
            tracer.check(entry.shape == lengths)
            axes += [(0, n, x) for n, x in zip(lengths, np.nonzero(entry), strict=True)]
        elif is_basic:
            axes.append((normalize_index(tracer, entry, length), 1, 0))
        else:
            axes.append((0, length, normalize_index(tracer, entry, length)))
    axes += [(0, length, slice(None, None, 1)) for length in shape[len(axes) :]]
    starts = [np.int64(start) if is_static(start) else start for start, _, _ in axes]
    return Window(starts, [span for _, span, _ in axes], [index for _, _, index in axes])


@register_lowering(Subtensor, AdvancedSubtensor, accepts_padding=True)
def lower_read(op: Any, tracer: GraphTracer, node: Apply, x: Any, *inputs: Value) -> list[Any]:
    if isinstance(x, PaddedArray):
        return [_read_padded(op, tracer, x, inputs)]
    window = find_window(tracer, node, x.shape, inputs)
    return [_gather(window.read(x), window.entries)]


def _gather(block: jax.Array, index: Sequence[Any]) -> jax.Array:
    return block.at[tuple(index)].get(mode="clip", wrap_negative_indices=False)


def _read_padded(op: Any, tracer: GraphTracer, x: PaddedArray, inputs: Sequence[Any]) -> Any:
    """Lower `x[i]` and `x[start:]`, which scan applies to the results of a loop with `until`."""
    first, *others = indices_from_subtensor(inputs, op.idx_list)
    if isinstance(op, Subtensor) and not others and not isinstance(first, slice):
        return x.buffer[normalize_index(tracer, first, x.length)]
    if isinstance(first, slice) and not others and first.stop is None and first.step is None:
        start = first.start
        if start is not None and is_static(start) and start >= 0:
            return PaddedArray(x.buffer[int(start) :], jnp.maximum(x.length - int(start), 0))
    raise DynamicValueError("a length depends on the termination condition of a loop")


@register_lowering(IncSubtensor, AdvancedIncSubtensor)
def lower_write(
    op: Any, tracer: GraphTracer, node: Apply, x: Value, y: Value, *inputs: Value
) -> list[Value]:
    is_set = op.set_instead_of_inc
    if op.idx_list == (0,) and inputs[0].dtype == bool and y.size == 1:
        mask = inputs[0]
        tracer.check(mask.shape == x.shape[: mask.ndim])
        mask, y = mask.reshape(mask.shape + (1,) * (x.ndim - mask.ndim)), y.reshape(())
        return [jnp.where(mask, (y if is_set else jnp.add(x, y)).astype(x.dtype), x)]

    window = find_window(tracer, node, x.shape, inputs)
    block = window.read(x)
    selected = _gather(block, window.entries)
    if op.idx_list == (0,) and inputs[0].ndim == 1:  # PyTensor forbids run-time broadcasting here
        axes = zip(
            node.inputs[1].type.shape[::-1], y.shape[::-1], selected.shape[::-1], strict=False
        )
        tracer.check(all(static == 1 or actual == expected for static, actual, expected in axes))
    y = jnp.broadcast_to(y, selected.shape)
    if not y.size:
        return [jnp.copy(x)]
    if isinstance(op, IncSubtensor):
        block = _assign_basic(
            block, window.entries, (y if is_set else selected + y).astype(x.dtype)
        )
    elif is_set or op.ignore_duplicates or _has_unique_indices(node, inputs):
        values = (y if is_set else selected + y).astype(x.dtype)
        is_unique = _has_unique_indices(node, inputs)
        index = window.entries if is_unique else _drop_overwritten(block.shape, window.entries)
        block = _assign_unique(block, index, values)
    elif tracer.deterministic and tracer.platform != "cpu" and x.dtype.kind in "fc":
        block = add_in_fixed_order(block, window.entries, y.astype(x.dtype))
    else:
        block = block.at[tuple(window.entries)].add(y.astype(x.dtype), mode="drop")
    return [window.write(x, block)]


def _assign_basic(block: jax.Array, index: Sequence[Any], values: jax.Array) -> jax.Array:
    """Return `block` with `values` at a basic index that spans it, without a scatter."""
    steps = [entry.step if isinstance(entry, slice) else 1 for entry in index]
    values = jnp.expand_dims(values, [i for i, e in enumerate(index) if not isinstance(e, slice)])
    values = jnp.flip(values, [axis for axis, step in enumerate(steps) if step < 0])
    if values.shape == block.shape:
        return values
    gaps = [(0, 0, abs(step) - 1) for step in steps]
    is_selected = lax.pad(jnp.ones(values.shape, bool), False, gaps)
    return jnp.where(is_selected, lax.pad(values, np.zeros((), values.dtype), gaps), block)


def _assign_unique(block: jax.Array, index: Sequence[Any], values: jax.Array) -> jax.Array:
    """Scatter `values` to distinct elements, skipping indices that are out of bounds."""
    return block.at[tuple(index)].set(
        values, mode="drop", unique_indices=True, wrap_negative_indices=False
    )


def _has_unique_indices(node: Apply, inputs: Sequence[Value]) -> bool:
    """Return whether one index is `arange(n)` of the full broadcast shape, as in a log loss."""
    shape = np.broadcast_shapes(*(x.shape for x in inputs if x.dtype != bool))
    for variable, value in zip(node.inputs[2:], inputs, strict=True):
        if value.shape == shape and isinstance(variable.owner_op, ARange):
            start, _, step = variable.owner.inputs
            if all(isinstance(v, Constant) and v.data >= 0 for v in (start, step)):
                return True
    return False


def _flatten_arrays(shape: Sequence[int], index: Sequence[Any]) -> tuple[list[int], jax.Array]:
    """Return the axes that arrays index, and each selected element's flat index in those axes."""
    axes = [axis for axis, entry in enumerate(index) if not isinstance(entry, slice)]
    flat = jnp.asarray(0)
    for axis in axes:
        flat = flat * shape[axis] + index[axis]
    return axes, flat


def _drop_overwritten(shape: Sequence[int], index: Sequence[Any]) -> list[Any]:
    """Move all but the last of equal indices out of bounds: in NumPy the last assignment wins."""
    axes, flat = _flatten_arrays(shape, index)
    positions = jnp.arange(flat.size)
    keys, order = lax.sort_key_val(flat.ravel(), positions, is_stable=True)
    is_last = jnp.append(keys[1:] != keys[:-1], True)
    is_kept = _assign_unique(is_last, [order], is_last).reshape(flat.shape)
    result = list(index)
    result[axes[0]] = jnp.where(
        is_kept, index[axes[0]], shape[axes[0]] + positions.reshape(flat.shape)
    )
    return result


def add_in_fixed_order(block: jax.Array, index: Sequence[Any], values: jax.Array) -> jax.Array:
    """Return `block.at[index].add(values)`, summing duplicates by a segmented scan.

    A GPU's atomic additions round in a varying order, and XLA's deterministic scatter is serial.
    """
    axes, flat = _flatten_arrays(block.shape, index)
    # NumPy puts the broadcast index axes where the first array is, unless slices separate them.
    first = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
    values = values.reshape(*values.shape[:first], flat.size, *values.shape[first + flat.ndim :])
    keys, order = lax.sort_key_val(flat.ravel(), jnp.arange(flat.size), is_stable=True)
    totals = _gather(jnp.moveaxis(values, first, 0), [order])
    distance = 1
    while distance < flat.size:
        is_duplicate = jnp.expand_dims(keys[distance:] == keys[:-distance], range(1, totals.ndim))
        earlier = jnp.where(is_duplicate, totals[:-distance], 0)
        totals += jnp.pad(earlier, [(distance, 0), *[(0, 0)] * (totals.ndim - 1)])
        distance *= 2
    is_last = jnp.append(keys[1:] != keys[:-1], True)
    unique = list(index)
    for axis in axes:
        unique[axis] = _gather(jnp.broadcast_to(index[axis], flat.shape).ravel(), [order])
    unique[axes[0]] = jnp.where(is_last, unique[axes[0]], block.shape[axes[0]] + order)
    return block.at[tuple(unique)].add(
        jnp.moveaxis(totals, 0, first), mode="drop", unique_indices=True
    )
