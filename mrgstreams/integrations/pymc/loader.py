"""What can be done for PyMC without importing it. `patches.py` is imported once PyMC has been."""

import sys
import warnings
from functools import cache
from importlib import import_module

from pytensor.graph.fg import FunctionGraph

from mrgstreams.ops import hooks, internals
from mrgstreams.ops.shared_state import SharedState
from mrgstreams.ops.updates import NoiseReuseError

# These read each shared variable once, and never update it. They are identified by name because
# PyMC imports them lazily, and importing the first in order to patch it would reconfigure JAX.
_EXTERNAL_SAMPLER_MODULES = ("pymc.sampling.jax", "nutpie.compile_pymc")


def patch_pymc_if_imported() -> None:
    if "pymc" in sys.modules:
        _patch_pymc()


@cache
def _patch_pymc() -> None:
    try:
        import_module("mrgstreams.integrations.pymc.patches")
    except (ImportError, AttributeError) as error:
        warnings.warn(
            f"mrgstreams does not support this version of PyMC ({error}), so the chains of "
            "pm.sample may share the noise of its draws; install PyMC 6.5",
            stacklevel=2,
        )


def prepare_for_pymc(fgraph: FunctionGraph) -> None:
    """Cover a state that was created before PyMC was imported."""
    if any(isinstance(variable, SharedState) for variable in fgraph.inputs):
        patch_pymc_if_imported()


def _validate_reader() -> None:
    """Raise if the caller of `SharedState.get_value` would treat the state as a constant."""
    module_name = sys._getframe(2).f_globals.get("__name__")
    if module_name in _EXTERNAL_SAMPLER_MODULES:
        raise NoiseReuseError(
            f"{module_name} never advances a random state, so would repeat this draw's noise at "
            "every step. For noise that stays fixed, draw from a Key of a constant seed. For a "
            "draw in a Deterministic, pass nuts_sampler='pymc' to pm.sample"
        )


hooks.STATE_CALLBACKS.append(patch_pymc_if_imported)
hooks.READ_CALLBACKS.append(_validate_reader)
internals.register_rewrite(
    "prepare_for_pymc", prepare_for_pymc, internals.BEFORE_SCAN_REWRITES, *internals.ALL_MODES
)
