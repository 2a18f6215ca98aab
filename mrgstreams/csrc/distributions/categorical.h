// Categorical sampling from a row of weights. Choice c of row r uses word c * row_count + r.
#pragma once

#include "inversion.h"

namespace mrg {

// The uniforms that are inverted to class indices.
template <Resolution R> struct StandardUniform : Distribution {
    static constexpr Parameters<> parameters = {};
    static constexpr bool is_cheap = true;
    MRG_FN double attempt(RandomBits<1> random_bits) const
    {
        return to_uniform<double, R>(random_bits[0]);
    }
};

enum CategoricalOutput { COUNTS, INDICES, DISTINCT_INDICES };

// How the values of a row are interpreted.
enum WeightKind {
    WEIGHTS,
    LOGITS,
    // Unnormalized, as in Theano, wherever that selected a class; otherwise weights.
    THEANO_PROBABILITIES,
};

struct CategoricalRule {
    CategoricalOutput output_kind;
    WeightKind weight_kind;
    Resolution resolution;
};

// exp(logit - max_logit). NaN if either is NaN, or if `max_logit` is infinite. Tiny weights are
// flushed to 0, since subnormal arithmetic is slow.
MRG_FN double logit_to_weight(double logit, double max_logit)
{
    const double shifted = logit - max_logit, weight = exp_in_normal_range(shifted);
    return shifted < -700 ? 0 : weight;
}

MRG_FN bool is_valid_total(double total) { return total > 0 && total <= DBL_MAX; }

// Maps `uniform` to the value to search for in a row's cumulative sums.
MRG_FN double compute_target(WeightKind weight_kind, double uniform, double total,
                             double total_before_last)
{
    constexpr double SUM_TOLERANCE = 1e-4;
    // Theano did not normalize, so its last class received the remaining probability, and models
    // rely on that. Beyond a total just below 1 it selected no class; those uniforms are
    // redistributed over the row.
    const bool is_unnormalized = weight_kind == THEANO_PROBABILITIES &&
                                 1 - total <= SUM_TOLERANCE &&
                                 total_before_last - 1 <= SUM_TOLERANCE;
    const double target = !is_unnormalized  ? uniform * total
                          : uniform < total ? uniform
                                            : (uniform - total) / (1 - total) * total;
    return target < total ? target : 0;  // a subnormal total can round up
}

// The choice is the first class whose cumulative sum exceeds `target`. Given that it is among
// `width` classes from `first`, returns the start of the width - width / 2 classes that contain it.
MRG_FN int64_t bisect(const double *sums, int64_t first, int64_t width, double target)
{
    return first + (width / 2 & -int64_t(sums[first + width / 2 - 1] <= target));
}

// A multinomial with many trials draws one conditional binomial per class (Davis, 1993). From the
// last class down to class 1, class j of row r draws its count among the remaining trials from word
// j * row_count + r, and class 0 gets the remainder.
MRG_FN bool uses_conditional_binomials(CategoricalRule rule, int64_t trial_count,
                                       int64_t class_count)
{
    return rule.weight_kind == WEIGHTS && trial_count > 256 &&
           (trial_count - 1) / 16 >= class_count;
}

// `preceding_total` is the sum of the weights of the preceding classes. Using the smaller of the
// two probabilities preserves its precision.
MRG_FN CountDistribution get_conditional_binomial(int64_t remaining_trials, double weight,
                                                  double preceding_total)
{
    const double smaller_probability = min(weight, preceding_total) / (weight + preceding_total);
    return CountDistribution::binomial(remaining_trials, smaller_probability,
                                       weight > preceding_total ? 1.0 : -1.0);
}

MRG_FN int64_t sample_conditional_binomial(int64_t remaining_trials, double weight,
                                           double preceding_total, Step step)
{
    return remaining_trials && weight > 0
               ? invert_cdf(get_conditional_binomial(remaining_trials, weight, preceding_total),
                            step)
               : 0;
}

}  // namespace mrg
