"""Converting the symbolic arguments of a draw to the forms that `distributions` takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable
from pytensor.tensor.basic import MakeVector
from pytensor.tensor.exceptions import NotScalarConstantError
from pytensor.tensor.shape import Shape

from mrgstreams.distributions.values import MAX_NDIM, DerivedShape, Value, is_symbolic
from mrgstreams.engine.integers import validate_integer


def canonicalize_value(value: Value) -> Value:
    """Unwrap a `Constant`, so that it is validated now, and stack a list that has variables."""
    if isinstance(value, Constant):
        return np.asarray(value.data)
    if isinstance(value, list | tuple) and _contains_variables(value):
        return pt.stack([canonicalize_value(item) for item in value])
    if isinstance(value, Variable):
        return pt.as_tensor_variable(value)
    if is_symbolic(value):
        raise TypeError("a graph cannot hold a Dask array; compute it first")
    return value


def _contains_variables(items: Sequence[object]) -> bool:
    return any(
        isinstance(item, Variable) or (isinstance(item, list | tuple) and _contains_variables(item))
        for item in items
    )


def canonicalize_symbolic_size(size: Any, ndim: int | None = None) -> Any:
    """Convert a symbolic `size` to a tuple with an integer or an int64 scalar for each dimension.

    `ndim` is the length of a vector whose length the graph does not determine.
    """
    if isinstance(size, Constant):
        return size.data
    if isinstance(size, Variable):
        size = pt.as_tensor_variable(size)
        if size.ndim > 1:
            raise TypeError(f"a symbolic size must be a scalar or a vector, not a {size.type}")
        size = _unstack_size(size, ndim) if size.ndim == 1 else [size]
    return tuple(map(_canonicalize_length, size)) if isinstance(size, list | tuple) else size


def get_shape_source(size: object) -> Variable | None:
    """Return `x` if `size` is `x.shape`, or has a static length of `x`."""
    if isinstance(size, DerivedShape):
        return size.source
    node = size.owner if isinstance(size, Variable) else None
    return node.inputs[0] if node and isinstance(node.op, Shape) else None


def _unstack_size(size: Variable, ndim: int | None) -> list[Variable]:
    if size.owner and isinstance(size.owner.op, MakeVector):
        return size.owner.inputs
    if (source := get_shape_source(size)) is not None:
        return [
            size[axis] if length is None else pt.constant(length)
            for axis, length in enumerate(source.type.shape)
        ]
    try:
        length = pt.get_vector_length(size)
    except ValueError:
        if ndim is None and isinstance(size, SharedVariable):
            ndim = len(size.get_value(borrow=True))
        if ndim is None:
            raise ValueError(
                "the length of this symbolic size is unknown; pass ndim=, or a tuple of scalars"
            ) from None
        length = validate_integer(ndim, "ndim", 0, MAX_NDIM)
        size = pt.specify_shape(size, (length,))
    return [size[axis] for axis in range(length)]


def _canonicalize_length(length: Value) -> Value:
    if isinstance(length, Constant):
        length = np.asarray(length.data)
    if not isinstance(length, Variable):
        return length.reshape(()) if isinstance(length, np.ndarray) and length.size == 1 else length
    length = pt.as_tensor_variable(length)
    if "int" not in length.dtype or any(n not in (1, None) for n in length.type.shape):
        raise TypeError(f"each dimension of size must be an integer, not a {length.type}")
    return (length.reshape(()) if length.ndim else length).astype("int64")


def get_static_length(length: Variable) -> int | None:
    """Return the value of `length` if the graph determines it and it is not negative."""
    try:
        value = int(pt.get_scalar_constant_value(length))
    except NotScalarConstantError:
        return None
    return value if value >= 0 else None
