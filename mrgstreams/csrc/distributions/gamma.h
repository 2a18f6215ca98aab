// Gamma, chi-square and log-gamma. A float32 sample is a rounded double, because a small shape
// amplifies the rounding error of the uniform, and a large shape that of the acceptance test.
#pragma once

#include "../math/normal_hat.h"
#include "distribution.h"

namespace mrg {

// Rounds `value` to the nearest finite Real.
template <class Real> MRG_FN Real saturate(double value)
{
    return Real(clamp(value, -double(MAX_FINITE<Real>), double(MAX_FINITE<Real>)));
}

// Marsaglia and Tsang (2000): for a shape d + 1/3 of at least 1, d (1 + x / sqrt(9d))^3 is gamma if
// x has a density just under the normal's. Here x comes from one uniform, by the transformed
// rejection of Hörmann and Derflinger (1994), so one test serves for both steps.
struct GammaCandidate {
    double d, w, q, ratio, x, root;

    MRG_FN GammaCandidate(double d, double root_scale, Step step)
        : d(d), w(to_uniform<double>(step) - 0.5), q(fma(w, -w, 0.25)),
          ratio(hat_numerator(q) / hat_denominator(q)), x(w * ratio), root(fma(x, root_scale, 1.0))
    {
    }

    MRG_FN double value() const { return d * root * (root * root); }

    // If root > 0, the acceptance probability is exp(log_density()) / hat().
    MRG_FN double hat() const
    {
        const double slope_term =
            fma(ratio, hat_denominator_derivative(q), -hat_numerator_derivative(q));
        return HAT_HEIGHT * hat_denominator(q) / fma(2 * w * w, slope_term, hat_numerator(q));
    }

    // d (1 - root^3 + log root^3), whose terms cancel where the root is near 1.
    MRG_FN double log_density() const
    {
        const double t = root - 1;
        const double direct = d * fma(t, polynomial(t, -1.0, -3.0, -3.0), 3 * log(root));
        const double series = polynomial(t, 1.0 / 21, -1.0 / 18, 1.0 / 15, -1.0 / 12, 0.0, -0.5);
        return abs(t) < 0x1p-8 ? x * x * series : direct;
    }

    // If is_central(), the acceptance probability is at least HAT_SQUEEZE - remainder_numerator() /
    // remainder_denominator(). That ratio bounds the Taylor remainder of log root.
    MRG_FN bool is_central() const { return (q > HAT_EDGE) & (root > 0); }
    MRG_FN double remainder_numerator() const
    {
        return x * x * ((root - 1) * (root - 1)) * (1.0 / 12);
    }
    MRG_FN double remainder_denominator() const { return min(root, 1.0); }
};

// A gamma variate as base * exp(-decay), a form that does not underflow.
struct GammaParts {
    double base, decay;

    MRG_FN double value() const { return base * exp(-decay); }
    MRG_FN double logarithm() const { return max(log(base) - decay, -DBL_MAX); }

    // value() * scale, which is also correct where value() underflows and the product does not.
    MRG_FN double scale_by(double scale) const
    {
        ScalableExp<double> power(-decay, scale);
        const double unscaled = base * power.factor;
        const bool scales_first = (unscaled < DBL_MIN) & (scale > power.MAX_SMALL_SCALE);
        return power.complete(scales_first ? scale * power.factor * base : unscaled * scale);
    }
};

// Gamma with scale 1, for any shape >= 0. A shape below 1 is increased by 1, and the sample is then
// multiplied by exp(-E / shape) for a standard exponential E (Stuart, 1962).
struct StandardGamma {
    double shape, d, root_scale, decay_rate;

    MRG_FN explicit StandardGamma(double shape)
        : shape(shape), d((shape < 1 ? shape + 1 : shape) - 1.0 / 3), root_scale(1.0 / 3 / sqrt(d)),
          decay_rate(shape < 1 ? min(1 / abs(shape), DBL_MAX) : 0)
    {
    }

    MRG_FN GammaCandidate make_candidate(Step step) const { return {d, root_scale, step}; }

    // The exponential is memoryless, so the margin by which the acceptance test passes serves as E.
    MRG_FN Trial<GammaParts> attempt(Step first, Step second) const
    {
        GammaCandidate c = make_candidate(first);
        const double margin = c.log_density() - log(to_uniform<double>(second) * c.hat());
        return {{c.value(), margin * decay_rate}, bool((c.root > 0) & (margin > 0))};
    }

    // The same sample, without a logarithm, for about 97% of attempts if the shape is at least 1.
    MRG_FN Trial<double> attempt_squeeze(Step first, Step second) const
    {
        GammaCandidate c = make_candidate(first);
        const double headroom = (shape < 1 ? 0 : HAT_SQUEEZE) - to_uniform<double, WORD>(second);
        return {c.value(), bool(c.is_central() &
                                (headroom * c.remainder_denominator() > c.remainder_numerator()))};
    }
};

template <class Real> struct Gamma : Distribution {
    static constexpr Parameters<Real, Real> parameters = {
        {{"shape", NON_NEGATIVE_SHAPE}, {"scale", NON_NEGATIVE}}};
    static constexpr int words = 2;

    StandardGamma gamma;
    double scale;

    MRG_FN Gamma(Real shape, Real scale) : gamma(shape), scale(scale) {}

    MRG_FN Trial<Real> attempt(RandomBits<2> random_bits) const
    {
        Trial<GammaParts> trial = gamma.attempt(random_bits[0], random_bits[1]);
        // No float32 scale is large enough to undo an underflow in double precision.
        if constexpr (is_double<Real>) return {trial.value.scale_by(scale), trial.accepted};
        else return {Real(trial.value.value() * scale), trial.accepted};
    }

    struct Squeeze : FastPath {
        static constexpr int words = 2;

        StandardGamma gamma;
        double scale;

        MRG_FN explicit Squeeze(const Gamma &distribution)
            : gamma(distribution.gamma), scale(distribution.scale)
        {
        }

        MRG_FN Trial<Real> attempt(RandomBits<2> random_bits) const
        {
            Trial<double> trial = gamma.attempt_squeeze(random_bits[0], random_bits[1]);
            return {Real(trial.value * scale), trial.accepted};
        }
    };
    static constexpr FastPaths<Squeeze> fast_paths = {};
};

template <class Real> struct ChiSquare : Gamma<Real> {
    static constexpr Parameters<Real> parameters = {{{"df", POSITIVE}}};

    MRG_FN ChiSquare(Real df) : Gamma<Real>(df / 2, 2) {}
};

// Finite for every positive shape, and -inf for a shape of 0.
template <class Real> struct LogGamma : Distribution {
    static constexpr Parameters<Real> parameters = {{{"shape", NON_NEGATIVE_SHAPE}}};
    static constexpr int words = 2;

    StandardGamma gamma;

    MRG_FN LogGamma(Real shape) : gamma(shape) {}

    MRG_FN Trial<Real> attempt(RandomBits<2> random_bits) const
    {
        Trial<GammaParts> trial = gamma.attempt(random_bits[0], random_bits[1]);
        const Real value = saturate<Real>(trial.value.logarithm());
        return {gamma.shape > 0 ? value : -Real(INFINITY), trial.accepted};
    }

    struct Squeeze : FastPath {
        static constexpr int words = 2;

        StandardGamma gamma;

        MRG_FN explicit Squeeze(const LogGamma &distribution) : gamma(distribution.gamma) {}

        MRG_FN Trial<Real> attempt(RandomBits<2> random_bits) const
        {
            Trial<double> trial = gamma.attempt_squeeze(random_bits[0], random_bits[1]);
            return {Real(log(trial.value)), trial.accepted};
        }
    };
    static constexpr FastPaths<Squeeze> fast_paths = {};
};

}  // namespace mrg
