// The standard normal's hazard h(x) = density(x) / P(Z > x), for x >= 0. Unlike the distribution
// function, it neither underflows in a far tail nor cancels over a narrow interval.
//
// The change of variable is Shepherd and Laframboise's (1981), for erfc.
#pragma once

#include "elementary.h"
#include "normal_fits.h"

namespace mrg {

template <class Real> struct Hazard {
    Real x;
    Real excess;  // h(x) - x, which is also h'(x) / h(x)

    MRG_FN Real rate() const { return x + excess; }
};

// The hazard from `start` to `start + width`. Each field has a small relative error.
template <class Real> struct HazardSpan {
    Hazard<Real> end;
    Real increase;  // h(end) - h(start)

    MRG_FN HazardSpan(Real start, Real width)
    {
        constexpr Real PIVOT = HAZARD_PIVOT;
        const Real x = start + width, from = 1 / (start + PIVOT), to = 1 / (x + PIVOT);
        Secant<Real> series =
            hazard_series(fma(from, -2 * PIVOT, Real(1)), fma(to, -2 * PIVOT, Real(1)));
        end = {x, to * series.value};
        increase =
            width * fma(from * to, fma(2 * PIVOT * from, series.slope, -series.value), Real(1));
    }
};

template <class Real> MRG_FN Hazard<Real> compute_hazard(Real x)
{
    return HazardSpan<Real>(x, 0).end;
}

// log(density(start) / density(start + width)).
template <class Real> MRG_FN Real log_density_ratio(Real start, Real width)
{
    return width * fma(width, Real(0.5), start);
}

// -log P(Z > start + width | Z > start), given the `increase` of the hazard over that span.
template <class Real> MRG_FN Real cumulative_hazard(Hazard<Real> start, Real width, Real increase)
{
    return log_density_ratio(start.x, width) + log1p(increase / start.rate());
}

}  // namespace mrg
