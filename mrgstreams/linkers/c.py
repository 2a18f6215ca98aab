"""The C that PyTensor's C linker compiles for each op. A draw only calls the built kernel."""

import hashlib
from functools import partial
from importlib.resources import files
from pathlib import Path

from mrgstreams.ops.draw import Draw
from mrgstreams.ops.hooks import CImplementation, get_c_implementation
from mrgstreams.ops.state import CONCURRENT_UPDATE_MESSAGE
from mrgstreams.ops.thread_safety import WriteBack

_HEADER_DIRECTORY = files("mrgstreams") / "csrc"

# Inlined instead of included, so that PyTensor's cache does not depend on the installation path.
SUPPORT_CODE = "".join(
    line
    for header in ("plan/call.h", "bindings/c_api.h", "bindings/c_linker.h")
    for line in (_HEADER_DIRECTORY / header).read_text().splitlines(keepends=True)
    if not line.startswith(("#pragma once", '#include "'))
)
# The cache key of compiled modules: a change to this file or to those headers invalidates them.
VERSION = hashlib.sha256(Path(__file__).read_bytes() + SUPPORT_CODE.encode()).hexdigest()


@get_c_implementation.register
def _get_draw_implementation(op: Draw) -> CImplementation:
    return CImplementation(partial(_generate_draw, op), SUPPORT_CODE, VERSION)


@get_c_implementation.register
def _get_write_back_implementation(op: WriteBack) -> CImplementation:
    return CImplementation(_generate_write_back, "", VERSION)


def _generate_draw(op: Draw, inputs: list[str], outputs: list[str], sub: dict[str, str]) -> str:
    if op.device is not None:
        raise NotImplementedError  # makes PyTensor call `perform`
    state, size, rows, parameters = op.split_inputs(inputs)
    next_state = f"&{outputs[0]}" if op.advances else "NULL"
    return f"""{{
        mrg_spec spec;
        memcpy(&spec, PyBytes_AS_STRING({sub["params"]}), sizeof spec);
        PyArrayObject *size[] = {{{", ".join([*size, "NULL"])}}};
        PyArrayObject *parameters[] = {{{", ".join([*parameters, "NULL"])}}};
        if (!mrg_linker_draw(&spec, {int(op.inplace)}, {state}, size, {rows or "NULL"}, parameters,
                             {next_state}, &{outputs[-1]})) {{
            // PyTensor's Python VM reconstructs an exception from its message, which the
            // constructor of NumPy's MemoryError subclass does not accept.
            if (PyErr_ExceptionMatches(PyExc_MemoryError))
                PyErr_SetString(PyExc_MemoryError, "this draw does not fit in memory");
            {sub["fail"]}
        }}
    }}"""


def _generate_write_back(inputs: list[str], outputs: list[str], sub: dict[str, str]) -> str:
    (table, first_row, next_table), (result,) = inputs, outputs
    return f"""{{
        if (memcmp(PyArray_DATA({table}), PyArray_DATA({first_row}), 6 * sizeof(npy_int32))) {{
            PyObject *package = PyImport_ImportModule("mrgstreams");
            PyObject *type = package ? PyObject_GetAttrString(package, "NoiseReuseError") : 0;
            if (type) PyErr_SetString(type, "{CONCURRENT_UPDATE_MESSAGE}");
            Py_XDECREF(type);
            Py_XDECREF(package);
            {sub["fail"]}
        }}
        Py_CLEAR({result});
        if (PyArray_SAMESHAPE({table}, {next_table}) && PyArray_ISCARRAY_RO({next_table})) {{
            memmove(PyArray_DATA({table}), PyArray_DATA({next_table}), PyArray_NBYTES({table}));
            {result} = (PyArrayObject *)Py_NewRef({table});
        }} else if (!({result} = (PyArrayObject *)PyArray_NewCopy({next_table}, NPY_CORDER)))
            {sub["fail"]}
    }}"""
