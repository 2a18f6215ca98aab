// Validation and dimensions of the row-wise draws: categorical, multinomial and shuffles.
#pragma once

#include "../distributions/categorical.h"
#include "draw_plan.h"

namespace mrg {

// Each of `row_count` rows makes up to `choice_count` choices among `class_count` classes.
struct CategoricalShape {
    int64_t row_count, choice_count, class_count;
    bool has_binomial_rows = false;
};

MRG_FN const CategoricalRule &get_categorical_rule(const DrawPlan &plan)
{
    return *static_cast<const CategoricalRule *>(plan.distribution.details);
}

// The number of trials in each row of a multinomial.
class TrialCounts {
  public:
    MRG_FN explicit TrialCounts(const DrawPlan &plan)
        : rule(get_categorical_rule(plan)), class_count(plan.call.size[plan.call.ndim - 1])
    {
        operand.align(plan.parameter(1), plan.size().take_leading(plan.call.spec.batch_ndim));
    }

    MRG_FN int64_t get_trial_count(int64_t row) const
    {
        return *reinterpret_cast<const int64_t *>(operand.locate(row));
    }

    MRG_FN int64_t get_choice_count(int64_t row) const
    {
        return uses_conditional_binomials(rule, get_trial_count(row), class_count)
                   ? 0
                   : get_trial_count(row);
    }

  private:
    const CategoricalRule rule;
    const int64_t class_count;
    Operand operand;
};

// The parameters are the weights, followed by the trial counts for COUNTS, and otherwise optionally
// by the number of items.
CategoricalShape get_categorical_shape(const DrawPlan &plan);
bool prepare_categorical(DrawPlan &plan);

// Sampling without replacement has one parameter, the number of items. A permutation has none.
CategoricalShape get_shuffle_shape(const DrawPlan &plan);
bool prepare_shuffle(DrawPlan &plan);

}  // namespace mrg
