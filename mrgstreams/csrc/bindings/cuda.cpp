// The driver, the devices and their modules, for engine/cuda/. _kernel.pyi describes the arguments.
#include "cuda.h"

#include <stdlib.h>

namespace mrg {

using namespace cuda;

static PyObject *error_class;

BoundDevice *as_device(PyObject *capsule)
{
    return static_cast<BoundDevice *>(PyCapsule_GetPointer(capsule, nullptr));
}

bool raise_if_driver_failed(const BoundDevice &device, Result result)
{
    if (result)
        PyErr_Format(error_class, "cuda:%d failed with error %d: %s", device.index, result,
                     driver.describe(result));
    return result;
}

const Module *get_module(const BoundDevice &device, ModuleKey key)
{
    if (const Module *module = device.find_module(key)) return module;
    PyObject *key_bytes = PyBytes_FromStringAndSize(reinterpret_cast<char *>(&key), sizeof key);
    PyObject *result = PyObject_CallFunction(device.load_module, "N", key_bytes);
    if (!result) return nullptr;
    Py_DECREF(result);
    return device.find_module(key);
}

static PyObject *bind_driver(PyObject *, PyObject *arguments)
{
    PyObject *get_address;
    if (!PyArg_ParseTuple(arguments, "OO", &get_address, &error_class)) return nullptr;
    Py_INCREF(error_class);
    const auto bind = [&](auto &function, const char *name) {
        PyObject *address = PyObject_CallFunction(get_address, "s", name);
        if (!address) return false;
        function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
            PyLong_AsVoidPtr(address));
        return Py_DECREF(address), true;
    };
#define BIND(name, ...) &&bind(driver.name, #name)
    return true MRG_DRIVER_FUNCTIONS(BIND) ? Py_NewRef(Py_None) : nullptr;
}

static PyObject *create_seek_tables(PyObject *, PyObject *)
{
    PyObject *bytes = PyBytes_FromStringAndSize(nullptr, sizeof(SeekTables));
    if (bytes) fill_seek_tables(*reinterpret_cast<SeekTables *>(PyBytes_AsString(bytes)));
    return bytes;
}

static PyObject *create_device(PyObject *, PyObject *arguments)
{
    int index;
    unsigned long long context, stream, tables, report, error_flag, thread_count;
    PyObject *load_module;
    if (!PyArg_ParseTuple(arguments, "iKKKKKKO", &index, &context, &stream, &tables, &report,
                          &error_flag, &thread_count, &load_module))
        return nullptr;
    auto *device = static_cast<BoundDevice *>(calloc(1, sizeof(BoundDevice)));
    if (!device) return PyErr_NoMemory();
    device->index = index, device->resident_thread_count = thread_count;
    device->context = reinterpret_cast<Context>(context);
    device->stream = reinterpret_cast<Stream>(stream);
    device->tables = reinterpret_cast<const SeekTables *>(tables);
    device->report = reinterpret_cast<ErrorReport *>(report);
    device->error_flag = reinterpret_cast<uint32_t *>(error_flag);
    device->load_module = Py_NewRef(load_module);
    pthread_mutex_init(&device->report_mutex, nullptr);
    return PyCapsule_New(device, nullptr, nullptr);
}

static PyObject *add_module(PyObject *, PyObject *arguments)
{
    PyObject *capsule, *key_bytes;
    unsigned long long handle;
    if (!PyArg_ParseTuple(arguments, "OSK", &capsule, &key_bytes, &handle)) return nullptr;
    BoundDevice *device = as_device(capsule);
    ModuleKey key;
    if (!device || PyBytes_Size(key_bytes) != sizeof key) return PyErr_BadArgument(), nullptr;
    memcpy(&key, PyBytes_AsString(key_bytes), sizeof key);
    Result result;
    Py_BEGIN_ALLOW_THREADS;  // the driver may load code now, and wait for the device
    result = device->add_module(key, reinterpret_cast<void *>(handle));
    Py_END_ALLOW_THREADS;
    return raise_if_driver_failed(*device, result) ? nullptr : Py_NewRef(Py_None);
}

static PyObject *locate_memory(PyObject *, PyObject *address)
{
    constexpr int ATTRIBUTES[] = {1, 2, 9};  // the context, memory type and device ordinal
    unsigned long long context = 0;
    int memory_type = 0, device_index = 0;
    void *values[] = {&context, &memory_type, &device_index};
    const void *pointer = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred()) return nullptr;
    if (driver.cuPointerGetAttributes(3, ATTRIBUTES, values, pointer) || !memory_type)
        Py_RETURN_NONE;
    return Py_BuildValue("Ki", context, device_index);
}

static PyObject *get_family(PyObject *, PyObject *index)
{
#define FAMILY_NAME(enumerator, name) name,
    static constexpr const char *NAMES[] = {MRG_FAMILIES(FAMILY_NAME)};
    return PyUnicode_FromString(NAMES[int(get_traits(uint8_t(PyLong_AsLong(index))).family)]);
}

bool add_cuda(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"bind_cuda_driver", bind_driver, METH_VARARGS, nullptr},
        {"create_seek_tables", create_seek_tables, METH_NOARGS, nullptr},
        {"create_cuda_device", create_device, METH_VARARGS, nullptr},
        {"add_cuda_module", add_module, METH_VARARGS, nullptr},
        {"locate_cuda_memory", locate_memory, METH_O, nullptr},
        {"get_cuda_family", get_family, METH_O, nullptr},
        {"create_dlpack_capsule", create_dlpack_capsule, METH_VARARGS, nullptr},
        {},
    };
    init_distribution_traits();
    return !PyModule_AddFunctions(module, functions) && !PyModule_AddIntMacro(module, TAKE_ITEMS) &&
           !PyModule_AddIntMacro(module, BY_VALUE) && add_cuda_draws(module) &&
           add_xla_cuda(module);
}

}  // namespace mrg
