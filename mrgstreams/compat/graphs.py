"""Creating, cloning and comparing graphs: the top level of `theano`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor
from pytensor.compile import SharedVariable
from pytensor.compile.ops import FromFunctionOp
from pytensor.graph.basic import Variable, equal_computations
from pytensor.graph.replace import clone_replace

from mrgstreams.compat.classes import count_parameters, get_static_shape
from mrgstreams.compat.functions import to_list, to_pairs
from mrgstreams.compat.random.random_state import RandomStateSharedVariable


def shared(
    value: Any,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    borrow: bool = False,
    broadcastable: Sequence[object] | None = None,
    target: str = "cpu",
    **options: Any,
) -> SharedVariable:
    if isinstance(value, np.random.RandomState):
        return RandomStateSharedVariable.from_random_state(value, name, borrow)
    if broadcastable:
        options["shape"] = get_static_shape(broadcastable)
    return pytensor.shared(value, name, strict, allow_downcast, borrow=borrow, **options)


def asarray(a: Any, dtype: Any, order: Any = None) -> np.ndarray:
    return np.asarray(a, pytensor.config.floatX if str(dtype) == "floatX" else dtype, order)


def clone(
    output: Variable | Sequence[Variable],
    replace: Any = None,
    strict: bool = True,
    share_inputs: bool = True,
    copy_inputs: bool | None = None,
) -> Variable | list[Variable]:
    """`copy_inputs` is the older name of `share_inputs`."""
    share_inputs = share_inputs if copy_inputs is None else copy_inputs
    pairs = to_pairs(replace)
    return clone_replace(output, pairs, rebuild_strict=strict, copy_inputs_over=share_inputs)


def as_op(
    itypes: Any, otypes: Any, infer_shape: Callable[..., Any] | None = None
) -> Callable[[Callable[..., Any]], FromFunctionOp]:
    """`infer_shape` takes `(node, shapes)`, or as in Theano-PyMC `(fgraph, node, shapes)`."""

    def create_op(function: Callable[..., Any]) -> FromFunctionOp:
        op = FromFunctionOp(function, to_list(itypes), to_list(otypes), None)
        if infer_shape is not None:
            fgraph = [None] * (count_parameters(infer_shape) - 2)
            op.infer_shape = lambda node, shapes: infer_shape(*fgraph, node, shapes)
        return op

    return create_op


def OpFromGraph(
    inputs: list[Variable],
    outputs: list[Variable],
    inline: bool = False,
    lop_overrides: Any = "default",
    grad_overrides: Any = "default",
    rop_overrides: Any = "default",
    name: str | None = None,
    **options: Any,
) -> pytensor.OpFromGraph:
    def add_outputs_parameter(override: Callable[..., Any]) -> Callable[..., Any]:
        return lambda inputs, outputs, cotangents: override(inputs, cotangents)

    def convert_overrides(overrides: Any, adapt: Any = lambda override: override) -> Any:
        if isinstance(overrides, list):
            return [convert_overrides(override, adapt) for override in overrides]
        return None if isinstance(overrides, str) else adapt(overrides)

    pullback = convert_overrides(lop_overrides)
    return pytensor.OpFromGraph(
        inputs,
        outputs,
        inline=inline,
        pullback=pullback or convert_overrides(grad_overrides, add_outputs_parameter),
        pushforward=convert_overrides(rop_overrides),
        name=name,
        **options,
    )


def is_same_graph(var1: Variable, var2: Variable, givens: Any = None, debug: bool = False) -> bool:
    first, second = clone([var1, var2], givens)
    return equal_computations([first], [second])
