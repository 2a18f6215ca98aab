// The quantile function of a Poisson or binomial count, after Giles, "Algorithm 955: approximation
// of the inverse Poisson cumulative distribution function" (2016): estimate the quantile, and sum
// the probabilities only if the estimate is too close to a step of the CDF.
#pragma once

#include "../math/count_series.h"
#include "../math/integer_conversion.h"
#include "../math/normal_quantile.h"
#include "distribution.h"

namespace mrg {

// The unnormalized probability mass function of a count. It is 1 at floor(mean), near the mode.
struct CountPmf {
    double mean, first_ratio, odds;

    // P(k + 1) / P(k) and P(k - 1) / P(k). Each is exactly 0 at its end of the support.
    MRG_FN double ratio_up(double k) const { return (first_ratio - k * odds) / (k + 1); }
    MRG_FN double ratio_down(double k) const { return k / (first_ratio - (k - 1) * odds); }
};

// The range of counts whose unnormalized mass exceeds `cutoff`, and their total mass.
struct EffectiveSupport {
    double first, last, first_mass = 1, last_mass = 1, total = 1;

    MRG_FN EffectiveSupport(CountPmf pmf, double cutoff) : first(floor(pmf.mean)), last(first)
    {
        for (double next; (next = first_mass * pmf.ratio_down(first)) > cutoff; first--)
            total += first_mass = next;
        for (double next; (next = last_mass * pmf.ratio_up(last)) > cutoff; last++)
            total += last_mass = next;
    }
};

// Sums inwards from the tail, so that small masses keep their precision. It takes about 30
// iterations per unit of standard deviation.
MRG_COLD double sum_to_quantile(CountPmf pmf, Tail<double> tail)
{
    const EffectiveSupport support(pmf, tail.mass * 0x1p-52);
    double k = tail.upper ? support.last : support.first;
    double mass = tail.upper ? support.last_mass : support.first_mass;
    for (double sum = mass; sum < tail.mass * support.total; sum += mass)
        mass *= tail.upper ? pmf.ratio_down(k--) : pmf.ratio_up(k++);
    return k;
}

// A number of events, each with probability at most 1/2. A sample is the number of k >= 0 for which
// a uniform is below P(sample > k), so it is monotonic in each parameter.
struct CountDistribution {
    static constexpr double MIN_SERIES_MEAN = 8;  // smaller means use `invert_by_terms`

    CountPmf pmf;
    double mean_residual;  // the rounding error of `pmf.mean`
    double p;              // of each event; 0 in the Poisson limit
    float log_zero_mass;   // approximately log P(0)
    double direction;      // -1, or 1 if the events are the failures among `trials`
    int64_t trials;

    static MRG_FN CountDistribution poisson(double mean)
    {
        return {{mean, mean, 0}, 0, 0, -float(mean), -1, 0};
    }

    // `p` is that of a success or, if `direction` is 1, of a failure.
    static MRG_FN CountDistribution binomial(int64_t n, double p, double direction)
    {
        DoubleDouble trials = to_double(n);
        const double mean = trials.value * p, odds = p / (1 - p);
        const double mean_residual = fma(trials.residual, p, fma(trials.value, p, -mean));
        const float log_zero_mass = float(trials.value) * log1p(float(-p));
        return {{mean, trials.value * odds, odds}, mean_residual, p, log_zero_mass, direction, n};
    }

    MRG_FN double variance() const { return pmf.mean * (1 - p); }

    MRG_FN int64_t to_sample(int64_t events) const
    {
        return direction > 0 ? int64_t(uint64_t(trials) - uint64_t(events)) : events;
    }

    // 1 / P(0). The terms are in units of P(0), so they do not depend on this exponential.
    MRG_FN float get_term_total() const { return exp(-log_zero_mass); }

    // For a small mean: sums the first TERMS masses in single precision, to within 2^-18.
    MRG_FN Trial<int64_t> invert_by_terms(Step step, float total) const
    {
        constexpr int TERMS = 20;
        constexpr float MARGIN = 0x1p-16f, MIN_TERM = 0x1p-60f;  // subnormal terms would be slow
        const float odds = float(pmf.odds), slope = float(pmf.first_ratio) + odds;
        float remaining =
            fma(to_uniform_f32(step.word()) - 0.5f, float(direction), 0.5f + MARGIN) * total;
        float mass = 1;
        uint32_t event_count = TERMS, minimum = UINT32_MAX;  // bits of the least `remaining` > 0
        MRG_UNROLL
        for (int k = 1; k <= TERMS; k++) {
            remaining -= mass;
            event_count -= to_bits(remaining) >> 31;
            minimum = min(minimum, to_bits(remaining));
            mass = fma(mass, fma(slope, 1.0f / k, -odds), MIN_TERM);
        }
        const bool is_clear_of_steps = minimum > to_bits(2 * MARGIN * total);
        const bool is_certain = (pmf.mean < MIN_SERIES_MEAN) & is_clear_of_steps & (remaining < 0);
        return {to_sample(event_count), is_certain};
    }

    // For any other mean: a series in the normal quantile (Cornish and Fisher, 1938).
    MRG_FN Trial<int64_t> invert_by_series(Step step) const
    {
        // Above this variance the error of the series is 1e-12, or 1e-9 in the extreme tails.
        constexpr double MIN_EXACT_VARIANCE = 0x1p20;
        const double standard_deviation = sqrt(variance()), e = 1 / standard_deviation,
                     c = 1 - 2 * p;
        const double w = direction * normal_quantile(to_tail<double>(step));
        const double series = polynomial(e, count_series_4(c, w), count_series_3(c, w),
                                         count_series_2(c, w), count_series_1(c, w));
        const double integer_mean = floor(pmf.mean);
        const double x =
            fma(standard_deviation, w, (pmf.mean - integer_mean + mean_residual + 0.5) + series);
        const double offset = floor(x);
        // At least twice the error that was measured for both distributions.
        const double error_base = fma(w, w, 2.0),
                     error = error_base * error_base * error_base * (1.0 / 256);
        const double distance_to_step = (0.5 - abs(x - offset - 0.5)) * (variance() * variance());
        const bool is_certain = (pmf.mean >= MIN_SERIES_MEAN) &
                                ((distance_to_step > error) | (variance() > MIN_EXACT_VARIANCE));
        return {to_sample(to_int64(integer_mean, offset)), is_certain};
    }

    MRG_FN int64_t invert_exactly(Step step) const
    {
        const Tail<double> t = to_tail<double>(step);
        return to_sample(int64_t(sum_to_quantile(pmf, {t.mass, t.upper == (direction > 0)})));
    }
};

MRG_COLD int64_t invert_cdf(const CountDistribution &count, Step step)
{
    const Trial<int64_t> estimate = count.pmf.mean < CountDistribution::MIN_SERIES_MEAN
                                        ? count.invert_by_terms(step, count.get_term_total())
                                        : count.invert_by_series(step);
    return estimate.accepted ? estimate.value : count.invert_exactly(step);
}

// Fast paths for any distribution that has `get_count_distribution()`.

// A lookup table from the leading bits of a word to the sample, where they determine it.
struct CountTable : FastPath {
    static constexpr int64_t min_element_count = 512;
    static constexpr bool is_cheap = true;
    static constexpr int BITS = 13, CELLS = 1 << BITS;
    static constexpr int32_t AMBIGUOUS = INT32_MIN;

    bool is_narrow;
    int64_t center;
    int32_t offsets[CELLS];

    template <class D> MRG_FN explicit CountTable(const D &distribution)
    {
        constexpr double MAX_VARIANCE = 0x1p14;  // where a tenth of the cells contain a step
        constexpr double MARGIN = 0x1p-20;       // exceeds the rounding of a float32 uniform
        const CountDistribution count = distribution.get_count_distribution();
        center = count.to_sample(int64_t(count.pmf.mean));
        is_narrow = count.variance() <= MAX_VARIANCE;
        if (!is_narrow) return;

        for (int32_t &offset : offsets) offset = AMBIGUOUS;
        const EffectiveSupport support(count.pmf, 0x1p-30);
        double mass = support.first_mass / support.total, sum = 0;
        for (double k = support.first; k <= support.last; mass *= count.pmf.ratio_up(k++)) {
            const int first_cell = int((sum + MARGIN) * CELLS) + 1;
            const int cell_count = int(((sum += mass) - MARGIN) * CELLS) - first_cell;
            const int start = count.direction > 0 ? first_cell : CELLS - first_cell - cell_count;
            const int32_t offset = int32_t(count.to_sample(int64_t(k)) - center);
            for (int cell = 0; cell < cell_count; cell++) offsets[start + cell] = offset;
        }
    }

    MRG_FN bool is_applicable() const { return is_narrow; }

    MRG_FN Trial<int64_t> attempt(RandomBits<1> random_bits) const
    {
        const int32_t offset = offsets[int32_t(random_bits[0].word() >> (31 - BITS))];
        return {center + offset, offset != AMBIGUOUS};
    }
};

struct CountByTerms : FastPath {
    CountDistribution count;
    float total;
    template <class D>
    MRG_FN explicit CountByTerms(const D &distribution)
        : count(distribution.get_count_distribution()), total(count.get_term_total())
    {
    }
    MRG_FN bool is_applicable() const
    {
        return count.pmf.mean < CountDistribution::MIN_SERIES_MEAN;
    }
    MRG_FN Trial<int64_t> attempt(RandomBits<1> random_bits) const
    {
        return count.invert_by_terms(random_bits[0], total);
    }
};

struct CountBySeries : FastPath {
    CountDistribution count;
    template <class D>
    MRG_FN explicit CountBySeries(const D &distribution)
        : count(distribution.get_count_distribution())
    {
    }
    MRG_FN Trial<int64_t> attempt(RandomBits<1> random_bits) const
    {
        return count.invert_by_series(random_bits[0]);
    }
};

}  // namespace mrg
