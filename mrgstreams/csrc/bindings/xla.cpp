// XLA's handler for draws on the CPU, and the status that it shares with the CUDA handler.
#include "errors.h"
#include "xla_call.h"

namespace mrg {
namespace {

// Returns whether every value of `source` is exact in `Target`.
template <class Source, class Target> bool downcast(const mrg_array &source, char *destination)
{
    const Source *inputs = reinterpret_cast<const Source *>(source.data);
    Target *outputs = reinterpret_cast<Target *>(destination);
    bool is_exact = true;
    for (int64_t i = 0, count = get_shape(source).count(); i < count; i++)
        is_exact &= (outputs[i] = Target(inputs[i])) == inputs[i];
    return is_exact;
}

// Draws 64-bit values into `call.out`, which has room for only 32 bits of each.
void execute_downcast_draw(mrg_call call, Status &status)
{
    char *const sample = call.out.data;
    const ScratchBuffer wide(status, 8 * max<int64_t>(get_shape(call.out).count(), 1));
    call.out.data = wide.as<char>();
    if (!status.ok() || !execute_draw(call, status)) return;
    if (call.spec.type == MRG_FLOAT64) downcast<double, float>(call.out, sample);
    else if (!(call.spec.type == MRG_INT64 ? downcast<int64_t, int32_t>(call.out, sample)
                                           : downcast<uint64_t, uint32_t>(call.out, sample)))
        status.fail(Error::VALUE,
                    "this draw needs 64-bit integers, which JAX has only when floatX is float64");
}

XLA_FFI_Error *handle_cpu_draw(XLA_FFI_CallFrame *frame)
{
    if (answer_metadata_query(*frame, 0)) return nullptr;
    const DefaultFloatEnvironment environment;
    const XlaCall decoded(*frame);
    const mrg_call &call = decoded.call;
    Status status;
    if (decoded.is_sample_downcast) execute_downcast_draw(call, status);
    else execute_draw(call, status);
    if (status.ok() || decoded.raises) return create_xla_error(*frame, status);

    // The program goes on, so the sample must not be uninitialized memory.
    const int64_t itemsize = decoded.is_sample_downcast ? 4 : call.out.itemsize;
    memset(call.out.data, 0, get_shape(call.out).count() * itemsize);
    write_report(*decoded.report, status);
    return nullptr;
}

PyObject *call_keeping_subnormals(PyObject *, PyObject *function)
{
    const DefaultFloatEnvironment environment;
    return PyObject_CallNoArgs(function);
}

PyObject *raise_for_report(PyObject *, PyObject *bytes)
{
    ErrorReport report;
    if (PyBytes_Size(bytes) != sizeof report) return PyErr_BadArgument(), nullptr;
    memcpy(&report, PyBytes_AsString(bytes), sizeof report);
    Status status;
    read_report(report, status);
    return raise_if_failed(status) ? nullptr : Py_NewRef(Py_None);
}

PyObject *create_report(PyObject *, PyObject *arguments)
{
    PyObject *type;
    const char *message;
    if (!PyArg_ParseTuple(arguments, "Os", &type, &message)) return nullptr;
    Status status;
    status.fail(PyErr_GivenExceptionMatches(type, PyExc_IndexError)    ? Error::INDEX
                : PyErr_GivenExceptionMatches(type, PyExc_MemoryError) ? Error::MEMORY
                                                                       : Error::VALUE,
                "%s", message);
    ErrorReport report = {};
    write_report(report, status);
    return PyBytes_FromStringAndSize(reinterpret_cast<char *>(&report), sizeof report);
}

}  // namespace

bool add_xla(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"call_keeping_subnormals", call_keeping_subnormals, METH_O, nullptr},
        {"raise_for_report", raise_for_report, METH_O, nullptr},
        {"create_report", create_report, METH_VARARGS, nullptr},
        {},
    };
    return !PyModule_AddFunctions(module, functions) &&
           !PyModule_AddIntConstant(module, "REPORT_BYTES", sizeof(ErrorReport)) &&
           add_xla_handler(module, "XLA_CPU_HANDLER", handle_cpu_draw);
}

}  // namespace mrg
