"""The proxy classes that a pickle resolves for Theano's ops and their components."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.gradient import DisconnectedType, grad
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.traversal import toposort
from pytensor.graph.utils import MetaType

from mrgstreams.compat.tensor.broadcasting import match_broadcast_pattern

# These produce no tensor. The op that consumes one reads it from the graph.
_DESCRIPTOR_OPS = ("MakeSlice", "GpuDnnConvDesc", "GpuDnnPoolDesc")


class ProxyType(MetaType):
    """Only unpickling creates instances. To a program, the class acts as its `exported` object."""

    exported: tuple[Any] | None  # in a tuple, so that a function is not bound as a method

    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
        if "exported" in namespace:
            return super().__new__(cls, name, bases, namespace)
        bases = tuple(b._get_exported() if isinstance(b, ProxyType) else b for b in bases)
        return type(name, bases, namespace)

    def _get_exported(cls) -> Any:
        if cls.exported is None:
            raise NotImplementedError(
                f"{cls.__module__}.{cls.__name__} exists only so that pickles can be loaded"
            )
        return cls.exported[0]

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        if cls.exported is None and issubclass(cls, ComponentProxy):
            return object.__new__(cls)  # a pickle may call the class
        return cls._get_exported()(*arguments, **options)

    def __instancecheck__(cls, instance: object) -> bool:
        exported = cls.exported and cls.exported[0]
        return type(instance) is cls or (
            isinstance(exported, type) and isinstance(instance, exported)
        )

    def __getattr__(cls, name: str) -> Any:
        if cls.exported is None or name.startswith("_"):
            raise AttributeError(f"{cls.__name__} has no attribute {name}")
        return getattr(cls.exported[0], name)


class PickleProxy:
    """Exposes the pickled `fields` as attributes, without hiding those of its base classes."""

    fields: Any = None

    def __getstate__(self) -> Any:
        return self.fields

    def __setstate__(self, fields: Any) -> None:
        self.fields = fields

    def __getattr__(self, name: str) -> Any:
        if not isinstance(self.fields, dict) or name not in self.fields:
            raise AttributeError(f"the pickled {type(self).__name__} has no field {name}")
        return self.fields[name]


class ComponentProxy(PickleProxy):
    """A scalar op, a helper function, or part of a compiled function."""

    def __setitem__(self, key: object, value: object) -> None:
        """Discard the items of a pickled dictionary."""


class OpProxy(PickleProxy, Op):
    # Builds the op's outputs from its inputs with PyTensor's ops. Each subclass has its own.
    translation: ClassVar[Callable[..., Any]]

    def __call__(self, *inputs: Variable, return_list: bool = False) -> Any:
        outputs = self.translate(inputs)
        return outputs if return_list or len(outputs) > 1 else outputs[0]

    def translate(self, inputs: Sequence[Variable]) -> list[Variable]:
        outputs = self.translation(inputs)
        return list(outputs) if isinstance(outputs, list | tuple) else [outputs]

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, list(inputs), [output.type() for output in self.translate(inputs)])

    def make_thunk(self, node: Apply, *_: object, **__: object) -> Any:
        """Reached only if the rewrite failed to translate this op. Retrying raises the reason."""
        self.translate(node.inputs)
        raise NotImplementedError(f"this mode does not translate the pickled {self}")

    perform = make_thunk

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[_is_float(x) and _is_float(y) for y in node.outputs] for x in node.inputs]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        inputs = [x.copy() if _is_float(x) else x for x in inputs]  # so that all are distinct
        results = _match_types(outputs, self.translate(inputs))
        known_grads = {
            result.copy(): cotangent
            for result, cotangent in zip(results, cotangents, strict=True)
            if _is_float(result) and not isinstance(cotangent.type, DisconnectedType)
        }
        gradients = iter(
            grad(
                None,
                list(filter(_is_float, inputs)),
                known_grads=known_grads,
                disconnected_inputs="ignore",
                null_gradients="return",
            )
        )
        return [next(gradients) if _is_float(x) else DisconnectedType()() for x in inputs]


def _is_float(variable: Variable) -> bool:
    return isinstance(variable, pt.TensorVariable) and variable.dtype.startswith("float")


def _match_types(pickled: Sequence[Variable], results: Sequence[Variable]) -> list[Variable]:
    """Cast `results` to the types of `pickled`, which followed the floatX of the saving process."""
    return [
        match_broadcast_pattern(old, new.astype(old.dtype))
        if isinstance(old, pt.TensorVariable)
        else new
        for old, new in zip(pickled, results, strict=True)
    ]


def translate_graph(
    outputs: Sequence[Variable], replacements: dict[Variable, Variable]
) -> list[Variable]:
    """Rebuild `outputs` with PyTensor's ops, and with `replacements` for their inputs."""
    translated = dict(replacements)
    for node in toposort(outputs):
        inputs = [translated.get(value, value) for value in node.inputs]
        if not isinstance(node.op, OpProxy):
            results = node.clone_with_new_inputs(inputs).outputs
        elif type(node.op).__name__ in _DESCRIPTOR_OPS:
            results = Apply(node.op, inputs, [output.clone() for output in node.outputs]).outputs
        else:
            results = _match_types(node.outputs, node.op.translate(inputs))
        translated.update(zip(node.outputs, results, strict=True))
    return [translated.get(output, output) for output in outputs]


@node_rewriter([OpProxy])
def _translate_node(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    if type(node.op).__name__ in _DESCRIPTOR_OPS:
        return None
    try:
        return _match_types(node.outputs, node.op.translate(node.inputs))
    except NotImplementedError:
        return None  # PyTensor would only log it; make_thunk raises it


optdb.register(
    "mrgstreams_translate_pickled_ops",
    in2out(_translate_node),
    *("minimum_compile", "fast_compile", "fast_run"),
    position=0.01,
)
