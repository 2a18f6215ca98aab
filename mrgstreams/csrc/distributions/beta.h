// Beta, as X / (X + Y) for gamma variates X and Y. Like gamma, it is computed in double precision.
#pragma once

#include "gamma.h"

namespace mrg {

// The odds x / (1 - x) of a beta variate, as first / second * exp(shift).
struct BetaParts {
    double first, second, shift;

    // part / (part + other). The smaller fraction is computed first, so that a result near 1 is
    // rounded only once.
    static MRG_FN double normalize(double part, double other)
    {
        const double smaller = 0.5 * min(part, other) / fma(0.5, part, 0.5 * other);
        return part < other ? smaller : 1 - smaller;
    }

    MRG_FN double value() const
    {
        const double factor = exp(-abs(shift));
        return normalize(shift < 0 ? first * factor : first, shift < 0 ? second : second * factor);
    }

    MRG_FN double log_odds() const { return log(first) - log(second) + shift; }
};

template <class Real> struct Beta : Distribution {
    static constexpr Parameters<Real, Real> parameters = {{{"a", POSITIVE}, {"b", POSITIVE}}};
    static constexpr int words = 3;

    StandardGamma first, second;
    double positive_probability;  // P(shift > 0): the second variate decays more

    MRG_FN Beta(Real a, Real b)
        : first(a), second(b), positive_probability(a >= 1   ? 1.0
                                                    : b >= 1 ? 0.0
                                                             : a / (double(a) + b))
    {
    }

    // One uniform tests both candidates. Only the difference of their decays matters, and that is
    // exponential on each side of 0: so the uniform also selects the sign, and the acceptance
    // margin gives the magnitude.
    MRG_FN Trial<BetaParts> attempt_parts(RandomBits<3> random_bits) const
    {
        GammaCandidate x = first.make_candidate(random_bits[0]),
                       y = second.make_candidate(random_bits[1]);
        const double u = to_uniform<double>(random_bits[2]);
        const bool is_positive = u < positive_probability;
        const double acceptance_uniform =
            (is_positive ? u : 1 - u) /
            (is_positive ? positive_probability : 1 - positive_probability);
        const double margin =
            x.log_density() + y.log_density() - log(acceptance_uniform * x.hat() * y.hat());
        return {
            {x.value(), y.value(), margin * (is_positive ? second.decay_rate : -first.decay_rate)},
            bool((min(x.root, y.root) > 0) & (margin > 0))};
    }

    MRG_FN Trial<Real> attempt(RandomBits<3> random_bits) const
    {
        Trial<BetaParts> trial = attempt_parts(random_bits);
        return {Real(trial.value.value()), trial.accepted};
    }

    struct Squeeze : FastPath {
        static constexpr int words = 3;

        StandardGamma first, second;

        MRG_FN explicit Squeeze(const Beta &distribution)
            : first(distribution.first), second(distribution.second)
        {
        }

        MRG_FN Trial<Real> attempt(RandomBits<3> random_bits) const
        {
            GammaCandidate x = first.make_candidate(random_bits[0]),
                           y = second.make_candidate(random_bits[1]);
            const double squeeze =
                min(first.shape, second.shape) < 1 ? 0 : HAT_SQUEEZE * HAT_SQUEEZE;
            const double headroom = squeeze - to_uniform<double, WORD>(random_bits[2]);
            const bool is_accepted =
                headroom * x.remainder_denominator() * y.remainder_denominator() >
                x.remainder_numerator() + y.remainder_numerator();
            return {Real(BetaParts::normalize(x.value(), y.value())),
                    bool(x.is_central() & y.is_central() & is_accepted)};
        }
    };
    static constexpr FastPaths<Squeeze> fast_paths = {};
};

}  // namespace mrg
