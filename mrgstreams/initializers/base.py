"""The base classes of the initializers, each of which builds arrays and graphs with one method."""

from abc import ABC, abstractmethod
from types import ModuleType
from typing import Any, ClassVar, Literal

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import ArrayLike, DTypeLike

from mrgstreams.distributions.sampler import Sampler
from mrgstreams.distributions.values import (
    NUMBERS,
    REALS,
    Shape,
    Size,
    Value,
    canonicalize_dtype,
    canonicalize_size,
    get_storage_dtype,
    is_symbolic,
)
from mrgstreams.engine.arrays import get_numpy_dtype
from mrgstreams.engine.kernel import Array
from mrgstreams.engine.seeding import Seed
from mrgstreams.generator import Generator
from mrgstreams.ops.arguments import canonicalize_symbolic_size
from mrgstreams.stored import Stored
from mrgstreams.streams import MRG_RandomStreams

type Layout = Literal["in_out", "out_in"]
type InitializerSeed = Seed | Generator


class Initializer(Stored, ABC):
    _dtypes: ClassVar[tuple[str, ...]] = NUMBERS

    def __call__(self, shape: Size, dtype: DTypeLike | None = None) -> Array:
        """Return a NumPy array of this `shape`. `dtype` defaults to floatX."""
        lengths = canonicalize_size(shape)
        if any(map(is_symbolic, lengths)):
            raise TypeError("an array needs a concrete shape; use .graph(shape) for a symbolic one")
        return self._create_values(np, lengths, self._canonicalize_dtype(dtype))

    def graph(self, shape: Size, dtype: DTypeLike | None = None) -> pt.TensorVariable:
        """Return the values as a symbolic variable. `shape` may be symbolic."""
        return self._create_values(
            pt,
            canonicalize_size(canonicalize_symbolic_size(shape)),
            self._canonicalize_dtype(dtype),
        )

    def _canonicalize_dtype(self, dtype: DTypeLike | None) -> str:
        return canonicalize_dtype(dtype, self._dtypes, pytensor.config.floatX)

    @abstractmethod
    def _create_values(self, xp: ModuleType, shape: Shape, dtype: str) -> Value:
        """Return the values, built with `xp`, which is `numpy` or `pytensor.tensor`."""


class RandomInitializer(Initializer):
    """Each call gives new values, and the same seed replays the sequence."""

    _dtypes = REALS

    def __init__(self, seed: InitializerSeed = None) -> None:
        self.generator = seed if isinstance(seed, Generator) else Generator(seed)

    def _draw(
        self, xp: ModuleType, method: str, shape: Shape, dtype: str, **arguments: Any
    ) -> Value:
        sampler: Sampler[Any] = self.generator
        if xp is pt:
            sampler = streams = MRG_RandomStreams.from_seed(0)
            streams.sequence = self.generator.sequence
        sample = getattr(sampler, method)(
            shape, dtype=dtype, target=self.generator.device, **arguments
        )
        if xp is np:
            return np.asarray(sample)
        sample.rstate.is_initializers = True
        return sample


def create_constant(xp: ModuleType, value: ArrayLike, dtype: str) -> Value:
    """Return `value` as an array or a graph constant of `dtype`, which must represent it."""
    with np.errstate(all="ignore"):
        array = np.asarray(value).astype(get_numpy_dtype(dtype))
    is_representable = (
        np.isfinite(array) == np.isfinite(value) if dtype in REALS else array == value
    )
    if not is_representable.all():
        raise ValueError(f"dtype {dtype} cannot hold the value {value!s}")
    return array if xp is np else pt.constant(array.view(get_storage_dtype(dtype)))


def validate_layout(layout: Layout) -> Layout:
    if layout not in ("in_out", "out_in"):
        raise ValueError(f"layout must be 'in_out' or 'out_in', not {layout!r}")
    return layout


def require_static_shape(shape: Shape, feature: str) -> None:
    if any(map(is_symbolic, shape)):
        raise TypeError(f"{feature} needs a constant shape")
