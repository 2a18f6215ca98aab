// Student's t, by Bailey's (1994) polar method without rejection, in double precision.
#pragma once

#include "gamma.h"

namespace mrg {

// sqrt(df (u^(-2 / df) - 1)) times the cosine of a uniform angle, as `factor` times the cube of
// `root`. Both are finite, and `root` is 1 unless u^(-1 / df) would overflow.
struct StandardT {
    double factor, root;

    MRG_FN StandardT(double df, RandomBits<2> random_bits)
    {
        constexpr double MAX_DF = 1e100;  // indistinguishable from the normal limit
        constexpr double MAX_EXPONENT = 709;
        const double clamped_df = min(df, +MAX_DF);
        const double exponent = -log(to_uniform<double>(random_bits[0])) / clamped_df;
        const bool is_in_range = exponent < MAX_EXPONENT;
        const double excess = expm1(is_in_range ? exponent : min(exponent / 4, +MAX_EXPONENT));
        // Here excess + 2 equals excess, whose square may overflow.
        const bool is_large = exponent > 40;
        const double radius = sqrt(is_large ? clamped_df : clamped_df * excess * (excess + 2));
        const double sine = sin_pi(to_uniform<double>(random_bits[1]) - 0.5);
        factor = radius * sine * (is_large ? excess : 1);
        root = is_in_range ? 1 : excess;
    }

    // The finite multiplier of `factor` that gives the variate times `scale`.
    MRG_FN double extend_scale(double scale) const
    {
        return min(scale * root * root * root, DBL_MAX);
    }
};

template <class Real> struct StudentT : Distribution {
    static constexpr Parameters<Real, Real, Real> parameters = {
        {{"df", {0x1p-1074, INFINITY, "be positive", false}},
         {"loc", FINITE},
         {"scale", NON_NEGATIVE}}};
    static constexpr int words = 2;

    double df, loc, scale;

    MRG_FN StudentT(Real df, Real loc, Real scale) : df(df), loc(loc), scale(scale) {}

    MRG_FN Real attempt(RandomBits<2> random_bits) const
    {
        StandardT t(df, random_bits);
        return saturate<Real>(fma(t.factor, t.extend_scale(scale), loc));
    }
};

}  // namespace mrg
