"""The import hooks that compile legacy modules and scripts."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

from mrgstreams.compat.source.compiler import translate_file, translate_source
from mrgstreams.compat.source.namespaces import Namespace, execute_module
from mrgstreams.compat.source.selection import EXCLUDED_PACKAGES, Dialect, select_dialect


def _compile_trampoline(function_name: str, path: str, dialect: Dialect) -> CodeType:
    """Return code that passes its globals to a function of this module.

    `runpy` executes a loader's code itself, which gives no other opportunity to set the builtins.
    """
    module = f"__import__('sys').modules[{__name__!r}]"
    call = f"{module}.{function_name}({path!r}, {module}.Dialect({dialect.value!r}), globals())"
    return compile(call, __file__, "exec")


def execute_file(path: str, dialect: Dialect, namespace: Namespace) -> None:
    """Run the legacy source at `path` with the globals `namespace`."""
    execute_module(translate_file(path, dialect), namespace)


class LegacyLoader(SourceFileLoader):
    """Loads one legacy module."""

    def __init__(self, name: str, path: str, dialect: Dialect) -> None:
        super().__init__(name, path)
        self.dialect = dialect

    def exec_module(self, module: ModuleType) -> None:
        execute_file(self.path, self.dialect, vars(module))

    def get_code(self, fullname: str) -> CodeType:
        return _compile_trampoline("execute_file", self.path, self.dialect)


class LegacyFinder:
    """A finder for `sys.meta_path` that gives each legacy module a `LegacyLoader`."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect  # of the program's own modules

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] in EXCLUDED_PACKAGES:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later_finders)
        spec = next(filter(None, specs), None)
        if spec and type(spec.loader) is SourceFileLoader:
            source_path = spec.loader.path
            if dialect := select_dialect(name, source_path, self.dialect):
                spec.loader = LegacyLoader(name, source_path, dialect)
        return spec


def get_finder() -> LegacyFinder | None:
    """Return the installed `LegacyFinder`, if there is one."""
    return next((finder for finder in sys.meta_path if isinstance(finder, LegacyFinder)), None)


def create_loader(name: str, path: str) -> SourceFileLoader:
    """Return the loader for the source file at `path`, as the module `name`."""
    finder = get_finder()
    dialect = finder and select_dialect(name, path, finder.dialect)
    return LegacyLoader(name, path, dialect) if dialect else SourceFileLoader(name, path)


def execute_command(command: str) -> None:
    """Run the argument of `python -c` in `__main__`, from which `startup` has called this."""
    namespace = vars(sys.modules["__main__"])
    del namespace["execute_command"]
    finder = get_finder()
    assert finder
    execute_module(translate_source(os.fsencode(command), "<string>", finder.dialect), namespace)


def execute_script(path: str, dialect: Dialect, namespace: Namespace) -> None:
    """Run the script at `path` as Python does, after `ScriptImporter` has intercepted it."""
    # The caller has put the script on the path, where Python puts the directory of a main script.
    del sys.path[0]
    if namespace["__name__"] == "__main__" and not sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    namespace.update(__spec__=None, __package__=None)
    execute_file(path, dialect, namespace)


class ScriptImporter:
    """A hook for `sys.path_hooks` that presents a legacy script as a container of `__main__`.

    `python script.py` and `runpy.run_path`, which a spawned worker calls, compile a file directly
    unless a path hook accepts it.
    """

    def __init__(self, path: str) -> None:
        finder = get_finder()
        is_script = os.path.isfile(path) and not path.endswith(".pyc")  # `zipimport` comes first
        dialect = finder and is_script and select_dialect("__main__", path, finder.dialect)
        if not dialect:
            raise ImportError(f"{path!r} is not a legacy script", path=path)
        self.path = os.path.abspath(path)
        self.dialect = dialect

    def find_spec(self, name: str, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, origin=self.path) if name == "__main__" else None  # type: ignore[arg-type]

    def get_code(self, name: str) -> CodeType:
        return _compile_trampoline("execute_script", self.path, self.dialect)
