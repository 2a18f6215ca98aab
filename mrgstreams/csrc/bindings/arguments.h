// Converting Python arguments to an mrg_call.
#pragma once

#include "python.h"

namespace mrg {

// For a METH_FASTCALL entry of a method table.
template <class Function> PyCFunction as_c_function(Function *function)
{
    return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

inline mrg_array view(PyArrayObject *array)
{
    if (!array) return {};
    return {PyArray_BYTES(array), PyArray_ITEMSIZE(array), PyArray_NDIM(array),
            reinterpret_cast<const int64_t *>(PyArray_SHAPE(array)),
            reinterpret_cast<const int64_t *>(PyArray_STRIDES(array))};
}

// Each `read_` function returns false, with no exception set, if `object` has another type.

inline bool read_integer(PyObject *object, int64_t &value)
{
    if (!PyLong_CheckExact(object))
        return Py_IS_TYPE(object, &PyInt64ArrType_Type) &&
               (PyArray_ScalarAsCtype(object, &value), true);
    int overflow;
    value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow;
}

inline bool read_double(PyObject *object, double &value)
{
    return (PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type)) &&
           (value = PyFloat_AsDouble(object), true);
}

inline bool is_float32(PyObject *object) { return Py_IS_TYPE(object, &PyFloatArrType_Type); }

inline bool read_length(PyObject *object, bool allow_unknown, int64_t &length)
{
    length = MRG_UNKNOWN;
    return object == Py_None ? allow_unknown
                             : read_integer(object, length) && length != MRG_UNKNOWN;
}

inline bool read_shape(PyObject *tuple, bool allow_unknown, int64_t *lengths, int64_t &ndim)
{
    if (!PyTuple_CheckExact(tuple) || (ndim = PyTuple_Size(tuple)) > MRG_MAX_NDIM) return false;
    for (int axis = 0; axis < ndim; axis++)
        if (!read_length(PyTuple_GetItem(tuple, axis), allow_unknown, lengths[axis])) return false;
    return true;
}

// A size is a shape, or one length.
inline bool read_size(PyObject *size, bool allow_unknown, int64_t *lengths, int64_t &ndim)
{
    if (PyTuple_CheckExact(size)) return read_shape(size, allow_unknown, lengths, ndim);
    return ndim = 1, read_length(size, false, lengths[0]);
}

// An mrg_call that points into its Python arguments, which must outlive it.
//
// It accepts ints, floats, tuples of ints, and NumPy scalars and arrays of a dtype that the kernel
// reads. With `allow_unknown`, for a call that is only validated, None is an unknown length or
// state, and a symbolic array is given as its shape.
class ParsedCall {
  public:
    mrg_call call;
    bool has_rows;

    explicit ParsedCall(bool allow_unknown = false) : allow_unknown(allow_unknown) {}

    // `arguments` is (spec, state, size, parameters). Returns false with a TypeError set.
    bool parse(PyObject *const *arguments, PyObject *rows)
    {
        memcpy(&call.spec, PyBytes_AsString(arguments[0]), sizeof call.spec);
        const DistributionEntry &entry = settings.backend->distributions[call.spec.distribution];
        call.state = arguments[1] == Py_None ? mrg_array{} : view(as_array(arguments[1]));
        call.parameter_count = PyTuple_Size(arguments[3]);
        if (call.parameter_count < 0 || call.parameter_count > MRG_MAX_PARAMETERS)
            return raise_type_error("parameters", arguments[3]);
        for (int i = 0; i < call.parameter_count; i++) {
            PyObject *value = PyTuple_GetItem(arguments[3], i);
            if (!read_array(value, entry.parameter_types[i], i, call.parameters[i]))
                return raise_type_error(entry.parameters[i].name, value);
        }
        call.rows = {}, call.out = {}, call.size = size, call.ndim = 0;
        has_rows = rows != Py_None;
        if (has_rows && !read_array(rows, MRG_INT64, MRG_MAX_PARAMETERS, call.rows))
            return raise_type_error("rows", rows);
        if (arguments[2] == Py_None) return broadcast_parameters(), true;
        return read_size(arguments[2], allow_unknown, size, call.ndim) ||
               raise_type_error("size", arguments[2]);
    }

  private:
    const bool allow_unknown;
    int64_t size[MRG_MAX_NDIM], unknown_shapes[MRG_MAX_PARAMETERS + 1][MRG_MAX_NDIM];
    union {
        double real;
        int64_t integer;
    } scalars[MRG_MAX_PARAMETERS + 1];

    static bool raise_type_error(const char *name, PyObject *value)
    {
        PyErr_Format(PyExc_TypeError, "the kernel cannot read %s of type %R; canonicalize it first",
                     name, Py_TYPE(value));
        return false;
    }

    // Sets the size to the broadcast shape of the parameters. The draw reports any mismatch.
    void broadcast_parameters()
    {
        const mrg_array *begin = call.parameters, *end = begin + call.parameter_count;
        for (const mrg_array *array = begin; array < end; array++)
            for (; call.ndim < array->ndim; call.ndim++) size[call.ndim] = 1;
        for (const mrg_array *array = begin; array < end; array++)
            for (int64_t axis = 0; axis < array->ndim; axis++)
                if (int64_t &length = size[call.ndim - array->ndim + axis]; length == 1)
                    length = array->shape[axis];
    }

    bool read_array(PyObject *object, mrg_type type, int slot, mrg_array &array)
    {
        const bool is_integer = type == MRG_INT64;
        array = {reinterpret_cast<char *>(&scalars[slot]), 8, 0, nullptr, nullptr};
        if (read_double(object, scalars[slot].real)) return !is_integer;
        if (is_float32(object))
            return PyArray_ScalarAsCtype(object, array.data), array.itemsize = 4, !is_integer;
        if (int64_t integer; read_integer(object, integer)) {
            if (is_integer) scalars[slot].integer = integer;
            else scalars[slot].real = double(integer);
            return true;
        }
        if (PyArray_CheckExact(object)) {
            PyArrayObject *source = as_array(object);
            const int dtype = PyArray_TYPE(source);
            array = view(source);
            return PyArray_ISBEHAVED_RO(source) &&
                   (is_integer ? PyArray_ISSIGNED(source) && array.itemsize == 8
                               : dtype == NPY_FLOAT32 || dtype == NPY_FLOAT64);
        }
        array = {nullptr, 8, 0, unknown_shapes[slot], nullptr};
        return allow_unknown && read_shape(object, true, unknown_shapes[slot], array.ndim);
    }
};

}  // namespace mrg
