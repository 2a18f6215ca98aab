"""Fast, reproducible MRG31k3p random streams, for PyTensor graphs and for arrays."""

# Eager draws need neither PyTensor nor Dask. The launcher must also configure OpenBLAS before NumPy
# is imported, and set PyTensor's flags before PyTensor is.
__lazy_modules__ = [
    "mrgstreams.bit_generator",
    "mrgstreams.engine.cuda",
    "mrgstreams.engine.kernel",
    "mrgstreams.generator",
    "mrgstreams.tensors",
    "mrgstreams.streams",
    "mrgstreams.key",
    "mrgstreams.ops.graph",
    "mrgstreams.ops.updates",
    "mrgstreams.rng_mrg",
    "mrgstreams.global_generator",
    "mrgstreams.checkpoints",
    "mrgstreams.initializers",
    "mrgstreams.random",
    "mrgstreams.dask",
]

import sys
from importlib import import_module
from importlib.util import find_spec

if not find_spec("mrgstreams.engine._kernel"):
    raise ImportError(
        f"Python found mrgstreams in {__path__[0]}, where its extension is not built for this "
        "Python. If you have installed it, run Python from another directory, since the current "
        "one comes first. To use this copy, run `python -m pip install --editable .` at its root."
    )

from mrgstreams import stored  # noqa: F401 (first, for its import hook)
from mrgstreams.bit_generator import MRG31k3p
from mrgstreams.engine.cuda import CudaError
from mrgstreams.engine.kernel import BroadcastError
from mrgstreams.generator import Generator
from mrgstreams.tensors import batch_size_like, bfloat16_to_float32

if sys.version_info >= (3, 15):
    import mrgstreams.dask as dask  # noqa: F401
    import mrgstreams.initializers as initializers
    import mrgstreams.random as random  # noqa: F401
    import mrgstreams.rng_mrg as rng_mrg
    from mrgstreams.checkpoints import read_theano_states
    from mrgstreams.global_generator import get_global_generator
    from mrgstreams.key import Key
    from mrgstreams.ops.graph import collect_updates
    from mrgstreams.ops.updates import NoiseReuseError
    from mrgstreams.rng_mrg import MRG_RandomStream
    from mrgstreams.streams import MRG_RandomStreams
else:  # the offline GPU kit runs on Python 3.12, which would import them all at once

    def __getattr__(name: str) -> object:
        if f"{__name__}.{name}" in __lazy_modules__:
            return import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return next(vars(m)[name] for m in map(import_module, __lazy_modules__) if name in vars(m))


__version__ = "0.3.0"
__all__ = [
    "BroadcastError",
    "CudaError",
    "Generator",
    "Key",
    "MRG31k3p",
    "MRG_RandomStream",
    "MRG_RandomStreams",
    "NoiseReuseError",
    "batch_size_like",
    "bfloat16_to_float32",
    "collect_updates",
    "get_global_generator",
    "initializers",
    "read_theano_states",
    "rng_mrg",
]


def __dir__() -> list[str]:
    return sorted({*__all__, "__version__"})
