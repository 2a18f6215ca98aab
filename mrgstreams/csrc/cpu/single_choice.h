// One choice from a long row, without its cumulative sums, which form a serial dependency chain.
//
// Sums in another order vectorize, and differ only by rounding. They therefore select the same
// class, unless the target is within that rounding error of a class boundary.
#pragma once

#include "../distributions/categorical.h"
#include "lanes.h"

namespace mrg::MRG_TARGET {

constexpr int BLOCK_LENGTH = 64;  // weights per vectorized sum

template <class Real> MRG_FN double sum_block(const Real *weights)
{
    double sixteen[16], four[4];
    MRG_KEEP_LOOP
    for (int i = 0; i < 16; i++)
        sixteen[i] =
            (double(weights[i]) + weights[i + 16]) + (double(weights[i + 32]) + weights[i + 48]);
    for (int i = 0; i < 4; i++)
        four[i] = (sixteen[i] + sixteen[i + 4]) + (sixteen[i + 8] + sixteen[i + 12]);
    return (four[0] + four[2]) + (four[1] + four[3]);
}

// Returns the class for `uniform`, or -1 if rounding could change it or the row may be invalid.
// `block_sums` is scratch space for `class_count` values.
template <class Real>
int64_t choose_single(const Real *weights, int64_t class_count, WeightKind weight_kind,
                      double uniform, double *block_sums)
{
    const int64_t block_count = class_count / BLOCK_LENGTH;
    double total = block_sums[0] = 0;
    for (int64_t k = 0; k < block_count; k++)
        block_sums[k + 1] = total += sum_block(weights + k * BLOCK_LENGTH);
    for (int64_t i = block_count * BLOCK_LENGTH; i < class_count; i++) total += weights[i];
    Bits<Real> signs = 0;
    for (int64_t i = 0; i < class_count; i++) signs |= to_bits(weights[i]);
    const double error = total * 0x1p-50 * class_count,
                 total_before_last = total - weights[class_count - 1];
    if (signs & to_bits(Real(-0.0)) || !is_valid_total(total + error)) return -1;

    const double target =
        compute_target(weight_kind, uniform, total - error, total_before_last - error);
    const double upper_target =
        compute_target(weight_kind, uniform, total + error, total_before_last + error);
    if (abs(upper_target - target) > 4 * error) return -1;

    int64_t block = 0;
    for (int64_t k = 1; k <= block_count; k++) block += block_sums[k] <= target;
    double sum = block_sums[block];
    for (int64_t i = block * BLOCK_LENGTH; i < class_count; sum += weights[i++])
        if (const double next = sum + weights[i]; next > target)
            return min(target - sum, next - target) > 8 * error ? i : -1;
    return -1;
}

}  // namespace mrg::MRG_TARGET
