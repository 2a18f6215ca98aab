"""Theano's constructors and method signatures, for classes that PyTensor has changed."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from inspect import signature
from typing import Any, NoReturn

import pytensor.graph
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.utils import MetaType


class Facade(MetaType):
    """The metaclass of a class that constructs instances of its base, and matches them.

    If the facade has `_excluded_types`, `isinstance` is false for those and for sparse classes,
    which were not subclasses in Theano. A subclass of a facade is an ordinary class.
    """

    def _is_facade(cls) -> bool:
        return not any(isinstance(base, Facade) for base in cls.__bases__)

    def _get_instance_type(cls) -> type:
        return cls.__bases__[0] if cls._is_facade() else cls

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        instance = super().__call__(*arguments, **options)
        instance.__class__ = cls._get_instance_type()
        return instance

    def __subclasscheck__(cls, other: type) -> bool:
        if not cls._is_facade():
            return super().__subclasscheck__(other)
        if other.__module__.startswith("pytensor.sparse") and hasattr(cls, "_excluded_types"):
            return False
        is_excluded = issubclass(other, getattr(cls, "_excluded_types", ()))
        return cls._get_instance_type() in other.__mro__ and not is_excluded

    def __instancecheck__(cls, instance: object) -> bool:
        return issubclass(type(instance), cls)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._get_instance_type()

    def __hash__(cls) -> int:
        return type.__hash__(cls._get_instance_type())


class _OpFactory(type):
    create_op: Callable[..., Any]
    op_type: type

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return cls.create_op(*arguments, **options)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(getattr(instance, "core_op", instance), cls.op_type)


def define_op_class(op_type: type) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that turns a function into a Theano op class.

    Calling the class calls the function, which returns a graph builder. `isinstance` is true for
    PyTensor's `op_type`, batched or not.
    """

    def create_class(create_op: Callable[..., Any]) -> type:
        namespace = {"create_op": staticmethod(create_op), "op_type": op_type}
        return _OpFactory(create_op.__name__, (), namespace | {"__module__": create_op.__module__})

    return create_class


def count_parameters(function: Callable[..., Any]) -> int:
    """Return the number of parameters of `function` that have no default."""
    parameters = signature(function).parameters.values()
    return sum(parameter.default is parameter.empty for parameter in parameters)


def get_static_shape(broadcastable: Iterable[object]) -> tuple[int | None, ...]:
    """Convert a broadcast pattern, whose entries may be 0 and 1, to a static shape."""
    return tuple(1 if flag == 1 else None for flag in broadcastable)


class Variable(pytensor.graph.Variable, metaclass=Facade):
    def __init__(
        self,
        type: pytensor.graph.Type,
        owner: Apply | None = None,
        index: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(type, owner, index, name)


class TensorType(pt.TensorType, metaclass=Facade):
    _excluded_types = ()

    def __init__(
        self,
        dtype: Any,
        broadcastable: Iterable[object],
        name: str | None = None,
        sparse_grad: bool = False,
    ) -> None:
        super().__init__(dtype, get_static_shape(broadcastable), name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a type that Theano pickled."""
        TensorType.__init__(self, state["dtype"], state["broadcastable"], state.get("name"))
        self.__dict__.update(state)
        self.__class__ = type(self)._get_instance_type()


class TensorVariable(pt.TensorVariable, metaclass=Facade):
    _excluded_types = (SharedVariable, Constant)

    def __init__(
        self,
        type: pt.TensorType,
        owner: Apply | None = None,
        index: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(type, owner, index, name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a variable that Theano pickled."""
        self.__dict__.update(state)
        self.__class__ = type(self)._get_instance_type()


class DimShuffle(pt.elemwise.DimShuffle, metaclass=Facade):
    def __init__(
        self,
        input_broadcastable: Sequence[object],
        new_order: Sequence[int | str],
        inplace: bool = True,
    ) -> None:
        super().__init__(input_ndim=len(input_broadcastable), new_order=new_order)


def _adapt_make_node(make_node: Callable[..., Apply]) -> Callable[..., Apply]:
    """Erase the outputs' static lengths: ops copy an input's type, which had none in Theano."""

    @wraps(make_node)
    def make_theano_node(*arguments: Any, **options: Any) -> Apply:
        node = make_node(*arguments, **options)
        for output in node.outputs:
            if isinstance(output.type, TensorType):
                output.type = output.type.clone(shape=get_static_shape(output.broadcastable))
        return node

    return make_theano_node


def _adapt_infer_shape(method: Callable[..., Any]) -> Callable[..., Any]:
    """Accept Theano-PyMC's `infer_shape(fgraph, node, shapes)`."""
    if count_parameters(method) < 4:
        return method
    return lambda self, node, shapes: method(self, None, node, shapes)


def _adapt_constant_folding(method: Callable[..., bool]) -> Callable[..., bool]:
    """Accept Theano's `do_constant_folding(node)`."""
    if count_parameters(method) > 2:
        return method
    return lambda self, fgraph, node: method(self, node)


def _adapt_make_thunk(method: Callable[..., Any]) -> Callable[..., Any]:
    """Accept the `make_thunk` of Theano 0.8 and earlier, which has no `impl`."""
    if "impl" in signature(method).parameters:
        return method
    return lambda self, node, storage_map, compute_map, no_recycling, impl=None: method(
        self, node, storage_map, compute_map, no_recycling
    )


_METHOD_ADAPTERS: dict[str, Callable[[Any], Any]] = {
    "make_node": _adapt_make_node,
    "infer_shape": _adapt_infer_shape,
    "do_constant_folding": _adapt_constant_folding,
    "make_thunk": _adapt_make_thunk,
}


class Op(pytensor.graph.Op, metaclass=Facade):
    """The base of a program's op, which runs by its `perform` or `make_thunk`."""

    def __init_subclass__(cls, **options: Any) -> None:
        for name, adapt in _METHOD_ADAPTERS.items():
            if method := vars(cls).get(name):
                setattr(cls, name, adapt(method))
        super().__init_subclass__(**options)

    def perform(self, *arguments: Any) -> NoReturn:
        raise NotImplementedError(
            f"the op {type(self).__module__}.{type(self).__qualname__} has no perform method, and "
            "C or CUDA code written for Theano cannot run here; define perform(node, inputs, "
            "output_storage), or replace the op by a graph of Theano's ops"
        )

    def prepare_node(self, *arguments: Any, **options: Any) -> None:
        """Raise when a function is compiled, and not at its first call, if the op cannot run."""
        if not self._has_python_implementation():
            self.perform()

    def do_constant_folding(self, *arguments: Any) -> bool:
        return self._has_python_implementation()

    def _has_python_implementation(self) -> bool:
        return type(self).perform is not Op.perform or type(self).make_thunk is not Op.make_thunk

    def grad(self, inputs: Any, output_grads: Any) -> list[Variable]:
        raise NotImplementedError(f"the op {self} has no grad or L_op method")

    def L_op(self, inputs: Any, outputs: Any, output_grads: Any) -> list[Variable]:
        return self.grad(inputs, output_grads)

    def R_op(self, inputs: Any, eval_points: Any) -> list[Variable | None]:
        raise NotImplementedError(f"the op {self} has no R_op method")

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        return self.L_op(inputs, outputs, cotangents)

    def pushforward(self, inputs: Any, outputs: Any, tangents: Any) -> list[Variable]:
        eval_points = [None if isinstance(t.type, DisconnectedType) else t for t in tangents]
        return [DisconnectedType()() if t is None else t for t in self.R_op(inputs, eval_points)]


class COp(Op):
    """The base of an op with C code in files, or with OpenMP code. Neither is compiled."""

    def __init__(
        self, func_files: Any = None, func_name: str | None = None, openmp: bool | None = None
    ) -> None:
        self.func_files, self.func_name, self.openmp = func_files, func_name, bool(openmp)
