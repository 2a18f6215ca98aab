// What the CPU's and CUDA's handlers for XLA's foreign function interface share.
#pragma once

#include <fenv.h>
#include <string.h>

#include "python.h"
// After Python's header, which must come first.
#include "../cuda/error_report.h"
#include "xla/ffi/api/c_api.h"

namespace mrg {

// XLA flushes subnormal numbers to zero. That would change draws, and our threads would inherit it.
struct DefaultFloatEnvironment {
    fenv_t saved;

    DefaultFloatEnvironment() { fegetenv(&saved), fesetenv(FE_DFL_ENV); }
    ~DefaultFloatEnvironment() { fesetenv(&saved); }
};

// Decodes the call frame that linkers/jax/ffi.py builds. The frame must outlive it.
//
//     operands   state, status, [rows], each parameter that is not passed by value
//     results    [next state], sample, status, [workspace]; the state and status are aliased
//     attribute  int64 array: the spec, has_rows, raises, ndim, the size, and then for each
//                parameter its itemsize and bits if it is passed by value, or else two zeros
class XlaCall {
  public:
    mrg_call call = {};
    bool raises;  // whether an error fails the XLA execution, in place of setting the status
    bool is_by_value[MRG_MAX_PARAMETERS] = {};
    bool is_sample_downcast;  // whether the dtype has 64 bits, and JAX's buffer only 32
    ErrorReport *report;
    const XLA_FFI_Buffer *workspace = nullptr;

    explicit XlaCall(const XLA_FFI_CallFrame &frame)
    {
        const auto &attribute = *static_cast<const XLA_FFI_Array *>(frame.attrs.attrs[0]);
        int64_t *field = static_cast<int64_t *>(attribute.data), *end = field + attribute.size;
        memcpy(&call.spec, field, sizeof call.spec);
        field += sizeof call.spec / sizeof *field;
        const bool has_rows = *field++;
        raises = *field++;
        call.ndim = *field++, call.size = field, field += call.ndim;

        auto *const *operand = reinterpret_cast<XLA_FFI_Buffer *const *>(frame.args.args);
        call.state = view_operand(*operand[0]), operand += 2;
        if (has_rows) call.rows = view_operand(**operand++);
        for (int i = 0; field < end; field += 2, call.parameter_count = ++i) {
            is_by_value[i] = field[0];
            call.parameters[i] = is_by_value[i]
                                     ? mrg_array{reinterpret_cast<char *>(field + 1), field[0]}
                                     : view_operand(**operand++);
        }

        auto *const *results = reinterpret_cast<XLA_FFI_Buffer *const *>(frame.rets.rets);
        const bool advances = call.spec.source == MRG_ADVANCE;
        const XLA_FFI_Buffer &sample = *results[advances];
        call.out = view_buffer(sample, sample.rank, TYPES[call.spec.type].itemsize);
        is_sample_downcast = call.out.itemsize == 8 && !has_64_bits(sample);
        report = static_cast<ErrorReport *>(results[advances + 1]->data);
        if (frame.rets.size > advances + 2) workspace = results[advances + 2];
    }

  private:
    int64_t strides[3 + MRG_MAX_PARAMETERS][2 * MRG_MAX_NDIM];
    int view_count = 0;

    static bool has_64_bits(const XLA_FFI_Buffer &buffer)
    {
        return buffer.dtype == XLA_FFI_DataType_S64 || buffer.dtype == XLA_FFI_DataType_U64 ||
               buffer.dtype == XLA_FFI_DataType_F64;
    }

    mrg_array view_buffer(const XLA_FFI_Buffer &buffer, int64_t ndim, int64_t itemsize)
    {
        int64_t *own_strides = strides[view_count++];
        for (int64_t axis = ndim, stride = itemsize; axis--; stride *= buffer.dims[axis])
            own_strides[axis] = stride;
        static int64_t placeholder;  // an empty buffer may have no address, which means "absent"
        void *data = buffer.data ? buffer.data : &placeholder;
        return {static_cast<char *>(data), itemsize, ndim, buffer.dims, own_strides};
    }

    // Where JAX has no 64-bit types, such an operand comes as pairs of uint32 along a last axis.
    mrg_array view_operand(const XLA_FFI_Buffer &buffer)
    {
        const bool is_pairs = buffer.dtype == XLA_FFI_DataType_U32;
        return view_buffer(buffer, buffer.rank - is_pairs, is_pairs || has_64_bits(buffer) ? 8 : 4);
    }
};

// Fills in the handler's metadata and returns true, if that is what `frame` asks for.
inline bool answer_metadata_query(XLA_FFI_CallFrame &frame, XLA_FFI_Handler_Traits traits)
{
    if (!frame.extension_start || frame.extension_start->type != XLA_FFI_Extension_Metadata)
        return false;
    XLA_FFI_Metadata &metadata =
        *reinterpret_cast<XLA_FFI_Metadata_Extension *>(frame.extension_start)->metadata;
    // XLA rejects a handler whose minor version is above its own. Minor versions only append
    // fields, and the handlers use none that jaxlib 0.11 lacks, so they take the runtime's.
    metadata.api_version = frame.api->api_version;
    metadata.api_version.major_version = XLA_FFI_API_MAJOR;
    metadata.traits = traits;
    return true;
}

// Returns null if `status` holds no error.
inline XLA_FFI_Error *create_xla_error(
    const XLA_FFI_CallFrame &frame, const Status &status,
    XLA_FFI_Error_Code code = XLA_FFI_Error_Code_INVALID_ARGUMENT)
{
    if (status.ok()) return nullptr;
    XLA_FFI_Error_Create_Args arguments = {XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr,
                                           status.message, code};
    return frame.api->XLA_FFI_Error_Create(&arguments);
}

inline bool add_xla_handler(PyObject *module, const char *name, XLA_FFI_Handler *handler)
{
    return add_constant(module, name,
                        PyCapsule_New(reinterpret_cast<void *>(handler), nullptr, nullptr));
}

}  // namespace mrg
