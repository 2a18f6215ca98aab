"""Access to JAX that leaves its process-wide configuration unchanged."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

import jax
from pytensor.compile import optdb
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import graph_rewriter

from mrgstreams.linkers.xla.options import DEVICE_PATTERN, DeviceUnavailableError, Options

type Device = jax.Device  # type: ignore[valid-type]

_DISPATCH_MODULE = "pytensor.link.jax.dispatch"
_deferred_settings: dict[str, bool] = {}


def _import_dispatch_module() -> None:
    """Import PyTensor's JAX conversions, deferring their change of `jax_enable_x64`."""
    if _DISPATCH_MODULE in sys.modules:
        return
    previous = jax.config.jax_enable_x64
    import_module(_DISPATCH_MODULE)
    _deferred_settings["jax_enable_x64"] = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", previous)


def _apply_deferred_settings(fgraph: FunctionGraph) -> None:
    """Apply the deferred change when `mode="JAX"` first compiles, as the import would have."""
    while _deferred_settings:
        jax.config.update(*_deferred_settings.popitem())


_import_dispatch_module()
optdb.register("mrgstreams_x64", graph_rewriter(_apply_deferred_settings), "jax", position=-0.5)
jax_funcify = sys.modules[_DISPATCH_MODULE].jax_funcify


@cache
def _initialize_backends() -> int:
    """Start JAX's backends with on-demand GPU allocation, and return this process's ID.

    JAX reads these variables once, and by default reserves 75% of the GPU's memory.
    """
    defaults = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if "XLA_PYTHON_CLIENT_MEM_FRACTION" not in os.environ:
        defaults["XLA_CLIENT_MEM_FRACTION"] = "0.95"
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        jax.devices()
    finally:
        for name in added:
            del os.environ[name]
    return os.getpid()


def check_not_forked() -> None:
    """Raise in a forked child, where XLA would wait forever for its parent's threads."""
    if _initialize_backends() != os.getpid():
        raise RuntimeError(
            "XLA cannot run in a process that was forked after XLA started; use "
            "multiprocessing's 'spawn' start method, or pass the worker get_value()'s result"
        )


def find_device(name: str) -> Device:
    """Return the JAX device for a valid `Options.device`, or raise `DeviceUnavailableError`."""
    match = DEVICE_PATTERN.fullmatch(name)
    assert match
    platform = {"auto": None, "cpu": "cpu"}.get(name, "cuda")
    try:
        _initialize_backends()
        devices = jax.devices(platform)
    except RuntimeError as error:
        raise DeviceUnavailableError(f"JAX found no usable GPU ({error})") from error
    index = int(match["index"] or 0)
    if index >= len(devices):
        raise DeviceUnavailableError(f"there is no GPU {index}: JAX found {len(devices)}")
    return devices[index]


@contextmanager
def apply_tracing_settings(options: Options, device: Device) -> Iterator[None]:
    """Set this thread's JAX configuration to the semantics of NumPy and of `options`."""
    with (
        jax.default_device(device),
        jax.default_matmul_precision("tensorfloat32" if options.allow_tf32 else "highest"),
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.disable_jit(False),
    ):
        yield


def get_compiler_options(options: Options, device: Device) -> dict[str, str | bool | int]:
    """Return XLA's debug options for one compilation."""
    if device.platform == "cpu" or not options.deterministic:
        return {}
    return {"xla_gpu_deterministic_ops": True}


@contextmanager
def translate_memory_errors() -> Iterator[None]:
    """Raise XLA's allocation failures as `MemoryError`."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error):
            raise MemoryError(str(error)) from error
        raise
