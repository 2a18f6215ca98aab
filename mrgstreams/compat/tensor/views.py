"""Operations that may be no-ops, for which PyTensor returns the input itself.

Theano returned a new variable, which a program can name, replace or differentiate with respect
to without affecting the input's other uses.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike
from pytensor.tensor.elemwise import DimShuffle

__all__ = [
    "conj",
    "flatten",
    "shape_padleft",
    "shape_padright",
    "specify_shape",
    "squeeze",
    "swapaxes",
    "transpose",
]

NO_OP_METHODS = (
    *("conj", "conjugate", "dimshuffle", "flatten"),
    *("ravel", "squeeze", "swapaxes", "transpose"),
)


def ensure_new_variable(function: Callable[..., Variable]) -> Callable[..., Variable]:
    """Wrap `function` so that it returns an identity view where it would return an argument."""

    @wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def build_view(*arguments: Any, **options: Any) -> Variable:
        result = function(*arguments, **options)
        if any(result is argument for argument in (*arguments, *options.values())):
            return DimShuffle(input_ndim=result.ndim, new_order=range(result.ndim))(result)
        return result

    return build_view


@ensure_new_variable
def flatten(x: TensorLike, ndim: int | None = None, outdim: int | None = None) -> Variable:
    """`outdim` is the older name of `ndim`."""
    return pt.flatten(x, ndim or outdim or 1)


def transpose(x: TensorLike, axes: Sequence[int] | None = None) -> Variable:
    result = ensure_new_variable(pt.transpose)(x, axes)
    if axes is None and getattr(x, "name", None):
        result.name = f"{x.name}.T"
    return result


conj = ensure_new_variable(pt.conj)
diff = ensure_new_variable(pt.diff)
matrix_power = ensure_new_variable(pt.linalg.matrix_power)
shape_padleft = ensure_new_variable(pt.shape_padleft)
shape_padright = ensure_new_variable(pt.shape_padright)
specify_shape = ensure_new_variable(pt.specify_shape)
squeeze = ensure_new_variable(pt.squeeze)
swapaxes = ensure_new_variable(pt.swapaxes)
