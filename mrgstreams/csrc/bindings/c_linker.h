/* The body of a draw under PyTensor's C linker, which compiles this file. */
#pragma once

#include "c_api.h"

/* `size` and `parameters` end with NULL. `next_state` is NULL unless the draw advances. */
static bool mrg_linker_draw(const mrg_spec *spec, bool inplace, PyArrayObject *state,
                            PyArrayObject **size, PyArrayObject *rows, PyArrayObject **parameters,
                            PyArrayObject **next_state, PyArrayObject **sample)
{
    static const mrg_api *api;
    if (!api && !(api = (const mrg_api *)PyCapsule_Import(MRG_API, 0))) return false;
    int64_t lengths[MRG_MAX_NDIM];
    int ndim = 0, parameter_count = 0;
    for (; size[ndim]; ndim++) lengths[ndim] = *(const int64_t *)PyArray_DATA(size[ndim]);
    while (parameters[parameter_count]) parameter_count++;

    const int layout = !next_state ? NPY_ARRAY_CARRAY_RO
                       : inplace   ? NPY_ARRAY_CARRAY
                                   : NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY;
    if (!(state = (PyArrayObject *)PyArray_FromArray(state, NULL, layout))) return false;
    PyArrayObject *contiguous_rows = rows ? PyArray_GETCONTIGUOUS(rows) : NULL;
    Py_CLEAR(*sample);
    if (contiguous_rows || !rows)
        *sample = (PyArrayObject *)api->draw(spec, state, ndim, lengths, contiguous_rows,
                                             parameter_count, parameters);
    Py_XDECREF(contiguous_rows);
    if (next_state && *sample) Py_XSETREF(*next_state, state);
    else Py_DECREF(state);
    return *sample != NULL;
}
