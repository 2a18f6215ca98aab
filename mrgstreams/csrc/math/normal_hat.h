// A hat for the normal density, written by tools/normal_hat.py. Do not edit.
//
// For w uniform in (-1/2, 1/2), q = 1/4 - w^2 and x = w hat_top(q) / hat_bottom(q), accepting x
// with the chance exp(-x^2 / 2) (dx / dw) / HAT_HEIGHT makes it normal. The hat reaches out to
// 16 deviations.
#pragma once

#include "real.h"

namespace mrg {

constexpr double HAT_HEIGHT = 2.51841;  // 99.5% are accepted

// The chance exceeds HAT_SQUEEZE wherever q exceeds HAT_EDGE, which decides 98.4%.
constexpr double HAT_SQUEEZE = 0.9912, HAT_EDGE = 0.00363;

MRG_FN double hat_top(double t)
{
    return polynomial(t, 1.36275, 0.87926751693525, 0.024482854916346, 1.5791350079364e-05);
}

MRG_FN double hat_bottom(double t)
{
    return polynomial(t, 1.0, 0.255436791, 0.0044904263757842, 4.9347800961124e-07);
}

MRG_FN double hat_top_slope(double t)
{
    return polynomial(t, 4.08825, 1.7585350338705, 0.024482854916346);
}

MRG_FN double hat_bottom_slope(double t)
{
    return polynomial(t, 3.0, 0.510873582, 0.0044904263757842);
}

}  // namespace mrg
