"""`theano.compat`, `theano.gof.compilelock` and other small helpers that libraries import."""

import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytensor
from filelock import BaseFileLock, FileLock

version = "1.0.5"
enable_sparse = True
default_make_thunk: list[object] = []  # Pylearn2 appends to this; nothing reads it

_held_locks: list[BaseFileLock] = []


def get_lock(lock_dir: str | None = None, **options: Any) -> None:
    """Acquire the reentrant, inter-process lock of `lock_dir` or of the compilation directory."""
    path = Path(pytensor.config.compiledir, "lock_dir") if lock_dir is None else lock_dir
    lock = FileLock(f"{path}.lock", is_singleton=True)
    lock.acquire()
    _held_locks.append(lock)


def release_lock() -> None:
    """Release the lock that `get_lock` acquired last."""
    _held_locks.pop().release()


def get_lib_extension() -> str:
    return "pyd" if sys.platform == "win32" else "so"


def local_bitwidth() -> int:
    return 8 * struct.calcsize("P")


def python_int_bitwidth() -> int:
    return 8 * struct.calcsize("l")


def cmp(x: Any, y: Any) -> int:
    return int(x > y) - int(x < y)


def exc_message(e: BaseException) -> Any:
    return exc_message(e.args[0]) if isinstance(e.args[0], Exception) else e.args[0]


def decode(x: bytes) -> str:
    return x.decode()


def decode_iter(itr: Iterable[bytes]) -> Iterator[str]:
    return map(decode, itr)
