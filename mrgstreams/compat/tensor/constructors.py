"""Input variables. PyTensor's constructors take `dtype` only by keyword."""

from collections.abc import Callable, Iterable
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.classes import TensorType
from mrgstreams.compat.debug_values import require_test_value

_DTYPES = {
    **{"b": "int8", "w": "int16", "i": "int32", "l": "int64"},
    **{"f": "float32", "d": "float64", "c": "complex64", "z": "complex128"},
}
_PATTERNS = {
    "scalar": (),
    "vector": (False,),
    "matrix": (False, False),
    "row": (True, False),
    "col": (False, True),
    **{f"tensor{ndim}": (False,) * ndim for ndim in range(3, 8)},
}


class AsTensorError(TypeError):
    """A value cannot be converted to a tensor."""


def as_tensor_variable(x: TensorLike, name: str | None = None, ndim: int | None = None) -> Variable:
    try:
        return pt.as_tensor_variable(x, name, ndim)
    except NotImplementedError as error:
        raise AsTensorError(*error.args) from None


def tensor(dtype: Any, broadcastable: Iterable[object], name: str | None = None) -> Variable:
    return require_test_value(TensorType(dtype, broadcastable)(name))


def extract_constant(
    x: TensorLike, elemwise: bool = True, only_process_constants: bool = False
) -> Any:
    return pt.get_underlying_scalar_constant_value(
        x,
        elemwise=elemwise,
        only_process_constants=only_process_constants,
        raise_not_constant=False,
    )


def _create_singular(pattern: tuple[bool, ...]) -> Callable[..., Variable]:
    """Return a constructor such as `matrix(name=None, dtype=None)`."""
    return lambda name=None, dtype=None: tensor(dtype or "floatX", pattern, name)


def _create_plural(pattern: tuple[bool, ...], dtype: str) -> Callable[..., Any]:
    """Return a constructor such as `matrices`, which takes a count, names or a string of names."""

    def create_variables(*names: Any) -> Variable | list[Variable]:
        if len(names) == 1 and isinstance(names[0], int):
            return [tensor(dtype, pattern) for _ in range(names[0])]
        names = tuple(names[0]) if len(names) == 1 else names
        variables = [tensor(dtype, pattern, name) for name in names]
        return variables[0] if len(variables) == 1 else variables

    return create_variables


def _create_constructors() -> dict[str, Any]:
    constructors: dict[str, Any] = {}
    for rank, pattern in _PATTERNS.items():
        plural = "matrices" if rank == "matrix" else f"{rank}s"
        constructors[rank] = _create_singular(pattern)
        constructors[plural] = _create_plural(pattern, "floatX")
        for prefix, dtype in _DTYPES.items():
            constructors[prefix + rank] = TensorType(dtype, pattern)
            if prefix in "ilfd":
                constructors[prefix + plural] = _create_plural(pattern, dtype)
    for name, constructor in constructors.items():
        if not isinstance(constructor, TensorType):
            constructor.__name__ = constructor.__qualname__ = name
    return constructors


_constructors = _create_constructors()
globals().update(_constructors)
as_tensor = as_tensor_variable

__all__ = ["AsTensorError", "as_tensor", "as_tensor_variable", "extract_constant", "tensor"]
__all__.extend(_constructors)
