"""Determines which source files are legacy modules, and in which dialect."""

import ast
import enum
import os
import re
import sysconfig
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# mrgstreams, its dependencies and the hosts that it integrates with, wherever they are stored.
EXCLUDED_PACKAGES = frozenset(
    """
    mrgstreams numpy scipy pytensor numba llvmlite ml_dtypes filelock fissix platformdirs PIL
    setuptools _distutils_hack packaging jax jaxlib jax_plugins dask distributed pymc pycuda
    pytest _pytest IPython sitecustomize usercustomize lazylinker_ext scan_perform
    """.split()  # noqa: SIM905
)
# Blocks' dependencies, which need the legacy environment although they do not import Theano.
_COMPANION_PACKAGES = frozenset({"fuel", "picklable_itertools"})
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_SITE_DIRECTORY_NAMES = frozenset({"site-packages", "dist-packages"})
_THEANO_IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(?:\w+, *)*theano\b", re.MULTILINE)
_PYTHON2_STATEMENT = re.compile(rb"^[ \t]*(?:print +[^( ]|(?:except|raise) [\w.]+,)", re.MULTILINE)

_EXCEPT_COMMA = re.compile(rb"\bexcept\b.*, *[a-z]\w* *:")


class Dialect(enum.Enum):
    """The language of a legacy module. Both dialects have the semantics of NumPy 1."""

    PYTHON2 = "python2"
    PYTHON3 = "python3"


def select_dialect(module_name: str, path: str, default: Dialect) -> Dialect | None:
    """Return the dialect of the module stored at `path`, or None if it is not a legacy module.

    `default` is the dialect of the program's own modules.
    """
    if module_name.partition(".")[0] in EXCLUDED_PACKAGES:
        return None
    is_in_site_directory = not _SITE_DIRECTORY_NAMES.isdisjoint(path.split(os.sep))
    # This comes first because the calls below may import from the standard library.
    if path.startswith(_STANDARD_LIBRARY) and not is_in_site_directory:
        return None
    file = Path(path).absolute()
    package_depth = module_name.count(".") + (file.stem == "__init__")
    top_level = [file, *file.parents][min(package_depth, len(file.parents))]
    if _is_site_directory(top_level.parent):
        if top_level.name not in _COMPANION_PACKAGES and not _imports_theano(top_level):
            return None
        if default is Dialect.PYTHON2 and (
            _contains_python2(top_level) or not is_valid_python3(file.read_bytes())
        ):
            return Dialect.PYTHON2
        return Dialect.PYTHON3
    return None if is_in_site_directory else default


def is_valid_python3(source: bytes | str) -> bool:
    """Return whether this interpreter can parse `source`, and not as a different program.

    Since Python 3.14, `except Error, name:` catches two types.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(
                source,
                feature_version=(3, 13) if _EXCEPT_COMMA.search(os.fsencode(source)) else None,
            )
    except SyntaxError:
        return False
    return True


@cache
def _is_site_directory(directory: Path) -> bool:
    """Return whether pip installs into `directory`, as it also does with `--target`."""
    if directory.name in _SITE_DIRECTORY_NAMES:
        return True
    _, subdirectories, _ = next(os.walk(directory), ("", [], []))
    return any(name.endswith(".dist-info") for name in subdirectories)


def _read_sources(top_level: Path) -> Iterator[bytes]:
    """Yield the source of a top-level module, or of each module of a package but its tests."""
    if top_level.is_file():
        yield top_level.read_bytes()
    for directory, subdirectories, file_names in top_level.walk():
        subdirectories[:] = set(subdirectories) - {"tests", "__pycache__"}
        yield from ((directory / name).read_bytes() for name in file_names if name.endswith(".py"))


@cache
def _imports_theano(top_level: Path) -> bool:
    return any(
        b"theano" in source and _THEANO_IMPORT.search(source) for source in _read_sources(top_level)
    )


@cache
def _contains_python2(top_level: Path) -> bool:
    return any(
        _PYTHON2_STATEMENT.search(source) and not is_valid_python3(source)
        for source in _read_sources(top_level)
    )
