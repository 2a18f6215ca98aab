// Conversion of generator steps to uniform variates.
#pragma once

#include <math.h>

#include "recurrence.h"

namespace mrg {

// The generator outputs that one attempt at a sample consumes.
template <int WORDS> struct RandomBits {
    Step steps[WORDS];
    MRG_FN Step operator[](int word) const { return steps[word]; }
};

// A step has 62 bits of entropy, since its word and its y are independent. Returns the other 31, as
// an odd number. They are hashed with the word, because y alone fails the birthday spacings test.
MRG_FN int32_t get_trailing_bits(Step step)
{
    return int32_t((step.y ^ step.word() * 0x9E3779B1) * (0x85EBCA6Bu << 1) | 1);
}

// `word` selects one of m1 equal cells of (0, 1), and `trailing` an offset within it. The result is
// in [2^-63, 1 - 2^-52], since the scale is the double just below 1 / m1.
MRG_FN double to_uniform_f64(uint32_t word, int32_t trailing)
{
    return ::fma(double(trailing), 0x1p-32, int32_t(word) - 0.5) * 0x1.00000001fffffp-31;
}

// In [2^-31, 1). A word can round up to 2^31, so the scale is the float just below 2^-31.
MRG_FN float to_uniform_f32(uint32_t word) { return float(int32_t(word)) * 0x1.fffffep-32f; }

// How much of a step a double uses: all 62 bits, or as in Theano the 31-bit word or a float32 made
// from it.
enum Resolution { FULL, WORD, SINGLE };

// Uniform in (0, 1).
template <class Real, Resolution R = FULL> MRG_FN Real to_uniform(Step step)
{
    if constexpr (sizeof(Real) == 4 || R == SINGLE) return to_uniform_f32(step.word());
    else if constexpr (R == WORD) return int32_t(step.word()) * 0x1p-31;
    else return to_uniform_f64(step.word(), get_trailing_bits(step));
}

// A uniform u, stored as its distance from the nearer endpoint so that both tails have full
// relative precision.
template <class Real> struct Tail {
    Real mass;   // min(u, 1 - u), in (0, 1/2]
    bool upper;  // whether u is above 1/2
};

template <class Real> MRG_FN Tail<Real> to_tail(Step step)
{
    constexpr uint32_t MIDPOINT = 1 << 30;
    const uint32_t word = step.word(), folded = min(word, M1 + 1 - word);
    if constexpr (sizeof(Real) == 4) {
        return {(float(int32_t(folded)) - 0.5f) * 0x1p-31f, word > MIDPOINT};
    } else {
        const int32_t trailing = get_trailing_bits(step);
        const bool upper = word - uint32_t(trailing < 0) >= MIDPOINT;
        return {to_uniform_f64(folded, upper ? -trailing : trailing), upper};
    }
}

}  // namespace mrg
