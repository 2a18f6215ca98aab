"""The logistic function, its integral and its approximations."""

from collections.abc import Callable

import numpy as np
import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import node_rewriter
from pytensor.scalar import sigmoid as scalar_sigmoid
from pytensor.scalar import softplus as scalar_softplus
from pytensor.scalar import upcast
from pytensor.tensor import TensorLike, sigmoid, softplus

__all__ = [
    "hard_sigmoid",
    "scalar_sigmoid",
    "scalar_softplus",
    "sigmoid",
    "sigmoid_inplace",
    "softplus",
    "ultra_fast_sigmoid",
]

sigmoid_inplace = sigmoid


def cast_to_float(x: TensorLike) -> Variable:
    """Cast `x` to the dtype that Theano's floating-point functions return for it."""
    x = pt.as_tensor_variable(x)
    return x if "float" in x.dtype else x.astype(upcast(x.dtype, "float32"))


def hard_sigmoid(x: TensorLike) -> Variable:
    x = cast_to_float(x)
    return pt.clip(x * np.array(0.2, x.dtype) + np.array(0.5, x.dtype), 0, 1)


def ultra_fast_sigmoid(x: TensorLike) -> Variable:
    """Return `(1 + tanh(x / 2)) / 2`, with a piecewise approximation of `tanh`."""
    x = cast_to_float(x)
    half = abs(x.astype("float64")) / 2
    line = 0.935409070603099 + 0.0458812946797165 * (half - 1.7)
    tanh = pt.switch(
        half < 1.7, 1.5 * half / (1 + half), pt.switch(half < 3, line, 0.99505475368673)
    )
    return ((pt.sign(x) * tanh + 1) / 2).astype(x.dtype)


def _register_approximation(approximation: Callable[[TensorLike], Variable]) -> None:
    """Register the rewrite `local_<approximation>`, which runs only if a mode includes it."""

    @node_rewriter([sigmoid])
    def approximate_sigmoid(fgraph: FunctionGraph, node: Apply) -> list[Variable]:
        return [approximation(*node.inputs)]

    name = f"local_{approximation.__name__}"
    optdb["uncanonicalize"].register(name, approximate_sigmoid, use_db_name_as_tag=False)


_register_approximation(ultra_fast_sigmoid)
_register_approximation(hard_sigmoid)
