"""Initializers whose scale does not depend on the shape."""

import math
from types import ModuleType
from typing import ClassVar

import numpy as np

from mrgstreams.distributions.normal import NORMAL
from mrgstreams.distributions.request import Conventions
from mrgstreams.distributions.uniform import UNIFORM
from mrgstreams.distributions.values import Shape, Value
from mrgstreams.engine.arrays import get_numpy_dtype
from mrgstreams.engine.device import parse_device
from mrgstreams.engine.integers import validate_integer
from mrgstreams.initializers.base import (
    InitializerSeed,
    Layout,
    RandomInitializer,
    create_constant,
    require_static_shape,
    validate_layout,
)
from mrgstreams.planning import get_plan


class RandomUniform(RandomInitializer):
    """Uniform between `low` and `high`.

    For each `i < diag_num`, flat index `i * (diag_step + 1)` is set to `diag_val`.
    """

    def __init__(
        self,
        low: float = -0.05,
        high: float = 0.05,
        seed: InitializerSeed = None,
        diag_num: int = 0,
        diag_step: int = 0,
        diag_val: float = 1.0,
    ) -> None:
        UNIFORM(None, None, Conventions(), low, high).check()
        super().__init__(seed)
        self.low, self.high, self.diag_val = low, high, float(diag_val)
        self.diag_num = validate_integer(diag_num, "diag_num", minimum=0)
        self.diag_step = validate_integer(diag_step, "diag_step", minimum=0)

    def _create_values(self, xp: ModuleType, shape: Shape, dtype: str) -> Value:
        if not self.diag_num:
            return self._draw(xp, "uniform", shape, dtype, low=self.low, high=self.high)
        diagonal, value = self._get_diagonal_slice(shape), create_constant(xp, self.diag_val, dtype)
        sample = self._draw(xp, "uniform", shape, dtype, low=self.low, high=self.high)
        if xp is not np:
            return sample.ravel()[diagonal].set(value).reshape(shape)
        sample.reshape(-1)[diagonal] = value
        return sample

    def _get_diagonal_slice(self, shape: Shape) -> slice:
        require_static_shape(shape, "a diagonal")
        last_index = (self.diag_num - 1) * (self.diag_step + 1)
        if last_index >= math.prod(shape):
            raise ValueError(
                f"the diagonal's flat index {last_index} does not fit in shape {shape}; "
                "lower diag_num or diag_step"
            )
        return slice(0, last_index + 1, self.diag_step + 1)


class RandomNormal(RandomInitializer):
    """Normal, with mean `avg` and standard deviation `std`."""

    _truncate: ClassVar[bool] = False

    def __init__(self, avg: float = 0.0, std: float = 0.05, seed: InitializerSeed = None) -> None:
        NORMAL(None, None, Conventions(), avg, std).check()
        super().__init__(seed)
        self.avg, self.std = avg, std

    def _create_values(self, xp: ModuleType, shape: Shape, dtype: str) -> Value:
        return self._draw(
            xp, "normal", shape, dtype, avg=self.avg, std=self.std, truncate=self._truncate
        )


class TruncatedNormal(RandomNormal):
    """A normal truncated at 2 `std` and not rescaled, so its standard deviation is 0.88 `std`."""

    _truncate = True


class Orthogonal(RandomInitializer):
    """`gain` times a uniformly distributed matrix with orthonormal rows or columns.

    A shape of higher rank is treated as a matrix of its output axis against all the others.
    """

    def __init__(
        self, gain: float = 1.0, seed: InitializerSeed = None, layout: Layout = "in_out"
    ) -> None:
        super().__init__(seed)
        self.gain, self.layout = float(gain), validate_layout(layout)

    def _create_values(self, xp: ModuleType, shape: Shape, dtype: str) -> Value:
        if len(shape) < 2:
            raise ValueError(f"Orthogonal needs a shape of rank 2 or more, not {shape}")
        if dtype == "bfloat16" and xp is not np:
            raise TypeError("a graph cannot compute in bfloat16; use float32, or call for an array")
        require_static_shape(shape, "Orthogonal")
        create_constant(np, self.gain, dtype)  # no weight is larger, so none can overflow
        split_axis = -1 if self.layout == "in_out" else 1
        row_count, column_count = math.prod(shape[:split_axis]), math.prod(shape[split_axis:])
        precision = "float64" if dtype == "float64" else "float32"
        normal_shape = max(row_count, column_count), min(row_count, column_count)

        def orthogonalize(normals: Value) -> Value:
            q, r = np.linalg.qr(normals) if xp is np else xp.linalg.qr(normals, mode="economic")
            # The sign convention of QR would make the distribution non-uniform.
            gain = create_constant(xp, self.gain, precision)
            q = q * xp.where(xp.diag(r) < 0, -gain, gain)
            return (q if row_count >= column_count else q.T).reshape(shape)

        if xp is not np:
            return orthogonalize(self._draw(xp, "normal", normal_shape, precision)).astype(dtype)
        # The reservation covers the decomposition, so that Ctrl-C there rolls the stream back.
        arguments, device = (0.0, 1.0), parse_device(self.generator.device)
        plan = get_plan(NORMAL, device, normal_shape, arguments, {"dtype": precision})
        with self.generator.sequence.reserve_streams() as start:
            normals = np.asarray(plan.execute(start, arguments, size=normal_shape))
            return np.ascontiguousarray(orthogonalize(normals), get_numpy_dtype(dtype))
