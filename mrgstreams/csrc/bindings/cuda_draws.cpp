// Eager draws on a GPU. _kernel.pyi describes the arguments.
#include "arguments.h"
#include "cuda.h"
#include "errors.h"
#include "reservation.h"

namespace mrg {

using namespace cuda;

// Owns a reference, which may be null.
struct OwnedReference {
    PyObject *object;

    ~OwnedReference() { Py_XDECREF(object); }
};

// Returns the attribute `address` of `array`, or false with an exception set.
template <class Pointer> static bool get_address(PyObject *array, Pointer &address)
{
    static PyObject *name;
    if (!array || (!name && !(name = PyUnicode_InternFromString("address")))) return false;
    const OwnedReference value = {PyObject_GetAttr(array, name)};
    if (value.object) address = static_cast<Pointer>(PyLong_AsVoidPtr(value.object));
    return value.object;
}

// A DeviceCall that points into its Python arguments.
class ParsedDeviceCall {
  public:
    ParsedCall parsed{true};
    DeviceCall device_call = {parsed.call};

    // `arguments` is (spec, state, size, parameters, rows, device_arrays).
    bool parse(PyObject *const *arguments)
    {
        if (!parsed.parse(arguments, arguments[4])) return false;
        mrg_call &call = parsed.call;
        call.out = {nullptr, TYPES[call.spec.type].itemsize, 0, output_lengths};
        for (int axis = 0; axis < call.rows.ndim; axis++)
            output_lengths[call.out.ndim++] = call.rows.shape[axis];
        for (int axis = parsed.has_rows; axis < call.ndim; axis++)
            output_lengths[call.out.ndim++] = call.size[axis];
        return arguments[5] == Py_None || parse_device_arrays(arguments[5]);
    }

    // Whether each array is on the device or can be passed by value.
    bool is_complete() const
    {
        const mrg_call &call = parsed.call;
        const DistributionEntry &entry = settings.backend->distributions[call.spec.distribution];
        for (int i = 0; i < call.parameter_count; i++)
            if (!device_call.parameters[i].data &&
                (entry.parameters[i].core_ndim || get_shape(call.parameters[i]).count() != 1))
                return false;
        return get_traits(int(call.spec.distribution)).family != Family::HOST;
    }

    PyObject *create_output_shape() const
    {
        PyObject *shape = PyTuple_New(parsed.call.out.ndim);
        for (int axis = 0; shape && axis < parsed.call.out.ndim; axis++)
            if (PyObject *length = PyLong_FromLongLong(output_lengths[axis]))
                PyTuple_SetItem(shape, axis, length);
            else Py_CLEAR(shape);
        return shape;
    }

  private:
    int64_t output_lengths[2 * MRG_MAX_NDIM], strides[MAX_DEVICE_PARAMETERS][MRG_MAX_NDIM];

    bool parse_device_arrays(PyObject *arrays)
    {
        unsigned long long state, rows;
        PyObject *parameters;
        if (!PyArg_ParseTuple(arrays, "KKO!", &state, &rows, &PyList_Type, &parameters))
            return false;
        device_call.state = reinterpret_cast<State *>(state);
        device_call.rows = reinterpret_cast<const int64_t *>(rows);
        for (int i = 0; i < min<Py_ssize_t>(PyList_Size(parameters), MAX_DEVICE_PARAMETERS); i++) {
            PyObject *description = PyList_GetItem(parameters, i), *own_strides;
            DeviceParameter &parameter = device_call.parameters[i];
            unsigned long long address;
            int64_t ndim;
            if (description == Py_None) continue;
            if (!PyArg_ParseTuple(description, "KiO", &address, &parameter.type, &own_strides))
                return false;
            if (!read_shape(own_strides, false, strides[i], ndim)) return PyErr_BadArgument();
            // An empty array may have no address, and no kernel reads it.
            parameter.data = reinterpret_cast<const char *>(address ? address : 1);
            parameter.strides = strides[i];
        }
        return true;
    }
};

// Queues the draw, and if a kernel can find an error, waits for it. Called without the GIL.
static Result run_launch(BoundDevice &device, Launch &launch, const LaunchContext &context,
                         Status &status)
{
    if (!launch.can_fail && !*device.error_flag) return launch.enqueue(context);
    const ContextScope scope(device.context);
    pthread_mutex_lock(&device.report_mutex);
    Result result = launch.enqueue(context);
    if (!result) result = driver.cuStreamSynchronize(device.stream);
    if (!result && *device.error_flag) {
        *device.error_flag = 0;
        result = wait_for_report(device.stream, device.report, status);
        driver.cuMemsetD8Async(device.report, 0, sizeof *device.report, device.stream);
    }
    pthread_mutex_unlock(&device.report_mutex);
    return result;
}

// Returns a new reference to the output, or null with an exception set.
static PyObject *launch_call(BoundDevice &device, const ParsedDeviceCall &parsed,
                             PyObject *allocate_output, PyObject *allocate_workspace)
{
    const mrg_call &call = parsed.parsed.call;
    Status status;
    Launch launch(parsed.device_call, status);
    if (!launch.prepare()) return raise_if_failed(status), nullptr;

    LaunchContext context = {device,  nullptr,       device.stream,    nullptr,
                             nullptr, device.report, device.error_flag};
    const OwnedReference shape = {parsed.create_output_shape()};
    if (!shape.object) return nullptr;
    const OwnedReference output = {PyObject_CallFunction(allocate_output, "OL", shape.object,
                                                         (long long)get_shape(call.out).count())};
    if (!get_address(output.object, context.output)) return nullptr;
    OwnedReference workspace = {};
    if (launch.workspace_bytes) {
        workspace.object =
            PyObject_CallFunction(allocate_workspace, "L", (long long)launch.workspace_bytes);
        if (!get_address(workspace.object, context.workspace)) return nullptr;
    }
    if (launch.has_kernels() && !(context.module = get_module(device, launch.module_key)))
        return nullptr;

    Result result;
    Py_BEGIN_ALLOW_THREADS;
    result = run_launch(device, launch, context, status);
    Py_END_ALLOW_THREADS;
    if (raise_if_driver_failed(device, result) || raise_if_failed(status) || PyErr_CheckSignals())
        return nullptr;
    return Py_NewRef(output.object);
}

static PyObject *draw_on_device(PyObject *, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 9) return PyErr_BadArgument(), nullptr;
    BoundDevice *device = as_device(arguments[0]);
    ParsedDeviceCall parsed;
    if (!device) return nullptr;
    if (!parsed.parse(arguments + 3))  // as for a parameter that is on the device
        return arguments[8] == Py_None ? (PyErr_Clear(), Py_NewRef(Py_None)) : nullptr;
    if (!parsed.is_complete()) Py_RETURN_NONE;

    mrg_call &call = parsed.parsed.call;
    StreamReservation reservation = {};
    if (call.spec.source == MRG_NEXT_STREAM) {
        reservation.sequence = reinterpret_cast<State *>(call.state.data);
        reservation.reserve(1);
        call.state.data = reinterpret_cast<char *>(&reservation.first);
    }
    PyObject *output = launch_call(*device, parsed, arguments[1], arguments[2]);
    if (!output && reservation.sequence) reservation.roll_back();
    return output;
}

static PyObject *plan_launch(PyObject *, PyObject *const *arguments, Py_ssize_t count)
{
    if (count != 6) return PyErr_BadArgument(), nullptr;
    ParsedDeviceCall parsed;
    if (!parsed.parse(arguments)) return nullptr;
    if (!parsed.is_complete()) return PyErr_BadArgument(), nullptr;
    parsed.parsed.call.state.data = nullptr;
    Status status;
    Launch launch(parsed.device_call, status);
    if (!launch.prepare()) return raise_if_failed(status), nullptr;
    return Py_BuildValue("LN", (long long)launch.workspace_bytes, PyBool_FromLong(launch.can_fail));
}

static PyObject *take_on_device(PyObject *, PyObject *arguments)
{
    PyObject *capsule;
    unsigned long long items, indices, output;
    long long count, item_length;
    ModuleKey key = {TAKE_ITEMS};
    if (!PyArg_ParseTuple(arguments, "ObKKKLL", &capsule, &key.output_type, &items, &indices,
                          &output, &count, &item_length))
        return nullptr;
    const BoundDevice *device = as_device(capsule);
    const Module *module = device ? get_module(*device, key) : nullptr;
    if (!module) return nullptr;
    const LaunchContext context = {*device, module, device->stream,
                                   reinterpret_cast<void *>(output),
                                   reinterpret_cast<char *>(items)};
    Result result;
    Py_BEGIN_ALLOW_THREADS;
    result = enqueue_take(context, reinterpret_cast<const int64_t *>(indices), count, item_length);
    Py_END_ALLOW_THREADS;
    return raise_if_driver_failed(*device, result) ? nullptr : Py_NewRef(Py_None);
}

bool add_cuda_draws(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"draw_on_device", as_c_function(draw_on_device), METH_FASTCALL, nullptr},
        {"plan_launch", as_c_function(plan_launch), METH_FASTCALL, nullptr},
        {"take_on_device", take_on_device, METH_VARARGS, nullptr},
        {},
    };
    return !PyModule_AddFunctions(module, functions);
}

}  // namespace mrg
