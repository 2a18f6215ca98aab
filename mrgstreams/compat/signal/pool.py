"""Pooling. The gradient of a maximum goes undivided to every element that ties for it."""

from typing import Any

from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet.ops.pooling import (
    DownsampleFactorMaxGradGrad,
    Pool,
    PoolGrad,
    resolve_aliases,
)

__all__ = [
    "AveragePoolGrad",
    "DownsampleFactorMaxGradGrad",
    "MaxPoolGrad",
    "Pool",
    "PoolGrad",
    "max_pool_2d_same_size",
    "pool_2d",
    "pool_3d",
]


def pool_2d(
    input: TensorLike,
    ws: Any = None,
    ignore_border: Any = None,
    stride: Any = None,
    pad: Any = (0, 0),
    mode: str = "max",
    ds: Any = None,
    st: Any = None,
    padding: Any = None,
) -> Variable:
    return Pool(ignore_border, mode, 2)(input, *resolve_aliases(ws, stride, pad, ds, st, padding))


def pool_3d(
    input: TensorLike,
    ws: Any = None,
    ignore_border: Any = None,
    stride: Any = None,
    pad: Any = (0, 0, 0),
    mode: str = "max",
    ds: Any = None,
    st: Any = None,
    padding: Any = None,
) -> Variable:
    return Pool(ignore_border, mode, 3)(input, *resolve_aliases(ws, stride, pad, ds, st, padding))


def max_pool_2d_same_size(input: TensorLike, patch_size: Any) -> Variable:
    """Return `input` with every element but the maxima of each patch set to 0."""
    maxima = pool_2d(input, patch_size, ignore_border=True)
    return MaxPoolGrad(True)(input, maxima, maxima, patch_size)


def MaxPoolGrad(ignore_border: bool, ndim: int = 2, openmp: Any = None) -> PoolGrad:
    return PoolGrad(ignore_border, "max", ndim)


def AveragePoolGrad(ignore_border: bool, mode: str = "average_inc_pad", ndim: int = 2) -> Any:
    def apply(x: TensorLike, gz: Any, ws: Any, stride: Any = None, pad: Any = None) -> Variable:
        return PoolGrad(ignore_border, mode, ndim)(x, gz, gz, ws, stride, pad)

    return apply
