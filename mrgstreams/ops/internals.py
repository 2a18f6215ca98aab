"""The private names and undocumented behaviour of PyTensor that the ops rely on.

Importing this module checks them, together with what `scan/steps.py` and `scan/layout.py` assume.
Most would otherwise fail far from their cause, and some by repeating noise.
"""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable, optdb
from pytensor.compile.inner_function import HasInnerFunction, link_only_mode
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.op import Op
from pytensor.graph.rewriting.basic import GraphRewriter, graph_rewriter
from pytensor.link.basic import Linker
from pytensor.scan.op import Scan
from pytensor.tensor.sharedvar import TensorSharedVariable

from mrgstreams.ops.scan import layout, steps

# Rewrites

# Positions in PyTensor's rewrite database.
BEFORE_SCAN_REWRITES = 0.01  # the first of which is at 0.05
AFTER_SCANS_ARE_PRUNED = 1.606  # at 1.605; their buffers shrink from 1.611
BEFORE_IN_PLACE = 49.4  # the destroy handler is attached at 49.5
AFTER_SCAN_IN_PLACE = 50.9  # which is at 50.5
AFTER_ALL_IN_PLACE = 99.0
AFTER_ALL = 101.0  # inner graphs are rewritten at 99.9

ALL_MODES = ("minimum_compile", "fast_compile", "fast_run")


def register_rewrite(
    name: str,
    rewriter: GraphRewriter | Callable[[FunctionGraph], None],
    position: float,
    *tags: str,
) -> None:
    """Run `rewriter` at `position` in every mode that includes one of `tags`."""
    rewriter = rewriter if isinstance(rewriter, GraphRewriter) else graph_rewriter(rewriter)
    optdb.register(f"mrgstreams_{name}", rewriter, *tags, position=position)


def hide_from_debug_mode(fgraph: FunctionGraph, replaced: Variable) -> None:
    """Stop `DebugMode` from evaluating `replaced` to compare it with its replacement."""
    tracker = getattr(fgraph, "equivalence_tracker", None)
    if tracker is None:
        return
    tracker.all_variables_ever[:] = [v for v in tracker.all_variables_ever if v is not replaced]
    for _, replacement in tracker.replaced_by[replaced]:
        records = tracker.reasons[replacement]
        records[:] = [record for record in records if record[1] is not replaced]


# Ops


def register_vectorize(op_type: type[Op]) -> Callable[..., Any]:
    """Return a decorator that registers how `vectorize_graph` transforms an `op_type`."""
    return _import_name("graph.replace", "_vectorize_node").register(op_type)


def get_vectorize_function(op_type: type[Op]) -> Callable[..., Apply | Sequence[Variable]]:
    return _import_name("graph.replace", "_vectorize_node").dispatch(op_type)


def vectorize_with_blockwise(op: Op, node: Apply, *inputs: Variable) -> Apply | Sequence[Variable]:
    return _import_name("tensor.blockwise", "vectorize_node_fallback")(op, node, *inputs)


def get_core_op(op: Op) -> Op:
    """Return the op that a `Blockwise` repeats, or `op` itself."""
    return getattr(op, "core_op", op)


class SupportsFloat16:
    """Marks an op whose C code accepts float16, which PyTensor otherwise does not pass to it."""

    _f16_ok = True


# Functions that are being compiled


def get_update_indices(fgraph: FunctionGraph) -> dict[Variable, int]:
    """Map each input that `fgraph` updates to the index of the output with its next value."""
    mapping = fgraph.update_mapping or {}
    return {fgraph.inputs[input_index]: index for index, input_index in mapping.items()}


def get_protected_variables(fgraph: FunctionGraph) -> set[Variable]:
    """Return the variables that no op may overwrite, and the outputs none may compute in place."""
    inputs = fgraph._supervisor.protected if hasattr(fgraph, "_supervisor") else ()
    feature = getattr(fgraph, "_no_output_from_inplace", None)
    return {*inputs, *(fgraph.outputs[i] for i in (feature.protected_out_ids if feature else ()))}


def get_storage_cell(shared: SharedVariable) -> list[Any]:
    """Return the one-item list with the value of `shared`, which all its functions reference."""
    return shared.container.storage


# The check at import


def _import_name(module: str, name: str) -> Any:
    return getattr(import_module(f"pytensor.{module}"), name)


def _reads_default_update() -> bool:
    class Probe(TensorSharedVariable):
        default_update = property(lambda self: pt.constant(np.int32(1)), lambda self, value: None)

    probe = Probe(pt.TensorType("int32", ()), value=np.int32(0), strict=False)
    fgraph = pytensor.function([], probe, mode=Mode("py", None)).maker.fgraph
    return (
        probe in get_update_indices(fgraph)
        and probe not in get_protected_variables(fgraph)
        and bool(get_storage_cell(probe))
    )


def _recognizes_buffers() -> bool:
    value = pt.constant(np.zeros((2, 6), "int32"))  # constants need no test values
    return layout.get_initial_value(layout.create_buffer(value, pt.constant(2))) is value


def _references_name(function: Callable[..., Any], name: str) -> bool:
    return name in (*function.__code__.co_names, *function.__code__.co_consts)


ASSUMPTIONS: dict[str, Callable[[], object]] = {
    "scan's local variables": lambda: (
        set(steps.SCAN_LOCALS) <= {*steps.SCAN_CODE.co_varnames, *steps.SCAN_CODE.co_cellvars}
    ),
    "how scan initializes a buffer": _recognizes_buffers,
    "Scan's input mappings": lambda: Scan.get_oinp_iinp_iout_oout_mappings,
    "the name of a gradient scan": lambda: _references_name(Scan.pullback, "grad_of_"),
    "_vectorize_node": lambda: _import_name("graph.replace", "_vectorize_node").register,
    "vectorize_node_fallback": lambda: _import_name("tensor.blockwise", "vectorize_node_fallback"),
    "_f16_ok": lambda: _import_name("compile.ops", "DeepCopyOp")._f16_ok,
    "_supervisor": lambda: _references_name(
        _import_name("compile.aliasing", "Supervisor").on_attach, "_supervisor"
    ),
    "functions read default_update": _reads_default_update,
}


def check_assumptions() -> None:
    """Raise `ImportError` naming the first of `ASSUMPTIONS` that the installed PyTensor breaks."""
    for name, is_satisfied in ASSUMPTIONS.items():
        cause = None
        try:
            if is_satisfied():
                continue
        except Exception as error:
            cause = error
        raise ImportError(
            f"PyTensor {pytensor.__version__} has changed something that mrgstreams relies on "
            f"({name}); upgrade mrgstreams, or install PyTensor 3.4.1. Generator works without it"
        ) from cause


check_assumptions()


def link_inner_function(op: HasInnerFunction, linker: Linker) -> None:
    """Link the inner graph of `op` with `linker`, unless it already has a compiled function."""
    if op._fn is None:
        op._fn = op.compile_fn(link_only_mode(linker))
