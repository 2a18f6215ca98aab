// The first error of a sequence of draws, in a form that can stay in device memory.
//
// A kernel cannot format a message, so it records the offending values. The host later validates
// those values with the CPU's code, which gives the CPU's exception and message.
#pragma once

#include "../plan/call.h"

namespace mrg {

enum ReportKind : uint32_t {
    REPORT_NONE,
    REPORT_MESSAGE,         // `error` and `message` were written by the host
    REPORT_PARAMETERS,      // `values` holds one value of each parameter
    REPORT_UPPER_TRIANGLE,  // `chol` has a non-zero entry above its diagonal
    REPORT_WEIGHTS,         // row `index` is invalid, as is a row of `values[0]` alone
    REPORT_ROW_INDEX,       // rows[`index`] is `values[0]`, and size[0] is `values[1]`
    REPORT_STATE,           // row `index` of the state is invalid
    REPORT_COUNT,           // the sample `index` does not fit in the output's dtype
    REPORT_ATTEMPTS,        // rejection sampling reached MAX_ATTEMPTS
};

constexpr int MAX_DEVICE_PARAMETERS = 5;

// A parameter's value as a CPU call holds it: an int64, a double, or a float in the first 4 bytes.
struct ReportedValue {
    uint64_t bits;
    int64_t itemsize;
};

struct ErrorDetails {
    mrg_spec spec;
    int64_t index;
    ReportedValue values[MAX_DEVICE_PARAMETERS];
};

struct ErrorReport {
    uint32_t kind;   // a ReportKind
    uint32_t error;  // an Error, for REPORT_MESSAGE
    union {
        char message[400];
        ErrorDetails details;
    };
};

struct Status;

// Records the error of `status` in `report`, unless `report` already holds one.
void write_report(ErrorReport &report, const Status &status);

// Sets `status` to the error that the CPU gives for the call that `report` describes, if any.
void read_report(const ErrorReport &report, Status &status);

}  // namespace mrg
