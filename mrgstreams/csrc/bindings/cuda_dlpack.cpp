// Exporting an array by DLPack. A consumer may release it from any thread, even while an exception
// is being raised or after the interpreter has exited, which a callback in Python cannot survive.
#include "cuda.h"
// After Python's header, which must come first.
#include <stdlib.h>

namespace mrg {

constexpr char UNCONSUMED_NAME[] = "dltensor";  // a consumer renames the capsule when it takes it

// Laid out as DLPack's DLManagedTensor.
struct ManagedTensor {
    void *data;
    int32_t device_type, device_index;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
    PyObject *owner;
    void (*deleter)(ManagedTensor *);
};

static void delete_tensor(ManagedTensor *tensor)
{
    if (Py_IsInitialized()) {
        const PyGILState_STATE gil = PyGILState_Ensure();
        Py_DECREF(tensor->owner);
        PyGILState_Release(gil);
    }
    free(tensor);
}

static void delete_if_unconsumed(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, UNCONSUMED_NAME))
        delete_tensor(static_cast<ManagedTensor *>(PyCapsule_GetPointer(capsule, UNCONSUMED_NAME)));
}

// (owner, address, (device type, index), (code, bits), shape), for a C-contiguous array.
PyObject *create_dlpack_capsule(PyObject *, PyObject *arguments)
{
    ManagedTensor header = {};
    unsigned long long address;
    PyObject *shape;
    if (!PyArg_ParseTuple(arguments, "OK(ii)(bb)O!", &header.owner, &address, &header.device_type,
                          &header.device_index, &header.code, &header.bits, &PyTuple_Type, &shape))
        return nullptr;
    header.data = reinterpret_cast<void *>(address), header.ndim = int32_t(PyTuple_Size(shape));
    header.lanes = 1, header.deleter = delete_tensor;

    auto *tensor =
        static_cast<ManagedTensor *>(malloc(sizeof header + 2 * header.ndim * sizeof(int64_t)));
    if (!tensor) return PyErr_NoMemory();
    header.shape = reinterpret_cast<int64_t *>(tensor + 1);
    header.strides = header.shape + header.ndim;
    *tensor = header;
    Py_INCREF(header.owner);
    uint64_t stride = 1;
    for (int axis = header.ndim - 1; axis >= 0 && !PyErr_Occurred(); axis--) {
        header.strides[axis] = stride;
        stride *= header.shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
    }
    PyObject *capsule =
        PyErr_Occurred() ? nullptr : PyCapsule_New(tensor, UNCONSUMED_NAME, delete_if_unconsumed);
    if (!capsule) delete_tensor(tensor);
    return capsule;
}

}  // namespace mrg
