#include "errors.h"

#include <time.h>

namespace mrg {

static PyObject *broadcast_error;
static unsigned long main_thread;

bool handle_signals()
{
    constexpr double POLL_INTERVAL = 0.05;  // seconds; acquiring the GIL can take 5 ms
    static double last_poll_time;
    if (PyThread_get_thread_ident() != main_thread) return false;
    timespec clock;
    timespec_get(&clock, TIME_UTC);
    const double now = clock.tv_sec + 1e-9 * clock.tv_nsec;
    if (abs(now - last_poll_time) < POLL_INTERVAL) return false;
    last_poll_time = now;
    const PyGILState_STATE gil = PyGILState_Ensure();
    const bool raised = PyErr_CheckSignals();
    PyGILState_Release(gil);
    return raised;
}

static PyObject *get_exception_class(Error error)
{
    switch (error) {
    case Error::INDEX: return PyExc_IndexError;
    case Error::BROADCAST: return broadcast_error;
    case Error::MEMORY: return PyExc_MemoryError;
    default: return PyExc_ValueError;
    }
}

bool raise_if_failed(const Status &status)
{
    if (status.ok() || status.error == Error::INTERRUPTED) return !status.ok();
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyErr_SetString(get_exception_class(status.error), status.message);
    PyGILState_Release(gil);
    return true;
}

static PyObject *set_main_thread(PyObject *, PyObject *ident)
{
    main_thread = PyLong_AsUnsignedLongMask(ident);
    Py_RETURN_NONE;
}

bool add_errors(PyObject *module)
{
    static PyMethodDef functions[] = {{"set_main_thread", set_main_thread, METH_O, nullptr}, {}};
    PyObject *bases = PyTuple_Pack(2, PyExc_ValueError, PyExc_NotImplementedError);
    broadcast_error = PyErr_NewExceptionWithDoc(
        "mrgstreams.BroadcastError", "A parameter does not broadcast to the size of its draw.",
        bases, nullptr);
    Py_XDECREF(bases);
    return !PyModule_AddObjectRef(module, "BroadcastError", broadcast_error) &&
           !PyModule_AddFunctions(module, functions);
}

}  // namespace mrg
