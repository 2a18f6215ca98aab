// Implicit reparameterization gradients (Figurnov, Mohamed and Mnih, 2018). Each struct consumes
// the same random bits as its distribution, and returns the derivative of that sample with respect
// to a shape parameter at a fixed quantile. They start from the logarithm of the sample, so they
// are correct even where it underflows.
#pragma once

#include "../math/quantile_derivatives.h"
#include "beta.h"
#include "student_t.h"

namespace mrg {

template <class Real> struct GammaShapeDerivative : Distribution {
    static constexpr auto parameters = Gamma<Real>::parameters;
    static constexpr int words = 2;
    static constexpr bool is_vectorizable = false;

    Gamma<Real> distribution;

    MRG_FN GammaShapeDerivative(Real shape, Real scale) : distribution(shape, scale) {}

    MRG_FN Trial<Real> attempt(RandomBits<2> random_bits) const
    {
        const auto [parts, accepted] = distribution.gamma.attempt(random_bits[0], random_bits[1]);
        if (!accepted) return {0, false};
        double x = parts.value(), scale = distribution.scale;
        if (x < DBL_MIN && scale > ScalableExp<double>::MAX_SMALL_SCALE)
            x = parts.scale_by(scale), scale = 1;
        if (x == 0) return {0, true};
        const double derivative = log_gamma_derivative(distribution.gamma.shape, parts.logarithm());
        return {Real(x * derivative * scale), true};
    }
};

template <class Real> struct LogGammaShapeDerivative : Distribution {
    static constexpr auto parameters = LogGamma<Real>::parameters;
    static constexpr int words = 2;
    static constexpr bool is_vectorizable = false;

    StandardGamma gamma;

    MRG_FN LogGammaShapeDerivative(Real shape) : gamma(shape) {}

    MRG_FN Trial<Real> attempt(RandomBits<2> random_bits) const
    {
        const auto [parts, accepted] = gamma.attempt(random_bits[0], random_bits[1]);
        if (!accepted || gamma.shape == 0) return {0, accepted};
        return {saturate<Real>(log_gamma_derivative(gamma.shape, parts.logarithm())), true};
    }
};

template <class Real, bool BY_A> struct BetaShapeDerivative : Distribution {
    static constexpr auto parameters = Beta<Real>::parameters;
    static constexpr int words = 3;
    static constexpr bool is_vectorizable = false;

    Beta<Real> distribution;

    MRG_FN BetaShapeDerivative(Real a, Real b) : distribution(a, b) {}

    MRG_FN Trial<Real> attempt(RandomBits<3> random_bits) const
    {
        const auto [parts, accepted] = distribution.attempt_parts(random_bits);
        const double log_odds = parts.log_odds();
        const Sigmoid sigmoid(log_odds);
        const double jacobian = sigmoid.x * sigmoid.y;
        if (!accepted || jacobian == 0) return {0, accepted};
        const double derivative = log_odds_derivative(distribution.first.shape,
                                                      distribution.second.shape, log_odds, BY_A);
        return {saturate<Real>(jacobian * derivative), true};
    }
};

template <class Real> using BetaADerivative = BetaShapeDerivative<Real, true>;
template <class Real> using BetaBDerivative = BetaShapeDerivative<Real, false>;

template <class Real> struct StudentTDfDerivative : Distribution {
    static constexpr auto parameters = StudentT<Real>::parameters;
    static constexpr int words = 2;
    static constexpr bool is_vectorizable = false;

    StudentT<Real> distribution;

    MRG_FN StudentTDfDerivative(Real df, Real loc, Real scale) : distribution(df, loc, scale) {}

    MRG_FN Real attempt(RandomBits<2> random_bits) const
    {
        const double df = distribution.df;
        const StandardT t(df, random_bits);
        if (t.root == 1) {
            const double derivative = student_t_derivative(df, t.factor);
            if (is_finite(derivative)) return saturate<Real>(derivative * distribution.scale);
        }
        // The standard variate or its derivative overflows, so the scale is applied first.
        const double scaled = t.factor * t.extend_scale(distribution.scale);
        if (scaled == 0 || abs(scaled) >= MAX_FINITE<Real>) return 0;  // the sample is constant
        const double log_t = log(abs(t.factor)) + 3 * log(t.root);
        return saturate<Real>(scaled * log_student_t_derivative(df, log_t));
    }
};

}  // namespace mrg
