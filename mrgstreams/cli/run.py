"""`python -m mrgstreams run`: runs a Theano program as `python` would have."""

import builtins
import os
import pkgutil
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from mrgstreams.compat import install

# What `python -m` calls. The public functions remove `__main__` after its last line, and then a
# thread or an exit handler cannot pickle a model whose class is defined there.
_run_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def run_program(target: str, arguments: Sequence[str], is_module: bool, python2: bool) -> int:
    """Run the module or path `target` as `__main__`, with `arguments` in `sys.argv`."""
    install(python2=python2)
    sys.argv = [target, *arguments]
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if is_module:
        _run_as_main(target)
        return 0
    path = os.path.abspath(target)
    if not sys.flags.safe_path:
        del sys.path[0]  # the working directory, which `-m mrgstreams` added
    if pkgutil.get_importer(path):  # a legacy script, a directory or a zip file
        sys.path.insert(0, path)
        _run_as_main("__main__", alter_argv=False)
        return 0
    if not sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    main.__file__ = path
    with open(path, "rb") as file:
        bytecode = pkgutil.read_code(file) if path.endswith(".pyc") else None
    exec(bytecode or compile(Path(path).read_bytes(), path, "exec"), vars(main))
    return 0
