"""A cache of compiled programs in PyTensor's `base_compiledir`.

JAX's own persistent cache is a process-wide setting, so this one uses its serializer directly.
"""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax
import jaxlib
import numpy as np
import pytensor
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal
from llvmlite.binding import get_host_cpu_features
from numpy.typing import ArrayLike

from mrgstreams.linkers.progress import show_progress
from mrgstreams.linkers.xla.runtime import Device

MAX_CACHE_BYTES = 2**31


def trim_directory(directory: Path, max_bytes: int) -> None:
    """Delete the least recently used files until the rest take at most `max_bytes`."""
    entries = [(path.stat(), path) for path in directory.iterdir()]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > max_bytes:
            path.unlink(missing_ok=True)


@cache
def get_cache_directory() -> Path:
    directory = Path(pytensor.config.base_compiledir) / "xla"
    with suppress(OSError):  # the cache is optional, and other processes change it
        directory.mkdir(parents=True, exist_ok=True)
        trim_directory(directory, MAX_CACHE_BYTES)
    return directory


@cache
def _describe_target(device: Device) -> str:
    features = get_host_cpu_features().flatten() if device.platform == "cpu" else ""
    versions = jax.__version__, jaxlib.__version__, device.client.platform_version
    return repr((versions, device.device_kind, device.id, features, os.getenv("XLA_FLAGS")))


def _iterate_constants(jaxpr: Jaxpr | ClosedJaxpr) -> Iterator[ArrayLike]:
    """Yield the array constants of `jaxpr`, which JAX may keep outside the program's text."""
    yield from getattr(jaxpr, "consts", ())
    for atom in (*jaxpr.outvars, *(atom for equation in jaxpr.eqns for atom in equation.invars)):
        if isinstance(atom, Literal) and atom.aval.shape:
            yield atom.val
    for parameter in jax.tree.leaves([equation.params for equation in jaxpr.eqns]):
        if isinstance(parameter, Jaxpr | ClosedJaxpr):
            yield from _iterate_constants(parameter)


def compile_or_load(
    traced: jax.stages.Traced, compiler_options: Mapping[str, str | bool | int], device: Device
) -> tuple[jax.stages.Compiled, bool]:
    """Return the executable of `traced`, and whether it came from the cache."""
    lowered = traced.lower()
    description = repr((_describe_target(device), compiler_options, lowered.in_tree))
    key = hashlib.sha256(f"{description}{lowered.out_tree}{lowered.as_text()}".encode())
    key.update(str(traced.jaxpr).encode())  # the text above omits the arguments that are unused
    for constant in _iterate_constants(traced.jaxpr):
        key.update(np.asarray(constant).tobytes())
    path = get_cache_directory() / key.hexdigest()
    with suppress(OSError, EOFError, pickle.UnpicklingError, jax.errors.JaxRuntimeError):
        contents = path.read_bytes()
        if hashlib.sha256(contents[32:]).digest() == contents[:32]:
            trees = lowered.in_tree, lowered.out_tree
            executable = deserialize_and_load(contents[32:], *trees, device.client, [device])
            path.touch()
            return executable, True
    with show_progress("compiling with XLA"):
        executable = lowered.compile(dict(compiler_options))
    # A program with a user's Python callback cannot be serialized.
    with suppress(OSError, ValueError, TypeError, pickle.PicklingError):
        payload = serialize(executable)[0]
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
        os.replace(file.name, path)
    return executable, False
