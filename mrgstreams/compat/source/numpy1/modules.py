"""The views of NumPy and its submodules, and of `math`."""

import contextlib
import math
import pickle
import sys
import unittest
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from mrgstreams.compat.source.numpy1 import functions, ragged, svd
from mrgstreams.compat.source.numpy1.indexing import extract_scalar
from mrgstreams.compat.source.views import ViewSpec


class _Cast:
    """`np.cast[dtype](value)`."""

    def __getitem__(self, dtype: Any) -> Callable[[Any], np.ndarray]:
        return lambda value: np.asarray(value).astype(dtype)


def _convert_to_float_array(a: Any, dtype: Any = np.float64) -> np.ndarray:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)


def _get_scalar_type(value: Any, default: Any = None) -> Any:
    with contextlib.suppress(TypeError):
        return np.dtype(value).type
    return default


def _accept_one_element(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function of `math`, extended to arrays of one element."""

    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except TypeError:
            return function(*map(extract_scalar, arguments), **options)

    return call


_SCALAR_TYPES = {
    "int": [np.int8, np.int16, np.int32, np.int64],
    "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
    "float": [np.float16, np.float32, np.float64, np.longdouble],
    "complex": [np.complex64, np.complex128, np.clongdouble],
    "others": [bool, object, bytes, str, np.void],
}
_BUILTIN_ALIASES = {
    **{kind.__name__: kind for kind in (bool, int, float, complex, object, str)},
    "long": int,
    "unicode": str,
}
_REMOVED_NAMES = {
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), np.inf),
    **dict.fromkeys(("NaN", "NAN"), np.nan),
    **dict.fromkeys(("complex_", "cfloat"), np.complex128),
    **dict.fromkeys(("clongfloat", "longcomplex"), np.clongdouble),
    **dict.fromkeys(("unicode_", "unicode0", "str0"), np.str_),
    **{
        name: getattr(np.exceptions, name)
        for name in ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning")
    },
    "NINF": -np.inf,
    "NZERO": -0.0,
    "PZERO": 0.0,
    "MAXDIMS": 32,
    "DataSource": np.lib.npyio.DataSource,
    "Tester": lambda *arguments: type("Tester", (), {"test": None, "bench": None}),
    "alen": lambda a: len(np.atleast_1d(a)),
    "alltrue": np.all,
    "asfarray": _convert_to_float_array,
    "asscalar": lambda a: a.item(),
    "bool8": np.bool_,
    "byte_bounds": np.lib.array_utils.byte_bounds,
    "cast": _Cast(),
    "chararray": np.char.chararray,
    "cumproduct": np.cumprod,
    "find_common_type": functions.find_common_type,
    "float_": np.float64,
    "getbuffer": lambda array: memoryview(array).cast("B"),
    "in1d": lambda *arguments, **options: np.isin(*arguments, **options).ravel(),
    "int0": np.intp,
    "issubclass_": lambda kind, base: isinstance(kind, type) and issubclass(kind, base),
    "issubsctype": np.issubdtype,
    "loads": pickle.loads,
    "longfloat": np.longdouble,
    "mat": np.asmatrix,
    "math": math,
    "msort": lambda a: np.sort(a, axis=0),
    "obj2sctype": _get_scalar_type,
    "object0": np.object_,
    "product": np.prod,
    "rank": np.ndim,
    "round_": np.round,
    "row_stack": ragged.accept_iterables(np.vstack),
    "sctype2char": lambda kind: np.dtype(kind).char,
    "sctypes": _SCALAR_TYPES,
    "singlecomplex": np.complex64,
    "sometrue": np.any,
    "string_": np.bytes_,
    "sys": sys,
    "trapz": np.trapezoid,
    "typeDict": np.sctypeDict | {np.dtype(kind).num: kind for kind in np.sctypeDict.values()},
    "uint0": np.uintp,
    "warnings": warnings,
}


def _wrap_functions(wrap: Callable[..., Any], names: str, *arguments: Any) -> dict[str, Any]:
    return {name: wrap(getattr(np, name), *arguments) for name in names.split()}


_BINARY_UFUNCS = """
    add subtract multiply divide true_divide floor_divide mod remainder fmod power maximum minimum
    fmax fmin arctan2 hypot logaddexp logaddexp2 copysign nextafter equal not_equal less less_equal
    greater greater_equal bitwise_and bitwise_or bitwise_xor left_shift right_shift
"""
_RAGGED_FUNCTIONS = """
    amax amin append array_split atleast_1d copy empty_like flip flipud insert max mean min ndim
    ones_like ravel repeat roll shape size sort split squeeze take tile transpose zeros_like
"""
_CHANGED_FUNCTIONS = {
    **_wrap_functions(functions.promote_arguments, _BINARY_UFUNCS, 0, 2),
    **_wrap_functions(functions.promote_arguments, "where", 1, 3),
    **_wrap_functions(functions.round_to_float, "floor ceil trunc"),
    **_wrap_functions(functions.accept_float_sizes, "zeros ones empty full", 0, "shape"),
    **_wrap_functions(ragged.accept_iterables, "stack hstack vstack dstack column_stack"),
    **_wrap_functions(ragged.accept_ragged_contents, "save savez savez_compressed"),
    **_wrap_functions(functions.rename_interpolation, "percentile quantile nanpercentile"),
    **_wrap_functions(functions.return_list, "meshgrid broadcast_arrays gradient"),
    **_wrap_functions(ragged.accept_ragged, _RAGGED_FUNCTIONS),
    "argpartition": functions.partition_indices,
    "argsort": functions.sort_indices,
    "array": ragged.create_array,
    "asanyarray": ragged.convert_to_any_array,
    "asarray": ragged.convert_to_array,
    "can_cast": functions.can_cast,
    "clip": functions.clip_values,
    "concatenate": ragged.accept_iterables(np.concatenate),
    "cross": functions.compute_cross_product,
    "delete": functions.delete_elements,
    "expand_dims": functions.insert_axis,
    "fromstring": functions.parse_string,
    "histogram": functions.compute_histogram,
    "issubdtype": functions.is_subtype,
    "linspace": functions.create_linspace,
    "load": functions.load_array,
    "partition": functions.partition_values,
    "reshape": functions.accept_float_sizes(functions.reshape_array, 1, "newshape"),
    "result_type": functions.compute_result_type,
    "set_printoptions": functions.set_print_options,
    "sum": functions.sum_elements,
    "unique": functions.find_unique,
    "unravel_index": functions.unravel_index,
}
# `from numpy import *` did not shadow these builtins, and did not import these modules.
_NOT_EXPORTED = {*_BUILTIN_ALIASES, "abs", "max", "min", "pow", "round", "sys", "warnings"}
_NOT_EXPORTED |= {"f2py", "testing", "typing", "test", "strings", "exceptions", "dtypes", "core"}

NUMPY_OVERRIDES = {**_BUILTIN_ALIASES, **_REMOVED_NAMES, **_CHANGED_FUNCTIONS}
EXPORTED_NAMES = sorted({*np.__all__, *NUMPY_OVERRIDES} - _NOT_EXPORTED)
# `numpy.lib` exported the functions that it defines, such as `pad`.
_LIB_NAMES = {
    name: NUMPY_OVERRIDES.get(name, function)
    for name, function in vars(np).items()
    if name in np.__all__ and callable(function) and not hasattr(np.lib, name)
}
_MATH_FUNCTIONS = "ceil cos exp fabs floor isinf isnan log log10 log1p log2 pow sin sqrt tanh"

VIEWS = {
    "numpy": ViewSpec("numpy", {**NUMPY_OVERRIDES, "__all__": EXPORTED_NAMES}),
    "numpy.lib": ViewSpec("numpy.lib", _LIB_NAMES),
    "numpy.lib.npyio": ViewSpec("numpy.lib.npyio", _LIB_NAMES),
    "numpy.linalg": ViewSpec(
        "numpy.linalg",
        {
            "eig": functions.drop_zero_imaginary(np.linalg.eig),
            "eigvals": functions.drop_zero_imaginary(np.linalg.eigvals),
            "lstsq": functions.solve_least_squares,
            "svd": svd.restore_signs(np.linalg.svd),
            "solve": functions.solve_system,
        },
    ),
    "numpy.linalg.linalg": ViewSpec("numpy.linalg", {}),
    "numpy.random": ViewSpec(
        "numpy.random",
        {
            "choice": ragged.accept_ragged(np.random.choice),
            "permutation": ragged.accept_ragged(np.random.permutation),
            "random_integers": functions.draw_inclusive_integers,
        },
    ),
    "numpy.testing": ViewSpec(
        "numpy.testing", {"Tester": _REMOVED_NAMES["Tester"], "run_module_suite": unittest.main}
    ),
    "numpy.distutils": ViewSpec(None, {}),  # PyMC3 imports it to look for a BLAS configuration
    "numpy.testing.utils": ViewSpec("numpy.testing", {}),
    "numpy.core.umath_tests": ViewSpec(None, {"inner1d": np.vecdot, "matrix_multiply": np.matmul}),
    **{
        f"numpy.lib.{name}": ViewSpec("numpy", NUMPY_OVERRIDES)
        for name in ("arraypad", "arraysetops", "function_base", "index_tricks", "shape_base")
    },
    "math": ViewSpec(
        "math", {name: _accept_one_element(getattr(math, name)) for name in _MATH_FUNCTIONS.split()}
    ),
}
