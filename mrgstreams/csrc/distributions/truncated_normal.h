// A normal truncated to [low, high], by inversion. It consumes one word, and for a fixed seed the
// sample is a smooth function of every parameter.
#pragma once

#include "../math/fraction.h"
#include "../math/normal_hazard.h"
#include "../math/normal_quantile.h"
#include "uniform.h"

namespace mrg {

template <class Real> struct Truncation {
    Real avg, std, low, high;

    MRG_FN bool contains_mean() const { return (low <= avg) & (avg <= high); }

    // (to - from) / std. Halving first prevents overflow.
    MRG_FN Real standardize(Real from, Real to) const
    {
        return (to / 2 - from / 2) / (std > 0 ? std : +MIN_NORMAL<Real>)*2;
    }

    // The same, clamped to 40, beyond which the density underflows in every dtype.
    MRG_FN Real standardize_clamped(Real from, Real to) const
    {
        return min(standardize(from, to), Real(40));
    }
};

// The derivatives of a sample at a fixed quantile (Figurnov, Mohamed and Mnih, 2018).
template <class Real> struct TruncationDerivatives {
    Real avg, std, low, high;
};

// For bounds on both sides of the mean.
template <class Real> struct CentralInversion {
    // One half of the normal. `inside` and `outside` are fractions of that half's mass.
    struct HalfNormal {
        Real width_in_stds, inside, outside;

        MRG_FN explicit HalfNormal(Real width_in_stds) : width_in_stds(width_in_stds)
        {
            const Real increase = HazardSpan<Real>(0, width_in_stds).increase;
            const Real log_outside =
                -cumulative_hazard(compute_hazard(Real(0)), width_in_stds, increase);
            inside = -expm1(log_outside);
            outside = exp(log_outside);
        }
    };

    static MRG_FN bool supports(Truncation<Real> truncation) { return truncation.contains_mean(); }

    Real avg, std;
    HalfNormal lower, upper;

    MRG_FN explicit CentralInversion(Truncation<Real> truncation)
        : avg(truncation.avg), std(truncation.std),
          lower(truncation.standardize_clamped(truncation.low, avg)),
          upper(truncation.standardize_clamped(avg, truncation.high))
    {
    }

    MRG_FN Real sample_standard(Fraction<Real> u) const
    {
        const Real total = lower.inside + upper.inside;
        const Real central = fma(u.value, upper.inside, -u.complement * lower.inside);
        const Real tail_mass = central < 0 ? fma(u.value, total, lower.outside)
                                           : fma(u.complement, total, upper.outside);
        const Real magnitude = half_normal_quantile(2 * minus_log<Real>({tail_mass, abs(central)}));
        return central < 0 ? -magnitude : magnitude;
    }

    MRG_FN Real sample(Fraction<Real> u) const { return fma(sample_standard(u), std, avg); }

    MRG_FN TruncationDerivatives<Real> differentiate(Fraction<Real> u) const
    {
        const Real z = sample_standard(u);
        const Real low = u.complement * exp(-log_density_ratio(-z, lower.width_in_stds + z));
        const Real high = u.value * exp(-log_density_ratio(z, upper.width_in_stds - z));
        return {1 - low - high, z + lower.width_in_stds * low - upper.width_in_stds * high, low,
                high};
    }
};

// For bounds on one side of the mean. It solves for the sample's standardized distance from the
// nearer bound, its depth, which stays precise for any distance to the mean and any width.
template <class Real> struct TailInversion {
    static MRG_FN bool supports(Truncation<Real> truncation) { return !truncation.contains_mean(); }

    Real near_bound, std;  // `std` is negated if the nearer bound is `high`
    Real side;             // 1 above the mean, and -1 below it
    Real width, total_increase, inside, outside;
    Hazard<Real> start;

    MRG_FN explicit TailInversion(Truncation<Real> truncation)
    {
        side = truncation.high < truncation.avg ? -1 : 1;
        near_bound = side < 0 ? truncation.high : truncation.low;
        std = side * truncation.std;
        start = compute_hazard(
            min(abs(truncation.standardize(truncation.avg, near_bound)), MAX_FINITE<Real> / 4));
        width = truncation.standardize_clamped(truncation.low, truncation.high);
        total_increase = HazardSpan<Real>(start.x, width).increase;
        const Real log_outside = -cumulative_hazard(start, width, total_increase);
        inside = -expm1(log_outside);
        outside = exp(log_outside);
    }

    // The distance beyond `from` at which the cumulative hazard has grown by `increment`, for a
    // linearized hazard.
    static MRG_FN Real estimate_step(Hazard<Real> from, Real increment)
    {
        const Real linear = increment / from.rate();
        return linear / (Real(0.5) + sqrt(fma(from.excess / 2, linear, Real(0.25))));
    }

    MRG_FN Real refine(Real depth, Real target) const
    {
        HazardSpan<Real> span(start.x, depth);
        return depth +
               estimate_step(span.end, target - cumulative_hazard(start, depth, span.increase));
    }

    // The first step is within 11%, and each further one cubes the error.
    MRG_FN Real sample_depth(Fraction<Real> u) const
    {
        const Real target =
            minus_log<Real>({fma(u.value, outside, u.complement), u.value * inside});
        return refine(refine(estimate_step(start, target), target), target);
    }

    MRG_FN Real sample(Fraction<Real> u) const
    {
        return fma(sample_depth(u.mirror_if(side < 0)), std, near_bound);
    }

    MRG_FN TruncationDerivatives<Real> differentiate(Fraction<Real> uniform) const
    {
        Fraction<Real> u = uniform.mirror_if(side < 0);
        const Real d = sample_depth(u), increase = HazardSpan<Real>(start.x, d).increase;
        const Real near_derivative = u.complement * exp(log_density_ratio(start.x, d));
        const Real far_derivative =
            u.value * exp(-log_density_ratio(start.x + d, max(width - d, Real(0))));
        // This is 1 - near - far, which would cancel.
        const Real avg =
            near_derivative * increase / start.rate() -
            far_derivative * (total_increase - increase) / (start.rate() + total_increase);
        const Real std_derivative = side * (d + start.x * avg - width * far_derivative);
        return {avg, std_derivative, side < 0 ? far_derivative : near_derivative,
                side < 0 ? near_derivative : far_derivative};
    }
};

// Each method vectorizes on its own, so it is a fast path for the elements that it supports.
template <class D, class Method> struct MethodFastPath : FastPath {
    D distribution;
    Method method;

    MRG_FN explicit MethodFastPath(const D &distribution)
        : distribution(distribution), method(distribution.truncation)
    {
    }

    MRG_FN auto attempt(RandomBits<1> random_bits) const
    {
        const auto value = distribution.compute_result(method, random_bits[0]);
        return Trial<decltype(distribution.truncation.avg)>{
            value, Method::supports(distribution.truncation)};
    }
};

template <class Real, class D> struct TruncatedDistribution : Distribution {
    using CentralPath = MethodFastPath<D, CentralInversion<Real>>;
    using TailPath = MethodFastPath<D, TailInversion<Real>>;

    static constexpr bool is_vectorizable = false;
    static constexpr FastPaths<CentralPath, TailPath> fast_paths = {};

    Truncation<Real> truncation;

    MRG_FN explicit TruncatedDistribution(Truncation<Real> truncation) : truncation(truncation) {}

    MRG_FN Real attempt(RandomBits<1> random_bits) const
    {
        const D &distribution = static_cast<const D &>(*this);
        return truncation.contains_mean() ? CentralPath(distribution).attempt(random_bits).value
                                          : TailPath(distribution).attempt(random_bits).value;
    }
};

constexpr Domain LOWER_BOUND = {-INFINITY, DBL_MAX, "be a number or minus infinity"};
constexpr Domain UPPER_BOUND = {-DBL_MAX, INFINITY, "be a number or infinity"};

// Samples are strictly between the bounds, or `low` if no representable number is.
template <class Real>
struct IntervalTruncatedNormal : TruncatedDistribution<Real, IntervalTruncatedNormal<Real>> {
    static constexpr Parameters<Real, Real, Real, Real> parameters = {
        {{"avg", FINITE}, {"std", NON_NEGATIVE}, {"low", LOWER_BOUND}, {"high", UPPER_BOUND}}};
    static constexpr const char *constraint = "low must be at most high";
    static constexpr bool is_bounded = true;

    static MRG_FN bool are_parameters_valid(bool, Real, Real, Real low, Real high)
    {
        return low <= high;
    }

    Uniform<Real> interval;

    MRG_FN IntervalTruncatedNormal(Real avg, Real std, Real low, Real high)
        : TruncatedDistribution<Real, IntervalTruncatedNormal>({avg, std, low, high}),
          interval(low, high)
    {
    }

    MRG_FN Bounds<Real> get_bounds() const { return interval.get_bounds(); }

    template <class Method>
    MRG_FN Real compute_result(const Method &method, Step estimate_step) const
    {
        return clamp(method.sample(to_fraction<Real>(estimate_step)), interval.minimum,
                     interval.maximum);
    }
};

// The derivative of that sample with respect to the parameter at `parameter_index`.
template <class Real>
struct IntervalTruncatedNormalDerivative
    : TruncatedDistribution<Real, IntervalTruncatedNormalDerivative<Real>> {
    static constexpr Parameters<Real, Real, Real, Real, Real> parameters = {{{"avg", FINITE},
                                                                             {"std", NON_NEGATIVE},
                                                                             {"low", LOWER_BOUND},
                                                                             {"high", UPPER_BOUND},
                                                                             {"which", FINITE}}};

    TruncationDerivatives<Real> weights;  // one-hot, since GCC does not vectorize a four-way select

    MRG_FN IntervalTruncatedNormalDerivative(Real avg, Real std, Real low, Real high,
                                             Real parameter_index)
        : TruncatedDistribution<Real, IntervalTruncatedNormalDerivative>({avg, std, low, high}),
          weights{Real(parameter_index == 0), Real(parameter_index == 1),
                  Real(parameter_index == 2), Real(parameter_index == 3)}
    {
    }

    template <class Method>
    MRG_FN Real compute_result(const Method &method, Step estimate_step) const
    {
        TruncationDerivatives<Real> derivatives =
            method.differentiate(to_fraction<Real>(estimate_step));
        return weights.avg * derivatives.avg + weights.std * derivatives.std +
               weights.low * derivatives.low + weights.high * derivatives.high;
    }
};

}  // namespace mrg
