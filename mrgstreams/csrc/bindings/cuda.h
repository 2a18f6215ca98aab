// What the CUDA bindings share. engine/cuda/runtime.py creates the devices and loads their modules.
#pragma once

#include "python.h"
// After Python's header, which must come first.
#include <pthread.h>

#include "../cuda/launcher.h"

namespace mrg {

// A device, and what eager draws on it need.
struct BoundDevice : cuda::Device {
    int index;
    cuda::Stream stream;
    ErrorReport *report;
    uint32_t *error_flag;
    pthread_mutex_t report_mutex;  // held from the launch of a draw that can fail until its verdict
    PyObject *load_module;         // called with the fields of a key, and must register its module
};

BoundDevice *as_device(PyObject *capsule);

// Returns the module, which it loads on first use, or null with an exception set. Needs the GIL.
const cuda::Module *get_module(const BoundDevice &device, cuda::ModuleKey key);

// Returns whether `result` is an error, and if so sets a CudaError.
bool raise_if_driver_failed(const BoundDevice &device, cuda::Result result);

PyObject *create_dlpack_capsule(PyObject *, PyObject *arguments);
bool add_cuda_draws(PyObject *module);
bool add_xla_cuda(PyObject *module);

}  // namespace mrg
