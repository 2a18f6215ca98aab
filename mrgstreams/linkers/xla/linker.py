"""The `XLA` linker and mode. JAX is imported when the first function is compiled."""

import warnings
from dataclasses import asdict, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

from pytensor.compile.mode import Mode, register_linker, register_mode
from pytensor.link.basic import Container
from pytensor.link.jax.linker import JAXLinker

from mrgstreams.linkers.xla.options import DeviceUnavailableError, Options
from mrgstreams.stored import Stored


def check_device(name: str) -> None:
    """Raise `DeviceUnavailableError` unless XLA can run on the device `name`."""
    if name not in ("auto", "cpu") and not (find_spec("jax_plugins") and find_spec("cuda")):
        raise DeviceUnavailableError("the GPU libraries are missing; install mrgstreams[gpu]")
    if find_spec("jax") is None:
        raise DeviceUnavailableError("JAX is not installed; install mrgstreams[jax]")
    import_module("mrgstreams.linkers.xla.runtime").find_device(name)


class XLALinker(Stored, JAXLinker):
    """Runs a graph as XLA programs, keeping its shared variables on the device between calls.

    Parameters
    ----------
    device
        "cpu", "cuda", "cuda1" and so on, or "auto" for the first GPU, or the CPU if there is none.
    deterministic
        Whether a GPU must give the same bits in every run. False allows faster kernels.
    allow_tf32
        Whether float32 products and convolutions on a GPU may round their inputs to TF32.
    max_programs
        How many compiled programs each function keeps in memory, one for each set of shapes.
    """

    # The rewrites are a subset of the NumPy linker's, which runs the host nodes.
    required_rewrites = ("minimum_compile", "lazy_ifelse")
    incompatible_rewrites = (
        "BlasOpt",
        "cxx_only",
        "fusion",
        "inplace",
        "local_careduce_fusion",
        "mrgstreams_guard_states",
        "reuse_decomposition_multiple_solves",
        "scan_split_non_sequence_decomposition_and_solve",
    )

    def __init__(
        self,
        device: str = "auto",
        *,
        deterministic: bool = True,
        allow_tf32: bool = False,
        max_programs: int = Options.max_programs,
    ) -> None:
        super().__init__()
        self.options = Options(device, deterministic, allow_tf32, max_programs)

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__ = dict(self.__dict__)
        return copy

    def _to_fields(self) -> dict[str, Any]:
        return {"options": asdict(self.options), "fgraph": self.fgraph}

    def _from_fields(self, fields: dict[str, Any]) -> None:
        XLALinker.__init__(self, **fields["options"])
        self.fgraph = fields["fgraph"]
        try:
            check_device(self.options.device)
        except DeviceUnavailableError as error:
            message = f"the unpickled function cannot use device={self.options.device}: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
            self.options = replace(self.options, device="auto")

    def make_all(
        self, input_storage: Any = None, output_storage: Any = None, storage_map: Any = None
    ) -> tuple[Any, list[Container], list[Container], list[Any], list[Any]]:
        check_device(self.options.device)
        fgraph = self.fgraph
        cells = input_storage or [[None] for _ in fgraph.inputs]
        vm = import_module("mrgstreams.linkers.xla.executor").Executor(fgraph, cells, self.options)
        inputs = [Container(v, cell) for v, cell in zip(fgraph.inputs, cells, strict=True)]
        outputs = [Container(variable, [None], readonly=True) for variable in fgraph.outputs]
        return vm, inputs, outputs, [], []


XLA = Mode(XLALinker(), "fast_run")
register_linker("xla", XLA.linker)
register_mode("XLA", XLA)
