"""The hooks through which `mode="JAX"` reaches the ops. Importing this does not import JAX."""

from importlib import import_module
from typing import Any

from pytensor.graph.fg import FunctionGraph
from pytensor.link.basic import JITLinker
from pytensor.link.jax.linker import JAXLinker

from mrgstreams.ops import internals
from mrgstreams.ops.internals import register_rewrite
from mrgstreams.ops.state import HostStorage, StateVariable


def prepare_for_jax(fgraph: FunctionGraph) -> None:
    """Register the conversions, also for PyMC's samplers, which rewrite but use no linker."""
    import_module("mrgstreams.linkers.jax.dispatch")
    fgraph.mrgstreams_linker = "jax"
    for variable in fgraph.inputs:
        if isinstance(variable, StateVariable):
            internals.get_storage_cell(variable).__class__ = HostStorage


def make_sizes_static(fgraph: FunctionGraph) -> None:
    import_module("mrgstreams.linkers.jax.sizes").make_sizes_static(fgraph)


def link_with_subclass(linker: JAXLinker, *args: Any, **kwargs: Any) -> Any:
    """Link a graph that draws with `RangeCheckingLinker`, and any other as PyTensor does.

    A mode fixes its linker's class, and an unpickled function is linked but not rewritten, so
    there is no hook other than this method.
    """
    module = import_module("mrgstreams.linkers.jax.linker")
    if type(linker) is JAXLinker and module.contains_draw(linker.fgraph):
        linker = module.RangeCheckingLinker(allow_gc=linker.allow_gc).accept(linker.fgraph)
    return JITLinker.make_all(linker, *args, **kwargs)


JAXLinker.make_all = link_with_subclass  # which it otherwise inherits
register_rewrite("prepare_for_jax", prepare_for_jax, internals.BEFORE_SCAN_REWRITES, "jax")
register_rewrite("make_sizes_static", make_sizes_static, internals.AFTER_ALL, "jax")
