// XLA's handlers for draws on a GPU. They call Python only to open a device or to load a module.
#include "cuda.h"
#include "errors.h"
#include "xla_call.h"

namespace mrg {
namespace {

using namespace cuda;

constexpr int MAX_DEVICE_COUNT = 256;

PyObject *open_device;  // returns the capsule of a device, given its index
std::atomic<const BoundDevice *> opened_devices[MAX_DEVICE_COUNT];

// Moves the buffers of an XLA call from `call` to `device_call`, since the host cannot read them.
struct XlaDeviceCall : XlaCall {
    DeviceCall device_call = {call};
    void *output;

    explicit XlaDeviceCall(const XLA_FFI_CallFrame &frame) : XlaCall(frame)
    {
        const auto take = [](mrg_array &array) {
            char *data = array.data;
            return array.data = nullptr, data;
        };
        device_call.state = reinterpret_cast<State *>(take(call.state));
        device_call.rows = reinterpret_cast<const int64_t *>(take(call.rows));
        output = take(call.out);
        const DistributionEntry &entry = settings.backend->distributions[call.spec.distribution];
        for (int i = 0; i < call.parameter_count; i++) {
            if (is_by_value[i]) continue;
            mrg_array &array = call.parameters[i];
            const mrg_type real_type = array.itemsize == 4 ? MRG_FLOAT32 : MRG_FLOAT64;
            device_call.parameters[i] = {
                take(array), entry.parameter_types[i] == MRG_INT64 ? MRG_INT64 : real_type,
                array.strides};
        }
        if (is_sample_downcast)
            call.spec.type = call.spec.type == MRG_FLOAT64 ? MRG_FLOAT32 : MRG_INT32;
    }
};

// Opens the device and loads the module, or sets `status` to Python's exception.
void load_with_python(int index, const Launch &launch, Status &status)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *capsule = PyObject_CallFunction(open_device, "i", index);
    const BoundDevice *device = capsule ? as_device(capsule) : nullptr;
    Py_XDECREF(capsule);
    if (device && (!launch.has_kernels() || get_module(*device, launch.module_key)))
        opened_devices[index] = device;
    else {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyObject *text = value ? PyObject_Str(value) : nullptr;
        const char *message = text ? PyUnicode_AsUTF8AndSize(text, nullptr) : nullptr;
        status.fail(Error::VALUE, "%s", message ? message : "a CUDA module could not be loaded");
        PyErr_Clear();
        Py_XDECREF(text), Py_XDECREF(type), Py_XDECREF(value), Py_XDECREF(traceback);
    }
    PyGILState_Release(gil);
}

XLA_FFI_Error *execute_on_stream(const XLA_FFI_CallFrame &frame, int device_index, Stream stream)
{
    const XlaDeviceCall decoded(frame);
    Status status;
    Launch launch(decoded.device_call, status);
    if (!launch.prepare()) return create_xla_error(frame, status);
    if (!launch.has_kernels() && !get_shape(decoded.call.out).count()) return nullptr;
    if (launch.workspace_bytes > (decoded.workspace ? decoded.workspace->dims[0] : 0))
        status.fail(Error::VALUE, "the draw needs a workspace of %lld bytes",
                    (long long)launch.workspace_bytes);

    const BoundDevice *device = opened_devices[device_index];
    if (status.ok() &&
        !(device && (!launch.has_kernels() || device->find_module(launch.module_key))))
        load_with_python(device_index, launch, status);
    if (!status.ok()) return create_xla_error(frame, status, XLA_FFI_Error_Code_INTERNAL);
    device = opened_devices[device_index];

    char *workspace = decoded.workspace ? static_cast<char *>(decoded.workspace->data) : nullptr;
    const LaunchContext context = {*device,   device->find_module(launch.module_key),
                                   stream,    decoded.output,
                                   workspace, decoded.report};
    Result result = launch.enqueue(context);
    if (!result && decoded.raises && launch.can_fail) {
        const ContextScope scope(device->context);
        result = wait_for_report(stream, decoded.report, status);
    }
    if (!result) return create_xla_error(frame, status);
    status.fail(Error::VALUE, "cuda:%d failed: %s", device_index, driver.describe(result));
    return create_xla_error(frame, status, XLA_FFI_Error_Code_INTERNAL);
}

// A handler that may wait for its stream cannot be recorded in a CUDA graph.
template <XLA_FFI_Handler_Traits TRAITS> XLA_FFI_Error *handle_cuda_draw(XLA_FFI_CallFrame *frame)
{
    if (answer_metadata_query(*frame, TRAITS)) return nullptr;
    XLA_FFI_Stream_Get_Args stream = {XLA_FFI_Stream_Get_Args_STRUCT_SIZE, nullptr, frame->ctx};
    XLA_FFI_DeviceOrdinal_Get_Args device = {XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, nullptr,
                                             frame->ctx};
    if (XLA_FFI_Error *error = frame->api->XLA_FFI_Stream_Get(&stream)) return error;
    if (XLA_FFI_Error *error = frame->api->XLA_FFI_DeviceOrdinal_Get(&device)) return error;
    const DefaultFloatEnvironment environment;
    return execute_on_stream(*frame, device.device_ordinal % MAX_DEVICE_COUNT,
                             static_cast<Stream>(stream.stream));
}

PyObject *set_device_opener(PyObject *, PyObject *function)
{
    open_device = Py_NewRef(function);
    Py_RETURN_NONE;
}

}  // namespace

bool add_xla_cuda(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"set_xla_device_opener", set_device_opener, METH_O, nullptr},
        {},
    };
    constexpr XLA_FFI_Handler_Traits CAPTURABLE = XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE;
    return !PyModule_AddFunctions(module, functions) &&
           add_xla_handler(module, "XLA_CUDA_HANDLER", handle_cuda_draw<CAPTURABLE>) &&
           add_xla_handler(module, "XLA_CUDA_BLOCKING_HANDLER", handle_cuda_draw<0>);
}

}  // namespace mrg
