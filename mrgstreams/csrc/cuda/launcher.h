// The launcher, for eager draws and for XLA. It neither allocates memory nor waits for the device.
#pragma once

#include "../plan/categorical.h"
#include "modules.h"

namespace mrg::cuda {

// A parameter in device memory. Its shape is that in the mrg_call.
struct DeviceParameter {
    const char *data;  // null for a host scalar, which is passed by value
    int type;
    const int64_t *strides;
};

// A call whose arrays are on the device. In `call`, `data` is null where the host has no copy.
//
// The host must have each integer parameter of a categorical draw or a shuffle, and a covariance
// must be given as its factor.
struct DeviceCall {
    const mrg_call &call;
    State *state = nullptr;  // may be null unless the state is a table
    const int64_t *rows = nullptr;
    DeviceParameter parameters[MAX_DEVICE_PARAMETERS] = {};
};

// Where a launch runs and writes.
struct LaunchContext {
    const Device &device;
    const Module *module;  // for the launch's `module_key`
    Stream stream;
    void *output;
    char *workspace;       // of the launch's `workspace_bytes`, aligned to 8
    ErrorReport *report;   // on the device; keeps an error that it already holds
    uint32_t *error_flag;  // as in KernelParams
};

class KernelQueue;

class Launch {
  public:
    ModuleKey module_key;
    int64_t workspace_bytes = 0;
    // Whether a kernel may report an error, other than an invalid state or too many rejections.
    bool can_fail = false;

    Launch(const DeviceCall &call, Status &status);

    // Makes the CPU's checks on all that the host has, and sets the fields above. Needs no device.
    bool prepare();

    // Queues the kernels. For MRG_ADVANCE, the last one advances the table on the device.
    Result enqueue(const LaunchContext &context);

    int64_t get_word_count() const { return plan.word_count; }
    bool has_kernels() const { return plan.word_count > 0; }

  private:
    const DeviceCall &device_call;
    DrawPlan plan;
    const DistributionTraits &traits;
    KernelParams params;
    int axis_count = 0;
    CategoricalShape shape = {};
    bool is_one_choice = false;
    // Offsets in the workspace, or -1.
    int64_t seed_offset = -1, main_offset = -1, second_offset = -1;

    int64_t reserve_workspace(int64_t count, int64_t itemsize);
    mrg_array view_parameter(int index) const;
    bool set_operand(int index, const mrg_array &array, Shape output_shape, int core_ndim = 0);
    bool set_parameter(int index, Shape output_shape, int core_ndim = 0);

    bool prepare_state();
    bool prepare_elements(int parameter_count);
    bool prepare_vectors();
    bool prepare_categorical();
    bool prepare_shuffle();

    void enqueue_elements(KernelQueue &queue);
    void enqueue_vectors(KernelQueue &queue);
    void enqueue_categorical(KernelQueue &queue);
};

// Queues output[i] = items[indices[i]], for `count` items of `item_length` values of the module's
// output type. The items are `context.workspace`.
Result enqueue_take(const LaunchContext &context, const int64_t *indices, int64_t count,
                    int64_t item_length);

// For callers that choose to wait: sets `status` to the error in `report` once `stream` is idle.
Result wait_for_report(Stream stream, const ErrorReport *report, Status &status);

}  // namespace mrg::cuda
