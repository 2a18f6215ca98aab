// The one argument of every kernel. The launcher and the kernels both compile this file.
#pragma once

#include "../core/jump.h"
#include "../distributions/distribution.h"
#include "error_report.h"

// Kernels whose operands each have one axis declare a shorter struct, which is cheaper to launch.
#ifndef MRG_AXIS_CAPACITY
#define MRG_AXIS_CAPACITY 90
#endif

namespace mrg::cuda {

constexpr int BLOCK_THREADS = 256, MAX_BLOCK_THREADS = 1024, WARP_THREADS = 32;
constexpr int MAX_ATTEMPT_WORDS = 4;
constexpr int TILE_WEIGHTS = 2048;  // that a block holds in shared memory

// Entry d jumps by d times some distance. Adjacent threads read adjacent entries.
struct JumpDigits {
    static constexpr int BITS = 8, RADIX = 1 << BITS;
    uint32_t x[3][3][RADIX], y[3][3][RADIX];
};

// Level k jumps by multiples of RADIX^k steps, or substreams.
struct SeekTables {
    JumpDigits steps[8], substreams[3];
};

// Division of 0 <= n < 2^63 by multiplication (Granlund and Montgomery, 1994).
struct Divisor {
    int64_t value;
    uint64_t multiplier;
    int shift;
};

// Where the words of a draw come from. A unit is what takes one word of each plane: an element, a
// pair of normals, half of 64 raw bits, or one choice.
struct WordSource {
    const SeekTables *tables;
    const State *substreams;    // the state table, or null to jump from the stream's start
    const State *device_start;  // that start, or null if it is `start`
    State start;
    Divisor substream_count;
    int64_t unit_count;
    uint32_t steps_per_thread;
    Jump strides[MAX_ATTEMPT_WORDS + 1];  // as in JumpTables
};

struct Axis {
    Divisor length;
    int64_t stride;
};

// A parameter that broadcasts to the output. Strides count bytes.
struct KernelOperand {
    const char *data;
    uint64_t bits;  // of a double or an int64, if the parameter is passed by value
    int64_t outer_stride;
    int first_axis, inner_axis_count;  // its other axes in `axes`, the fastest first
};

// One step of Fisher and Yates's shuffle, in a linked list of the steps with similar targets.
template <class Index> struct SwapNode {
    Index target;
    uint32_t next;  // 1 + the index of a step in the same row, or 0
};

// A fast path that is too large for registers. One thread builds it in the workspace.
template <class Path> constexpr bool IS_TABLE = sizeof(Path) > 512;

struct KernelParams {
    WordSource words;
    mrg_spec spec;
    void *output;
    int64_t output_count;
    void *workspace;
    ErrorReport *report;
    uint32_t *error_flag;  // null, or host memory that is set to 1 along with `report`

    // For `rows=`.
    const int64_t *rows;
    int64_t full_row_count;
    Divisor full_row_length;

    // For categorical draws and shuffles, `row_length` is the number of choices from each row. For
    // vectors and items, it is their length.
    Divisor row_count, row_length;
    int64_t class_count;
    int64_t distinct_row_count;  // the rows of weights, less those that broadcasting repeats
    int64_t core_strides[2];     // of the weights' last axis, or of a matrix's two
    int lanes_per_row;           // the threads that read one row of weights
    unsigned long long *counts;  // of a multinomial
    uint32_t *list_heads;        // of a shuffle
    int64_t lists_per_row;

    KernelOperand operands[MAX_DEVICE_PARAMETERS];
    Axis axes[MRG_AXIS_CAPACITY];
};

static_assert(sizeof(KernelParams) <= 4096, "CUDA's limit on the arguments of a kernel");

}  // namespace mrg::cuda
