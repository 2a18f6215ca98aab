"""The launcher's default mode."""

from pytensor.compile.mode import Mode

from mrgstreams.linkers.numpy.linker import NumPyLinker

FAST_RUN = Mode(NumPyLinker(), "fast_run")
