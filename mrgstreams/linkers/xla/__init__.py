"""Whole graphs on XLA, on a GPU or the CPU. Importing this package registers `mode="XLA"`.

`linker` is the entry point and does not import JAX. It builds an `executor.Executor`, which runs
the `program`s that `tracing` and the `lowerings` produce, and the nodes left for the `host`.
"""

from mrgstreams.linkers.xla.linker import XLA, XLALinker
from mrgstreams.linkers.xla.options import DeviceUnavailableError

__all__ = ["XLA", "DeviceUnavailableError", "XLALinker"]
