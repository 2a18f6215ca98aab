// A number in (0, 1) stored with its complement, for full relative precision near both 0 and 1.
#pragma once

#include "../core/random_bits.h"
#include "elementary.h"

namespace mrg {

template <class Real> struct Fraction {
    Real value, complement;

    MRG_FN Fraction mirror_if(bool swap) const
    {
        return {swap ? complement : value, swap ? value : complement};
    }
};

// Uniform in (0, 1).
template <class Real> MRG_FN Fraction<Real> to_fraction(Step step)
{
    Tail<Real> u = to_tail<Real>(step);
    return Fraction<Real>{u.mass, 1 - u.mass}.mirror_if(u.upper);
}

// -log(value), with a small relative error even where the value has rounded to 1.
template <class Real> MRG_FN Real minus_log(Fraction<Real> u)
{
    const bool upper = u.complement < u.value;
    const Real rounded = upper ? 1 - u.complement : u.value;
    const Real rounding_error = upper ? u.complement - (1 - rounded) : 0;
    return fma(minus_twice_log(rounded), Real(0.5), rounding_error);
}

}  // namespace mrg
