// Lets XLA's CPU backend call a CUDA handler, with XLA's own call frame and a stream of cuda:1.
// The handler runs with no context current, and under stream capture if it claims to allow that.
#include <cuda.h>

#include <mutex>

#include "xla/ffi/api/c_api.h"

extern "C" void fake_map_memory(CUdeviceptr address, size_t size);
extern "C" void fake_end_capture_and_launch(CUstream stream);

namespace {

constexpr int DEVICE = 1;

XLA_FFI_Handler *handlers[2];
XLA_FFI_Handler_Traits traits[2];
CUcontext context;
CUstream stream;
std::mutex mutex;

size_t get_byte_count(const XLA_FFI_Buffer &buffer)
{
    size_t count = 4;
    switch (buffer.dtype) {
    case XLA_FFI_DataType_PRED:
    case XLA_FFI_DataType_S8:
    case XLA_FFI_DataType_U8: count = 1; break;
    case XLA_FFI_DataType_S16:
    case XLA_FFI_DataType_U16:
    case XLA_FFI_DataType_F16:
    case XLA_FFI_DataType_BF16: count = 2; break;
    case XLA_FFI_DataType_S64:
    case XLA_FFI_DataType_U64:
    case XLA_FFI_DataType_F64: count = 8; break;
    default: break;
    }
    for (int axis = 0; axis < buffer.rank; axis++) count *= buffer.dims[axis];
    return count;
}

void map_results(const XLA_FFI_CallFrame &frame, bool is_mapped)
{
    for (int i = 0; i < frame.rets.size; i++) {
        const auto &buffer = *static_cast<XLA_FFI_Buffer *>(frame.rets.rets[i]);
        if (const size_t size = get_byte_count(buffer))
            fake_map_memory(CUdeviceptr(buffer.data), is_mapped ? size : 0);
    }
}

template <int INDEX> XLA_FFI_Error *call_handler(XLA_FFI_CallFrame *frame)
{
    if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
        XLA_FFI_Error *error = handlers[INDEX](frame);
        traits[INDEX] = ((XLA_FFI_Metadata_Extension *)frame->extension_start)->metadata->traits;
        return error;
    }
    const std::lock_guard lock(mutex);
    if (!context) cuInit(0), cuDevicePrimaryCtxRetain(&context, DEVICE);
    cuCtxPushCurrent(context);
    if (!stream) cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    map_results(*frame, true);
    if (traits[INDEX]) cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    cuCtxPopCurrent(&context);

    XLA_FFI_Api api = {};
    api.XLA_FFI_Error_Create = frame->api->XLA_FFI_Error_Create;
    api.XLA_FFI_Stream_Get = [](XLA_FFI_Stream_Get_Args *arguments) -> XLA_FFI_Error * {
        return arguments->stream = stream, nullptr;
    };
    api.XLA_FFI_DeviceOrdinal_Get = [](XLA_FFI_DeviceOrdinal_Get_Args *arguments) {
        return arguments->device_ordinal = DEVICE, (XLA_FFI_Error *)nullptr;
    };
    XLA_FFI_CallFrame on_device = *frame;
    on_device.api = &api;
    XLA_FFI_Error *error = handlers[INDEX](&on_device);

    cuCtxPushCurrent(context);
    if (traits[INDEX]) fake_end_capture_and_launch(stream);
    cuStreamSynchronize(stream);
    map_results(*frame, false);
    cuCtxPopCurrent(&context);
    return error;
}

}  // namespace

// Returns a handler for the CPU platform that calls `handler`. `index` is 0 or 1.
extern "C" XLA_FFI_Handler *fake_wrap_xla_handler(int index, XLA_FFI_Handler *handler)
{
    handlers[index] = handler;
    return index ? call_handler<1> : call_handler<0>;
}
