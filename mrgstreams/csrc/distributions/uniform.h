#pragma once

#include "distribution.h"

namespace mrg {

// Samples are strictly between the bounds, or `low` if no representable number is.
template <class Real, Resolution R = FULL> struct Uniform : Distribution {
    static constexpr Parameters<Real, Real> parameters = {
        {{"low", FINITE, ANY}, {"high", FINITE, ANY}}};
    static constexpr const char *constraint =
        "low must be at most high, and their difference finite in the dtype of the draw";
    static constexpr bool is_bounded = true, is_cheap = true;

    static MRG_FN bool are_parameters_valid(Strictness strict, Real low, Real high)
    {
        const Real tolerance = strict == UP_TO_ROUNDING ? Real(ROUNDING_TOLERANCE) : 0;
        const bool is_ordered = low - high <= tolerance * max(abs(high), Real(1));
        return is_finite(high - low) & ((strict == LENIENT) | is_ordered);
    }

    Real low, high, minimum, maximum;

    MRG_FN Uniform(Real low, Real high) : low(low), high(high)
    {
        const Real first = next_up(min(low, high)), last = next_down(max(low, high));
        minimum = first > last ? low : first;
        maximum = first > last ? low : last;
    }

    MRG_FN Bounds<Real> get_bounds() const { return {low, high}; }

    MRG_FN Real attempt(RandomBits<1> random_bits) const
    {
        return clamp(to_uniform<Real, R>(random_bits[0]) * (high - low) + low, minimum, maximum);
    }

    // For low = 0 and high = 1, scaling and clamping change nothing.
    struct UnitInterval : FastPath {
        static constexpr int64_t min_element_count = 1;
        static constexpr bool is_cheap = true;

        bool is_unit;

        MRG_FN explicit UnitInterval(const Uniform &distribution)
            : is_unit(distribution.low == 0 && distribution.high == 1)
        {
        }
        MRG_FN bool is_applicable() const { return is_unit; }
        MRG_FN Real attempt(RandomBits<1> random_bits) const
        {
            return to_uniform<Real, R>(random_bits[0]);
        }
    };
    static constexpr FastPaths<UnitInterval> fast_paths = {};
};

}  // namespace mrg
