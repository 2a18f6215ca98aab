// Reading, validation and summation of rows of weights or logits.
#pragma once

#include "../plan/categorical.h"
#include "elements.h"
#include "single_choice.h"

namespace mrg::MRG_TARGET {

constexpr int INTERLEAVED_ROWS = 4;  // hides the latency of a cumulative sum

// Writes to `out` the sample of a distribution without parameters at word c * row_count + r, for
// `count` values of c from `first` and `width` values of r from `first_row`.
template <class Value>
void read_planes(const DrawPlan &plan, const LoopTable &loops, int64_t row_count, int64_t first,
                 int64_t count, int64_t first_row, int64_t width, Value *out)
{
    if (width == row_count)
        return fill_span(plan, loops, first * row_count, count * row_count, out);
    for (int64_t c = 0; c < count && (c % 1024 < 1023 || plan.status.should_continue()); c++)
        fill_span(plan, loops, (first + c) * row_count + first_row, width, out + c * width);
}

class Weights {
  public:
    const int64_t class_count;

    Weights(const DrawPlan &plan, int64_t class_count)
        : class_count(class_count), plan(plan),
          are_logits(get_categorical_rule(plan).weight_kind == LOGITS),
          stride(plan.parameter(0).strides[plan.parameter(0).ndim - 1])
    {
        operand.align(plan.parameter(0), plan.size().take_leading(plan.call.spec.batch_ndim), 1);
    }

    bool are_shared() const { return operand.is_scalar(); }

    bool supports_single_choice() const
    {
        return !are_logits && !are_shared() && class_count >= 2 * BLOCK_LENGTH &&
               stride == operand.itemsize;
    }

    int64_t choose_single_in_row(int64_t row, double uniform, double *scratch) const
    {
        const auto choose = [&](auto *weights) {
            return choose_single(weights, class_count, get_categorical_rule(plan).weight_kind,
                                 uniform, scratch);
        };
        const char *source = operand.locate(row);
        return operand.itemsize == 4 ? choose(reinterpret_cast<const float *>(source))
                                     : choose(reinterpret_cast<const double *>(source));
    }

    // The following functions set `plan.status` and return false for an invalid row.

    bool read(int64_t row, double *out) const
    {
        copy(row, out);
        int64_t has_invalid = 0;
        for (int64_t i = 0; i < class_count; i++) has_invalid |= !(out[i] >= 0);
        if (!has_invalid) return true;
        for (int64_t i = 0; i < class_count; i++)
            if (out[i] < 0) return fail_row(row, "holds a negative number");
        return fail_row(row, "holds NaN");
    }

    bool check_total(int64_t row, double total) const
    {
        return is_valid_total(total) || fail_row(row, are_logits  ? "holds NaN or +inf"
                                                      : total > 0 ? "has an infinite sum"
                                                                  : "is all zero");
    }

    // Writes the cumulative sums of ROWS rows from `first_row` to `sums`, row by row.
    template <int ROWS> bool compute_cumulative_sums(int64_t first_row, double *sums) const
    {
        const char *sources[ROWS], *copies[ROWS];
        for (int k = 0; k < ROWS; k++) {
            sources[k] = operand.locate(first_row + k);
            copies[k] = reinterpret_cast<const char *>(sums + k * class_count);
        }
        // Valid weights need no separate validation pass.
        if (!are_logits) {
            bool needs_validation = operand.itemsize == 4
                                        ? accumulate<ROWS, float>(sources, stride, sums)
                                        : accumulate<ROWS, double>(sources, stride, sums);
            for (int k = 1; k <= ROWS; k++)
                needs_validation |= !is_valid_total(sums[k * class_count - 1]);
            if (!needs_validation) return true;
        }
        for (int k = 0; k < ROWS; k++) {
            double *row_sums = sums + k * class_count;
            if (!(are_logits ? read_logits(first_row + k, row_sums)
                             : read(first_row + k, row_sums)))
                return false;
        }
        if (are_logits) exponentiate(sums, ROWS * class_count);
        accumulate<ROWS, double>(copies, sizeof *sums, sums);
        for (int k = 0; k < ROWS; k++)
            if (!check_total(first_row + k, sums[(k + 1) * class_count - 1])) return false;
        return true;
    }

  private:
    const DrawPlan &plan;
    const bool are_logits;
    const int64_t stride;
    Operand operand;

    bool fail_row(int64_t row, const char *problem) const
    {
        return plan.status.fail(
            Error::VALUE, "row %lld of the %s %s; %s", (long long)row,
            are_logits ? "logits" : "probabilities", problem,
            are_logits ? "each row needs a finite maximum"
                       : "each row must be non-negative, with a positive and finite sum");
    }

    MRG_FN void copy(int64_t row, double *out) const
    {
        const char *source = operand.locate(row);
        if (operand.itemsize == 4) copy_strided<double, float>(source, stride, class_count, out);
        else copy_strided<double, double>(source, stride, class_count, out);
    }

    // Reads a row of logits, minus its maximum.
    bool read_logits(int64_t row, double *__restrict logits) const
    {
        copy(row, logits);
        // An integer maximum vectorizes, and this map preserves the order of floats.
        const auto to_ordered = [](int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; };
        int64_t max_bits = INT64_MIN;
        for (int64_t i = 0; i < class_count; i++)
            max_bits = max(max_bits, to_ordered(int64_t(to_bits(logits[i]))));
        const double max_logit = from_bits<double>(to_ordered(max_bits));
        if (max_logit == -INFINITY) return fail_row(row, "is all -inf, so no class can be drawn");
        for (int64_t i = 0; i < class_count; i++) logits[i] -= max_logit;
        return true;
    }

    static void exponentiate(double *logits, int64_t count)
    {
        const auto exponentiate_one = [&](int i) __attribute__((always_inline)) {
            logits[i] = logit_to_weight(logits[i], 0);
        };
        for (; count >= LANES; count -= LANES, logits += LANES)
            for_each_interleaved<GROUP_WIDTH>(get_workspace().width_hint, LANES, exponentiate_one);
        for (int i = 0; i < count; i++) exponentiate_one(i);
    }

    // Returns whether any weight is negative.
    template <int ROWS, class Real>
    MRG_FN bool accumulate(const char *const sources[], int64_t stride, double *sums) const
    {
        const int64_t class_count = this->class_count;
        double totals[ROWS] = {}, minimum[ROWS] = {};
        for (int64_t i = 0; i < class_count; i++)
            for (int k = 0; k < ROWS; k++) {
                const double weight = *reinterpret_cast<const Real *>(sources[k] + i * stride);
                minimum[k] = min(minimum[k], weight);
                sums[k * class_count + i] = totals[k] += weight;
            }
        bool negative = false;
        for (int k = 0; k < ROWS; k++) negative |= minimum[k] < 0;
        return negative;
    }
};

}  // namespace mrg::MRG_TARGET
