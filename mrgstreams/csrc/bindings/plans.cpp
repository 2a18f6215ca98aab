// The native parts of an eager DrawPlan: its cache lookup, and the reservation of its stream.
#include "arguments.h"
#include "reservation.h"

namespace mrg {

// Collects the items of a cache key. Each `add_` method returns false if it cannot encode its
// argument, with an exception set only if an allocation failed.
class CallKey {
  public:
    explicit CallKey(bool includes_values) : includes_values(includes_values) {}
    ~CallKey()
    {
        while (item_count) Py_DECREF(items[--item_count]);
    }

    // Appends `value`, which must be less than 2^bit_count, to the integer part of the key.
    bool add_bits(uint64_t value, int bit_count)
    {
        if (value >> bit_count || bits >> (63 - bit_count)) return false;
        return bits = bits << bit_count | value, true;
    }

    bool add_object(void *object) { return append(Py_NewRef(static_cast<PyObject *>(object))); }

    bool add_size(PyObject *size)
    {
        int64_t lengths[MRG_MAX_NDIM], ndim = -1;
        return (size == Py_None || read_size(size, false, lengths, ndim)) &&
               add_bits(ndim + 1, 7) && (!includes_values || add_lengths(lengths, ndim));
    }

    bool add_argument(PyObject *value)
    {
        enum Kind { CONSTANT, REAL, FLOAT32, INTEGER, REAL_ARRAY, OTHER_ARRAY } kind = REAL;
        int64_t scalar = 0;  // a float is compared by its bits, since 0.0 == -0.0
        if (double real; read_double(value, real)) memcpy(&scalar, &real, sizeof real);
        else if (read_integer(value, scalar)) kind = INTEGER;
        else if (is_float32(value)) kind = FLOAT32, PyArray_ScalarAsCtype(value, &scalar);
        else if (value == Py_None || PyBool_Check(value))
            return add_bits(CONSTANT, 3) && add_object(value);
        else if (!PyArray_CheckExact(value) || !PyArray_ISBEHAVED_RO(as_array(value))) return false;
        else if (!includes_values && PyArray_TYPE(as_array(value)) == NPY_FLOAT64)
            return add_bits(REAL_ARRAY, 3);
        else return add_bits(OTHER_ARRAY, 3) && add_array(as_array(value));
        return add_bits(kind, 3) && (!includes_values || add_integer(scalar));
    }

    bool add_option(PyObject *name, PyObject *value)
    {
        // Not a bool or a float, which would compare equal to a valid integer.
        int64_t integer;
        const bool is_immutable = value == Py_None || PyUnicode_CheckExact(value) ||
                                  PyType_Check(value) || PyArray_DescrCheck(value) ||
                                  read_integer(value, integer);
        return is_immutable && add_object(name) && add_object(value);
    }

    // Returns a new reference to an int, or to a tuple if the key has objects.
    PyObject *release()
    {
        if (!item_count) return PyLong_FromLongLong(bits);
        PyObject *tuple = add_integer(bits) ? PyTuple_New(item_count) : nullptr;
        for (; tuple && item_count; item_count--)
            PyTuple_SetItem(tuple, item_count - 1, items[item_count - 1]);
        return tuple;
    }

  private:
    static constexpr int MAX_ITEMS = 64;
    const bool includes_values;
    uint64_t bits = 1;  // the leading 1 marks the length
    PyObject *items[MAX_ITEMS];
    int item_count = 0;

    // Steals the reference to `item`, which may be null.
    bool append(PyObject *item)
    {
        if (!item || item_count == MAX_ITEMS) return Py_XDECREF(item), false;
        return items[item_count++] = item, true;
    }

    bool add_integer(int64_t value) { return append(PyLong_FromLongLong(value)); }

    bool add_lengths(const int64_t *lengths, int64_t ndim)
    {
        for (int64_t axis = 0; axis < ndim; axis++)
            if (!add_integer(lengths[axis])) return false;
        return true;
    }

    bool add_array(PyArrayObject *array)
    {
        if (!add_object(PyArray_DESCR(array))) return false;
        // A request builder may read a 0-d array as a number.
        const int ndim = PyArray_NDIM(array);
        return !includes_values ||
               (ndim && add_integer(ndim) && add_lengths(view(array).shape, ndim));
    }
};

// Returns a new reference to the key of (request_builder, device, size, arguments, options), or to
// None if it has none. `builder_index` is null unless the builder forwards its arguments.
static PyObject *create_call_key(PyObject *const *call, PyObject *builder_index)
{
    CallKey key(!builder_index);
    bool is_encoded =
        (builder_index ? key.add_bits(PyLong_AsLong(builder_index), 7) : key.add_object(call[0])) &&
        key.add_bits(call[1] == Py_None ? 0 : PyLong_AsLong(call[1]) + 1, 14) &&
        key.add_size(call[2]);
    for (Py_ssize_t i = 0, end = PyTuple_Size(call[3]); is_encoded && i < end; i++)
        is_encoded = key.add_argument(PyTuple_GetItem(call[3], i));
    PyObject *name, *value;
    for (Py_ssize_t i = 0; is_encoded && PyDict_Next(call[4], &i, &name, &value);)
        is_encoded = key.add_option(name, value);
    if (PyObject *encoded = is_encoded ? key.release() : nullptr) return encoded;
    return PyErr_Occurred() ? nullptr : Py_NewRef(Py_None);
}

// The function that `cache_plans` returns. `cache` is the tuple of the arguments of that call.
static PyObject *get_plan(PyObject *cache, PyObject *const *call, Py_ssize_t count)
{
    if (count != 5 || !PyTuple_CheckExact(call[3]) || !PyDict_CheckExact(call[4]))
        return PyErr_BadArgument(), nullptr;
    PyObject *key = create_call_key(call, PyDict_GetItem(PyTuple_GetItem(cache, 2), call[0]));
    if (!key) return nullptr;
    PyObject *plan = Py_XNewRef(PyDict_GetItemWithError(PyTuple_GetItem(cache, 1), key));
    if (!plan && !PyErr_Occurred())
        plan = PyObject_CallFunctionObjArgs(PyTuple_GetItem(cache, 0), key, call[0], call[1],
                                            call[2], call[3], call[4], nullptr);
    Py_DECREF(key);
    return plan;
}

// _kernel.pyi documents this function.
static PyObject *cache_plans(PyObject *, PyObject *cache)
{
    static PyMethodDef definition = {"get_plan", as_c_function(get_plan), METH_FASTCALL, nullptr};
    PyObject *create_plan, *plans, *builders;
    if (!PyArg_ParseTuple(cache, "OO!O!", &create_plan, &PyDict_Type, &plans, &PyDict_Type,
                          &builders))
        return nullptr;
    return PyCFunction_NewEx(&definition, cache, nullptr);
}

// ---- StreamReservation as a context manager.

struct ReservationObject {
    PyObject_HEAD PyObject *state_array;
    long long stream_count;
    StreamReservation reservation;
};

static ReservationObject *as_reservation(PyObject *object)
{
    return reinterpret_cast<ReservationObject *>(object);
}

static PyObject *create_reservation(PyTypeObject *type, PyObject *arguments, PyObject *)
{
    PyObject *state_array;
    long long stream_count = 1;
    if (!PyArg_ParseTuple(arguments, "O!|L", &PyArray_Type, &state_array, &stream_count))
        return nullptr;
    if (stream_count < 0 || stream_count > UINT32_MAX)
        return PyErr_Format(PyExc_ValueError, "count must be from 0 to 2**32 - 1, got %lld",
                            stream_count);
    ReservationObject *self = as_reservation(PyType_GenericAlloc(type, 0));
    if (!self) return nullptr;
    self->state_array = Py_NewRef(state_array), self->stream_count = stream_count;
    self->reservation.sequence = get_states(state_array);
    return reinterpret_cast<PyObject *>(self);
}

static void destroy_reservation(PyObject *self)
{
    PyObject *type = reinterpret_cast<PyObject *>(Py_TYPE(self));
    Py_DECREF(as_reservation(self)->state_array);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *enter_reservation(PyObject *object, PyObject *)
{
    ReservationObject *self = as_reservation(object);
    npy_intp length = 6;
    PyObject *first = PyArray_SimpleNew(1, &length, NPY_INT32);
    if (!first) return nullptr;
    self->reservation.reserve(self->stream_count);
    *get_states(first) = self->reservation.first;
    return first;
}

static PyObject *exit_reservation(PyObject *self, PyObject *const *arguments, Py_ssize_t count)
{
    if (count && arguments[0] != Py_None) as_reservation(self)->reservation.roll_back();
    Py_RETURN_NONE;
}

bool add_plans(PyObject *module)
{
    static PyMethodDef methods[] = {
        {"__enter__", enter_reservation, METH_NOARGS, nullptr},
        {"__exit__", as_c_function(exit_reservation), METH_FASTCALL, nullptr},
        {},
    };
    static PyType_Slot slots[] = {
        {Py_tp_new, reinterpret_cast<void *>(create_reservation)},
        {Py_tp_dealloc, reinterpret_cast<void *>(destroy_reservation)},
        {Py_tp_methods, methods},
        {},
    };
    static PyType_Spec type = {"mrgstreams.engine._kernel.StreamReservation",
                               sizeof(ReservationObject), 0, Py_TPFLAGS_DEFAULT, slots};
    static PyMethodDef functions[] = {
        {"cache_plans", cache_plans, METH_VARARGS, nullptr},
        {},
    };
    return !PyModule_AddFunctions(module, functions) &&
           add_constant(module, "StreamReservation", PyType_FromSpec(&type));
}

}  // namespace mrg
