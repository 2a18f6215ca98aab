#pragma once

#include "distribution.h"

namespace mrg {

// 1 if a uniform is below p, and otherwise 0.
template <Resolution R = FULL> struct Bernoulli : Distribution {
    static constexpr Parameters<double> parameters = {{{"p", PROBABILITY, NOT_NAN}}};
    static constexpr bool is_cheap = true;

    double p;

    MRG_FN Bernoulli(double p) : p(p) {}

    MRG_FN uint32_t attempt(RandomBits<1> random_bits) const
    {
        return uint32_t(int32_t(to_uniform<double, R>(random_bits[0]) < p ? 1.0 : 0.0));
    }

    // The 31-bit word determines the sample, unless it is within MARGIN of p.
    struct WordComparison : FastPath {
        static constexpr bool is_cheap = true;
        static constexpr int32_t MARGIN = 512;  // exceeds the float32 rounding error of word and p

        int32_t negated_threshold;  // m1 - p 2^31, which saves the word's last subtraction

        // Clamps the bit pattern, since GCC generates slow code for clamping a float.
        static MRG_FN float clamp_below_one(float p)
        {
            return from_bits<float>(clamp<int32_t>(to_bits(p), 0, to_bits(1.0f) - 1));
        }

        MRG_FN explicit WordComparison(const Bernoulli &distribution)
            : negated_threshold(M1 - int32_t(clamp_below_one(float(distribution.p)) * 0x1p31f))
        {
        }

        MRG_FN Trial<uint32_t> attempt(RandomBits<1> random_bits) const
        {
            const int32_t distance = int32_t(M1 - random_bits[0].word()) - negated_threshold;
            return {distance > 0, (distance < 0 ? -distance : distance) > MARGIN};
        }
    };
    static constexpr FastPaths<WordComparison> fast_paths = {};
};

}  // namespace mrg
