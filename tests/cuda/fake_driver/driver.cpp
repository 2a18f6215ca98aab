// A strict fake of libcuda.so.1, with two devices whose memory and kernels are the host's.
//
// It enforces the context stack, the bounds of allocations, the rules of stream capture, and that a
// forked child has no driver. Work runs as late as the order of streams allows, so a missing wait
// gives wrong numbers. With FAKE_DRIVER_IDLE set no work runs, which leaves the host's cost.
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "grid.h"

constexpr int DEVICE_COUNT = 2, MULTIPROCESSOR_COUNT = 3;
constexpr size_t CAPACITY = 1 << 30, GUARD = 256;
constexpr char POISON = char(0xa5);

struct CUstream_st {
    CUcontext context;
    std::deque<std::function<void()>> pending = {};
    size_t completed = 0;
    bool is_capturing = false;
    std::vector<std::function<void()>> captured = {};

    size_t end() const { return completed + pending.size(); }

    void run_until(size_t position)
    {
        while (completed < position) {
            const auto work = std::move(pending.front());
            pending.pop_front(), completed++;
            work();
        }
    }
};

struct CUctx_st {
    CUdevice device;
    std::vector<CUstream> streams = {new CUstream_st{this}};  // the legacy stream comes first
    size_t used_bytes = 0;
};

struct CUevent_st {
    CUcontext context;
    CUstream stream = nullptr;
    size_t position = 0;
};

struct CUmod_st {
    CUcontext context;
    void *library;
};

struct CUfunc_st {
    CUmodule module;
    void *kernel;
    KernelHooks *hooks;
};

namespace {

struct Allocation {
    CUcontext context;
    size_t size;
    bool has_guards = true;
};

// Never destroyed, since a process may call the driver while it exits.
auto &mutex = *new std::recursive_mutex;
auto &allocations = *new std::map<CUdeviceptr, Allocation>;
auto &calls = *new std::map<std::string_view, size_t>;
CUcontext primary[DEVICE_COUNT] = {new CUctx_st{0}, new CUctx_st{1}};
bool is_initialized, is_forked;
size_t last_thread_count;
const bool is_idle = getenv("FAKE_DRIVER_IDLE");
thread_local CUcontext stack[16];
thread_local int depth;
thread_local CUstreamCaptureMode capture_mode;
int capture_count;

CUcontext get_context() { return stack[depth - 1]; }

CUstream resolve(CUstream stream)
{
    return stream && stream != CU_STREAM_LEGACY ? stream : get_context()->streams[0];
}

const Allocation *find_allocation(CUdeviceptr address, size_t size)
{
    auto found = allocations.upper_bound(address);
    if (found == allocations.begin()) return nullptr;
    --found;
    return address + size <= found->first + found->second.size ? &found->second : nullptr;
}

bool is_in_context(CUdeviceptr address, size_t size)
{
    const Allocation *allocation = find_allocation(address, size);
    return allocation && allocation->context == get_context();
}

void check_guards()
{
    const auto is_intact = [](CUdeviceptr start) {
        return std::count((char *)start, (char *)start + GUARD, POISON) == GUARD;
    };
    for (const auto &[address, allocation] : allocations)
        if (allocation.has_guards &&
            !(is_intact(address - GUARD) && is_intact(address + allocation.size)))
            fputs("fake driver: a kernel wrote out of bounds\n", stderr), abort();
}

void drain(CUstream stream) { stream->run_until(stream->end()); }

CUresult enqueue(CUstream stream, std::function<void()> work)
{
    if (resolve(stream)->context != get_context()) return CUDA_ERROR_INVALID_HANDLE;
    if (resolve(stream)->is_capturing) resolve(stream)->captured.push_back(std::move(work));
    else if (!is_idle) resolve(stream)->pending.push_back(std::move(work));
    return CUDA_SUCCESS;
}

}  // namespace

#define REQUIRE(condition, error)                                                                  \
    if (!(condition)) return CUDA_ERROR_##error

#define NEEDS_DRIVER                                                                               \
    REQUIRE(is_initialized && !is_forked, NOT_INITIALIZED);                                        \
    const std::lock_guard lock(mutex);                                                             \
    calls[__func__]++

#define NEEDS_CONTEXT                                                                              \
    NEEDS_DRIVER;                                                                                  \
    REQUIRE(depth, INVALID_CONTEXT)

// For a call that could wait for a stream that is being captured.
#define NEEDS_NO_CAPTURE                                                                           \
    REQUIRE(!capture_count || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED,                      \
            STREAM_CAPTURE_UNSUPPORTED)

extern "C" {

// For the tests.

size_t fake_count_calls(const char *prefix)
{
    size_t total = 0;
    for (const auto &[name, count] : calls) total += name.rfind(prefix, 0) == 0 ? count : 0;
    return total;
}

size_t fake_get_bytes_in_use(int device) { return primary[device]->used_bytes; }
size_t fake_get_last_thread_count() { return last_thread_count; }
size_t fake_get_context_depth() { return depth; }

// Makes host memory count as that of the current context, or with size 0 undoes that.
void fake_map_memory(CUdeviceptr address, size_t size)
{
    const std::lock_guard lock(mutex);
    if (size) allocations[address] = {get_context(), size, false};
    else allocations.erase(address);
}

// Ends a capture, and queues what it recorded.
void fake_end_capture_and_launch(CUstream stream)
{
    const std::lock_guard lock(mutex);
    stream->is_capturing = false, capture_count--;
    for (auto &work : std::exchange(stream->captured, {})) stream->pending.push_back(work);
}

// Devices and contexts.

CUresult cuInit(unsigned)
{
    REQUIRE(!is_forked, NOT_INITIALIZED);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    REQUIRE(!visible || *visible, NO_DEVICE);
    if (!is_initialized) pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
    is_initialized = true;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    static thread_local char buffer[32];
    snprintf(buffer, sizeof buffer, "error %d", result);
    *text = buffer;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }

CUresult cuDeviceGetCount(int *count)
{
    NEEDS_DRIVER;
    return *count = DEVICE_COUNT, CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int index)
{
    NEEDS_DRIVER;
    REQUIRE(0 <= index && index < DEVICE_COUNT, INVALID_DEVICE);
    return *device = index, CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice)
{
    return snprintf(name, size, "fake device"), CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    return memset(uuid, device, sizeof *uuid), CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { return *bytes = CAPACITY, CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = MULTIPROCESSOR_COUNT; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = 2048; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *value = 32; break;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK: *value = 65536; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: *value = 49152; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    default: return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice)
{
    return *major = 9, *minor = 0, CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    NEEDS_DRIVER;
    return *context = primary[device], CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice)
{
    NEEDS_DRIVER;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    return *context = depth ? get_context() : nullptr, CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    NEEDS_CONTEXT;
    return *device = get_context()->device, CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    NEEDS_DRIVER;
    REQUIRE(context && depth < 16, INVALID_VALUE);
    return stack[depth++] = context, CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    NEEDS_CONTEXT;
    return *context = stack[--depth], CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *, unsigned, CUdevice device)
{
    return cuCtxPushCurrent(*context = new CUctx_st{device});
}

CUresult cuCtxDetach(CUcontext context)
{
    NEEDS_CONTEXT;
    REQUIRE(context == get_context() && context != primary[context->device], INVALID_CONTEXT);
    return depth--, CUDA_SUCCESS;
}

CUresult cuCtxSynchronize()
{
    NEEDS_CONTEXT;
    REQUIRE(!capture_count, STREAM_CAPTURE_UNSUPPORTED);
    for (CUstream stream : get_context()->streams) drain(stream);
    return CUDA_SUCCESS;
}

// Streams and events.

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    NEEDS_CONTEXT;
    REQUIRE(flags == CU_STREAM_NON_BLOCKING, NOT_SUPPORTED);
    get_context()->streams.push_back(*stream = new CUstream_st{get_context()});
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream)
{
    NEEDS_CONTEXT;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    NEEDS_CONTEXT;
    NEEDS_NO_CAPTURE;
    REQUIRE(!resolve(stream)->is_capturing, STREAM_CAPTURE_UNSUPPORTED);
    return drain(resolve(stream)), CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode)
{
    NEEDS_CONTEXT;
    return stream->is_capturing = true, capture_count++, CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    NEEDS_CONTEXT;
    return *status = CUstreamCaptureStatus(resolve(stream)->is_capturing), CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    return std::swap(*mode, capture_mode), CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned)
{
    NEEDS_CONTEXT;
    return *event = new CUevent_st{get_context()}, CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    NEEDS_CONTEXT;
    REQUIRE(event->context == resolve(stream)->context, INVALID_HANDLE);
    event->stream = resolve(stream), event->position = event->stream->end();
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    NEEDS_CONTEXT;
    REQUIRE(event->stream && !flags, INVALID_VALUE);
    return enqueue(stream, [recorded = *event] { recorded.stream->run_until(recorded.position); });
}

// Memory.

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    NEEDS_CONTEXT;
    NEEDS_NO_CAPTURE;
    REQUIRE(size, INVALID_VALUE);
    REQUIRE(size <= CAPACITY - get_context()->used_bytes, OUT_OF_MEMORY);
    void *start = mmap(0, size + 2 * GUARD, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    REQUIRE(start != MAP_FAILED, OUT_OF_MEMORY);
    *address = CUdeviceptr(start) + GUARD;
    memset(start, POISON, GUARD + std::min<size_t>(size, 1 << 22));
    memset((char *)*address + size, POISON, GUARD);
    allocations[*address] = {get_context(), size};
    get_context()->used_bytes += size;
    return CUDA_SUCCESS;
}

// It waits for nothing, so work that still uses the memory crashes.
CUresult cuMemFree(CUdeviceptr address)
{
    NEEDS_CONTEXT;
    REQUIRE(allocations.count(address) && is_in_context(address, 1), INVALID_VALUE);
    const size_t size = allocations.extract(address).mapped().size;
    get_context()->used_bytes -= size;
    return munmap((char *)address - GUARD, size + 2 * GUARD), CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned)
{
    NEEDS_CONTEXT;
    return *address = malloc(size), CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    NEEDS_DRIVER;
    const Allocation *allocation = find_allocation(address, 1);
    for (unsigned i = 0; i < count; i++) {
        if (attributes[i] == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(CUcontext *)values[i] = allocation ? allocation->context : nullptr;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[i] = allocation ? CU_MEMORYTYPE_DEVICE : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)values[i] = allocation ? allocation->context->device : CU_DEVICE_INVALID;
        else return CUDA_ERROR_NOT_SUPPORTED;
    }
    return CUDA_SUCCESS;
}

// Pageable memory is staged before the call returns.
CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t size, CUstream stream)
{
    NEEDS_CONTEXT;
    REQUIRE(is_in_context(target, size), INVALID_VALUE);
    const std::string staged((const char *)source, size);
    return enqueue(stream, [=] { memcpy((void *)target, staged.data(), size); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream)
{
    NEEDS_CONTEXT;
    REQUIRE(is_in_context(target, size) && is_in_context(source, size), INVALID_VALUE);
    return enqueue(stream, [=] { memcpy((void *)target, (void *)source, size); });
}

CUresult cuMemcpyDtoH(void *target, CUdeviceptr source, size_t size)
{
    NEEDS_CONTEXT;
    REQUIRE(is_in_context(source, size), INVALID_VALUE);
    drain(resolve(nullptr));
    return memcpy(target, (void *)source, size), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t size, CUstream stream)
{
    NEEDS_CONTEXT;
    REQUIRE(is_in_context(source, size), INVALID_VALUE);
    return enqueue(stream, [=] { memcpy(target, (void *)source, size); });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t size, CUstream stream)
{
    NEEDS_CONTEXT;
    REQUIRE(is_in_context(target, size), INVALID_VALUE);
    return enqueue(stream, [=] { memset((void *)target, value, size); });
}

// Kernels. An image is a shared library, which the fake NVRTC makes.

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    NEEDS_CONTEXT;
    const auto *header = (const Elf64_Ehdr *)image;
    REQUIRE(!memcmp(header->e_ident, ELFMAG, SELFMAG), INVALID_IMAGE);
    const ssize_t size = header->e_shoff + header->e_shnum * header->e_shentsize;
    const int file = memfd_create("kernels", MFD_CLOEXEC);  // kept open, so that its path is unique
    REQUIRE(write(file, image, size) == size, INVALID_IMAGE);
    void *library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    REQUIRE(library, INVALID_IMAGE);
    return *module = new CUmod_st{get_context(), library}, CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    NEEDS_CONTEXT;
    void *kernel = dlsym(module->library, name);
    REQUIRE(kernel, NOT_FOUND);
    auto *hooks = (KernelHooks *)dlsym(module->library, "fake_hooks");
    return *function = new CUfunc_st{module, kernel, hooks}, CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned block_count, unsigned grid_y, unsigned grid_z,
                        unsigned block_size, unsigned block_y, unsigned block_z, unsigned,
                        CUstream stream, void **arguments, void **)
{
    NEEDS_CONTEXT;
    REQUIRE(function && function->module->context == get_context(), INVALID_HANDLE);
    REQUIRE(block_count && block_count < 1u << 31 && block_size && block_size <= 1024,
            INVALID_VALUE);
    REQUIRE(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1, NOT_SUPPORTED);
    last_thread_count = size_t(block_count) * block_size;
    if (is_idle) return CUDA_SUCCESS;
    const std::string params((const char *)arguments[0], function->hooks->params_bytes);
    return enqueue(stream, [=] {
        run_grid(*function->hooks, function->kernel, params.data(), block_count, block_size);
        check_guards();
    });
}

}  // extern "C"
