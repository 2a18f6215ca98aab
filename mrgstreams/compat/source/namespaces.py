"""The builtins of legacy modules: one dictionary for each dialect, used as `__builtins__`."""

__lazy_modules__ = ["fissix.fixes.fix_imports"]

import builtins
import operator
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np
from fissix.fixes.fix_imports import MAPPING as RENAMED_MODULES

from mrgstreams.compat.source.compiler import Translation, translate_source
from mrgstreams.compat.source.nodes import FUTURE_FEATURES, format_helper_name
from mrgstreams.compat.source.numpy1 import indexing
from mrgstreams.compat.source.numpy1 import operators as numpy1
from mrgstreams.compat.source.numpy1.promotion import NUMPY_TYPES, promote_pair
from mrgstreams.compat.source.python2 import attributes, files, strings
from mrgstreams.compat.source.python2 import builtins as python2_builtins
from mrgstreams.compat.source.python2 import operators as python2
from mrgstreams.compat.source.selection import Dialect
from mrgstreams.compat.source.views import find_view_spec, import_view, replace_function

type Namespace = dict[str, Any]


def install_helpers() -> None:
    """Define the helpers that rewritten code calls.

    They are in the real `builtins`, where a function that cloudpickle has copied also finds them.
    """
    helpers: Namespace = {
        "type": type,
        "int": int,
        "call": operator.call,
        "DIVISIBLE_TYPES": frozenset({int, float, np.float64}),  # with one integer type
        "INDEX_TYPES": frozenset({int, np.int64, np.int32, str, slice, type(None)}),
        "NUMBER_TYPES": numpy1.NUMBER_TYPES,
        "SCALAR_TYPES": numpy1.NUMBER_TYPES | {str},
        "CONDITION_TYPES": frozenset({bool, int, float, str, list, dict, tuple, type(None)}),
        "convert_condition": numpy1.convert_condition,
        "CONTAINER_TYPES": frozenset({list, dict}),
        "convert_index": indexing.convert_index,
        "resolve_index": indexing.resolve_index,
        "hide_array": lambda value: NotImplemented if isinstance(value, np.ndarray) else value,
        "wrap_target": indexing.wrap_target,
        "python3_convert": numpy1.convert_scalar,
        "python2_convert": python2_builtins.convert_value,
        "Printer": strings.Printer,
        "repr": strings.format_repr,
        "exec": _execute_statement,
        "get_locals": lambda: sys._getframe(1).f_locals,
        "iterate": files.iterate_lines,
        "stop_early": python2.stop_at_stop_iteration,
        "adapt_class": python2.adapt_class,
        "create_class": python2.create_class,
        "create_exception": python2.create_exception,
    }
    tables: dict[str, Mapping[str, Any]] = {
        "python3_resolve": numpy1.create_resolvers(),
        "python2_resolve": python2.create_resolvers(),
        "python3_get": numpy1.ATTRIBUTE_GETTERS,
        "python2_get": attributes.ATTRIBUTE_GETTERS,
    }
    for prefix, table in tables.items():
        helpers |= {f"{prefix}_{name}": helper for name, helper in table.items()}
    vars(builtins).update({format_helper_name(name): helper for name, helper in helpers.items()})


@cache
def _create_builtins(dialect: Dialect) -> Namespace:
    overrides: Namespace = {
        "__import__": partial(_import_module, dialect),
        "compile": partial(_compile_string, dialect),
        "eval": partial(_run_string, dialect, "eval"),
        "exec": partial(_run_string, dialect, "exec"),
        "sum": _sum_values,
    }
    if dialect is Dialect.PYTHON2:
        overrides |= python2_builtins.BUILTINS | {"execfile": _execute_file, "input": _read_value}
    return {name: replace_function(builtins, name, value) for name, value in overrides.items()}


def get_builtins(dialect: Dialect) -> Namespace:
    """Return the builtins of `dialect`, updated with any name added to the real `builtins`."""
    namespace = _create_builtins(dialect)
    namespace.update(
        {name: vars(builtins)[name] for name in vars(builtins).keys() - namespace.keys()}
    )
    return namespace


def execute_module(translation: Translation, namespace: Namespace) -> None:
    """Run `translation` with the globals `namespace`."""
    namespace["__builtins__"] = get_builtins(translation.dialect)
    exec(translation.code, namespace)


def _sum_values(values: Iterable[Any], /, start: Any = 0) -> Any:
    """Implement `sum` with NumPy 1's promotion, and without Python 3.12's compensation."""
    values = list(values)
    if isinstance(start, str) or set(map(type, values)) <= {int, bool}:
        return sum(values, start)
    for value in values:
        if isinstance(value, NUMPY_TYPES) or isinstance(start, NUMPY_TYPES):
            start, value = promote_pair(start, value)
        start = start + value
    return start


# Imports


class _BuiltinsModule(ModuleType):
    """The module `builtins` or `__builtin__`. An assignment applies to every module."""

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(builtins, name, getattr(value, "original", value))
        for dialect in Dialect:
            _create_builtins(dialect)[name] = value
        super().__setattr__(name, value)


def _get_features(namespace: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(namespace.get(FUTURE_FEATURES, "").split())


def _has_sibling(namespace: Mapping[str, Any], name: str) -> bool:
    """Return whether the package of the module with the globals `namespace` contains `name`."""
    package = sys.modules.get(namespace.get("__package__") or "")
    if not hasattr(package, "__path__") or "absolute_import" in _get_features(namespace):
        return False
    assert package
    qualified_name = f"{package.__name__}.{name}"
    module = sys.modules.get(qualified_name)
    spec = getattr(module, "__spec__", None) or PathFinder.find_spec(
        qualified_name, package.__path__
    )
    return bool(spec and spec.origin)  # a directory without `__init__.py` was not a package


def _import_module(
    dialect: Dialect,
    name: str,
    globals: Namespace | None = None,
    locals: Namespace | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    """Implement `__import__`, with views and Python 2's implicit relative imports."""
    # C's `PyImport_Import` passes an empty list, and then reads the module from `sys.modules`.
    if level > 0 or (fromlist == [] and globals is locals):
        return builtins.__import__(name, globals, locals, fromlist or (), max(level, 0))
    top_level = name.partition(".")[0]
    is_python2 = dialect is Dialect.PYTHON2
    if is_python2 and globals and _has_sibling(globals, top_level):
        return builtins.__import__(name, globals, locals, fromlist or (), 1)
    if name == "builtins" or (is_python2 and name == "__builtin__"):
        module = _BuiltinsModule(name)
        vars(module).update(get_builtins(dialect if name == "__builtin__" else Dialect.PYTHON3))
        return module
    if find_view_spec(top_level, dialect):
        view = import_view(name, dialect)
        for item in fromlist or ():
            if not hasattr(view, item) and view.__spec__:
                builtins.__import__(view.__spec__.name, fromlist=[item])
        return view if fromlist else import_view(top_level, dialect)
    try:
        return builtins.__import__(name, globals, locals, fromlist or ())
    except ModuleNotFoundError as error:
        if not (is_python2 and error.name == name and name in RENAMED_MODULES):
            raise
    return import_module(RENAMED_MODULES[name])


# Source in strings


@lru_cache(maxsize=256)
def _translate_string(
    source: str | bytes, filename: str, dialect: Dialect, mode: str, features: tuple[str, ...]
) -> CodeType:
    if mode == "eval":
        source = source.strip()
    if dialect is Dialect.PYTHON2 and isinstance(source, str):
        source = (
            strings.encode_string(source) if not isinstance(source, strings.unicode) else source
        )
    return translate_source(source, filename, dialect, mode, features).code


def _compile_string(
    dialect: Dialect, source: Any, filename: Any, mode: str, *arguments: Any, **options: Any
) -> Any:
    """Implement `compile`. With flags, as for an AST, it is Python 3's."""
    if arguments or options or mode == "single" or not isinstance(source, str | bytes):
        return compile(source, filename, mode, *arguments, **options)
    features = _get_features(sys._getframe(1).f_globals)
    return _translate_string(source, str(filename), dialect, mode, features)


def _run_in_frame(
    frame: FrameType,
    dialect: Dialect,
    mode: str,
    source: Any,
    globals: Namespace | None = None,
    locals: Any = None,
) -> Any:
    """Evaluate `source`, by default with the variables of `frame`."""
    if globals is None:
        globals = frame.f_globals
        if locals is None:  # only Python 2 lets the source assign to a function's variables
            locals = frame.f_locals if dialect is Dialect.PYTHON2 else _copy_locals(frame)
    namespace = globals.setdefault("__builtins__", get_builtins(dialect))
    has_helpers = format_helper_name("call") in getattr(namespace, "__dict__", namespace or ())
    if isinstance(source, str | bytes) and has_helpers:
        source = _translate_string(
            source, "<string>", dialect, mode, _get_features(frame.f_globals)
        )
    return (eval if mode == "eval" else exec)(source, globals, locals)


def _copy_locals(frame: FrameType) -> Namespace:
    return frame.f_locals if type(frame.f_locals) is dict else dict(frame.f_locals)


def _run_string(
    dialect: Dialect, mode: str, source: Any, /, *arguments: Any, **options: Any
) -> Any:
    """Implement `eval` or `exec`, whichever `mode` names."""
    return _run_in_frame(sys._getframe(1), dialect, mode, source, *arguments, **options)


def _execute_statement(source: Any, *namespaces: Any) -> None:
    """Implement the `exec` statement, whose operand may also be a tuple or a file."""
    if isinstance(source, tuple):
        source, *namespaces = source  # type: ignore[assignment]
    if hasattr(source, "read"):
        source = source.read()
    frame = sys._getframe(1)
    if len(namespaces) < 2 or type(namespaces[1]).__name__ != "FrameLocalsProxy":
        _run_in_frame(frame, Dialect.PYTHON2, "exec", source, *namespaces)
        return
    # Through `locals()`, the source could create a function's variables but not assign to them.
    variables = dict(frame.f_locals)
    _run_in_frame(frame, Dialect.PYTHON2, "exec", source, namespaces[0], variables)
    code = frame.f_code
    for name in variables.keys() - {*code.co_varnames, *code.co_cellvars, *code.co_freevars}:
        frame.f_locals[name] = variables[name]


def _execute_file(filename: str, *namespaces: Any) -> None:
    """Implement `execfile`."""
    frame = sys._getframe(1)
    source = Path(filename).read_bytes()
    code = _translate_string(
        source, filename, Dialect.PYTHON2, "exec", _get_features(frame.f_globals)
    )
    _run_in_frame(frame, Dialect.PYTHON2, "exec", code, *namespaces)


def _read_value(prompt: str = "") -> Any:
    """Implement Python 2's `input`."""
    return _run_in_frame(sys._getframe(1), Dialect.PYTHON2, "eval", input(prompt))
