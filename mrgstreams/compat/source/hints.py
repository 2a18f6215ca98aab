"""Reports an uncaught exception without the launcher's frames, and suggests `--python2`."""

__lazy_modules__ = ["mrgstreams.compat.source.python2.syntax", "fissix.fixes.fix_imports"]

import ast
import re
import runpy
import traceback
from pathlib import Path
from types import TracebackType

from fissix.fixes.fix_imports import MAPPING as RENAMED_MODULES

from mrgstreams.compat.source.python2.attributes import ATTRIBUTE_GETTERS
from mrgstreams.compat.source.python2.builtins import BUILTINS
from mrgstreams.compat.source.python2.syntax import parse_python2
from mrgstreams.compat.source.selection import Dialect
from mrgstreams.compat.source.views import find_view_spec

PYTHON2_HINT = "This looks like Python 2 code: try `python -m mrgstreams run --python2`."

_PACKAGE = Path(__file__).parents[2]
_HIDDEN_FILES = (
    *map(str, (_PACKAGE / "compat" / "source", _PACKAGE / "cli", _PACKAGE / "__main__.py")),
    runpy.run_path.__code__.co_filename,
    "<frozen importlib",
    ast.__file__,
)
_PYTHON2_MESSAGE = re.compile(
    r"'(dict_keys|dict_values|dict_items|odict_keys|odict_values|map|zip|filter|range)'"
    r"|\"(dict_keys|dict_values|dict_items|map|zip|filter|range)\""
    r"|'float' object cannot be interpreted as an integer|indices must be integers"
    r"|a bytes-like object is required|must be str, not bytes|codec can't decode"
    r"|not supported between instances of .*'NoneType'|keyword argument 'cmp'"
    r"|'str' object has no attribute 'decode'|module 'sys' has no attribute"
)
_PYTHON2_ATTRIBUTE = re.compile(r"iter\w+|has_key|next|(func|im)_\w+")


def is_typical_of_python2(error: BaseException) -> bool:
    """Return whether `error` is one that Python 2 code commonly raises on Python 3."""
    name = getattr(error, "name", None) or ""
    if isinstance(error, SyntaxError):
        try:
            parse_python2(Path(error.filename or "").read_bytes(), "", "exec")
        except (OSError, SyntaxError):
            return False
        return True
    if isinstance(error, NameError):
        line = traceback.extract_tb(error.__traceback__)[-1].line or ""
        is_except_target = re.match(rf"except\b.*, *{re.escape(name)} *:", line)
        return name in BUILTINS or name == "execfile" or bool(is_except_target)
    if isinstance(error, ModuleNotFoundError):
        files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        importers = [Path(file) for file in files if not file.startswith(_HIDDEN_FILES)][-1:]
        is_sibling = any(file.with_name(f"{name or '_'}.py").exists() for file in importers)
        is_removed = name in RENAMED_MODULES or name in (
            "urllib2",
            "sets",
            "exceptions",
            "UserDict",
        )
        return is_sibling or is_removed
    if isinstance(error, ImportError | AttributeError):
        module = name if isinstance(error, ImportError) else getattr(error.obj, "__name__", "")
        attribute = getattr(error, "name_from", None) or name
        spec = find_view_spec(str(module), Dialect.PYTHON2)
        if spec and attribute in spec.overrides:
            return True
        if name in ATTRIBUTE_GETTERS and _PYTHON2_ATTRIBUTE.fullmatch(name):
            return True
    is_builtin = isinstance(error, TypeError | AttributeError | UnicodeDecodeError)
    return is_builtin and bool(_PYTHON2_MESSAGE.search(str(error)))


def remove_hidden_frames(head: TracebackType | None) -> TracebackType | None:
    """Return the traceback `head` without the frames of the launcher and of import machinery."""
    entries = []
    while head:
        entries.append(head)
        head = head.tb_next
    for entry in reversed(entries):
        if not entry.tb_frame.f_code.co_filename.startswith(_HIDDEN_FILES):
            head = TracebackType(head, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return head
