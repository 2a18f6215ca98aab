"""Lets Lasagne's cuDNN and GpuCorrMM layers import on any device.

Their modules raise `ImportError` unless a GPU is in use, but need only functions that work without
one. A GPU is therefore reported while they execute, and to no other library.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from unittest import mock

from mrgstreams.compat import configuration

_MODULE_NAMES = ("lasagne.layers.dnn", "lasagne.layers.corrmm")


class LasagneGpuLayerFinder:
    """A finder for `sys.meta_path`, which wraps the loader that the other finders choose."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MODULE_NAMES:
            return None
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not cls)
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_with_gpu_reported(module: ModuleType) -> None:
            with (
                mock.patch.object(import_module("theano.sandbox.cuda"), "cuda_enabled", True),
                mock.patch.dict(configuration.flag_values, device="gpu"),
            ):
                execute(module)

        spec.loader.exec_module = execute_with_gpu_reported  # type: ignore[method-assign]
        return spec
