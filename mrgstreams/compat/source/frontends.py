"""Support for the legacy code that the import hook does not compile."""

import ast
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from mrgstreams.compat.source.compiler import parse_source, rewrite_expressions, translate_source
from mrgstreams.compat.source.namespaces import execute_module, get_builtins
from mrgstreams.compat.source.selection import Dialect, select_dialect
from mrgstreams.compat.source.views import import_view


def provide_removed_names(namespace: dict[str, Any]) -> None:
    """Let the running module with the globals `namespace` read NumPy's removed names.

    The module that calls `install` is already compiled, and its `numpy` is the real one.
    """
    get_missing = np.__getattr__  # type: ignore[attr-defined]

    def get_removed(name: str) -> Any:
        if sys._getframe(1).f_globals is namespace:
            overrides = vars(import_view("numpy", Dialect.PYTHON3))
            if name in overrides:
                return overrides[name]
        return get_missing(name)

    vars(np)["__getattr__"] = get_removed


def configure_ipython(dialect: Dialect) -> None:
    """Translate the later cells of the running IPython shell, if there is one."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if not shell:
        return
    shell.user_global_ns["__builtins__"] = get_builtins(dialect)
    features: set[str] = set()  # a `__future__` import applies to later cells too

    def parse_cell(source: str, filename: str = "<unknown>", symbol: str = "exec") -> ast.AST:
        tree, cell_dialect, cell_features = parse_source(
            source, filename, dialect, symbol, features
        )
        features.update(cell_features)
        return rewrite_expressions(tree, cell_dialect, features)

    shell.compile.ast_parse = parse_cell


def configure_pytest(rewrite: ModuleType, dialect: Dialect) -> None:
    """Make the import hook in `_pytest.assertion.rewrite` translate legacy test modules."""
    execute_unchanged = rewrite.AssertionRewritingHook.exec_module

    def execute_test_module(hook: Any, module: ModuleType) -> None:
        path = module.__file__ or ""
        if not (test_dialect := select_dialect(module.__name__, path, dialect)):
            return execute_unchanged(hook, module)
        source = Path(path).read_bytes()

        def rewrite_asserts(tree: ast.AST) -> None:
            rewrite.rewrite_asserts(tree, source, path, hook.config)
            for node in ast.walk(tree):  # the imports that pytest adds have no end position
                if isinstance(node, ast.stmt | ast.alias) and node.end_lineno is None:
                    node.end_lineno, node.end_col_offset = node.lineno, node.col_offset

        translation = translate_source(source, path, test_dialect, preprocess=rewrite_asserts)
        execute_module(translation, vars(module))

    rewrite.AssertionRewritingHook.exec_module = execute_test_module
