"""The settings that apply to the whole process: removed standard names, and changed defaults.

Everything else about old versions of Python and NumPy is in `source`, for legacy modules only.
"""

import collections
import collections.abc
import fractions
import inspect
import multiprocessing.context
import sys
import time
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy._core.printoptions import default_format_options_dict


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def getargspec(function: Callable[..., Any]) -> ArgSpec:
    return ArgSpec(*inspect.getfullargspec(function)[:4])


def compute_gcd(a: Any, b: Any) -> Any:
    """Implement `fractions.gcd`, whose result has the sign of `b`, and which takes any number."""
    while b:
        a, b = b, a % b
    return a


REMOVED: dict[ModuleType, dict[str, object]] = {
    collections: {
        name: getattr(collections.abc, name)
        for name in collections.abc.__all__
        if name != "ByteString"  # deprecated even there
    },
    inspect: {"getargspec": getargspec, "ArgSpec": ArgSpec},
    fractions: {"gcd": compute_gcd},
    time: {"clock": time.process_time},
}


def restore_aliases() -> None:
    """Define the names in `REMOVED`, which a program's old dependencies may also use."""
    for module, names in REMOVED.items():
        for name, value in names.items():
            vars(module).setdefault(name, value)


def restore_defaults() -> None:
    """Print NumPy's scalars as NumPy 1 did, and on Linux start worker processes with `fork`."""
    np.set_printoptions(legacy="1.25")  # [0.5], where NumPy 2 prints [np.float64(0.5)]
    default_format_options_dict["legacy"] = 125  # the options with which a thread starts
    if sys.platform == "linux":
        # `set_start_method` would make the program's own call of it raise.
        context: Any = multiprocessing.context._default_context  # type: ignore[attr-defined]
        context._default_context = context.get_context("fork")
