// Declarations shared by the bindings. Only mrgstreams.engine calls the Python module directly.
#pragma once

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL mrgstreams_numpy_api
#ifndef MRG_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <numpy/arrayobject.h>

#include "../cpu/execute.h"

namespace mrg {

// Each adds its functions and constants, and returns false with an exception set if it cannot.
bool add_draws(PyObject *module);
bool add_plans(PyObject *module);
bool add_states(PyObject *module);
bool add_bit_generator(PyObject *module);
bool add_cuda(PyObject *module);
bool add_xla(PyObject *module);

// Adds `value` to `module` and steals its reference. `value` may be null with an exception set.
inline bool add_constant(PyObject *module, const char *name, PyObject *value)
{
    const bool added = !PyModule_AddObjectRef(module, name, value);
    Py_XDECREF(value);
    return added;
}

inline PyArrayObject *as_array(PyObject *object)
{
    return reinterpret_cast<PyArrayObject *>(object);
}

// The states in `array`, a contiguous int32 array of rows of 6.
inline State *get_states(PyObject *array)
{
    return static_cast<State *>(PyArray_DATA(as_array(array)));
}

}  // namespace mrg
