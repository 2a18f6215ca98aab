"""How the launcher takes parameters, for eager draws, XLA and the verification of modules."""

import math
from functools import cache, lru_cache

import numpy as np

from mrgstreams.engine import kernel
from mrgstreams.engine.arrays import collapse_broadcast_axes
from mrgstreams.engine.cuda.compiler import get_family
from mrgstreams.engine.kernel import Array, Distribution, Parameter, Source, Spec

type OperandDescription = tuple[int, int, tuple[int, ...]]

_FACTORIZATION = Spec("covariance_factor", "float64", source=Source.SEED)


def must_be_on_host(distribution: Distribution, parameter: Parameter) -> bool:
    """Return whether the host needs the parameter's values before it can launch the draw.

    A covariance is factorized serially. The integers of a categorical draw or a shuffle determine
    the number of words, and so the launch.
    """
    family = get_family(distribution.name)
    is_count = parameter.dtype == "int64" and family != "elementwise"
    return family == "host" or is_count or parameter.name == "cov"


def factorize_covariance(cov: Array) -> Array:
    """Return the CPU's factor of each distinct matrix of `cov`, for the launcher."""
    cov = collapse_broadcast_axes(cov, core_ndim=2)
    seed = np.zeros(4, np.int32)
    return kernel.draw(kernel.pack(_FACTORIZATION), seed, cov.shape, (cov,), None, None)


@lru_cache(maxsize=1024)
def get_contiguous_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple([math.prod(shape[axis + 1 :]) * itemsize for axis in range(len(shape))])


def describe_operand(
    address: int, dtype: np.dtype, shape: tuple[int, ...], strides: tuple[int, ...] | None = None
) -> OperandDescription:
    """Describe a device array to the launcher. `strides=None` means C-contiguous."""
    return address, get_type_index(dtype), strides or get_contiguous_strides(shape, dtype.itemsize)


@cache
def get_type_index(dtype: np.dtype) -> int:
    return kernel.TYPES.index(dtype.name)
