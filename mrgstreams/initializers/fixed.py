"""Deterministic initializers."""

from types import ModuleType

from numpy.typing import ArrayLike

from mrgstreams.distributions.values import (
    Shape,
    Value,
    canonicalize_numbers,
    get_static_lengths,
)
from mrgstreams.engine.kernel import check_broadcast
from mrgstreams.initializers.base import Initializer, create_constant


class Constant(Initializer):
    """`value`, broadcast to the shape."""

    def __init__(self, value: ArrayLike = 0.0) -> None:
        self.value = canonicalize_numbers(value, "value").copy()

    def _create_values(self, xp: ModuleType, shape: Shape, dtype: str) -> Value:
        check_broadcast("value", self.value.shape, get_static_lengths(shape))
        return xp.full(shape, create_constant(xp, self.value, dtype))


class Zeros(Constant):
    def __init__(self) -> None:
        super().__init__(0)


class Ones(Constant):
    def __init__(self) -> None:
        super().__init__(1)


class Identity(Initializer):
    """`gain` on the diagonal of a matrix, and 0 elsewhere."""

    def __init__(self, gain: float = 1.0) -> None:
        self.gain = float(gain)

    def _create_values(self, xp: ModuleType, shape: Shape, dtype: str) -> Value:
        if len(shape) != 2:
            raise ValueError(f"Identity needs a shape of rank 2, not {shape}")
        diagonal = xp.eye(*shape, dtype="int8")
        return xp.where(
            diagonal, create_constant(xp, self.gain, dtype), create_constant(xp, 0, dtype)
        )
