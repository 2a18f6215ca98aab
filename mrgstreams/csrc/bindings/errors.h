// Converts a draw's Status to a Python exception, and polls Python's signals during a draw.
#pragma once

#include "python.h"

namespace mrg {

bool add_errors(PyObject *module);

// Runs Python's signal handlers, at most every 50 ms and only on the main thread. Returns whether
// one raised.
bool handle_signals();

// Sets the Python exception for `status`, and returns whether it failed. The GIL is optional.
bool raise_if_failed(const Status &status);

}  // namespace mrg
