// Validation of parameter values, before any output is written.
#pragma once

#include <stdio.h>

#include "loops.h"
#include "operands.h"

namespace mrg::MRG_TARGET {

// Calls visit(offset, count) on consecutive chunks of `total` elements. Returns false as soon as
// `visit` does, or the draw is interrupted.
template <class Visit> bool for_each_chunk(const DrawPlan &plan, int64_t total, Visit visit)
{
    for (int64_t offset = 0; offset < total; offset += LANES) {
        if (offset % (1 << 20) == LANES && offset > LANES && !plan.status.should_continue())
            return false;
        if (!visit(offset, int(min<int64_t>(total - offset, LANES)))) return false;
    }
    return true;
}

// A parameter value formatted for an error message.
struct ValueText {
    char text[32];

    ValueText(const Operand &operand, mrg_type type, int64_t element)
    {
        const char *address = operand.locate(element);
        if (type == MRG_INT64) {
            snprintf(text, sizeof text, "%lld",
                     (long long)*reinterpret_cast<const int64_t *>(address));
            return;
        }
        const double value = read_real(address, operand.itemsize);
        const int digits = operand.itemsize == 4 ? 8 : 16;
        snprintf(text, sizeof text, value == value ? "%.*g" : "NaN", digits, value);
    }
};

template <class T>
int find_out_of_range(const void *column, int count, double minimum, double maximum)
{
    T low, high;
    if constexpr (std::is_same_v<T, int64_t>) {
        low = minimum <= -0x1p63 ? INT64_MIN : -T(floor(-minimum));
        high = maximum >= 0x1p63 ? INT64_MAX : T(floor(maximum));
    } else {
        const auto nearest = [](double bound) {
            return abs(bound) == INFINITY ? T(bound)
                                          : T(clamp<double>(bound, -MAX_FINITE<T>, MAX_FINITE<T>));
        };
        low = nearest(minimum) < minimum ? next_up(nearest(minimum)) : nearest(minimum);
        high = nearest(maximum) > maximum ? next_down(nearest(maximum)) : nearest(maximum);
    }
    const T *values = static_cast<const T *>(column);
    const auto is_outside = [=](int i) { return !((values[i] >= low) & (values[i] <= high)); };
    Bits<std::conditional_t<sizeof(T) == 8, double, float>> has_invalid = 0;
    for (int i = 0; i < count; i++) has_invalid |= is_outside(i) ? 1 : 0;
    for (int i = 0; has_invalid; i++)
        if (is_outside(i)) return i;
    return -1;
}

// Validates the parameter at `index`. Where its domain requires a finite value, it must be finite
// in `range_type`.
inline bool check_domain(const DrawPlan &plan, int index, mrg_type range_type)
{
    const Parameter &parameter = plan.distribution.parameters[index];
    const Domain domain = parameter.get_domain(Strictness(plan.call.spec.strict));
    const mrg_array &array = plan.parameter(index);
    if (!domain.description || !array.data) return true;

    // float32 values are checked without conversion.
    const mrg_type type =
        array.itemsize == 4 ? MRG_FLOAT32 : plan.distribution.parameter_types[index];
    const double max_finite = get_max_finite(range_type);
    const double minimum = domain.minimum == -DBL_MAX ? -max_finite : domain.minimum;
    const double maximum = domain.maximum == DBL_MAX ? max_finite : domain.maximum;
    const auto find = type == MRG_INT64     ? find_out_of_range<int64_t>
                      : type == MRG_FLOAT32 ? find_out_of_range<float>
                                            : find_out_of_range<double>;
    // Fast path for the common case, which needs no conversion or broadcasting.
    const bool is_scalar_double = !array.ndim && type == MRG_FLOAT64;
    if (is_scalar_double && find_out_of_range<double>(array.data, 1, minimum, maximum) < 0)
        return true;

    int64_t lengths[MRG_MAX_NDIM];
    const Shape shape = get_joint_shape(&array, 1, lengths);
    Operand operand;
    operand.align(array, shape);
    ValueBuffer buffer;
    return for_each_chunk(plan, shape.count(), [&](int64_t offset, int count) {
        const int invalid_index =
            find(fetch(operand, type, offset, count, buffer), count, minimum, maximum);
        if (invalid_index < 0) return true;
        const bool is_narrow = domain.maximum == DBL_MAX && max_finite < DBL_MAX;
        return plan.status.fail(Error::VALUE, "%s must %s%s%s, got %s", parameter.name,
                                domain.description, is_narrow ? " in " : "",
                                is_narrow ? TYPES[range_type].name : "",
                                ValueText(operand, type, offset + invalid_index).text);
    });
}

inline bool fail_constraint(const DrawPlan &plan, const LoopTable &loops, const Operand *operands,
                            int64_t element)
{
    char values[MRG_MAX_PARAMETERS * 64];
    for (int i = 0, used = 0, count = loops.parameter_count; i < count; i++)
        used += snprintf(values + used, sizeof values - used, "%s%s=%s",
                         !i              ? ""
                         : i + 1 < count ? ", "
                                         : " and ",
                         plan.distribution.parameters[i].name,
                         ValueText(operands[i], loops.parameter_types[i], element).text);
    return plan.status.fail(Error::VALUE, "%s, got %s", loops.constraint, values);
}

// Checks the distribution's joint constraint, and that the dtype represents its integer bounds.
inline bool check_constraint(const DrawPlan &plan, const LoopTable &loops)
{
    const int parameter_count = loops.parameter_count;
    double max_eager_count = 1 << 24;
    for (int i = 0; i < parameter_count; i++) {
        if (!plan.parameter(i).data) return true;
        max_eager_count += get_shape(plan.parameter(i)).count();
    }
    int64_t lengths[MRG_MAX_NDIM];
    const Shape shape = get_joint_shape(plan.call.parameters, parameter_count, lengths);
    Operand operands[MRG_MAX_PARAMETERS];
    for (int i = 0; i < parameter_count; i++) operands[i].align(plan.parameter(i), shape);
    // Broadcasting a column against a row can give too many pairs to check before the draw runs.
    if (!plan.call.out.data && shape.count() > max_eager_count) return true;

    ValueBuffer buffers[MRG_MAX_PARAMETERS];
    Bounds<int64_t> value_range = {0, 0};
    LoopArguments args;
    const auto check_chunk = [&](int64_t offset, int count) {
        args.count = count;
        for (int i = 0; i < parameter_count; i++)
            if (!offset || !operands[i].is_scalar())
                args.columns[i] =
                    fetch(operands[i], loops.parameter_types[i], offset, count, buffers[i]);
        const int invalid_index = loops.check(args, Strictness(plan.call.spec.strict), value_range);
        return invalid_index < 0 || fail_constraint(plan, loops, operands, offset + invalid_index);
    };
    return for_each_chunk(plan, shape.count(), check_chunk) &&
           check_representable(plan.status, plan.type(), value_range.low) &&
           check_representable(plan.status, plan.type(), value_range.high);
}

inline bool check_parameters(const DrawPlan &plan, const LoopTable &loops)
{
    const bool is_rounded = plan.call.spec.strict && loops.value_type == MRG_FLOAT32;
    for (int i = 0; i < loops.parameter_count; i++) {
        const bool has_output_units = plan.distribution.parameters[i].domain.has_output_units;
        if (!check_domain(
                plan, i,
                is_rounded && has_output_units ? mrg_type(plan.type()) : loops.parameter_types[i]))
            return false;
    }
    // An empty draw of integers may have an empty range, as when a batch is empty.
    const bool is_vacuous =
        loops.is_bounded && loops.value_type == MRG_INT64 && !plan.out_shape().count();
    return !loops.check || is_vacuous || check_constraint(plan, loops);
}

}  // namespace mrg::MRG_TARGET
