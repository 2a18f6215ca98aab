"""The views of SciPy and its submodules.

SciPy's submodules are slow to import, so a function that has moved is resolved at its first call.
"""

import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from mrgstreams.compat.source.numpy1 import images, svd
from mrgstreams.compat.source.numpy1.modules import EXPORTED_NAMES, NUMPY_OVERRIDES
from mrgstreams.compat.source.views import ViewSpec, defer_functions

_IMAGE_FUNCTIONS = "bytescale fromimage imfilter imread imresize imrotate imsave imshow toimage"
_WINDOWS = """
    barthann bartlett blackman blackmanharris bohman boxcar chebwin cosine exponential flattop
    gaussian general_gaussian hamming hann kaiser nuttall parzen triang tukey
"""
_SUBMODULE_NAMES = {"fft", "linalg", "show_config", "__version__"}


def _compute_mode(
    a: Any, axis: Any = 0, nan_policy: str = "propagate", keepdims: bool = True
) -> Any:
    return pkgutil.resolve_name("scipy.stats:mode")(a, axis, nan_policy, keepdims)


def _solve_system(a: Any, b: Any, sym_pos: bool = False, *arguments: Any, **options: Any) -> Any:
    if sym_pos:
        options["assume_a"] = "pos"
    return pkgutil.resolve_name("scipy.linalg:solve")(a, b, *arguments, **options)


def _rename_eigvals(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return `eigh` or `eigvalsh`, with `eigvals` as a name for `subset_by_index`."""

    def call(*arguments: Any, eigvals: Any = None, turbo: bool = True, **options: Any) -> Any:
        return function(*arguments, **{"subset_by_index": eigvals} | options)

    return call


# SciPy's top level exported NumPy's names, with the complex-valued `sqrt` and `log` of `emath`.
_NUMPY_NAMES = {
    **{
        name: NUMPY_OVERRIDES[name] if name in NUMPY_OVERRIDES else getattr(np, name)
        for name in set(EXPORTED_NAMES) - _SUBMODULE_NAMES
    },
    **{name: getattr(np.emath, name) for name in np.emath.__all__},
    "rand": np.random.rand,
    "randn": np.random.randn,
}

VIEWS = {
    "scipy": ViewSpec("scipy", {**_NUMPY_NAMES, "__all__": sorted(_NUMPY_NAMES)}),
    "scipy.misc": ViewSpec(
        None,
        {
            **{name: getattr(images, name) for name in _IMAGE_FUNCTIONS.split()},
            **defer_functions("scipy.special", "comb factorial factorial2 factorialk logsumexp"),
        },
    ),
    "scipy.misc.pilutil": ViewSpec(images.__name__, {}),
    "scipy.ndimage": ViewSpec("scipy.ndimage", {"imread": images.imread}),
    "scipy.signal": ViewSpec(
        "scipy.signal", defer_functions("scipy.signal.windows", f"{_WINDOWS} hanning=hann")
    ),
    "scipy.integrate": ViewSpec(
        "scipy.integrate",
        defer_functions(
            "scipy.integrate", "cumtrapz=cumulative_trapezoid simps=simpson trapz=trapezoid"
        ),
    ),
    "scipy.linalg": ViewSpec(
        "scipy.linalg",
        {
            **{name: getattr(np, name) for name in ("kron", "tri", "tril", "triu")},
            **defer_functions("scipy.linalg", "pinv2=pinv"),
            **{
                name: _rename_eigvals(function)
                for name, function in defer_functions("scipy.linalg", "eigh eigvalsh").items()
            },
            "solve": _solve_system,
            "svd": svd.restore_signs(defer_functions("scipy.linalg", "svd")["svd"]),
        },
    ),
    "scipy.sparse": ViewSpec("scipy.sparse", {}),
    **{
        f"scipy.sparse.linalg{suffix}": ViewSpec("scipy.sparse.linalg", {})
        for suffix in ("", ".eigen", ".eigen.arpack", ".dsolve", ".isolve")
    },
    "scipy.stats": ViewSpec(
        "scipy.stats",
        {
            "itemfreq": lambda a: np.array(np.unique(a, return_counts=True)).T,
            "mode": _compute_mode,
        },
    ),
}
