"""Installs the hooks that translate legacy source in this process."""

import atexit
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, TracebackType

from mrgstreams.compat.source import frontends, hints
from mrgstreams.compat.source.loader import LegacyFinder, ScriptImporter, get_finder
from mrgstreams.compat.source.namespaces import install_helpers
from mrgstreams.compat.source.python2.strings import Printer
from mrgstreams.compat.source.selection import Dialect

_PYTEST_REWRITER = "_pytest.assertion.rewrite"
_print_exception = sys.__excepthook__


def get_default_dialect() -> Dialect:
    """Return the dialect of the program's own modules."""
    finder = get_finder()
    return finder.dialect if finder else Dialect.PYTHON3


def install_hooks(dialect: Dialect) -> None:
    """Translate the legacy modules that are imported from now on, the program's as `dialect`."""
    if finder := get_finder():
        finder.dialect = dialect
    else:
        install_helpers()
        sys.meta_path[:0] = [_PytestFinder, LegacyFinder(dialect)]  # type: ignore[list-item]
        sys.path_hooks.append(ScriptImporter)  # type: ignore[arg-type]
        if sys.excepthook is sys.__excepthook__:
            sys.excepthook = _report_exception
        sys.__excepthook__ = _report_exception  # PyTensor replaces the hook, and calls this one
    frontends.configure_ipython(dialect)
    if dialect is Dialect.PYTHON2:
        _configure_standard_streams()


def _configure_standard_streams() -> None:
    """Let byte strings pass through the standard streams, and end an unfinished `print`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="surrogateescape")
    if isinstance(sys.stdin, io.TextIOWrapper):
        with suppress(io.UnsupportedOperation):  # the encoding is fixed after the first read
            sys.stdin.reconfigure(encoding="ascii", errors="surrogateescape")
    atexit.register(_end_printed_line)


def _end_printed_line() -> None:
    if getattr(sys.stdout, "softspace", False):
        Printer().end_line()


def _report_exception(
    kind: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    if get_default_dialect() is Dialect.PYTHON3 and hints.is_typical_of_python2(error):
        error.add_note(hints.PYTHON2_HINT)
    traceback = hints.remove_hidden_frames(traceback)
    _print_exception(kind, error.with_traceback(traceback), traceback)


class _PytestLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        frontends.configure_pytest(module, get_default_dialect())


class _PytestFinder:
    """A finder for `sys.meta_path` that configures pytest's own import hook once it is loaded."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _PYTEST_REWRITER else None
        if spec and spec.origin:
            spec.loader = _PytestLoader(name, spec.origin)
        return spec
