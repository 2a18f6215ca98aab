"""Class attributes that have Theano's behaviour for legacy code, and PyTensor's for other code.

Legacy programs and PyTensor share one `TensorVariable` class, and `x[:, None]` or `x.T` must mean
different things to them. Only the calling module can tell the two apart, so this is the one file
of the package that reads the caller's frame.
"""

import sys
from types import FrameType, ModuleType
from typing import Any

_NATIVE_PACKAGES = frozenset({"pytensor", "pymc", "mrgstreams"})
_SOURCE_RUNTIME = "mrgstreams.compat.source"  # evaluates operators on behalf of its callers


def is_native_module(module_name: str) -> bool:
    """Return whether `module_name` is in a package that is written for PyTensor's interface."""
    return module_name.partition(".")[0] in _NATIVE_PACKAGES


def _is_native_frame(frame: FrameType) -> bool:
    """Return whether `frame` runs a native package, or a module that has been ported.

    A ported module has a PyTensor module among its globals, and no Theano module.
    """
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_SOURCE_RUNTIME):
        frame = frame.f_back
    if is_native_module(frame.f_globals.get("__name__", "")):
        return True
    imported_packages = {
        value.__name__.partition(".")[0]
        for value in list(frame.f_globals.values())
        if issubclass(type(value), ModuleType)
    }
    return "pytensor" in imported_packages and "theano" not in imported_packages


class LegacyAttribute:
    """A descriptor that is `legacy` for legacy code and `native` otherwise.

    Both are functions or properties. If `native` is None, the attribute is absent for native code.
    """

    def __init__(self, name: str, legacy: Any, native: Any) -> None:
        self.name, self.legacy, self.native = name, legacy, native

    def __get__(self, instance: object, owner: type) -> Any:
        attribute = self.native if _is_native_frame(sys._getframe(1)) else self.legacy
        if attribute is None:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        return attribute.__get__(instance, owner)


class WritableLegacyAttribute(LegacyAttribute):
    """A `LegacyAttribute` whose `legacy` property handles every assignment and deletion."""

    def __set__(self, instance: object, value: object) -> None:
        self.legacy.__set__(instance, value)

    def __delete__(self, instance: object) -> None:
        self.legacy.__delete__(instance)
