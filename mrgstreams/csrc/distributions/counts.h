// Count distributions, sampled by inversion so that nearby parameters give nearby samples.
#pragma once

#include "bernoulli.h"
#include "inversion.h"

namespace mrg {

// 12 standard deviations below 2^63. No sample is more than 9.1 from its mean.
constexpr double MAX_COUNT_MEAN = 9.223372e18;

struct Poisson : Distribution {
    static constexpr Parameters<double> parameters = {
        {{"lam", {0, MAX_COUNT_MEAN, "lie in [0, 9.223372e18]"}}}};
    static constexpr bool is_vectorizable = false;
    static constexpr FastPaths<CountTable, CountByTerms, CountBySeries> fast_paths = {};

    double lam;

    MRG_FN Poisson(double lam) : lam(lam) {}
    MRG_FN CountDistribution get_count_distribution() const
    {
        return CountDistribution::poisson(lam);
    }
    MRG_FN int64_t attempt(RandomBits<1> random_bits) const
    {
        return invert_cdf(get_count_distribution(), random_bits[0]);
    }
};

// For n = 1 the sample is that of Bernoulli<R>, and so is the domain of p.
template <Resolution R = FULL> struct Binomial : Distribution {
    static constexpr Parameters<double, int64_t> parameters = {
        {{"p", PROBABILITY, NOT_NAN}, {"n", {0, INFINITY, "be at least 0"}}}};
    static constexpr const char *constraint = "p must lie in [0, 1]";
    static constexpr bool is_vectorizable = false;
    static constexpr FastPaths<CountTable, CountByTerms, CountBySeries> fast_paths = {};

    static MRG_FN bool are_parameters_valid(bool, double p, int64_t n)
    {
        return (n == 1) | ((p >= 0) & (p <= 1));
    }

    double p;
    int64_t n;

    MRG_FN Binomial(double p, int64_t n) : p(p), n(n) {}

    MRG_FN CountDistribution get_count_distribution() const
    {
        return CountDistribution::binomial(n, max(min(p, 1 - p), 0.0), p > 0.5 ? 1.0 : -1.0);
    }

    MRG_FN int64_t attempt(RandomBits<1> random_bits) const
    {
        return n == 1 ? Bernoulli<R>(p).attempt(random_bits)
                      : invert_cdf(get_count_distribution(), random_bits[0]);
    }
};

// The number of trials up to and including the first success. The number of failures is the floor
// of an exponential (Devroye, "Non-uniform random variate generation", 1986, section X.2).
struct Geometric : Distribution {
    static constexpr Parameters<double> parameters = {
        {{"p", {5e-18, 1, "lie in [5e-18, 1], so that the samples fit in int64"}}}};
    static constexpr int words = 2;
    static constexpr bool is_vectorizable = false;

    double scale;  // of the exponential

    MRG_FN Geometric(double p) : scale(p < 1 ? -1 / log1p(-p) : 0) {}

    MRG_FN double sample_exponential(Step step) const
    {
        return -log(to_uniform<double>(step)) * scale;
    }

    MRG_FN Trial<int64_t> sample_directly(Step step) const
    {
        return {to_int64(floor(sample_exponential(step)), 1), scale < 0x1p32};
    }

    MRG_FN int64_t attempt(RandomBits<2> random_bits) const
    {
        if (const Trial<int64_t> trial = sample_directly(random_bits[0]); trial.accepted)
            return trial.value;
        // One double is too coarse for the low bits. The distribution is memoryless, so the number
        // of complete blocks of failures is independent of the remainder, which is a truncated
        // geometric.
        constexpr double BLOCK_SIZE = 0x1p28;
        const double block_count = floor(sample_exponential(random_bits[0]) / BLOCK_SIZE);
        const double remainder =
            -log1p(to_uniform<double>(random_bits[1]) * expm1(-BLOCK_SIZE / scale)) * scale;
        return to_int64(block_count * BLOCK_SIZE, min(floor(remainder) + 1, BLOCK_SIZE));
    }

    struct DirectInversion;
    static constexpr FastPaths<DirectInversion> fast_paths = {};
};

struct Geometric::DirectInversion : FastPath {
    Geometric distribution;
    MRG_FN explicit DirectInversion(const Geometric &distribution) : distribution(distribution) {}
    MRG_FN Trial<int64_t> attempt(RandomBits<1> random_bits) const
    {
        return distribution.sample_directly(random_bits[0]);
    }
};

}  // namespace mrg
