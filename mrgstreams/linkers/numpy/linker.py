"""The `numpy` linker: PyTensor's virtual machine, with the thunks of `functions`."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from pytensor import config
from pytensor.compile.inner_function import HasInnerFunction
from pytensor.compile.mode import register_linker
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph, Output
from pytensor.link.basic import Container
from pytensor.link.utils import gc_helper, map_storage
from pytensor.link.vm import Loop, VMLinker
from pytensor.scan.op import Scan
from pytensor.tensor.sharedvar import TensorSharedVariable
from pytensor.tensor.type import TensorType

from mrgstreams.linkers.numpy.functions import create_function
from mrgstreams.ops.internals import link_inner_function
from mrgstreams.stored import Stored

type Cells = dict[Variable, list[Any]]

# Their `perform` loops over a sparse matrix's entries. Names avoid importing `pytensor.sparse`.
_SLOW_PYTHON_OPS = "StructuredDotGradCSC", "StructuredDotGradCSR"


class SilentLoop(Loop):
    """Ignores floating-point errors, as PyTensor's C code does."""

    __call__ = np.errstate(all="ignore")(Loop.__call__)


@cache
def _compile_thunk_factory(input_count: int, output_count: int, marks_computed: bool) -> Any:
    """Return a function that binds a node's function and storage cells to a thunk with no loop."""
    inputs = [f"i{index}" for index in range(input_count)]
    outputs = [f"o{index}" for index in range(output_count)]
    flags = [f"c{index}" for index in range(output_count)]
    namespace: dict[str, Any] = {}
    targets, arguments = (", ".join(f"{cell}[0]" for cell in cells) for cells in (outputs, inputs))
    source = f"""
def create_thunk(function, {", ".join([*inputs, *outputs, *flags])}):
    def thunk():
        {targets} = function({arguments})
        {"".join(f"{flag}[0] = " for flag in flags) + "True" if marks_computed else ""}
    return thunk"""
    exec(source, namespace)
    return namespace["create_thunk"]


def _create_function_thunk(
    function: Callable[..., Any], node: Apply, storage: Cells, is_computed: Cells, is_lazy: bool
) -> Any:
    factory = _compile_thunk_factory(len(node.inputs), len(node.outputs), is_lazy)
    cells = [storage[variable] for variable in (*node.inputs, *node.outputs)]
    return factory(function, *cells, *(is_computed[output] for output in node.outputs))


def _create_op_thunk(node: Apply, storage: Cells, is_computed: Cells) -> Any:
    op = node.op
    if isinstance(op, HasInnerFunction) and not getattr(op, "mode", None):
        link_inner_function(op, NumPyLinker())
    # Scan's loop is in an extension that PyTensor ships, so it needs no compiler.
    uses_c = isinstance(op, Scan) or type(op).__name__ in _SLOW_PYTHON_OPS
    return op.make_thunk(node, storage, is_computed, [], impl=None if uses_c else "py")


def _add_output_conversion(
    op_thunk: Any, node: Apply, storage: Cells, fgraph: FunctionGraph
) -> Callable[[], None]:
    """Return a thunk that also converts each dense output to an array of its declared dtype.

    `perform` may store a NumPy scalar, a matrix or a wider dtype, which a kernel cannot overwrite
    or reinterpret. A lossy cast raises `TypeError`, unless the function only returns the value.
    """
    outputs = [
        (storage[x], np.dtype(x.type.dtype), any(not _is_output(c) for c in fgraph.clients[x]))
        for x in node.outputs
        if type(x.type) is TensorType
    ]

    def thunk() -> None:
        op_thunk()
        for cell, dtype, is_operand in outputs:
            value = cell[0]
            if value is None or (type(value) is np.ndarray and value.dtype is dtype):
                continue
            array = np.asarray(value)
            if is_operand or np.can_cast(array.dtype, dtype, "same_kind"):
                cell[0] = array.astype(dtype, casting="same_kind", copy=False)

    return thunk if outputs else op_thunk


def _add_copy_on_write(inner_thunk: Any, node: Apply, storage: Cells) -> Callable[[], None]:
    """Return a thunk that first copies any read-only shared value that `node` overwrites."""
    destroyed = [node.inputs[i] for indices in node.op.destroy_map.values() for i in indices]
    cells = [storage[x] for x in destroyed if isinstance(x, TensorSharedVariable)]

    def thunk() -> None:
        for cell in cells:
            if not cell[0].flags.writeable:
                cell[0] = cell[0].copy()
        inner_thunk()

    return thunk if cells else inner_thunk


def _is_output(client: tuple[Apply, int]) -> bool:
    return isinstance(client[0].op, Output)


class NumPyLinker(Stored, VMLinker):
    """Runs each node with NumPy. Only the few ops that NumPy cannot vectorize are compiled."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"c_thunks": False, "use_cloop": bool(config.cxx)})
        # The rewrites that target BLAS's C interface only slow NumPy's matrix products down.
        self.incompatible_rewrites += ("BlasOpt", "specialize_matmul_to_batched_dot")

    def make_all(
        self,
        profiler: object = None,
        input_storage: Any = None,
        output_storage: Any = None,
        storage_map: Any = None,
    ) -> tuple[Any, ...]:
        fgraph = self.fgraph
        nodes = self.schedule(fgraph)
        input_cells, output_cells, storage = map_storage(
            fgraph, nodes, input_storage, output_storage, storage_map
        )
        is_computed = {variable: [variable.owner is None] for variable in storage}
        functions = {node: create_function(node) for node in nodes}
        op_thunks = {
            node: _create_op_thunk(node, storage, is_computed)
            for node in nodes
            if functions[node] is None
        }
        # A lazy op, such as IfElse, needs one of PyTensor's machines that evaluate on demand.
        is_lazy = any(getattr(thunk, "lazy", False) for thunk in op_thunks.values())
        is_lazy |= bool(self.callback or self.callback_input or self.allow_partial_eval)
        thunks: list[Any] = []
        for node, function in functions.items():
            thunk: Any
            if function:
                thunk = _create_function_thunk(function, node, storage, is_computed, is_lazy)
            else:
                thunk = op_thunks[node]
            if not getattr(thunk, "lazy", False):
                if not function:
                    thunk = _add_output_conversion(thunk, node, storage, fgraph)
                thunk = _add_copy_on_write(thunk, node, storage)
                if is_lazy:
                    thunk = np.errstate(all="ignore")(thunk)
                thunk.lazy = False
            thunks.append(thunk)
            thunk.inputs = [storage[variable] for variable in node.inputs]
            thunk.outputs = [storage[variable] for variable in node.outputs]

        computed, last_users = gc_helper(nodes)
        temporaries = computed - set(fgraph.outputs)
        released: list[Any] | None = [
            [storage[x] for x in node.inputs if x in temporaries and last_users[x] is node]
            for node in nodes
        ]
        released = released if self.allow_gc else None
        arguments: tuple[Any, ...]
        if is_lazy:
            arguments = input_cells, output_cells, storage, released, computed, is_computed
            vm = self.make_vm(nodes, thunks, *arguments, self.updated_vars)
        else:
            cleared = [storage[variable] for variable in self.no_recycling]
            arguments = cleared, storage, input_cells, output_cells, self.updated_vars, released
            vm = SilentLoop(fgraph, nodes, thunks, *arguments)
        vm.storage_map, vm.compute_map = storage, is_computed
        inputs = list(map(Container, fgraph.inputs, input_cells))
        outputs = [
            Container(variable, cell, readonly=True)
            for variable, cell in zip(fgraph.outputs, output_cells, strict=True)
        ]
        return vm, inputs, outputs, thunks, nodes


register_linker("numpy", NumPyLinker())
