"""Calls `compat.install` in each Python process that descends from one that called it.

The interpreter may be of any version, so this file uses only syntax that Python 2.7 has too.
"""

import os
import sys


def _translate_command():  # type: ignore[no-untyped-def]
    """Restart `python -c COMMAND` with a command that translates it: `-c` has no import hook."""
    arguments = list(sys.orig_argv)
    index = len(arguments) - len(sys.argv)
    has_command = sys.argv[0] == "-c" and arguments[index - 1].endswith("c")
    if has_command and not arguments[index].startswith(
        ("from multiprocessing.", "from mrgstreams.")
    ):
        arguments[index] = (
            "from mrgstreams.compat.source.loader import execute_command; execute_command("
            + repr(arguments[index])
            + ")"
        )
        os.execv(sys.executable, arguments)


_startup_directory = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _startup_directory]

# An interpreter from another environment may lack this library, or have the real Theano.
if os.environ.get("MRGSTREAMS_COMPAT_PREFIX") == sys.prefix:
    if os.name == "posix":  # elsewhere, `execv` starts a process that the parent does not wait for
        _translate_command()
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(_startup_directory))))
    from mrgstreams.compat import install

    sys.path.pop()
    install(python2=os.environ.get("MRGSTREAMS_COMPAT_DIALECT") == "python2")

# Import the environment's own `sitecustomize`, which this module shadows, if there is one.
_this_module = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this_module
