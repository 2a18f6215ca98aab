"""Compiles legacy source, and caches the bytecode."""

__lazy_modules__ = ["mrgstreams.compat.source.python2.syntax"]  # a cache hit does not need fissix

import ast
import marshal
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from mrgstreams.compat.source.expressions import ExpressionRewriter
from mrgstreams.compat.source.numpy1 import operators as numpy1
from mrgstreams.compat.source.python2 import attributes as python2
from mrgstreams.compat.source.python2.rewrites import rewrite_module
from mrgstreams.compat.source.python2.syntax import parse_python2
from mrgstreams.compat.source.selection import Dialect, is_valid_python3

_NUMBER_CONVERSIONS = (
    "float",
    "int",
    "complex",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


class Translation(NamedTuple):
    """Compiled legacy source, and the dialect whose builtins it requires."""

    code: CodeType
    dialect: Dialect


def rewrite_expressions(
    tree: ast.AST, dialect: Dialect, features: Collection[str], has_new_globals: bool = False
) -> ast.AST:
    """Rewrite `tree` in place for `dialect` with the `__future__` `features`, and return it."""
    if dialect is Dialect.PYTHON2:
        conversions = (*_NUMBER_CONVERSIONS, "bytearray", "long", "str")
        rewriter = ExpressionRewriter(
            dialect.value, python2.ATTRIBUTE_GETTERS, conversions, "division" not in features
        )
    else:
        rewriter = ExpressionRewriter(
            dialect.value, numpy1.ATTRIBUTE_GETTERS, _NUMBER_CONVERSIONS, floors_division=False
        )
    rewriter.rewrite(tree, has_new_globals)
    return ast.fix_missing_locations(tree)


def parse_source(
    source: bytes | str, filename: str, dialect: Dialect, mode: str, features: Collection[str]
) -> tuple[ast.AST, Dialect, Collection[str]]:
    """Return the Python 3 AST of `source`, its dialect, and the `__future__` features in effect.

    `features` are inherited. Source that is valid only in Python 3 has that dialect.
    """
    if dialect is Dialect.PYTHON2:
        try:
            tree, features = parse_python2(source, filename, mode, features)
        except SyntaxError:
            if not is_valid_python3(source):
                raise
        else:
            rewrite_module(tree, features)
            return ast.fix_missing_locations(tree), dialect, features
    return ast.parse(source, filename, mode), Dialect.PYTHON3, ()


@contextmanager
def _allow_deep_recursion() -> Iterator[None]:
    """Raise the recursion limit: a rewriter takes several frames for each term of a long sum."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 20_000)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def translate_source(
    source: bytes | str,
    filename: str,
    dialect: Dialect,
    mode: str = "exec",
    features: Collection[str] = (),
    preprocess: Callable[[ast.AST], None] | None = None,
    has_new_globals: bool = False,
) -> Translation:
    """Compile `source`. `preprocess` may modify the AST before its expressions are rewritten."""
    # Old code has invalid escapes and `is` with a literal, about which Python did not warn.
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning), _allow_deep_recursion():
        tree, dialect, features = parse_source(source, filename, dialect, mode, features)
        if preprocess:
            preprocess(tree)
        rewrite_expressions(tree, dialect, features, has_new_globals)
        code = compile(tree, filename, mode, dont_inherit=True)  # type: ignore[call-overload]
    return Translation(code, dialect)


@cache
def _hash_translator() -> bytes:
    """Return a digest of this package, so that a new version invalidates cached bytecode."""
    paths = sorted(Path(__file__).parent.rglob("*.py"))
    return source_hash(b"".join(path.read_bytes() for path in paths))


def translate_file(path: str, dialect: Dialect) -> Translation:
    """Compile the file at `path`, or load the result from `__pycache__`."""
    loader = SourceFileLoader("", path)
    source = loader.get_data(path)
    cache_path = cache_from_source(path, optimization=f"mrgstreams{dialect.value}")
    inputs = repr((path, sys.flags.optimize)).encode() + _hash_translator() + source
    header = MAGIC_NUMBER + source_hash(inputs)
    with suppress(OSError, EOFError, ValueError):
        data = loader.get_data(cache_path)
        if data.startswith(header):
            code, dialect_name = marshal.loads(data[len(header) :])
            return Translation(code, Dialect(dialect_name))
    translation = translate_source(source, path, dialect, has_new_globals=True)
    if not sys.dont_write_bytecode:
        data = marshal.dumps((translation.code, translation.dialect.value))
        loader.set_data(cache_path, header + data)
    return translation
