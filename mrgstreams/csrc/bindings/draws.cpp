// The entry points of a CPU draw for Python, PyTensor's C linker and Numba.
#include "arguments.h"
#include "errors.h"
#include "reservation.h"
// After NumPy's types, which it names.
#include "c_api.h"

namespace mrg {

// ---- For Numba, which has no Python objects. Both return whether they raised.

static int native_check_size(const mrg_call *call)
{
    Status status;
    check_size(status, {call->ndim, call->size});
    return raise_if_failed(status);
}

static int native_draw(const mrg_call *call)
{
    Status status;
    status.is_interrupted = handle_signals;
    execute_draw(*call, status);
    return raise_if_failed(status);
}

// ---- Draws on NumPy arrays.

struct OutputShape {
    int64_t lengths[2 * MRG_MAX_NDIM];
    int ndim = 0;

    OutputShape(const mrg_call &call, bool has_rows)
    {
        for (int axis = 0; axis < call.rows.ndim; axis++) lengths[ndim++] = call.rows.shape[axis];
        for (int axis = has_rows; axis < call.ndim; axis++) lengths[ndim++] = call.size[axis];
    }
};

static int get_numpy_type(const mrg_spec &spec)
{
    constexpr int NPY_BFLOAT16 = NPY_UINT16;  // NumPy has no bfloat16, so the array holds its bits
#define NUMPY_TYPE(name, ...) NPY_##name,
    static constexpr int NUMPY_TYPES[] = {MRG_TYPES(NUMPY_TYPE)};
    return NUMPY_TYPES[spec.type];
}

static PyObject *allocate_output(const mrg_call &call)
{
    OutputShape shape(call, call.rows.data);
    return PyArray_SimpleNew(shape.ndim, reinterpret_cast<npy_intp *>(shape.lengths),
                             get_numpy_type(call.spec));
}

static bool should_release_gil(const mrg_call &call)
{
    // A table that advances in place needs the GIL, because functions may share it.
    if (call.spec.source == MRG_ADVANCE) return false;
    const DistributionEntry &entry = settings.backend->distributions[call.spec.distribution];
    return get_shape(call.out).count() >= 4096 ||
           (entry.parameter_count && entry.parameters->core_ndim);
}

// Fills `call.out`, and returns false with an exception set on failure.
static bool fill_output(mrg_call &call)
{
    StreamReservation reservation = {};
    if (call.spec.source == MRG_NEXT_STREAM) {
        reservation.sequence = reinterpret_cast<State *>(call.state.data);
        reservation.reserve(1);
        call.state.data = reinterpret_cast<char *>(&reservation.first);
    }
    PyThreadState *thread = should_release_gil(call) ? PyEval_SaveThread() : nullptr;
    bool raised = native_draw(&call);
    if (thread) {
        PyEval_RestoreThread(thread);
        // A pending Ctrl-C would otherwise discard the sample after its stream was consumed.
        raised = raised || PyErr_CheckSignals();
    }
    if (raised && reservation.sequence) reservation.roll_back();
    return !raised;
}

// Returns a new reference to `out`, or to a new array if that is null.
static PyObject *draw_array(mrg_call &call, PyObject *out)
{
    if (native_check_size(&call) || !(out = out ? Py_NewRef(out) : allocate_output(call)))
        return nullptr;
    call.out = view(as_array(out));
    if (!fill_output(call)) Py_CLEAR(out);
    return out;
}

static PyObject *draw_scalar(mrg_call &call)
{
    int64_t storage;
    PyArray_Descr *dtype = PyArray_DescrFromType(get_numpy_type(call.spec));
    call.out = {reinterpret_cast<char *>(&storage), PyDataType_ELSIZE(dtype), 0, nullptr, nullptr};
    PyObject *scalar = fill_output(call) ? PyArray_Scalar(&storage, dtype, nullptr) : nullptr;
    Py_DECREF(reinterpret_cast<PyObject *>(dtype));
    return scalar;
}

static PyObject *api_draw(const mrg_spec *spec, PyArrayObject *state, int ndim, const int64_t *size,
                          PyArrayObject *rows, int parameter_count, PyArrayObject **parameters)
{
    mrg_call call = {*spec, ndim, size, parameter_count, view(state), {}, view(rows), {}};
    for (int i = 0; i < parameter_count; i++) call.parameters[i] = view(parameters[i]);
    return draw_array(call, nullptr);
}

// _kernel.pyi documents the next four functions.

static PyObject *draw(PyObject *, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 6) return PyErr_BadArgument(), nullptr;
    ParsedCall parsed;
    if (!parsed.parse(arguments, arguments[4])) return nullptr;
    return draw_array(parsed.call, arguments[5] == Py_None ? nullptr : arguments[5]);
}

static PyObject *draw_sample(PyObject *, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 4) return PyErr_BadArgument(), nullptr;
    ParsedCall parsed;
    if (!parsed.parse(arguments, Py_None)) return nullptr;
    return parsed.call.ndim ? draw_array(parsed.call, nullptr) : draw_scalar(parsed.call);
}

static PyObject *check_call(PyObject *, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 5) return PyErr_BadArgument(), nullptr;
    ParsedCall parsed(true);
    if (!parsed.parse(arguments, arguments[4])) return nullptr;
    mrg_call &call = parsed.call;
    const OutputShape shape(call, parsed.has_rows);
    call.out.ndim = shape.ndim, call.out.shape = shape.lengths;
    int64_t minimum_size[MRG_MAX_NDIM];
    for (int axis = 0; axis < call.ndim; axis++)
        minimum_size[axis] = call.size[axis] == MRG_UNKNOWN ? 1 : call.size[axis];

    Status status;
    DrawPlan plan = make_plan(call, status);
    if (check_size(status, {call.ndim, minimum_size})) prepare_draw(plan);
    if (raise_if_failed(status)) return nullptr;
    if (plan.word_count == MRG_UNKNOWN) Py_RETURN_NONE;
    return PyLong_FromLongLong(plan.word_count);
}

static PyObject *check_shapes(PyObject *, PyObject *arguments)
{
    Parameter parameter = {};
    PyObject *shape_tuple, *size_tuple;
    int64_t lengths[2][MRG_MAX_NDIM];
    mrg_array array = {nullptr, 0, 0, lengths[0], nullptr};
    Shape size = {0, lengths[1]};
    if (!PyArg_ParseTuple(arguments, "sOO", &parameter.name, &shape_tuple, &size_tuple))
        return nullptr;
    if (!read_shape(shape_tuple, true, lengths[0], array.ndim) ||
        !read_shape(size_tuple, true, lengths[1], size.ndim))
        return PyErr_BadArgument(), nullptr;
    Status status;
    check_broadcast(status, parameter, array, size);
    return raise_if_failed(status) ? nullptr : Py_NewRef(Py_None);
}

bool add_draws(PyObject *module)
{
    static mrg_api api = {api_draw};
    static PyMethodDef functions[] = {
        {"draw", as_c_function(draw), METH_FASTCALL, nullptr},
        {"draw_sample", as_c_function(draw_sample), METH_FASTCALL, nullptr},
        {"check", as_c_function(check_call), METH_FASTCALL, nullptr},
        {"check_broadcast", check_shapes, METH_VARARGS, nullptr},
        {},
    };
    return !PyModule_AddFunctions(module, functions) &&
           add_constant(module, "api", PyCapsule_New(&api, MRG_API, nullptr)) &&
           add_constant(module, "CHECK_SIZE_ADDRESS",
                        PyLong_FromVoidPtr(reinterpret_cast<void *>(native_check_size))) &&
           add_constant(module, "DRAW_ADDRESS",
                        PyLong_FromVoidPtr(reinterpret_cast<void *>(native_draw)));
}

}  // namespace mrg
