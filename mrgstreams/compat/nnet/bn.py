"""Batch normalization."""

import math
from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import zero_grad
from pytensor.graph.basic import Variable
from pytensor.scalar import upcast
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet.ops.normalize import Normalize
from mrgstreams.compat.tensor.broadcasting import match_broadcast_pattern

__all__ = ["batch_normalization", "batch_normalization_test", "batch_normalization_train"]


def batch_normalization(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    mean: TensorLike,
    std: TensorLike,
    mode: str = "low_mem",
) -> Variable:
    if mode not in ("low_mem", "high_mem"):
        raise ValueError(f"mode is {mode!r}, but must be 'low_mem' or 'high_mem'")
    return pt.sub(inputs, mean) * pt.true_div(gamma, std) + beta


def batch_normalization_train(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    axes: Any = "per-activation",
    epsilon: Any = 1e-4,
    running_average_factor: Any = 0.1,
    running_mean: Any = None,
    running_var: Any = None,
) -> tuple[Variable, ...]:
    """Return the output, the mean, the inverse standard deviation and any new running averages."""
    if (running_mean is None) != (running_var is None):
        raise ValueError("give both running_mean and running_var, or neither")
    running = [] if running_mean is None else [running_mean, running_var]
    is_compact = pt.as_tensor_variable(gamma).ndim != pt.as_tensor_variable(inputs).ndim
    x, axes, epsilon, (gamma, beta, *running) = _canonicalize_arguments(
        inputs, axes, epsilon, gamma, beta, *running
    )
    mean = x.mean(axes, keepdims=True)
    variance = pt.sqr(x - mean).mean(axes, keepdims=True)
    inverse_std = pt.reciprocal(pt.sqrt(variance + epsilon))
    statistics = [mean, inverse_std]
    if running:
        factor = _cast_scalar(running_average_factor, x.dtype)
        count = pt.cast(math.prod(x.shape[axis] for axis in axes), x.dtype)
        for old, new in zip(running, [mean, variance * (count / (count - 1))], strict=True):
            statistics.append(match_broadcast_pattern(old, old * (1 - factor) + new * factor))
    statistics = [zero_grad(statistic) for statistic in statistics]  # as in Theano
    output = Normalize(axes)(x, gamma, beta, *statistics[:2])
    if is_compact:
        statistics = [statistic.squeeze(axes) for statistic in statistics]
    return output, *statistics


def batch_normalization_test(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    mean: TensorLike,
    var: TensorLike,
    axes: Any = "per-activation",
    epsilon: Any = 1e-4,
) -> Variable:
    x, _, epsilon, (gamma, beta, mean, var) = _canonicalize_arguments(
        inputs, axes, epsilon, gamma, beta, mean, var
    )
    return batch_normalization(x, gamma, beta, mean, pt.sqrt(var + epsilon))


def _canonicalize_arguments(
    inputs: TensorLike, axes: Any, epsilon: Any, *arrays: Any
) -> tuple[Variable, tuple[int, ...], Variable, list[Variable]]:
    """Return the arguments in one dtype, with the parameters broadcastable along `axes`."""
    x, *parameters = map(pt.as_tensor_variable, (inputs, *arrays))
    if isinstance(axes, str):
        named = {"per-activation": (0,), "spatial": (0, *range(2, x.ndim))}
        if axes not in named:
            raise ValueError(
                f"axes is {axes!r}, but must be 'per-activation', 'spatial' or a tuple"
            )
        axes = named[axes]
    axes = tuple(sorted(int(axis) for axis in axes))
    if not axes or axes[0] < 0 or axes[-1] >= x.ndim:
        raise ValueError(f"axes is {axes}, but must name some of the axes from 0 to {x.ndim - 1}")
    if not isinstance(epsilon, Variable) and epsilon < 1e-5:
        raise ValueError(f"epsilon is {epsilon}, but must be at least 1e-5")
    ranks, compact = {parameter.ndim for parameter in parameters}, x.ndim - len(axes)
    if ranks not in ({x.ndim}, {compact}):
        raise ValueError(f"the parameters must all have {x.ndim} axes, or all {compact}")
    dtype = upcast(x.dtype, *(parameter.dtype for parameter in parameters))
    parameters = [
        pt.expand_dims(p, axes) if p.ndim == compact else pt.specify_broadcastable(p, *axes)
        for p in parameters
    ]
    return (
        x.astype(dtype),
        axes,
        _cast_scalar(epsilon, dtype),
        [p.astype(dtype) for p in parameters],
    )


def _cast_scalar(value: Any, dtype: str) -> Variable:
    return value.astype(dtype) if isinstance(value, Variable) else pt.constant(value, dtype=dtype)
