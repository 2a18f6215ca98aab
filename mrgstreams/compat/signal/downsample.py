"""Pooling, by the names that it had up to Theano 0.8."""

from typing import Any

from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.signal.pool import Pool, max_pool_2d_same_size, pool_2d

__all__ = ["DownsampleFactorMax", "max_pool_2d", "max_pool_2d_same_size"]

max_pool_2d = pool_2d


class DownsampleFactorMax:
    out_shape = staticmethod(Pool.out_shape)

    def __init__(
        self,
        ds: Any,
        ignore_border: bool = False,
        st: Any = None,
        padding: Any = (0, 0),
        mode: str = "max",
    ) -> None:
        self._options = ds, ignore_border, st, padding, mode

    def __call__(self, x: TensorLike) -> Variable:
        return pool_2d(x, *self._options)
