/* The arguments of the kernel. Every field is 8 bytes, so Numba can lay it out as int64. */
#pragma once

#include <stdint.h>

/* Each dtype, with NumPy's name, its itemsize, and the bits of integers that it holds exactly. */
/* clang-format off */
#define MRG_TYPES(X)                                                                               \
    X(BOOL, "bool", 1, 1) X(INT8, "int8", 1, 7) X(UINT8, "uint8", 1, 8)                            \
    X(INT16, "int16", 2, 15) X(UINT16, "uint16", 2, 16) X(INT32, "int32", 4, 31)                   \
    X(UINT32, "uint32", 4, 32) X(INT64, "int64", 8, 63) X(UINT64, "uint64", 8, 63)                 \
    X(FLOAT16, "float16", 2, 11) X(BFLOAT16, "bfloat16", 2, 8) X(FLOAT32, "float32", 4, 24)        \
    X(FLOAT64, "float64", 8, 53)
/* clang-format on */

#define MRG_ENUMERATOR(name, ...) MRG_##name,
enum mrg_type { MRG_TYPES(MRG_ENUMERATOR) };

/* What the state array holds, and how a draw updates it. See kernel.Source. */
enum mrg_source { MRG_ADVANCE, MRG_PEEK, MRG_STREAM, MRG_NEXT_STREAM, MRG_SEED };

enum { MRG_MAX_NDIM = 64, MRG_MAX_PARAMETERS = 8, MRG_MAX_NSTREAMS = 1 << 24 };

/* A length that is still symbolic, in a call that is only being validated. */
#define MRG_UNKNOWN INT64_MIN

/* kernel.Spec describes the fields. `distribution` indexes the distribution table. */
typedef struct {
    int64_t distribution, type, batch_ndim, source, nstreams, threads, strict;
} mrg_spec;

typedef struct {
    char *data; /* NULL for an array that is absent, or whose values are still symbolic */
    int64_t itemsize, ndim;
    const int64_t *shape, *strides;
} mrg_array;

typedef struct {
    mrg_spec spec;
    int64_t ndim;
    const int64_t *size; /* of the full draw */
    int64_t parameter_count;
    mrg_array state; /* contiguous int32 */
    mrg_array out;   /* contiguous; the parameters broadcast against its shape */
    mrg_array rows;  /* contiguous int64; if present, `out` holds only these rows of the draw */
    mrg_array parameters[MRG_MAX_PARAMETERS]; /* int64, float32 or float64 */
} mrg_call;
