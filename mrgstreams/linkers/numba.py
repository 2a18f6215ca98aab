"""Draws under the Numba linker: native code that lays out an `mrg_call` and calls the kernel."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic
from pytensor.graph.basic import Apply
from pytensor.graph.fg import FunctionGraph
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch import basic as dispatch

from mrgstreams.distributions.values import get_storage_dtype
from mrgstreams.engine import _kernel
from mrgstreams.engine.kernel import get_spec_fields
from mrgstreams.linkers import c as c_linker
from mrgstreams.ops import internals
from mrgstreams.ops.deferred_error import DeferredError
from mrgstreams.ops.draw import Draw
from mrgstreams.ops.thread_safety import WriteBack, write_back

# Part of Numba's cache key: a change to this file or to the kernel's headers invalidates it.
_VERSION = hashlib.sha256(Path(__file__).read_bytes() + c_linker.VERSION.encode()).hexdigest()[:16]
_INT64 = ir.IntType(64)
_ADDRESSES = {"check_size": _kernel.CHECK_SIZE_ADDRESS, "draw": _kernel.DRAW_ADDRESS}


def _get_symbol_name(name: str) -> str:
    return f"mrgstreams_{name}_{_VERSION}"


def _create_intrinsic(name: str) -> Any:
    """Wrap the kernel's function `name` as `(spec, size, arrays) -> has_failed` for Numba.

    The arrays are the state, the output, the rows and the parameters. An absent one is None.
    """
    binding.add_symbol(_get_symbol_name(name), _ADDRESSES[name])

    # Numba pickles this by value. Its reference to `_emit_call` makes a new process import this
    # module, and so add the symbol, without which LLVM would abort.
    def resolve_signature(typing_context: Any, spec: Any, size: Any, arrays: Any) -> Any:
        return types.boolean(spec, size, arrays), partial(_emit_call, name)

    return intrinsic(resolve_signature)


def _emit_call(
    name: str,
    context: BaseContext,
    builder: ir.IRBuilder,
    signature: Signature,
    arguments: Sequence[ir.Value],
) -> ir.Value:
    """Emit the IR that fills an `mrg_call` and passes it to the kernel's function `name`."""

    def store_on_stack(values: list[ir.Value]) -> ir.Value:
        slot = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, values, _INT64))
        return builder.ptrtoint(slot, _INT64)

    spec, size, arrays = (cgutils.unpack_tuple(builder, value) for value in arguments)
    fields = [*spec, _INT64(len(size)), store_on_stack(size), _INT64(max(len(arrays) - 3, 0))]
    for array_type, value in zip(signature.args[2], arrays, strict=True):
        if array_type == types.none:
            fields += [_INT64(0)] * 5
            continue
        array = context.make_array(array_type)(context, builder, value)
        fields += [builder.ptrtoint(array.data, _INT64), array.itemsize, _INT64(array_type.ndim)]
        fields += [
            store_on_stack(cgutils.unpack_tuple(builder, t)) for t in (array.shape, array.strides)
        ]
    prototype = ir.FunctionType(ir.IntType(32), [_INT64])
    function = cgutils.get_or_insert_function(builder.module, prototype, _get_symbol_name(name))
    return cgutils.is_true(builder, builder.call(function, [store_on_stack(fields)]))


@intrinsic
def _raise_pending(typing_context: Any) -> Any:
    """Return from the compiled function with the exception that the kernel has set.

    Numba frees nothing on such a return. The `raise` that follows each call is never reached, but
    shows Numba that the arrays are dead, so that it frees them first.
    """

    def emit_return(context: BaseContext, builder: ir.IRBuilder, *unused: object) -> ir.Value:
        with builder.if_then(cgutils.true_bit):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), emit_return


_GLOBALS = {
    "np": np,
    "check_size": _create_intrinsic("check_size"),
    "kernel": _create_intrinsic("draw"),
    "raise_pending": _raise_pending,
}


def _generate_source(op: Draw, node: Apply) -> str:
    """Return the Python source that Numba compiles for `node`."""
    names = [f"input_{i}" for i in range(len(node.inputs))]
    state, size, rows, parameters = op.split_inputs(names)
    arrays = "".join(f", np.asarray({name})" for name in parameters)
    state = (
        f"{state}.copy()" if op.advances and not op.inplace else f"np.ascontiguousarray({state})"
    )
    dtype = get_storage_dtype(op.dtype).replace("bool", "bool_")
    return f"""
def draw({", ".join(names)}):
    spec = {get_spec_fields(op.spec)}
    size = ({"".join(f"{length}.item(), " for length in size)})
    if check_size(spec, size, ()):
        raise_pending()
        raise AssertionError
    state = {state}
    rows = {f"np.asarray({rows}).copy()" if rows else None}
    sample = np.empty({"rows.shape + size[1:]" if rows else "size"}, np.{dtype})
    if kernel(spec, size, (state, sample, rows{arrays})):
        raise_pending()
        raise AssertionError
    return {"state, sample" if op.advances else "sample"}
"""


@dispatch.register_funcify_and_cache_key(Draw)
def _funcify_draw(op: Draw, node: Apply, **kwargs: Any) -> tuple[Callable[..., Any], str | None]:
    if op.dtype == "float16":
        raise NotImplementedError(
            "PyTensor's Numba linker has no float16; compile with mode='CVM', or draw float32"
        )
    if op.device is not None:
        with warnings.catch_warnings(action="ignore"):  # a CUDA draw needs object mode
            return dispatch.generate_fallback_impl(op, node), None
    source = _generate_source(op, node)
    function = compile_numba_function_src(source, "draw", dict(_GLOBALS))
    return dispatch.numba_njit(function), hashlib.sha256((_VERSION + source).encode()).hexdigest()


@dispatch.register_funcify_and_cache_key(DeferredError)
def _funcify_deferred_error(op: DeferredError, node: Apply, **kwargs: Any) -> None:
    op.raise_error()


@dispatch.register_funcify_default_op_cache_key(WriteBack)
def _funcify_write_back(op: WriteBack, **kwargs: Any) -> Callable[..., Any]:
    return dispatch.numba_njit(write_back)


def prepare_for_numba(fgraph: FunctionGraph) -> None:
    """Tell the rewrite `guard_states` which linker will compile `fgraph`."""
    fgraph.mrgstreams_linker = "numba"


internals.register_rewrite(
    "prepare_for_numba", prepare_for_numba, internals.BEFORE_SCAN_REWRITES, "numba"
)
