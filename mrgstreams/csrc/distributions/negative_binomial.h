// The number of failures before the n-th success: a Poisson count with a gamma mean (Greenwood and
// Yule, 1920), so n need not be an integer.
#pragma once

#include "counts.h"
#include "gamma.h"

namespace mrg {

struct NegativeBinomial : Distribution {
    static constexpr Parameters<double, double> parameters = {
        {{"n", POSITIVE}, {"p", {0x1p-1074, 1, "lie in (0, 1]"}}}};
    static constexpr const char *constraint =
        "(n + 10 sqrt(n) + 50) (1 - p) / p must be at most 9.223372e18, so that the samples fit in "
        "int64";
    static constexpr int words = 3;
    static constexpr bool is_vectorizable = false;

    // A gamma variate exceeds the first factor with probability below 1e-22.
    static MRG_FN bool are_parameters_valid(bool, double n, double p)
    {
        return (n + 10 * sqrt(n) + 50) * (1 - p) <= MAX_COUNT_MEAN * p;
    }

    StandardGamma gamma;
    double scale;

    MRG_FN NegativeBinomial(double n, double p) : gamma(n), scale((1 - p) / p) {}

    MRG_FN Trial<double> attempt_mean(RandomBits<3> random_bits) const
    {
        Trial<GammaParts> trial = gamma.attempt(random_bits[0], random_bits[1]);
        const double lam = trial.value.value() * scale;
        return {lam, bool(trial.accepted & (lam <= MAX_COUNT_MEAN))};
    }

    MRG_FN Trial<int64_t> attempt(RandomBits<3> random_bits) const
    {
        Trial<double> lam = attempt_mean(random_bits);
        return {
            lam.accepted ? invert_cdf(CountDistribution::poisson(lam.value), random_bits[2]) : 0,
            lam.accepted};
    }

    struct Approximation;
    static constexpr FastPaths<Approximation> fast_paths = {};
};

// Evaluates both approximations, which is cheaper than sampling the mean twice.
struct NegativeBinomial::Approximation : FastPath {
    static constexpr int words = 3;

    NegativeBinomial distribution;

    MRG_FN explicit Approximation(const NegativeBinomial &distribution) : distribution(distribution)
    {
    }

    MRG_FN Trial<int64_t> attempt(RandomBits<3> random_bits) const
    {
        Trial<double> lam = distribution.attempt_mean(random_bits);
        CountDistribution count = CountDistribution::poisson(lam.value);
        Trial<int64_t> small_mean = count.invert_by_terms(random_bits[2], count.get_term_total());
        Trial<int64_t> large_mean = count.invert_by_series(random_bits[2]);
        return {
            lam.value < CountDistribution::MIN_SERIES_MEAN ? small_mean.value : large_mean.value,
            bool(lam.accepted & (small_mean.accepted | large_mean.accepted))};
    }
};

}  // namespace mrg
