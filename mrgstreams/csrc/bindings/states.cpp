// Operations on states for Python. A state argument is a C-contiguous int32 array of rows of 6.
#include "../core/hash.h"
#include "../core/tables.h"
#include "python.h"

namespace mrg {

static int64_t get_row_count(PyObject *table) { return PyArray_SIZE(as_array(table)) / 6; }

static PyObject *create_state_array(State state)
{
    npy_intp length = 6;
    PyObject *array = PyArray_SimpleNew(1, &length, NPY_INT32);
    if (array) *get_states(array) = state;
    return array;
}

static PyObject *hash_pair(PyObject *, PyObject *arguments)
{
    long long first, second;
    return PyArg_ParseTuple(arguments, "LL", &first, &second)
               ? create_state_array(hash_seed(first, second))
               : nullptr;
}

// Advances a state in place by (low + 2^64 middle + 2^128 high) steps, and returns the previous
// value.
static PyObject *skip_steps(PyObject *, PyObject *arguments)
{
    PyObject *array;
    unsigned long long limbs[3];
    if (!PyArg_ParseTuple(arguments, "O!KKK", &PyArray_Type, &array, &limbs[0], &limbs[1],
                          &limbs[2]))
        return nullptr;
    State &state = *get_states(array), previous = state;
    for (int i = 0; i < 3; i++) state = skip_ahead(&tables.powers[64 * i], state, limbs[i]);
    return create_state_array(previous);
}

static PyObject *create_substreams(PyObject *, PyObject *arguments)
{
    PyObject *start;
    npy_intp shape[] = {0, 6};
    if (!PyArg_ParseTuple(arguments, "O!n", &PyArray_Type, &start, shape)) return nullptr;
    PyObject *table = PyArray_SimpleNew(2, shape, NPY_INT32);
    if (table) settings.backend->seed(*get_states(start), get_states(table), shape[0]);
    return table;
}

static PyObject *advance_table(PyObject *, PyObject *arguments)
{
    PyObject *table;
    long long word_count;
    if (!PyArg_ParseTuple(arguments, "O!L", &PyArray_Type, &table, &word_count)) return nullptr;
    settings.backend->advance(get_states(table), get_row_count(table), word_count);
    Py_RETURN_NONE;
}

static PyObject *find_invalid(PyObject *, PyObject *table)
{
    return PyLong_FromLongLong(
        settings.backend->find_invalid(get_states(table), get_row_count(table)));
}

bool add_states(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"hash", hash_pair, METH_VARARGS, nullptr},
        {"skip", skip_steps, METH_VARARGS, nullptr},
        {"substreams", create_substreams, METH_VARARGS, nullptr},
        {"advance", advance_table, METH_VARARGS, nullptr},
        {"find_invalid", find_invalid, METH_O, nullptr},
        {},
    };
    return !PyModule_AddFunctions(module, functions) && !PyModule_AddIntMacro(module, M1) &&
           !PyModule_AddIntMacro(module, M2) && !PyModule_AddIntMacro(module, STREAM_LOG2) &&
           !PyModule_AddIntMacro(module, SUBSTREAM_LOG2) &&
           !PyModule_AddIntConstant(module, "MAX_NSTREAMS", MRG_MAX_NSTREAMS) &&
           add_constant(
               module, "JUMP_TABLES",
               PyBytes_FromStringAndSize(reinterpret_cast<char *>(&tables), sizeof tables));
}

}  // namespace mrg
