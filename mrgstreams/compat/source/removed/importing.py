"""The module `imp`, which Python 3.12 removed."""

import importlib
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import MAGIC_NUMBER, module_from_spec, spec_from_file_location
from types import ModuleType
from typing import IO, Any

from mrgstreams.compat.source.loader import create_loader
from mrgstreams.compat.source.views import ViewSpec

_PY_SOURCE, _PY_COMPILED, _C_EXTENSION, _PKG_DIRECTORY, _C_BUILTIN = 1, 2, 3, 5, 6


def _load_file(
    name: str, pathname: str, file: IO[Any] | None = None, is_source: bool = False
) -> ModuleType:
    """Execute `pathname` as the module `name`, which is reused if it is already imported."""
    if os.path.isdir(pathname):
        pathname = os.path.join(pathname, "__init__.py")
    is_source = is_source or pathname.endswith(".py")
    loader: Any = create_loader(name, os.fspath(pathname)) if is_source else None
    spec = spec_from_file_location(name, pathname, loader=loader)
    if spec is None or spec.loader is None:
        raise ImportError(f"cannot load {pathname!r} as the module {name!r}", name=name)
    module = sys.modules.setdefault(name, module_from_spec(spec))
    module.__file__ = spec.origin
    spec.loader.exec_module(module)
    return sys.modules[name]


def _load_source(name: str, pathname: Any, file: IO[Any] | None = None) -> ModuleType:
    return _load_file(name, os.fspath(pathname), is_source=True)


def _find_module(name: str, path: list[str] | None = None) -> tuple[Any, ...]:
    if path is None and name in (*sys.builtin_module_names, "theano"):  # these have no file
        return None, name, ("", "", _C_BUILTIN)
    spec = PathFinder.find_spec(name, path)
    if spec is None or spec.origin is None:
        raise ImportError(f"No module named {name!r}", name=name)
    if spec.submodule_search_locations:
        return None, os.path.dirname(spec.origin), ("", "", _PKG_DIRECTORY)
    suffix = os.path.splitext(spec.origin)[1]
    kind = {".py": _PY_SOURCE, ".pyc": _PY_COMPILED}.get(suffix, _C_EXTENSION)
    return open(spec.origin, "rb"), spec.origin, (suffix, "rb", kind)


def _load_module(
    name: str, file: Any, pathname: str, description: tuple[str, str, int]
) -> ModuleType:
    if description[2] == _C_BUILTIN:
        return importlib.import_module(pathname)
    return _load_file(name, pathname, is_source=description[2] == _PY_SOURCE)


VIEWS = {
    "imp": ViewSpec(
        None,
        {
            "PY_SOURCE": _PY_SOURCE,
            "PY_COMPILED": _PY_COMPILED,
            "C_EXTENSION": _C_EXTENSION,
            "PKG_DIRECTORY": _PKG_DIRECTORY,
            "C_BUILTIN": _C_BUILTIN,
            "find_module": _find_module,
            "get_magic": lambda: MAGIC_NUMBER,
            "load_compiled": _load_file,
            "load_dynamic": _load_file,
            "load_module": _load_module,
            "load_source": _load_source,
            "new_module": ModuleType,
            "reload": importlib.reload,
        },
    )
}
