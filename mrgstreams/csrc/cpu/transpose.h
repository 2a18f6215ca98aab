// Transposition between an array of states and six arrays of words. Compilers vectorize a stride of
// 6 poorly, so the shuffles are explicit. Each stays within 128 bits (a Quad), which is fast on
// every processor.
#pragma once

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "../core/recurrence.h"

namespace mrg::MRG_TARGET {

// Typedefs, since Clang ignores the alignment in the equivalent `using` declaration. The words are
// typed as floats, for which x86 has a two-source shuffle.
typedef float Quad __attribute__((vector_size(16), aligned(4), may_alias));

// A QuadVector is one SIMD register of quads. Each quad covers four states, which occupy six quads.
#ifdef __AVX2__
typedef float QuadVector __attribute__((vector_size(32), aligned(4), may_alias));

MRG_FN QuadVector load_quads(const Quad *q)
{
    return _mm256_insertf128_ps(_mm256_castps128_ps256(q[0]), q[6], 1);
}

MRG_FN void store_quads(Quad *q, QuadVector first, QuadVector second)
{
    *reinterpret_cast<QuadVector *>(q) = _mm256_permute2f128_ps(first, second, 0x20);
    *reinterpret_cast<QuadVector *>(q + 6) = _mm256_permute2f128_ps(first, second, 0x31);
}

template <int A0, int A1, int B0, int B1> MRG_FN QuadVector shuffle(QuadVector a, QuadVector b)
{
    return QuadVector{a[A0], a[A1], b[B0], b[B1], a[A0 + 4], a[A1 + 4], b[B0 + 4], b[B1 + 4]};
}
#else
typedef Quad QuadVector;

MRG_FN QuadVector load_quads(const Quad *q) { return *q; }
MRG_FN void store_quads(Quad *q, QuadVector first, QuadVector second)
{
    q[0] = first, q[1] = second;
}

template <int A0, int A1, int B0, int B1> MRG_FN QuadVector shuffle(QuadVector a, QuadVector b)
{
    return QuadVector{a[A0], a[A1], b[B0], b[B1]};
}
#endif

// The number of states that each function below transposes.
constexpr int TRANSPOSED = sizeof(QuadVector) / sizeof(float);

// `columns[k]` is word k of each state.
MRG_FN void to_columns(const State *states, uint32_t *const (&columns)[6], int offset)
{
    const Quad *q = reinterpret_cast<const Quad *>(states);
    // Each holds two neighbouring words, of one state and then of the next.
    QuadVector pairs[2][3];
    MRG_UNROLL
    for (int half = 0; half < 2; half++, q += 3) {
        const QuadVector a = load_quads(q), b = load_quads(q + 1), c = load_quads(q + 2);
        pairs[half][0] = shuffle<0, 1, 2, 3>(a, b);
        pairs[half][1] = shuffle<2, 3, 0, 1>(a, c);
        pairs[half][2] = shuffle<0, 1, 2, 3>(b, c);
    }
    MRG_UNROLL
    for (int k = 0; k < 3; k++) {
        const QuadVector a = pairs[0][k], b = pairs[1][k];
        *reinterpret_cast<QuadVector *>(columns[2 * k] + offset) = shuffle<0, 2, 0, 2>(a, b);
        *reinterpret_cast<QuadVector *>(columns[2 * k + 1] + offset) = shuffle<1, 3, 1, 3>(a, b);
    }
}

MRG_FN void to_states(const uint32_t *const (&columns)[6], int offset, State *states)
{
    // Each holds two neighbouring words, of the even states or of the odd.
    QuadVector even[3], odd[3];
    MRG_UNROLL
    for (int k = 0; k < 3; k++) {
        const QuadVector a = *reinterpret_cast<const QuadVector *>(columns[2 * k] + offset);
        const QuadVector b = *reinterpret_cast<const QuadVector *>(columns[2 * k + 1] + offset);
        even[k] = shuffle<0, 2, 0, 2>(a, b), odd[k] = shuffle<1, 3, 1, 3>(a, b);
    }
    Quad *q = reinterpret_cast<Quad *>(states);
    store_quads(q, shuffle<0, 2, 0, 2>(even[0], even[1]), shuffle<0, 2, 0, 2>(even[2], odd[0]));
    store_quads(q + 2, shuffle<0, 2, 0, 2>(odd[1], odd[2]), shuffle<1, 3, 1, 3>(even[0], even[1]));
    store_quads(q + 4, shuffle<1, 3, 1, 3>(even[2], odd[0]), shuffle<1, 3, 1, 3>(odd[1], odd[2]));
}

}  // namespace mrg::MRG_TARGET
