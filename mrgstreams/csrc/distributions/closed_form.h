// Distributions with a closed-form quantile function (Devroye, 1986, section II.2), and the
// lognormal.
#pragma once

#include "../math/fraction.h"
#include "normal.h"

namespace mrg {

template <class Real> struct Exponential : Distribution {
    static constexpr Parameters<Real> parameters = {{{"scale", NON_NEGATIVE}}};

    Real scale;

    MRG_FN Exponential(Real scale) : scale(scale) {}
    MRG_FN Real attempt(RandomBits<1> random_bits) const
    {
        return -log(to_uniform<Real>(random_bits[0])) * scale;
    }
};

// A standard exponential with full relative precision near 0, for samplers that take its logarithm.
template <class Real> MRG_FN Real precise_exponential(Step step)
{
    return minus_log(to_fraction<Real>(step));
}

template <class Real> struct Weibull : Distribution {
    static constexpr Parameters<Real, Real> parameters = {
        {{"a", POSITIVE}, {"scale", NON_NEGATIVE}}};

    Real inverse_shape, scale;

    // An infinite exponent, or an infinite sample times a scale of 0, would give NaN.
    MRG_FN Weibull(Real a, Real scale)
        : inverse_shape(scale > 0 ? min(1 / a, +MAX_FINITE<Real>) : 0), scale(scale)
    {
    }

    MRG_FN Real sample_log_standard(Step step) const
    {
        return log(precise_exponential<Real>(step)) * inverse_shape;
    }

    MRG_FN Real attempt(RandomBits<1> random_bits) const
    {
        ScalableExp<Real> power(sample_log_standard(random_bits[0]), scale);
        return power.complete(power.factor * scale);
    }

    struct NormalRange;
    static constexpr FastPaths<NormalRange> fast_paths = {};
};

// For a shape at which the standard variate is always a normal number.
template <class Real> struct Weibull<Real>::NormalRange : FastPath {
    static constexpr int64_t min_element_count = 1;

    Weibull distribution;

    MRG_FN explicit NormalRange(const Weibull &distribution) : distribution(distribution) {}

    MRG_FN bool is_applicable() const
    {
        // |log E| is below 45 for a double and 23 for a float.
        return distribution.inverse_shape <= (is_double<Real> ? 15 : 3);
    }

    MRG_FN Real attempt(RandomBits<1> random_bits) const
    {
        const Real log_standard = distribution.sample_log_standard(random_bits[0]);
        return exp_in_normal_range(log_standard) * distribution.scale;
    }
};

// `Standard::sample_standard` returns the sample for loc = 0 and scale = 1.
template <class Real, template <class> class Standard> struct LocationScale : Distribution {
    static constexpr Parameters<Real, Real> parameters = {
        {{"loc", FINITE}, {"scale", NON_NEGATIVE}}};

    Real loc, scale;

    MRG_FN LocationScale(Real loc, Real scale) : loc(loc), scale(scale) {}

    MRG_FN Real attempt(RandomBits<1> random_bits) const
    {
        return fma(Standard<Real>::sample_standard(random_bits[0]), scale, loc);
    }
};

template <class Real> struct StandardLaplace {
    static MRG_FN Real sample_standard(Step step)
    {
        Tail<Real> u = to_tail<Real>(step);
        return minus_twice_log(2 * u.mass) * Real(u.upper ? 0.5 : -0.5);
    }
};

template <class Real> struct StandardLogistic {
    static MRG_FN Real sample_standard(Step step)
    {
        Fraction<Real> u = to_fraction<Real>(step);
        return log(u.value / u.complement);
    }
};

template <class Real> struct StandardGumbel {
    static MRG_FN Real sample_standard(Step step) { return -log(precise_exponential<Real>(step)); }
};

template <class Real> struct StandardCauchy {
    static MRG_FN Real sample_standard(Step step)
    {
        Tail<Real> u = to_tail<Real>(step);
        const Real magnitude = sin_pi(Real(0.5) - u.mass) / sin_pi(u.mass);
        return u.upper ? magnitude : -magnitude;
    }
};

template <class Real> using Laplace = LocationScale<Real, StandardLaplace>;
template <class Real> using Logistic = LocationScale<Real, StandardLogistic>;
template <class Real> using Gumbel = LocationScale<Real, StandardGumbel>;

// One standard sample in 100,000 overflows float16. The bounds make it saturate.
template <class Real> struct Cauchy : LocationScale<Real, StandardCauchy> {
    static constexpr bool is_bounded = true;

    MRG_FN Cauchy(Real loc, Real scale) : LocationScale<Real, StandardCauchy>(loc, scale) {}
    MRG_FN Bounds<Real> get_bounds() const { return {-INFINITY, INFINITY}; }
};

template <class Real> struct Lognormal : Normal<Real> {
    static constexpr Parameters<Real, Real> parameters = {
        {{"mean", {-DBL_MAX, DBL_MAX, "be finite", false}}, {"sigma", NON_NEGATIVE_SHAPE}}};

    MRG_FN Lognormal(Real mean, Real sigma) : Normal<Real>(mean, sigma) {}
    MRG_FN Real rescale(Real standard) const { return exp(Normal<Real>::rescale(standard)); }
};

}  // namespace mrg
