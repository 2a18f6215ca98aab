#pragma once

#include "distribution.h"

namespace mrg {

// Box and Muller (1958). Magnitudes are at most 9.35, or 6.56 with 31-bit uniforms.
template <class Real, Resolution R = FULL> MRG_FN Pair<Real> box_muller(Step radial, Step angular)
{
    const Real radius = sqrt(minus_twice_log(to_uniform<Real, R>(radial)));
    const Real half_turns = 2 * to_uniform<Real, R>(angular);
    const Real nearest = rint(half_turns), remainder = half_turns - nearest;
    const Real signed_radius = nearest == 1 ? -radius : radius;
    return {signed_radius * cos_pi(remainder), signed_radius * sin_pi(remainder)};
}

template <class Real> struct Rescaling : Distribution {
    static constexpr Parameters<Real, Real> parameters = {
        {{"avg", FINITE, ANY}, {"std", NON_NEGATIVE, ANY}}};

    Real avg, std;

    MRG_FN Rescaling(Real avg, Real std) : avg(avg), std(std) {}
    MRG_FN Real rescale(Real standard) const { return standard * std + avg; }
};

template <class Real, Resolution R = FULL> struct Normal : Rescaling<Real> {
    static constexpr int words = 2;
    static constexpr Layout layout = PAIRS;

    MRG_FN Normal(Real avg, Real std) : Rescaling<Real>(avg, std) {}

    static MRG_FN Pair<Real> sample_standard(RandomBits<2> random_bits)
    {
        return box_muller<Real, R>(random_bits[0], random_bits[1]);
    }
};

// A normal truncated at two standard deviations, by inversion.
template <class Real, Resolution R = FULL> struct TruncatedNormal : Rescaling<Real> {
    MRG_FN TruncatedNormal(Real avg, Real std) : Rescaling<Real>(avg, std) {}

    MRG_FN Real attempt(RandomBits<1> random_bits) const
    {
        constexpr double MASS = 0.9544997361036416;  // erf(sqrt(2))
        Real x = Real(int32_t(random_bits[0].word() - (1u << 30))) * Real(MASS * 0x1p-30);
        if constexpr (is_double<Real> && R == FULL)
            x = fma(to_uniform<Real>(random_bits[0]), 2 * MASS, -MASS);
        const Real value = x * quantile_series(minus_twice_log(fma(x, -x, Real(1))));
        return this->rescale(clamp(value, next_up(Real(-2)), next_down(Real(2))));
    }
};

// The same, rescaled so that the standard deviation of the samples is `std`.
template <class Real, Resolution R = FULL> struct WidenedNormal : TruncatedNormal<Real, R> {
    static constexpr Real WIDENING = Real(1 / 0.87962566103423978);
    static constexpr const char *constraint =
        "std must stay finite in the dtype of the draw when it is widened by 1.137";

    static MRG_FN bool are_parameters_valid(bool, Real, Real std)
    {
        return is_finite(std * WIDENING) | !is_finite(std);
    }

    MRG_FN WidenedNormal(Real avg, Real std) : TruncatedNormal<Real, R>(avg, std * WIDENING) {}
};

}  // namespace mrg
