"""Creates the `theano` modules from the table in `names`."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from mrgstreams.compat.exports import resolve_exports
from mrgstreams.compat.names import MODULE_ALIASES, MODULES
from mrgstreams.compat.pickles.names import COMPONENTS, OPS

_MODULE_NAMES = {*MODULES, *MODULE_ALIASES, *(f"theano.{module}" for module in (*OPS, *COMPONENTS))}


class TheanoModule(ModuleType):
    """A module that imports a submodule when it is first read as an attribute."""

    def __getattr__(self, name: str) -> Any:
        qualified_name = f"{self.__name__}.{name}"
        if qualified_name in _MODULE_NAMES:
            return import_module(qualified_name)
        raise AttributeError(_describe_missing_name(qualified_name))

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module theano.tensor.var must not shadow the function theano.tensor.var.
        if name not in vars(self) or value is not sys.modules.get(f"{self.__name__}.{name}"):
            super().__setattr__(name, value)


class TheanoImporter:
    """A finder and loader for `sys.meta_path`."""

    @classmethod
    def find_spec(
        cls, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "theano":
            return None
        if name not in _MODULE_NAMES:
            # If the error had a `name`, `from theano import x` would replace its message.
            raise ModuleNotFoundError(_describe_missing_name(name))
        return ModuleSpec(name, cls, is_package=True)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> ModuleType:
        return TheanoModule(spec.name)

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        if module.__name__ in MODULE_ALIASES:
            sys.modules[module.__name__] = import_module(MODULE_ALIASES[module.__name__])
            return
        if module.__name__ == "theano":
            _prepare_pytensor()
        # These import PyTensor, which must not happen before the flags are read.
        from mrgstreams.compat.debug_values import suspend_test_values
        from mrgstreams.compat.pickles.exports import create_proxies

        with suspend_test_values():
            exports = dict(resolve_exports(module.__name__))
        split_names = (name.rpartition(".") for name in MODULES)
        children = [child for parent, _, child in split_names if parent == module.__name__]
        public_names = [name for name in {*exports, *children} if not name.startswith("_")]
        exports |= dict(create_proxies(module.__name__, exports))
        _assign_module(module.__name__, exports)
        vars(module).update(exports, __all__=sorted(public_names), __file__=__file__)


def _assign_module(module_name: str, exports: dict[str, Any]) -> None:
    """Make pickles refer to the functions in `exports` by Theano's names, which are stable."""
    for name, value in exports.items():
        is_function = isinstance(value, FunctionType) and value.__qualname__ == name
        if is_function and value.__module__.startswith("mrgstreams.compat."):
            value.__module__ = module_name


def _prepare_pytensor() -> None:
    from mrgstreams.compat import flags

    chosen = flags.read_flags()
    flags.import_pytensor(chosen)

    from mrgstreams.compat import configuration, patches
    from mrgstreams.compat.cuda import lasagne

    configuration.apply_flags(chosen)
    patches.apply_patches()
    sys.meta_path.insert(0, lasagne.LasagneGpuLayerFinder)


def _describe_missing_name(qualified_name: str) -> str:
    return f"{qualified_name} is not among the Theano names that mrgstreams provides"
