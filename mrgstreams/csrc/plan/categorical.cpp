#include "categorical.h"

#include "../distributions/integers.h"

namespace mrg {

constexpr int64_t MAX_INDIVIDUAL_TRIALS = int64_t(1) << 40;  // over all rows of a multinomial

static CategoricalShape split_size(const DrawPlan &plan)
{
    const int64_t batch_ndim = plan.call.spec.batch_ndim;
    const int64_t choice_count = plan.size().drop_leading(batch_ndim).count();
    return {plan.size().take_leading(batch_ndim).count(), choice_count, choice_count};
}

static bool check_indices(const DrawPlan &plan, CategoricalShape dims, bool is_distinct)
{
    if (dims.class_count == MRG_UNKNOWN) return true;
    if (dims.class_count < 0 || (is_distinct && dims.choice_count > dims.class_count))
        return plan.status.fail(
            Error::VALUE,
            "cannot choose %lld of %lld items without replacement; request at most as many "
            "as there are, or pass replace=True",
            (long long)dims.choice_count, (long long)dims.class_count);
    return check_representable(plan.status, plan.type(), max<int64_t>(dims.class_count - 1, 0));
}

template <class Visit> static void for_each_trial_count(const DrawPlan &plan, Visit visit)
{
    int64_t lengths[MRG_MAX_NDIM];
    const Shape shape = get_joint_shape(&plan.parameter(1), 1, lengths);
    Operand operand;
    operand.align(plan.parameter(1), shape);
    for (int64_t i = 0, count = shape.count(); i < count; i++)
        visit(*reinterpret_cast<const int64_t *>(operand.locate(i)));
}

static bool check_trial_counts(const DrawPlan &plan, CategoricalShape dims)
{
    if (!plan.parameter(1).data) return true;
    int64_t minimum = 0, maximum = 0;
    for_each_trial_count(plan,
                         [&](int64_t n) { minimum = min(minimum, n), maximum = max(maximum, n); });
    if (minimum < 0)
        return plan.status.fail(Error::VALUE, "n must be at least 0, got %lld", (long long)minimum);
    const bool draws_each_trial = get_categorical_rule(plan).weight_kind != WEIGHTS;
    if ((draws_each_trial ? maximum : dims.choice_count) >
        MAX_INDIVIDUAL_TRIALS / max<int64_t>(dims.row_count, 1))
        return plan.status.fail(
            Error::VALUE,
            "n=%lld is too large: the trials that are drawn individually must be at most "
            "2**40 over all rows%s",
            (long long)maximum,
            draws_each_trial ? "; MRG_RandomStreams.from_seed accepts any n" : "");
    return check_representable(plan.status, plan.type(), maximum);
}

static bool check_item_count(const DrawPlan &plan, int64_t item_count, int64_t class_count)
{
    return item_count == class_count || class_count == MRG_UNKNOWN ||
           plan.status.fail(Error::VALUE,
                            "there are %lld items but %lld probabilities; the last axis of the "
                            "probabilities must have one entry per item",
                            (long long)item_count, (long long)class_count);
}

CategoricalShape get_categorical_shape(const DrawPlan &plan)
{
    const mrg_array &weights = plan.parameter(0);
    CategoricalShape dims = split_size(plan);
    dims.class_count = weights.shape[weights.ndim - 1];
    if (get_categorical_rule(plan).output_kind != COUNTS) return dims;
    const bool is_concrete = plan.parameter(1).data && dims.class_count != MRG_UNKNOWN;
    dims.choice_count = is_concrete ? 0 : MRG_UNKNOWN;
    if (is_concrete)
        for_each_trial_count(plan, [&](int64_t n) {
            if (uses_conditional_binomials(get_categorical_rule(plan), n, dims.class_count))
                dims.has_binomial_rows = true;
            else dims.choice_count = max(dims.choice_count, n);
        });
    return dims;
}

bool prepare_categorical(DrawPlan &plan)
{
    const CategoricalOutput output_kind = get_categorical_rule(plan).output_kind;
    const CategoricalShape dims = get_categorical_shape(plan);
    const Shape batch = plan.size().take_leading(plan.call.spec.batch_ndim);
    if (!check_broadcast(plan.status, plan.distribution.parameters[0], plan.parameter(0), batch))
        return false;
    if (output_kind == COUNTS) {
        const int64_t width = split_size(plan).choice_count;
        if (width != MRG_UNKNOWN && !check_item_count(plan, width, dims.class_count)) return false;
        if (!check_broadcast(plan.status, plan.distribution.parameters[1], plan.parameter(1),
                             batch) ||
            !check_trial_counts(plan, dims))
            return false;
    } else {
        const bool has_item_count = plan.call.parameter_count == 2 && plan.parameter(1).data;
        if (has_item_count &&
            !check_item_count(plan, plan.get_integer_parameter(1), dims.class_count))
            return false;
        if (!check_indices(plan, dims, output_kind == DISTINCT_INDICES)) return false;
    }
    if (dims.row_count == MRG_UNKNOWN || dims.choice_count == MRG_UNKNOWN) return true;
    plan.word_count =
        dims.row_count *
        max(dims.choice_count, dims.has_binomial_rows ? max<int64_t>(dims.class_count, 1) : 0);
    plan.cost = 4.0 * dims.row_count * dims.class_count + 32.0 * plan.word_count;
    return !plan.word_count || dims.class_count ||
           plan.status.fail(
               Error::VALUE,
               "there are no classes to draw from: the last axis of the weights has length 0");
}

CategoricalShape get_shuffle_shape(const DrawPlan &plan)
{
    CategoricalShape dims = split_size(plan);
    if (plan.distribution.parameter_count) dims.class_count = plan.get_integer_parameter(0);
    return dims;
}

bool prepare_shuffle(DrawPlan &plan)
{
    const int64_t count = plan.size().count();
    if (count != MRG_UNKNOWN)
        plan.word_count = count * Integers<true>::words, plan.cost = 2.0 * count;
    return check_indices(plan, get_shuffle_shape(plan), true);
}

}  // namespace mrg
