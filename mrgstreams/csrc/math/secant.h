// Divided differences of a polynomial, free of cancellation for arbitrarily close points.
#pragma once

#include "real.h"

namespace mrg {

template <class Real> struct Secant {
    Real value;  // P(to)
    Real slope;  // (P(to) - P(from)) / (to - from), or the derivative if the two are equal
};

// Two nested Horner recurrences, with the coefficient of the highest power first.
template <class Real, class... Rest>
MRG_FN Secant<Real> secant(Real from, Real to, Real leading, Rest... rest)
{
    Real slope = 0;
    ((slope = fma(slope, from, leading), leading = fma(leading, to, rest)), ...);
    return {leading, slope};
}

}  // namespace mrg
