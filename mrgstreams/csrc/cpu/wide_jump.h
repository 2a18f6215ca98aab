// Jump-ahead for SIMD registers, which have no cheap 64-bit product.
#pragma once

#include "../core/jump.h"
#include "../math/elementary.h"

namespace mrg::MRG_TARGET {

// Computes `dot` by Shoup's method: doubles give the quotient to within 1/2, so the remainder fits
// in 32 bits.
template <uint32_t M> struct VectorJumpRow {
    uint32_t coefficients[3];
    double ratios[3];

    MRG_FN VectorJumpRow(const uint32_t (&row)[3])
    {
        for (int i = 0; i < 3; i++) {
            const uint32_t entry[3] = {row[i], 0, 0};
            coefficients[i] = dot<M>(entry, 1, 0, 0), ratios[i] = coefficients[i] * (1.0 / M);
        }
    }

    MRG_FN uint32_t operator()(uint32_t a, uint32_t b, uint32_t c) const
    {
        const double quotient = multiply_add(multiply_add(int32_t(a) * ratios[0], b, 1), c, 2);
        const uint32_t rounded = uint32_t(to_bits(quotient + ROUNDING_BIAS<double>));
        const uint32_t remainder =
            a * coefficients[0] + b * coefficients[1] + c * coefficients[2] - rounded * M;
        return min(remainder, remainder + M);
    }

    // The result need not be fused: either rounding is accurate enough.
    MRG_FN double multiply_add(double sum, int32_t value, int i) const
    {
#ifdef __FMA__
        return fma(double(value), ratios[i], sum);
#else
        return value * ratios[i] + sum;
#endif
    }
};

// Computes the step of age `age` after a jump.
struct VectorJumpRows {
    VectorJumpRow<M1> x;
    VectorJumpRow<M2> y;

    MRG_FN VectorJumpRows(const Jump &jump, int age) : x(jump.x[age]), y(jump.y[age]) {}
    MRG_FN Step operator()(State s) const
    {
        return {x(s.x[0], s.x[1], s.x[2]), y(s.y[0], s.y[1], s.y[2])};
    }
};

}  // namespace mrg::MRG_TARGET
