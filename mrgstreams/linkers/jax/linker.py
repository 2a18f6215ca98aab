"""PyTensor's JAX linker, with a range check of the integer inputs of a function that draws.

Unless floatX is float64, JAX silently downcasts integers to 32 bits, so that different seeds or
rows would give the same noise.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike
from pytensor.graph.basic import Variable
from pytensor.graph.fg import AbstractFunctionGraph
from pytensor.graph.op import Op
from pytensor.link.jax.linker import JAXLinker
from pytensor.tensor.shape import Shape, Shape_i

from mrgstreams.linkers.jax import dispatch  # noqa: F401 (which registers the conversions)
from mrgstreams.linkers.jax.sizes import unwrap_op
from mrgstreams.ops.draw import Draw

_UNSIGNED_DTYPES = "uint32", "uint64"


def _get_inner_graph(op: Op) -> AbstractFunctionGraph | None:
    return getattr(unwrap_op(op), "fgraph", None)


def contains_draw(fgraph: AbstractFunctionGraph) -> bool:
    ops = [node.op for node in fgraph.apply_nodes]
    inner_graphs = filter(None, map(_get_inner_graph, ops))
    return any(isinstance(op, Draw) for op in ops) or any(map(contains_draw, inner_graphs))


def _get_dtype(variable: Variable) -> str | None:
    return getattr(variable.type, "dtype", None)


def _becomes_int64(fgraph: AbstractFunctionGraph, variable: Variable) -> bool:
    """Return whether the unsigned `variable` reaches an int64, which under JAX would wrap it."""
    derived = {variable}
    for node in fgraph.toposort():
        if derived.isdisjoint(node.inputs) or isinstance(node.op, Shape | Shape_i):
            continue
        if inner := _get_inner_graph(node.op):
            unsigned = (v for v in inner.inputs if _get_dtype(v) in _UNSIGNED_DTYPES)
            if any(_becomes_int64(inner, v) for v in unsigned):
                return True
        elif any(_get_dtype(output) == "int64" for output in node.outputs):
            return True
        derived.update(v for v in node.outputs if _get_dtype(v) in _UNSIGNED_DTYPES)
    return False


def _check_range(variable: Variable, value: ArrayLike, dtype: type[np.integer]) -> None:
    if isinstance(value, jax.Array) and value.dtype == dtype:  # a previous call's update
        return
    exact = np.asarray(value, variable.dtype)
    if (is_changed := exact != exact.astype(dtype)).any():
        raise OverflowError(
            f"{variable} holds {exact[is_changed][0]}, but JAX computes it as {dtype.__name__} "
            'unless floatX is float64; make it a constant, set floatX=float64, or use mode="XLA"'
        )


class RangeCheckingLinker(JAXLinker):
    def _find_downcast_inputs(self) -> dict[int, type[np.integer]]:
        """Return the 32-bit dtype that must hold each such input, by the input's index."""
        dtypes: dict[int, type[np.integer]] = {}
        for index, variable in enumerate(self.fgraph.inputs):
            dtype = _get_dtype(variable)
            if index in self.scalar_shape_inputs:  # which stay Python integers
                continue
            if dtype == "int64" or (
                dtype in _UNSIGNED_DTYPES and _becomes_int64(self.fgraph, variable)
            ):
                dtypes[index] = np.int32
            elif dtype == "uint64":
                dtypes[index] = np.uint32
        return dtypes

    def jit_compile(self, fn: Callable[..., Any]) -> Callable[..., Any]:
        compiled = super().jit_compile(fn)
        if jax.config.jax_enable_x64 or not (dtypes := self._find_downcast_inputs()):
            return compiled

        def check_and_call(*values: ArrayLike) -> Any:
            for index, dtype in dtypes.items():
                _check_range(self.fgraph.inputs[index], values[index], dtype)
            return compiled(*values)

        return check_and_call
