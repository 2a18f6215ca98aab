"""Everything that `import theano` changes in PyTensor's classes.

Variables, ops and functions are PyTensor's own, so Theano's methods are installed on those classes.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from pytensor.compile import Function, FunctionMaker, SharedVariable
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op
from pytensor.graph.rewriting.db import SequenceDB
from pytensor.graph.utils import MetaObject
from pytensor.scalar import Invert
from pytensor.scan.op import Scan
from pytensor.tensor import TensorType, TensorVariable
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.linalg.solvers.general import Solve

from mrgstreams.compat import debug_values, functions, loops, rewriting
from mrgstreams.compat.classes import get_static_shape
from mrgstreams.compat.dispatch import LegacyAttribute, WritableLegacyAttribute, is_native_module
from mrgstreams.compat.pickles.variables import restore_variable
from mrgstreams.compat.tensor import arithmetic, linalg, shapes, subtensor, views
from mrgstreams.compat.tensor.broadcasting import match_type

_native_call_op, _native_init_scan = Op.__call__, Scan.__init__


def _get_truth_value(self: Variable) -> bool:
    if vars(self).get("_is_comparison"):
        raise TypeError("Variables do not support boolean operations.")
    return True


def _wrap_comparison(operator: Callable[[Variable, Any], Variable]) -> Callable[..., Variable]:
    """Return `operator`, with its results marked so that `bool` raises for them."""

    def compare(self: Variable, other: Any) -> Variable:
        result = operator(self, other)
        result._is_comparison = True
        return result

    return compare


def _get_default_update(self: SharedVariable) -> Variable:
    """Raise until it is set: libraries tell a parameter from a random state by `hasattr`."""
    if self._default_update is None:
        raise AttributeError(f"{self} has no default_update")
    return self._default_update


def _set_default_update(self: SharedVariable, update: Any) -> None:
    """Set the update without PyTensor's deprecation warning."""
    if update is not None:
        update = match_type(self, self.type.filter_variable(update))
    self._default_update = update


def _init_shared_variable(
    self: SharedVariable,
    name: str | None,
    type: Any,
    value: Any,
    strict: bool | None,
    allow_downcast: bool | None = None,
    container: Any = None,
) -> None:
    SharedVariable.__init__(self, type, value, strict, allow_downcast, container, name)


def _evaluate(self: Variable, inputs_to_values: Any = None, **options: Any) -> Any:
    """Evaluate by `theano.function`, or by PyTensor for `options` or inputs keyed by name."""
    values = dict(inputs_to_values or ())
    if options or any(isinstance(variable, str) for variable in values):
        return self.eval(values, **options)
    cache = vars(self).setdefault("_fn_cache", {})  # PyTensor omits this name from pickles
    inputs = tuple(values)
    if inputs not in cache:
        cache[inputs] = functions.function(inputs, self)
    return cache[inputs](*values.values())


def _create_variable(self: TensorType, *arguments: Any, **options: Any) -> Variable:
    return debug_values.require_test_value(self(*arguments, **options))


def _clone_type(
    self: TensorType, dtype: Any = None, broadcastable: Any = None, **options: Any
) -> TensorType:
    if broadcastable is not None:
        options["shape"] = get_static_shape(broadcastable)
    return self.clone(dtype, **options)


def _call_op(self: Op, *inputs: Any, **options: Any) -> Variable | list[Variable]:
    result = _native_call_op(self, *inputs, **options)
    if result != [] and debug_values.are_test_values_enabled():
        debug_values.compute_test_values((result[0] if isinstance(result, list) else result).owner)
    return result


def _compute_native_gradient(
    self: Op, inputs: Sequence[Variable], output_grads: Sequence[Variable]
) -> list[Variable]:
    """`Op.grad`, from the `pullback` of the nearest class that is not the program's own."""
    native_bases = (base for base in type(self).__mro__ if is_native_module(base.__module__))
    pullback = next(vars(base)["pullback"] for base in native_bases if "pullback" in vars(base))
    return pullback(self, list(inputs), self.make_node(*inputs).outputs, list(output_grads))


def _route_pullback(cls: Any) -> None:
    """Make the `pullback` of the op class `cls` call its `L_op` or `grad`, if it defines one.

    PyTensor would otherwise call the `pullback` that `cls` inherits.
    """
    namespace = vars(cls)
    if not issubclass(cls, Op) or "pullback" in namespace or is_native_module(cls.__module__):
        return
    if "L_op" in namespace:
        cls.pullback = lambda self, *arguments: self.L_op(*arguments)
    # Theano also ignored `grad` in a subclass of an op with an `L_op`, which these two had.
    elif "grad" in namespace and cls.L_op is Op.L_op and not issubclass(cls, Elemwise | CAReduce):
        cls.pullback = lambda self, inputs, outputs, cotangents: self.grad(inputs, cotangents)


_solve_or_fill = Solve.perform


def _perform_solve(self: Solve, node: Apply, inputs: Any, outputs: list[list[Any]]) -> None:
    """For a singular matrix, PyTensor returns NaN in the shape of the matrix, and not of `b`."""
    _solve_or_fill(self, node, inputs, outputs)
    if outputs[0][0].shape != inputs[1].shape:
        outputs[0][0] = np.full(inputs[1].shape, np.nan, node.outputs[0].dtype)


def _init_scan(self: Scan, inputs: Any, outputs: Any, *arguments: Any, **options: Any) -> None:
    _native_init_scan(self, inputs, outputs, *arguments, **options)
    loops.record_step_graph(self, inputs, outputs)


_SCAN_COUNTS = "n_seqs n_mit_mot n_mit_mot_outs n_mit_sot n_sit_sot n_nit_sot as_while tap_array"

# Only legacy code sees these. Inside them, a method of the same name is PyTensor's.
_LEGACY_ATTRIBUTES: dict[type, dict[str, Any]] = {
    TensorVariable: {
        "__bool__": _get_truth_value,
        "__getitem__": subtensor.index_variable,
        "get_scalar_constant_value": TensorVariable.get_underlying_scalar_constant,
        "choose": arithmetic.choose,
        "cumprod": arithmetic.cumprod,
        "cumsum": arithmetic.cumsum,
        "std": arithmetic.std,
        "var": arithmetic.var,
        "trace": linalg.trace,
        "reshape": lambda self, shape, ndim=None: shapes.reshape(self, shape, ndim),
        "T": property(views.transpose),
        **{
            name: views.ensure_new_variable(getattr(TensorVariable, name))
            for name in views.NO_OP_METHODS
        },
        **{
            name: _wrap_comparison(getattr(TensorVariable, name))
            for name in ("__lt__", "__le__", "__gt__", "__ge__")
        },
    },
    TensorType: {
        "__call__": _create_variable,
        "clone": _clone_type,
        "value_zeros": lambda self, shape: np.zeros(shape, self.dtype),
    },
    Variable: {
        "eval": _evaluate,
        "clients": property(rewriting.get_clients),
        "fgraph": property(rewriting.get_active_graph),
    },
    Apply: {"fgraph": property(rewriting.get_active_graph)},
    SharedVariable: {"__init__": _init_shared_variable},
    Op: {"grad": _compute_native_gradient},
    OpFromGraph: {
        "local_inputs": property(attrgetter("inner_inputs")),
        "local_outputs": property(attrgetter("inner_outputs")),
    },
    Scan: {
        "inputs": property(lambda self: loops.get_step_graph(self)[0]),
        "outputs": property(lambda self: loops.get_step_graph(self)[1]),
        **{name: property(attrgetter(f"info.{name}")) for name in _SCAN_COUNTS.split()},
    },
    SequenceDB: {"register": rewriting.register_at_position},
    Function: {
        "fn": property(attrgetter("vm")),
        "container": property(functions.ContainerView),
        "value": property(lambda self: self),
        "__getitem__": functions.get_input_value,
        "__setitem__": functions.set_input_value,
    },
}

# All code sees these, because PyTensor calls them on behalf of legacy code.
_GLOBAL_ATTRIBUTES: dict[type, dict[str, Any]] = {
    Variable: {"__setstate__": restore_variable},
    Op: {"__call__": _call_op},
    MetaObject: {"__init_subclass__": classmethod(_route_pullback)},
    Solve: {"perform": _perform_solve},
    # Under the Python linker, a fused op applies `~` to a Python bool, which is always true.
    Invert: {"impl": lambda self, x: np.invert(x)},
    Scan: {"__init__": _init_scan},
    FunctionMaker: {"__init__": debug_values.suspend_test_values()(FunctionMaker.__init__)},
}


def _collect_patches() -> dict[type, dict[str, Any]]:
    patches = {owner: dict(attributes) for owner, attributes in _GLOBAL_ATTRIBUTES.items()}
    for owner, attributes in _LEGACY_ATTRIBUTES.items():
        for name, legacy in attributes.items():
            inherited = (vars(base)[name] for base in owner.__mro__ if name in vars(base))
            native = next(inherited, None)
            patches.setdefault(owner, {})[name] = LegacyAttribute(name, legacy, native)
    patches[SharedVariable]["default_update"] = WritableLegacyAttribute(
        "default_update",
        property(
            _get_default_update, _set_default_update, lambda self: _set_default_update(self, None)
        ),
        SharedVariable.default_update,
    )
    return patches


PATCHES = _collect_patches()


def apply_patches() -> None:
    for owner, attributes in PATCHES.items():
        for name, value in attributes.items():
            setattr(owner, name, value)
