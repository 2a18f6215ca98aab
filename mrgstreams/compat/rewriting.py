"""`theano.gof.opt` and `theano.tensor.opt`: registers a program's graph optimizers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph, Output
from pytensor.graph.rewriting.basic import GraphRewriter, NodeRewriter, in2out, node_rewriter
from pytensor.graph.rewriting.db import SequenceDB
from pytensor.tensor.elemwise import Elemwise

from mrgstreams.compat.classes import count_parameters

_MAX_OPERAND_COUNT = 31  # of an `Elemwise` node without a C compiler

_active_graph: ContextVar[FunctionGraph] = ContextVar("active_graph")


@contextmanager
def _activate_graph(fgraph: FunctionGraph) -> Iterator[None]:
    token = _active_graph.set(fgraph)
    try:
        yield
    finally:
        _active_graph.reset(token)


def get_active_graph(member: Variable | Apply) -> FunctionGraph:
    """`member.fgraph`: the graph that a program's optimizer is rewriting."""
    if (fgraph := _active_graph.get(None)) is None:
        raise AttributeError(f"{member} has fgraph and clients only inside a graph optimizer")
    return fgraph


def get_clients(variable: Variable) -> list[tuple[Apply | str, int]]:
    """`variable.clients`: each `(node, input index)` or `("output", output index)` that uses it."""
    return [
        ("output", node.op.idx) if isinstance(node.op, Output) else (node, index)
        for node, index in get_active_graph(variable).clients.get(variable, ())
    ]


def _call_on_node(transform: Callable[..., Any], fgraph: FunctionGraph, node: Apply) -> Any:
    """Call Theano's `transform(node)` or Theano-PyMC's `transform(fgraph, node)`."""
    with _activate_graph(fgraph):
        return transform(node) if count_parameters(transform) == 1 else transform(fgraph, node)


class LocalOptimizer(NodeRewriter):
    """The base of a node rewriter whose `transform` has Theano's or Theano-PyMC's signature."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if method := vars(cls).get("transform"):
            cls.transform = lambda self, fgraph, node, enforce_tracks=True: _call_on_node(
                method.__get__(self), fgraph, node
            )


class _FunctionOptimizer(NodeRewriter):
    """Matches `tracks` itself, because Theano's op classes are not in the MRO of PyTensor's."""

    def __init__(self, function: Callable[..., Any], tracks: Sequence[Any] | None) -> None:
        self.fn, self.tracked, self.__name__ = function, tracks, function.__name__

    def transform(self, fgraph: FunctionGraph, node: Apply, enforce_tracks: bool = True) -> Any:
        is_tracked = not self.tracked or any(
            isinstance(node.op, entry) if isinstance(entry, type) else entry in (None, node.op)
            for entry in self.tracked
        )
        return is_tracked and _call_on_node(self.fn, fgraph, node)

    def __str__(self) -> str:
        return self.__name__


def local_optimizer(
    tracks: Sequence[Any] | None, inplace: bool = False, requirements: Sequence[Any] = ()
) -> Callable[[Callable[..., Any]], NodeRewriter]:
    def create_optimizer(function: Callable[..., Any]) -> NodeRewriter:
        rewriter = _FunctionOptimizer(function, tracks)
        features = node_rewriter(None, inplace, tuple(requirements))(function)
        rewriter.add_requirements = features.add_requirements
        return rewriter

    return create_optimizer


class Optimizer(GraphRewriter):
    """The base of a rewriter that overrides `apply(fgraph)`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if method := vars(cls).get("apply"):

            def apply(self: Optimizer, fgraph: FunctionGraph, *arguments: Any) -> Any:
                with _activate_graph(fgraph):
                    return method(self, fgraph, *arguments)

            cls.apply = apply


def optimizer(function: Callable[[FunctionGraph], Any]) -> Optimizer:
    rewriter = type(
        function.__name__, (Optimizer,), {"apply": lambda _, fgraph: function(fgraph)}
    )()
    rewriter.__name__ = function.__name__
    return rewriter


def register_at_position(
    database: SequenceDB, name: str, obj: Any, *arguments: Any, **options: Any
) -> None:
    """`SequenceDB.register(name, obj, position, *tags)`. PyTensor takes `position` by keyword."""
    if "position" not in options and arguments:
        options["position"], arguments = arguments[0], arguments[1:]
    database.register(name, obj, *arguments, **options)


def _register_in_phase(phase: str, lopt: Any, *tags: str, **options: Any) -> Any:
    """Add `lopt` to `optdb[phase]`. If it is a string, it is a tag, and a decorator is returned."""
    if isinstance(lopt, str):
        return lambda rewriter: _register_in_phase(phase, rewriter, lopt, *tags, **options)
    name = options.pop("name", None) or lopt.__name__
    while name in optdb[phase]:  # PyTensor may have a rewrite of this name that Theano lacked
        name += "_"
    optdb[phase].register(name, lopt, "fast_run", *tags, **options)
    return lopt


register_canonicalize = partial(_register_in_phase, "canonicalize")
register_stabilize = partial(_register_in_phase, "stabilize")
register_specialize = register_specialize_device = partial(_register_in_phase, "specialize")
register_uncanonicalize = partial(_register_in_phase, "uncanonicalize")


@node_rewriter([Elemwise])
def _split_wide_elemwise(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """Split a sum or product that has too many operands for the Python linker."""
    if len(node.inputs) <= _MAX_OPERAND_COUNT or not isinstance(node.op.scalar_op, ps.Add | ps.Mul):
        return None
    first, *others = node.inputs
    result, step = pt.cast(first, node.outputs[0].dtype), _MAX_OPERAND_COUNT - 1
    for start in range(0, len(others), step):
        result = node.op(result, *others[start : start + step])
    return [result]


# After the rewrites that flatten nested sums, and before those that make nodes in-place.
optdb.register(
    "mrgstreams_split_wide_elemwise",
    in2out(_split_wide_elemwise),
    *("minimum_compile", "fast_compile", "fast_run"),
    position=49.2,
)
