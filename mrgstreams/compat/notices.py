"""Emits the launcher's warnings, and filters those of PyTensor that a legacy program cannot fix."""

import os
import sysconfig
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# About interfaces that were current in Theano, or about how PyTensor compiles an op.
_SUPPRESSED_MESSAGES = (
    "Scan return signature will change",
    r"pytensor\.scan\S* is deprecated",
    "The `mode` argument of `scan` is deprecated",
    "The no_default_updates parameter is deprecated",
    "Numba will use object mode",
    "Loop fusion failed",
)
_LIBRARY_PREFIXES = (
    "<frozen ",
    f"{Path(__file__).parents[1]}{os.sep}",
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
)

emitted_messages: set[str] = set()


class TheanoWarning(UserWarning):
    """A program's behaviour under the launcher differs from its behaviour on Theano."""


def warn_once(message: str) -> None:
    """Warn the first time that `message` is given, at the innermost line outside libraries."""
    if message not in emitted_messages:
        emitted_messages.add(message)
        warnings.warn(message, TheanoWarning, skip_file_prefixes=_LIBRARY_PREFIXES)


@contextmanager
def suppress_pytensor_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "|".join(_SUPPRESSED_MESSAGES))
        yield
