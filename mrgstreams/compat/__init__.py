"""Theano's interface on PyTensor, and the Python and NumPy that its programs were written for.

Importing this package changes nothing. `names` lists what `install` provides, `patches` what that
changes in PyTensor, and `source` how it compiles the program's modules.
"""

__lazy_modules__ = ["mrgstreams.compat.source.frontends", "mrgstreams.compat.source.installation"]

import os
import sys
from pathlib import Path

from mrgstreams.compat import aliases
from mrgstreams.compat.importer import TheanoImporter
from mrgstreams.compat.source.frontends import provide_removed_names
from mrgstreams.compat.source.installation import install_hooks
from mrgstreams.compat.source.selection import EXCLUDED_PACKAGES, Dialect

__all__ = ["install"]


def install(*, python2: bool = False) -> None:
    """Provide `import theano` in this process and in the Python processes that it starts.

    The program's modules that are imported afterwards, and later notebook cells, get the semantics
    of NumPy 1. The calling module gets only NumPy's removed names. PyTensor is not imported until
    `theano` is, so a program may still set `THEANO_FLAGS`.

    Parameters
    ----------
    python2
        Whether those modules and cells are Python 2. Once set, it stays in effect.
    """
    if TheanoImporter not in sys.meta_path:
        if "theano" in sys.modules:
            raise RuntimeError(
                "another theano is already imported; call install() before importing it"
            )
        sys.meta_path.insert(0, TheanoImporter)
        aliases.restore_aliases()
        aliases.restore_defaults()
        caller = sys._getframe(1).f_globals
        if caller.get("__name__", "").partition(".")[0] not in EXCLUDED_PACKAGES:
            provide_removed_names(caller)
    elif not python2:
        return
    dialect = Dialect.PYTHON2 if python2 else Dialect.PYTHON3
    install_hooks(dialect)
    _configure_child_processes(dialect)


def _configure_child_processes(dialect: Dialect) -> None:
    """Set the environment variables through which `startup` calls `install` in a child."""
    startup_directory = str(Path(__file__).with_name("startup"))
    # An empty entry denotes the working directory, but an empty variable has no entries.
    entries = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([startup_directory, *entries]))
    os.environ["MRGSTREAMS_COMPAT_PREFIX"] = sys.prefix
    os.environ["MRGSTREAMS_COMPAT_DIALECT"] = dialect.value
