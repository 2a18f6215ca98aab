"""Convolution and pooling as XLA's own operations, which use cuDNN on a GPU."""

import itertools
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from pytensor.graph.basic import Apply

from mrgstreams.compat.nnet.ops import convolution, pooling
from mrgstreams.compat.nnet.ops.shapes import border_mode_to_pad
from mrgstreams.compat.nnet.ops.windowed import WindowedOp
from mrgstreams.linkers.xla.tracing import GraphTracer, Value, register_lowering


def _specialize_inputs(op: WindowedOp, tracer: GraphTracer, inputs: Sequence[Value]) -> list[Value]:
    """Return `inputs`, with the integer vectors after the arrays made static."""
    if inputs[0].dtype.kind != "f":
        raise NotImplementedError("cuDNN takes only floating-point arrays")
    vectors = (np.array(tracer.specialize_integers(x)) for x in inputs[op.array_count :])
    return [*inputs[: op.array_count], *vectors]


def _convolve(op: convolution.BaseAbstractConv, images: Any, filters: Any) -> jax.Array:
    taps = filters.shape[-op.convdim :]
    spans = [(n - 1) * dilation + 1 for n, dilation in zip(taps, op.filter_dilation, strict=True)]
    padding = [(int(a), int(b)) for a, b in border_mode_to_pad(op.border_mode, op.convdim, spans)]
    if op.filter_flip:
        filters = jnp.flip(filters, range(-op.convdim, 0))
    if not op.unshared:
        return lax.conv_general_dilated(
            images, filters, op.subsample, padding, None, op.filter_dilation, None, op.num_groups
        )
    patches = lax.conv_general_dilated_patches(
        images, taps, op.subsample, padding, None, op.filter_dilation
    )
    batch_size, _, *positions = patches.shape
    patches = patches.reshape(batch_size, op.num_groups, -1, math.prod(positions))
    matrices = filters.reshape(op.num_groups, -1, math.prod(positions), patches.shape[2])
    return jnp.einsum("ngdp,gfpd->ngfp", patches, matrices).reshape(batch_size, -1, *positions)


@register_lowering(convolution.BaseAbstractConv, always_trace=True)
def lower_convolution(
    op: convolution.BaseAbstractConv, tracer: GraphTracer, node: Apply, *inputs: Value
) -> Sequence[Value]:
    first, second = inputs[:2]
    shape = tuple(map(int, op.validate_inputs(*_specialize_inputs(op, tracer, inputs))))
    if isinstance(op, convolution.AbstractConv):
        return [_convolve(op, first, second)]
    if isinstance(op, convolution.AbstractConv_gradWeights):
        forward = partial(_convolve, op, first)
    else:
        forward = partial(lambda filters, images: _convolve(op, images, filters), first)
    return jax.linear_transpose(forward, jax.ShapeDtypeStruct(shape, first.dtype))(second)


class PooledAxis(NamedTuple):
    length: int
    window_count: int
    width: int
    stride: int
    padding: int


def _pool(mode: str, axes: Sequence[PooledAxis], images: Value) -> jax.Array:
    leading = [PooledAxis(n, n, 1, 1, 0) for n in images.shape[: -len(axes)]]
    _, _, widths, strides, _ = zip(*leading, *axes, strict=True)
    padding = [
        (x.padding, max((x.window_count - 1) * x.stride + x.width - x.length - x.padding, 0))
        for x in (*leading, *axes)
    ]
    identity, combine = (-np.inf, lax.max) if mode == "max" else (0, lax.add)
    initial = np.asarray(identity, images.dtype)
    return lax.reduce_window(images, initial, combine, widths, strides, padding)


def _unpool(pooled: Value, axes: Sequence[PooledAxis], shifts: Sequence[int]) -> jax.Array:
    """Give each element the value of the `shifts`-th last window that holds it, or else zero."""
    result = jnp.asarray(pooled)
    for index, (axis, shift) in enumerate(zip(axes, shifts, strict=True), pooled.ndim - len(axes)):
        result = jnp.repeat(result, axis.stride, index)
        before = shift * axis.stride - axis.padding
        padding = [(0, 0, 0)] * pooled.ndim
        padding[index] = before, axis.length - before - result.shape[index], 0
        result = lax.pad(result, np.zeros((), result.dtype), padding)
        offsets = (np.arange(axis.length) + axis.padding) % axis.stride + shift * axis.stride
        if not (is_inside := offsets < axis.width).all():
            result = jnp.where(is_inside.reshape(-1, *[1] * (pooled.ndim - index - 1)), result, 0)
    return result


def _backpropagate(
    mode: str, axes: Sequence[PooledAxis], images: Value, maxima: Value, gradient: Value
) -> jax.Array:
    """Return the gradient of pooling. As in Theano, every tied maximum receives all of it."""
    total = jnp.zeros_like(images)
    for shifts in itertools.product(*(range(-(-axis.width // axis.stride)) for axis in axes)):
        term = _unpool(gradient, axes, shifts)
        total += (
            jnp.where(images == _unpool(maxima, axes, shifts), term, 0) if mode == "max" else term
        )
    return total


@register_lowering(
    pooling.Pool, pooling.PoolGrad, pooling.DownsampleFactorMaxGradGrad, always_trace=True
)
def lower_pooling(
    op: pooling.PoolingOp, tracer: GraphTracer, node: Apply, *inputs: Value
) -> Sequence[Value]:
    images, *arrays = inputs[:-3]
    specialized = _specialize_inputs(op, tracer, inputs)
    op.validate_inputs(*specialized)
    widths, strides, padding = specialized[-3:]
    shape = pooling.Pool.out_shape(
        images.shape, widths, op.ignore_border, strides, padding, op.ndim
    )
    columns = images.shape[-op.ndim :], shape[-op.ndim :], widths, strides, padding
    axes = [PooledAxis(*map(int, row)) for row in zip(*columns, strict=True)]

    def average(sums: Value) -> Value:
        if "average" not in op.mode:
            return sums
        return sums / op.count_window_elements(*specialized).astype(images.dtype)

    if isinstance(op, pooling.Pool):
        return [average(_pool(op.mode, axes, images))]
    maxima, values = arrays
    backpropagate = partial(_backpropagate, op.mode, axes, images, maxima)
    if isinstance(op, pooling.PoolGrad):
        return [backpropagate(average(values))]
    return jax.linear_transpose(backpropagate, maxima)(values)
