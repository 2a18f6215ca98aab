/* The kernel's entry points for compiled graphs, found in the capsule named MRG_API. */
#pragma once

#include "../plan/call.h"

#define MRG_API "mrgstreams.engine._kernel.api"

typedef struct {
    /* Returns a new array, or NULL with an exception set. `rows` may be NULL. */
    PyObject *(*draw)(const mrg_spec *spec, PyArrayObject *state, int ndim, const int64_t *size,
                      PyArrayObject *rows, int parameter_count, PyArrayObject **parameters);
} mrg_api;
