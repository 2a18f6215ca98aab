// The source of 64-bit values for NumPy's BitGenerator interface, and its shuffle of a list.
#include "../core/hash.h"
#include "python.h"
// After Python's header, which must come first.
#include <numpy/random/bitgen.h>

namespace mrg {
namespace {

// A buffer of LANES values, and the read position in it.
struct Cursor {
    Reader reader;
    int64_t next_index, refill_count;

    // Returns the index of the next value, after refilling the buffer if it is exhausted.
    int64_t consume_index()
    {
        if (__builtin_expect(next_index == LANES, 0))
            settings.backend->refill(reader), next_index = 0, refill_count++;
        return next_index++;
    }
};

uint64_t next_uint64(void *state)
{
    Cursor &cursor = *static_cast<Cursor *>(state);
    return cursor.reader.values[cursor.consume_index()];
}

uint32_t next_uint32(void *state) { return uint32_t(next_uint64(state) >> 32); }

double next_double(void *state)
{
    Cursor &cursor = *static_cast<Cursor *>(state);
    return cursor.reader.reals[cursor.consume_index()];
}

// A cursor is stored in a bytearray, at the first suitably aligned address.
Cursor *get_cursor(PyObject *memory)
{
    char *bytes = PyByteArray_AsString(memory);
    return reinterpret_cast<Cursor *>(bytes + -uintptr_t(bytes) % alignof(Cursor));
}

// _kernel.pyi documents the next five functions.

PyObject *create_cursor(PyObject *, PyObject *)
{
    PyObject *memory = PyByteArray_FromStringAndSize(nullptr, sizeof(Cursor) + alignof(Cursor));
    if (memory) *get_cursor(memory) = {};
    return memory;
}

PyObject *seek_cursor(PyObject *, PyObject *arguments)
{
    PyObject *memory, *capsule, *start;
    unsigned char offset;
    if (!PyArg_ParseTuple(arguments, "YOO!b", &memory, &capsule, &PyArray_Type, &start, &offset))
        return nullptr;
    auto *bitgen = static_cast<bitgen_t *>(PyCapsule_GetPointer(capsule, "BitGenerator"));
    if (!bitgen) return nullptr;
    Cursor &cursor = *get_cursor(memory);
    State table[LANES];
    settings.backend->seed(*get_states(start), table, LANES);
    for (int lag = 0; lag < 3; lag++)
        for (int i = 0; i < LANES; i++)
            cursor.reader.x[lag][i] = table[i].x[lag], cursor.reader.y[lag][i] = table[i].y[lag];
    settings.backend->refill(cursor.reader);
    cursor.next_index = offset, cursor.refill_count = 0;
    *bitgen = {&cursor, next_uint64, next_uint32, next_double, next_uint64};
    Py_RETURN_NONE;
}

PyObject *get_cursor_position(PyObject *, PyObject *memory)
{
    const Cursor &cursor = *get_cursor(memory);
    return PyLong_FromLongLong(cursor.refill_count * LANES + cursor.next_index);
}

PyObject *read_hashed_state(PyObject *, PyObject *memory)
{
    npy_intp length = 6;
    PyObject *state = PyArray_SimpleNew(1, &length, NPY_INT32);
    if (!state) return nullptr;
    const uint64_t first = next_uint64(get_cursor(memory));
    *get_states(state) = hash_seed(first, next_uint64(get_cursor(memory)));
    return state;
}

PyObject *permute_list(PyObject *, PyObject *arguments)
{
    PyObject *list, *indices;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyList_Type, &list, &PyArray_Type, &indices))
        return nullptr;
    const Py_ssize_t length = PyList_Size(list);
    if (length != PyArray_SIZE(as_array(indices)))
        return PyErr_Format(PyExc_RuntimeError, "the list changed size during shuffle");
    PyObject **permuted = PyMem_New(PyObject *, length);
    if (!permuted) return PyErr_NoMemory();
    const auto *order = static_cast<const int64_t *>(PyArray_DATA(as_array(indices)));
    for (Py_ssize_t i = 0; i < length; i++) permuted[i] = Py_NewRef(PyList_GetItem(list, order[i]));
    for (Py_ssize_t i = 0; i < length; i++) PyList_SetItem(list, i, permuted[i]);
    PyMem_Free(permuted);
    Py_RETURN_NONE;
}

}  // namespace

bool add_bit_generator(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"create_cursor", create_cursor, METH_NOARGS, nullptr},
        {"seek_cursor", seek_cursor, METH_VARARGS, nullptr},
        {"get_cursor_position", get_cursor_position, METH_O, nullptr},
        {"read_hashed_state", read_hashed_state, METH_O, nullptr},
        {"permute_list", permute_list, METH_VARARGS, nullptr},
        {},
    };
    return !PyModule_AddFunctions(module, functions) && !PyModule_AddIntMacro(module, LANES);
}

}  // namespace mrg
