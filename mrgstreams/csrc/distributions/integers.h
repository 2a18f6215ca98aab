// Uniform integers and bits, without rejection. A word minus one is a uniform digit in base m1.
#pragma once

#include "distribution.h"

namespace mrg {

MRG_FN uint32_t to_digit(Step step) { return step.word() - 1; }

// floor(t / m1), for t < 2^63 + 2^62.
MRG_FN uint64_t divide_by_m1(uint64_t t) { return (t + 1 + ((t + (t >> 31)) >> 31)) >> 31; }

// low + floor((span + 1) * 0.abcd) in base m1, within 2^-60 of uniform in total variation. The
// fourth digit is used only if span >= 2^32.
template <bool INCLUDES_HIGH> struct Integers : Distribution {
    static constexpr Parameters<int64_t, int64_t> parameters = {{{"low", ANY}, {"high", ANY}}};
    static constexpr const char *constraint =
        INCLUDES_HIGH ? "low must be at most high" : "low must be below high";
    static constexpr int words = 4;
    static constexpr Layout layout = PLANES;
    static constexpr bool is_bounded = true;

    static MRG_FN bool are_parameters_valid(bool, int64_t low, int64_t high)
    {
        return INCLUDES_HIGH ? low <= high : low < high;
    }

    uint64_t low, span;

    MRG_FN Integers(int64_t low, int64_t high)
        : low(low), span(uint64_t(high) - uint64_t(low) - !INCLUDES_HIGH)
    {
    }

    MRG_FN Bounds<int64_t> get_bounds() const { return {int64_t(low), int64_t(low + span)}; }

    MRG_FN int64_t attempt(RandomBits<4> random_bits) const
    {
        // Long multiplication by span + 1 = quotient * m1 + remainder, in 64-bit arithmetic.
        const uint64_t quotient = (span >> 31) + divide_by_m1((span >> 31) + (span & M1));
        const uint32_t remainder = uint32_t(span + quotient) % (1u << 31) + 1;
        uint64_t carry = 0;
        MRG_UNROLL
        for (int position = 3; position >= 0; position--) {
            const uint32_t d = to_digit(random_bits[position]) &
                               (position < 3 ? M1 : uint32_t(min<uint64_t>(span >> 32, 1)) * M1);
            const uint64_t high = carry >> 31;
            carry =
                quotient * d + high + divide_by_m1(uint64_t(remainder) * d + high + (carry & M1));
        }
        return int64_t(low + carry);
    }

    // The later digits carry at most `span`, which changes about span / 2^31 of the samples.
    struct OneDigitPath : FastPath {
        static constexpr bool is_cheap = true;

        uint64_t low;
        uint32_t count;

        MRG_FN explicit OneDigitPath(const Integers &distribution)
            : low(distribution.low),
              count(uint32_t(distribution.span >> 31 ? M1 : distribution.span) + 1)
        {
        }

        MRG_FN Trial<int64_t> attempt(RandomBits<1> random_bits) const
        {
            const uint64_t product = uint64_t(count) * to_digit(random_bits[0]),
                           high = product >> 31;
            return {int64_t(low + high), int64_t(high + (product & M1) + count) <= M1};
        }
    };

    // Below a span of 2^32, the third digit adds at most 3 to what the second carries.
    struct TwoDigitPath : FastPath {
        static constexpr int words = 2;

        uint64_t low, span;

        MRG_FN explicit TwoDigitPath(const Integers &distribution)
            : low(distribution.low), span(distribution.span)
        {
        }

        MRG_FN uint64_t multiply_by_count(uint32_t d) const
        {
            return uint64_t(uint32_t(span)) * d + d;
        }

        MRG_FN Trial<int64_t> attempt(RandomBits<2> random_bits) const
        {
            const uint64_t sum = multiply_by_count(to_digit(random_bits[0])) +
                                 divide_by_m1(multiply_by_count(to_digit(random_bits[1])));
            const uint64_t value = divide_by_m1(sum);
            return {int64_t(low + value), ((divide_by_m1(sum + 3) ^ value) | span >> 32) == 0};
        }
    };
    static constexpr FastPaths<OneDigitPath, TwoDigitPath> fast_paths = {};
};

// Two digits mod 2^32: each value's probability is within a factor 1 + 2^-29 of uniform.
struct RawBits : Distribution {
    static constexpr Parameters<> parameters = {};
    static constexpr int words = 2;
    static constexpr Layout layout = PLANES;
    static constexpr bool is_raw_bits = true, is_cheap = true;

    MRG_FN uint32_t attempt(RandomBits<2> random_bits) const
    {
        return to_digit(random_bits[0]) * M1 + to_digit(random_bits[1]);
    }
};

// Three digits mod 2^64, to within 1 + 2^-28.
MRG_FN uint64_t bits64(Step first, Step second, Step third)
{
    return (uint64_t(to_digit(first)) * M1 + to_digit(second)) * M1 + to_digit(third);
}

}  // namespace mrg
