#include "error_report.h"

#include <stdio.h>
#include <string.h>

#include "../cpu/execute.h"
#include "../plan/elements.h"

namespace mrg {

void write_report(ErrorReport &report, const Status &status)
{
    if (report.kind != REPORT_NONE || status.ok()) return;
    report.kind = REPORT_MESSAGE, report.error = uint32_t(status.error.load());
    snprintf(report.message, sizeof report.message, "%.*s", int(sizeof report.message - 1),
             status.message);
}

// Runs a CPU draw of one sample that has the defect that `report` describes.
static void replay_draw(const ErrorReport &report, Status &status)
{
    ErrorDetails details = report.details;
    State state = {{1, 1, 1}, {1, 1, 1}};
    double output[2], upper_triangular[] = {1, 1, 0, 1};
    const int64_t length = report.kind == REPORT_UPPER_TRIANGLE ? 2 : 1;
    const int64_t shape[] = {length, length}, state_length = 6;
    const int64_t zero_strides[] = {0, 0}, matrix_strides[] = {16, 8};

    mrg_call call = {details.spec, 1, shape};
    call.spec.source = MRG_STREAM, call.spec.nstreams = 1, call.spec.batch_ndim = 0;
    call.state = {reinterpret_cast<char *>(&state), 4, 1, &state_length, nullptr};
    call.out = {reinterpret_cast<char *>(output), TYPES[call.spec.type].itemsize, 1, shape};
    const DistributionEntry &distribution = make_plan(call, status).distribution;
    call.parameter_count = distribution.parameter_count;
    for (int i = 0; i < call.parameter_count; i++)
        call.parameters[i] = {reinterpret_cast<char *>(&details.values[i].bits),
                              details.values[i].itemsize, distribution.parameters[i].core_ndim,
                              shape, zero_strides};

    if (report.kind == REPORT_UPPER_TRIANGLE)
        call.parameters[1] = {reinterpret_cast<char *>(upper_triangular), 8, 2, shape,
                              matrix_strides};
    if (report.kind == REPORT_WEIGHTS) details.values[1] = {1, 8};  // one trial, or one item
    execute_draw(call, status);
}

static void replay_row_index(ErrorDetails details, Status &status)
{
    const int64_t row_count = details.values[1].bits;
    mrg_call call = {details.spec, 1, &row_count};
    call.rows = {reinterpret_cast<char *>(&details.values[0].bits), sizeof(int64_t)};
    check_rows(make_plan(call, status));
}

void read_report(const ErrorReport &report, Status &status)
{
    const ErrorDetails &details = report.details;
    const long long index = details.index;
    switch (report.kind) {
    case REPORT_NONE: return;
    case REPORT_MESSAGE: status.fail(Error(report.error), "%s", report.message); return;
    case REPORT_COUNT: check_representable(status, int(details.spec.type), index); return;
    case REPORT_STATE:
        status.fail(Error::VALUE, "row %lld of the state is invalid for MRG31k3p", index);
        return;
    case REPORT_ATTEMPTS:
        status.fail(Error::VALUE, "a CUDA kernel rejected %d consecutive attempts at one sample",
                    MAX_ATTEMPTS);
        return;
    }
    Status replayed;
    if (report.kind == REPORT_ROW_INDEX) replay_row_index(details, replayed);
    else replay_draw(report, replayed);
    replayed.fail(Error::VALUE, "a CUDA kernel found a parameter outside its domain");

    // The replayed draw has one row, so the first 0 in its message stands for the row's index.
    const bool has_index = report.kind == REPORT_WEIGHTS || report.kind == REPORT_ROW_INDEX;
    const char *const message = replayed.message,
                      *zero = has_index ? strchr(message, '0') : nullptr;
    if (zero)
        status.fail(replayed.error, "%.*s%lld%s", int(zero - message), message, index, zero + 1);
    else status.fail(replayed.error, "%s", message);
}

}  // namespace mrg
